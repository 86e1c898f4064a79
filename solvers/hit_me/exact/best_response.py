"""How much a best response gains against a policy."""

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.policy import Mixture, Policy
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.exact.traversal import BEST, Matchup, traverse

AGENT = "agent"
RESPONSE, SELF_PLAY = Matchup(BEST, AGENT), Matchup(AGENT, AGENT)


def remembers_rounds(policy: Policy, game: HitMe) -> bool:
    """Whether earlier rounds tell something about how the policy will play this one."""
    return isinstance(policy, Mixture) and len(policy.policies) > 1 and game.rounds > 1


def _require_memoryless(policy: Policy, game: HitMe) -> None:
    if remembers_rounds(policy, game):
        raise HandzooError("A mixture keeps its draw from round to round, so score it with evaluate().")


def best_response_values(policy: Policy, game: HitMe) -> list[float]:
    """The most that each seat can expect when all the others play `policy`."""
    _require_memoryless(policy, game)
    return [float(value) for value in traverse(game, {AGENT: policy}, [RESPONSE])[RESPONSE]]


def exploitability(policy: Policy, game: HitMe, subgames: int | None = None) -> float:
    """NashConv over the number of seats, for the whole episode; for one player, the regret.

    It is exact, unless `subgames` keeps it to a fixed sample of that many opening deals.
    """
    _require_memoryless(policy, game)
    if subgames is not None:
        subgames = whole_number("subgames", subgames, 1)
    # Several seats' returns in self-play sum to zero, so they need not be found.
    matchups = [RESPONSE, SELF_PLAY] if game.players == 1 else [RESPONSE]
    values = traverse(game, {AGENT: policy}, matchups, subgames=subgames)
    return max(0.0, float(np.mean(values[RESPONSE] - values.get(SELF_PLAY, 0.0))))
