import json

import pytest

from handzoo.evaluation import baselines
from handzoo.evaluation.scorecard import Scores


@pytest.mark.slow
def test_the_shipped_baselines_are_what_scoring_gives():
    for shipped, fresh in zip(json.loads(baselines.SHIPPED.read_bytes()), baselines.rebuilt(), strict=True):
        old, new = (Scores.from_dict(card["scores"]) for card in (shipped, fresh))
        assert (old.reference_id, old.figures.keys()) == (new.reference_id, new.figures.keys())
        for name, figure in old.figures.items():
            # Another processor rounds differently, and so draws other samples.
            slack = 1e-9 if figure.kind == "exact" else figure.high - figure.low
            assert new.figures[name].kind == figure.kind
            assert (new.figures[name].low, new.figures[name].high) == pytest.approx(
                (figure.low, figure.high), abs=slack
            )
