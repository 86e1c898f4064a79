"""`rule_of_thumb` and `lookahead`."""

import dataclasses

import numpy as np

from handzoo.agents.hit_me.odds import better_to_hit
from handzoo.envs.base.agent import PolicyAgent
from handzoo.envs.base.policy import Masks, Observations, Probabilities
from handzoo.envs.hit_me.fields import checked_rows, hit_or_hold, places_in
from handzoo.envs.hit_me.game import HitMe


@dataclasses.dataclass(frozen=True)
class Threshold(PolicyAgent):
    """Hits when its total is `distance` or more from zero. Three is the game's author's rule of thumb.

    Args:
        game: The game whose observations it reads.
        distance: The least distance from zero at which it hits.

    Example:
        >>> game = handzoo.game("hit_me", max_rank=2, max_hits=1)
        >>> round(float(handzoo.evaluate(Threshold(game, 3), game, baselines=False).exploitability), 4)
        0.0575
    """

    is_trusted = True

    game: HitMe
    distance: int = 3

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        rules = self.game.rules
        totals = checked_rows(rules, observations)[:, places_in(rules).total] * rules.max_rank
        return hit_or_hold(np.abs(totals) > self.distance - 0.5)  # The totals are whole but for rounding.


@dataclasses.dataclass(frozen=True)
class Lookahead(PolicyAgent):
    """Hits when the unseen cards, and the hits that it would have left, improve its odds.

    Args:
        game: The game whose observations it reads.

    Example:
        >>> game = handzoo.game("hit_me")
        >>> step = game.encode(game.new_states(4, seed=0), 0)
        >>> Lookahead(game)(*step).shape
        (4, 2)
    """

    is_trusted = True

    game: HitMe

    def __call__(self, observations: Observations, action_masks: Masks, /) -> Probabilities:
        return hit_or_hold(better_to_hit(self.game.rules, checked_rows(self.game.rules, observations)))
