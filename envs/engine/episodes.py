"""What every single-agent env has: a learner in one seat, and an opponent in all the others."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent, as_agent
from handzoo.envs.base.display import shown_states
from handzoo.envs.base.flags import true_or_false, whole_number
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.rng import seed_words
from handzoo.envs.engine.games import Games
from handzoo.envs.illegal import Referee
from handzoo.envs.render import modes

Seat = int | Literal["random"]
LoadOpponent = Callable[[Any, Game], Agent]

MAX_FALSE_STARTS = 1000


def as_opponent(given: Any, game: Game) -> Agent:
    """The `LoadOpponent` of an env that is handed no other: it takes an agent or a callable, as it is."""
    return as_agent(given)


@dataclasses.dataclass(frozen=True, kw_only=True)
class EpisodeOptions:
    """How a single-agent env plays its episodes. `handzoo.vec_env` describes the options that a user gives.

    Attributes:
        load_opponent: Makes an agent of whatever is given or assigned as the opponent. Names and runs belong
            to a later layer, which hands its loader in here.
    """

    seat: Seat = "random"
    illegal: str = "raise"
    random_start: bool = False
    finish_turn: bool = True
    load_opponent: LoadOpponent = as_opponent


class Episodes:
    """An episode runs from the learner's first turn until the game ends or the learner is out of it.

    A game that ends before that turn holds no decision to learn from, so another is started in its place.
    One that reaches its move limit on another seat's turn is played on to the learner's turn, because the
    learner's value function is defined only there.

    Attributes:
        games: The games in progress.
        seats: The learner's seat in each.
    """

    def __init__(
        self, game: Game, count: int, opponent: Any, options: EpisodeOptions, seed: int | None = None
    ) -> None:
        self.game = game
        self.games = Games(game, count, random_start=options.random_start)
        self.seats = np.zeros(self.games.count, np.int64)
        self._all = np.arange(self.games.count)
        self._referee = Referee(game, options.illegal)
        self._seats_to_draw = _seats_to_draw(options.seat, game)
        self._finishes_turn = true_or_false("finish_turn", options.finish_turn)
        self._load_opponent = options.load_opponent
        if seed is not None:
            self.seed(seed)
        self.opponent = opponent

    @property
    def opponent(self) -> Agent:
        """A new opponent takes over the games in progress, drawing anew if it is a mixture."""
        return self._opponent

    @opponent.setter
    def opponent(self, given: Any) -> None:
        self._seat_opponent(self._load_opponent(given, self.game))

    @functools.cached_property
    def rng(self) -> np.random.Generator:
        """For the seats and the opponent. It is made late, so that copies of a new env differ."""
        return np.random.default_rng()

    @property
    def state(self) -> States:
        """A copy of every game."""
        self.games.require_start()
        return shown_states(self.game, self.games.states.copy())

    def seed(self, seed: int) -> None:
        """Seed the cards, the seats and the opponent."""
        self.games.seed(seed)
        self.rng = np.random.default_rng(seed_words(seed, self.games.count + 1)[-1])

    def render(self, mode: str | None) -> list[Any]:
        """Each game as its learner sees it."""
        self.games.require_start()
        tables = zip(self.games.states, self.seats.tolist(), strict=True)
        return [modes.render(mode, self.game, state, seat) for state, seat in tables]

    def _seat_opponent(self, agent: Agent) -> None:
        self._line_up = LineUp([agent] * self.game.players, self.games.count)
        self._opponent = agent
        if "rng" in vars(self):  # Otherwise no episode has begun, and the first will draw.
            self._line_up.begin(self._all, self.rng.random)

    def _too_many_false_starts(self) -> HandzooError:
        return HandzooError(
            f"{MAX_FALSE_STARTS:,} games of {self.game} in a row ended before the learner's first turn. "
            "Choose an earlier seat or another opponent."
        )


def _seats_to_draw(seat: object, game: Game) -> tuple[int, int]:
    """The start and the stop of the range that the learner's seat is drawn from."""
    if not isinstance(seat, str):
        first = whole_number("seat", seat, 0, game.players - 1)
        return first, first + 1
    if seat != "random":
        raise HandzooError(f"seat must be 'random' or a number from 0 to {game.players - 1}, not {seat!r}.")
    return 0, game.players
