"""The TextArena env, with its moves priced against solved play."""

import functools
from typing import Any

from handzoo.agents.loading import require_agent
from handzoo.envs.base.flags import true_or_false
from handzoo.envs.base.game import Game
from handzoo.envs.textarena import ActionValues, TextEnv
from handzoo.evaluation.oracle import action_values


def textarena_env(*, game_id: str, regret: bool = False, **flags: Any) -> TextEnv:
    """What `textarena.make` calls."""
    return TextEnv(game_id, _values_against_solved if true_or_false("regret", regret) else None, flags)


def _values_against_solved(game: Game) -> ActionValues:
    require_agent("solved", game, "For regret=True, solved")
    return functools.partial(action_values, game=game)
