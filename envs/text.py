"""Any game as text, for language models. It all follows from an observation, so nothing hidden leaks."""

from collections.abc import Mapping
from typing import Any, Protocol, cast

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.actions import action_number
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.game import Game
from handzoo.envs.base.replies import find_move

__all__ = ["move", "parse", "prompt", "rules"]

HOW_TO_ANSWER = "End your reply with one legal move, in square brackets, just as it is listed."


class Wording(Protocol):
    """A game's `text` module. Each function gives lines of text."""

    SMALLER: str  # Flags under which a model can be asked about every position.

    def rules(self, game: Game) -> list[str]:
        """The rules under the game's flags."""

    def position(self, game: Game, state: np.void) -> list[str]:
        """A state that was decoded from an observation, so that the observer is in seat 0."""

    def news(
        self, game: Game, before: np.void, after: np.void, info: Mapping[str, Any], seat: int
    ) -> list[str]:
        """What a move showed to `seat` that its next position will not."""


def rules(game: str | Game, **flags: Any) -> str:
    """The rules in plain English, true to every flag.

    Args:
        game: A game's name, or a `Game`.
        **flags: The game's flags, with a name.

    Returns:
        The rules, ending with how to write a move.

    Example:
        >>> from handzoo.envs import text
        >>> "There are no splits" in text.rules("chopsticks", splits=False)
        True
    """
    game = make_game(game, **flags)
    return "\n".join([*wording(game).rules(game), HOW_TO_ANSWER])


def prompt(game: str | Game, observation: Any, **flags: Any) -> str:
    """The position and the legal moves, as one seat sees them.

    Args:
        game: A game's name, or a `Game`.
        observation: One seat's vector, or its dict with the action mask.
        **flags: The game's flags, with a name.

    Returns:
        A line for each player, and one for the legal moves.

    Example:
        >>> from handzoo.envs import text
        >>> game = handzoo.game("chopsticks")
        >>> observations, _ = game.encode(game.new_states(1))
        >>> print(text.prompt(game, observations[0]))
        You: 1+1
        Opponent: 1+1
        Legal moves: [tap 1 on 1]
    """
    game = make_game(game, **flags)
    state, moves = _read(game, observation)
    if moves:
        last_line = f"Legal moves: {' '.join(moves.values())}"
    else:
        last_line = "The game is over." if state["terminated"] else "It is not your turn."
    return "\n".join([*wording(game).position(game, state), last_line])


def move(game: str | Game, observation: Any, action: int, **flags: Any) -> str:
    """A legal move's words.

    Args:
        game: A game's name, or a `Game`.
        observation: The mover's vector, or its dict with the action mask.
        action: A legal action.
        **flags: The game's flags, with a name.

    Returns:
        The move as the prompt lists it, in square brackets.

    Example:
        >>> from handzoo.envs import text
        >>> game = handzoo.game("hit_me")
        >>> observations, _ = game.encode(game.new_states(1, seed=0))
        >>> text.move(game, observations[0], 1)
        '[hit]'
    """
    game = make_game(game, **flags)
    moves = legal_moves(game, observation)
    number = action_number(action, game.num_actions)
    if number not in moves:
        raise HandzooError(f"{action!r} is not a legal action here. The legal actions are {list(moves)}.")
    return moves[number]


def parse(game: str | Game, observation: Any, reply: str, **flags: Any) -> int | None:
    """The action that a reply chooses.

    Args:
        game: A game's name, or a `Game`.
        observation: The mover's vector, or its dict with the action mask.
        reply: All that the player wrote, with any reasoning.
        **flags: The game's flags, with a name.

    Returns:
        The action, or None if the reply chooses an illegal move or leaves its choice in doubt.

    Example:
        >>> from handzoo.envs import text
        >>> game = handzoo.game("hit_me")
        >>> observations, _ = game.encode(game.new_states(1, seed=0))
        >>> text.parse(game, observations[0], "[hold], not [hit].")
        0
        >>> text.parse(game, observations[0], "[hold] or [hit]") is None
        True
    """
    if not isinstance(reply, str):
        raise HandzooError(f"A reply is text, not a {type(reply).__name__}.")
    moves = legal_moves(make_game(game, **flags), observation)
    actions = {words.strip("[]"): action for action, words in moves.items()}
    chosen = find_move(reply, actions)
    return None if chosen is None else actions[chosen]


def second_prompt(game: Game, observation: Any) -> str:
    """What a player is told after a reply that could not be read."""
    reminder = "Your reply names no legal move as its choice. Answer with one alone, in square brackets."
    return f"{reminder}\n{prompt(game, observation)}"


def legal_moves(game: Game, observation: Any) -> dict[int, str]:
    """Each legal action's words, in square brackets."""
    return _read(game, observation)[1]


def wording(game: Game) -> Wording:
    """The game's own words. A game that has none is refused."""
    module = CATALOG[game.id].text
    if module is None:
        raise HandzooError(f"{game.name} cannot be played as text.")
    return cast(Wording, part(module))


def _read(game: Game, observation: Any) -> tuple[np.void, dict[int, str]]:
    """The state as the observer knows it, and the observer's legal moves."""
    seen: Any = observation if isinstance(observation, Mapping) else {"observation": observation}
    states = game.decode([seen.get("observation")])
    _, masks = game.encode(states, 0)
    # In Chopsticks only the mask says whose turn it is.
    is_to_move = np.any(seen.get("action_mask", True))
    moves = {}
    for action in np.flatnonzero(masks[0] * is_to_move).tolist():
        words = game.describe_action(states[0], action).replace("player_", "opponent ")
        moves[action] = f"[{words}]"
    return states[0], moves
