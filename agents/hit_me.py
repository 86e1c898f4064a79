"""The named agents of Hit Me."""

import dataclasses
from collections.abc import Callable

import numpy as np

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.policy import Masks, Observations, Policy, Probabilities
from handzoo.solvers.hit_me.odds import better_to_hit
from handzoo.solvers.hit_me.reading import checked_rows, hit_or_hold, places_in
from handzoo.solvers.hit_me.solve import reference_ids, solved_policy

__all__ = ["AGENTS", "Lookahead", "Threshold", "reference_ids"]


@dataclasses.dataclass(frozen=True)
class Threshold:
    """Hits when its total is `distance` or more from zero. Three is the game's author's rule of thumb."""

    game: HitMe
    distance: int = 3

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rules = self.game.rules
        totals = checked_rows(rules, observations)[:, places_in(rules).total] * rules.max_rank
        return hit_or_hold(np.abs(totals) > self.distance - 0.5)


@dataclasses.dataclass(frozen=True)
class Lookahead:
    """Hits when the unseen cards, and the hits that it would have left, improve its odds."""

    game: HitMe

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        return hit_or_hold(better_to_hit(self.game.rules, checked_rows(self.game.rules, observations)))


AGENTS: dict[str, Callable[[HitMe], Policy]] = {
    "lookahead": Lookahead,
    "rule_of_thumb": Threshold,
    "solved": solved_policy,
}
