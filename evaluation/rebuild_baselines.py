"""Scores the shipped baselines afresh: `python -m handzoo.evaluation.rebuild_baselines`."""

import json

from handzoo.evaluation.baselines import SHIPPED, rebuilt

if __name__ == "__main__":
    SHIPPED.write_text(json.dumps(rebuilt(), indent=1) + "\n")
