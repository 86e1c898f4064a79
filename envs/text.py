"""Any game as text, for language models. It all follows from an observation, so nothing hidden leaks."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.actions import action_number
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.replies import find_move

__all__ = ["move", "parse", "prompt", "rules"]

HOW_TO_ANSWER = "End your reply with one legal move, in square brackets, just as it is listed."


def rules(game: str | Game, **flags: Any) -> str:
    """The rules in plain English, true to every flag."""
    game = make_game(game, **flags)
    return "\n".join([*wording(game).rules(game), HOW_TO_ANSWER])


def prompt(game: str | Game, observation: Any, **flags: Any) -> str:
    """The position and the legal moves. `observation` is one seat's vector, or its dict with the mask."""
    game = make_game(game, **flags)
    state, moves = _read(game, observation)
    idle = "The game is over." if state["terminated"] else "It is not your turn."
    return "\n".join(
        [*wording(game).position(game, state), f"Legal moves: {' '.join(moves.values())}" if moves else idle]
    )


def move(game: str | Game, observation: Any, action: int, **flags: Any) -> str:
    """A legal move's words, in square brackets."""
    game = make_game(game, **flags)
    moves = legal_moves(game, observation)
    if (number := action_number(action, game.num_actions)) not in moves:
        raise HandzooError(f"{action!r} is not a legal action here. The legal actions are {list(moves)}.")
    return moves[number]


def parse(game: str | Game, observation: Any, reply: str, **flags: Any) -> int | None:
    """The last legal move named in a reply, or None. A move in brackets or a box wins over a mention."""
    if not isinstance(reply, str):
        raise HandzooError(f"A reply is text, not a {type(reply).__name__}.")
    actions = {
        words[1:-1]: action for action, words in legal_moves(make_game(game, **flags), observation).items()
    }
    return actions.get(find_move(reply, actions) or "")


def legal_moves(game: Game, observation: Any) -> dict[int, str]:
    return _read(game, observation)[1]


def wording(game: Game) -> Any:
    if (module := CATALOG[game.id].text) is None:
        raise HandzooError(f"{game.name} cannot be played as text.")
    return part(module)


def _read(game: Game, observation: Any) -> tuple[np.void, dict[int, str]]:
    seen: Any = observation if isinstance(observation, Mapping) else {"observation": observation}
    states = game.decode([seen.get("observation")])
    legal = np.flatnonzero(game.encode(states, 0)[1][0] * np.any(seen.get("action_mask", True))).tolist()
    words = (game.describe_action(states[0], action).replace("player_", "opponent ") for action in legal)
    return states[0], {action: f"[{each}]" for action, each in zip(legal, words, strict=True)}
