"""The games in progress behind a batch or a single-agent env: their seeds, starts and assigned states."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import true_or_false
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.rng import seed_words
from handzoo.envs.base.set_up import SetUp
from handzoo.envs.base.sizes import checked_count

Indices = NDArray[np.intp]


def starting_rules(game: Game, random_start: bool) -> Any:
    """The game's rules, with every start a random position if that is asked for."""
    if not true_or_false("random_start", random_start):
        return game.rules
    if "random_start" not in game.rules._fields:
        raise HandzooError(f"{game.name} has no random_start: every game of it is dealt at random.")
    return game.rules._replace(random_start=True)


def checked_num_envs(game: Game, num_envs: object, observations_each: int = 1) -> int:
    """`num_envs`, if that many states fit the limit on memory with their observations and masks."""
    observation_bytes = game.observation_size * np.dtype(np.float32).itemsize + game.num_actions
    bytes_each = game.state_dtype.itemsize + observations_each * observation_bytes
    return checked_count("num_envs", num_envs, least=1, bytes_each=bytes_each)


class Games:
    """An array of states that its owner plays in place.

    Attributes:
        states: The live states.
        rules: The game's rules, with `random_start` set.
        twins: Which games were assigned a copy of another's generator, or None if there are none. They share
            its future until they end, and are then dealt apart.
    """

    def __init__(self, game: Game, count: int, *, random_start: bool = False) -> None:
        self.game = game
        self.count = checked_num_envs(game, count)
        self.rules = starting_rules(game, random_start)
        self.states: States = np.zeros(self.count, game.state_dtype)
        self.twins: NDArray[np.bool_] | None = None
        self._is_seeded = False  # Without a seed, not before the first game: copies of a new env must differ.
        self._has_started = False

    def seed(self, seed: int | None) -> None:
        """Give each game a generator of its own, all following from `seed`."""
        self.states["rng"] = seed_words(seed, self.count)
        self.twins = None
        self._is_seeded = True

    def seed_each(self, seeds: Sequence[int | None]) -> None:
        """Each game is dealt as it would be alone with its seed. None leaves it as it is."""
        if len(seeds) != self.count:
            raise HandzooError(f"Give one seed, or one for each of the {self.count} games, not {len(seeds)}.")
        words = {game: seed_words(seed, 1)[0] for game, seed in enumerate(seeds) if seed is not None}
        self._require_seed()
        self.states["rng"][list(words)] = list(words.values())

    def start(self, games: Indices) -> NDArray[np.int64]:
        """Start the games with these indices anew, and return their seats to move."""
        self._require_seed()
        if self.twins is not None:
            self.states["rng"][games] ^= self._salts[games] * self.twins[games]
            self.twins[games] = False
            self.twins = self.twins if self.twins.any() else None
        self.game.kernels.start(self.rules, self.states, games)
        self._has_started = True
        return self.to_move(games)

    def start_alone(self, set_up_class: type[SetUp], options: Mapping[str, Any]) -> SetUp:
        """Start the only game through its set-up. A refused option changes nothing."""
        self._require_seed()
        states = self.states.copy() if options else self.states
        set_up = set_up_class(self.game, self.rules, states, options)
        self.states = states
        self._has_started = True
        return set_up

    def assign(self, states: States) -> None:
        """Go on from one state for each game, or from copies of a single one."""
        states = self.game.playable_states(states)
        if len(states) not in (1, self.count):
            raise HandzooError(f"state must hold 1 or {self.count} games, not {len(states)}.")
        if (states["terminated"] | states["truncated"]).any():
            raise HandzooError("state must hold games that have not finished.")
        self.states[:] = states
        self._is_seeded = True
        self._has_started = True
        _, firsts = np.unique(self.states["rng"], return_index=True)
        twins = np.ones(self.count, np.bool_)
        twins[firsts] = False
        self.twins = twins if twins.any() else None
        self._salts = seed_words(0, self.count)

    def to_move(self, games: Indices) -> NDArray[np.int64]:
        """The seats to move in the games with these indices."""
        return self.states["to_move"][games].astype(np.int64)

    def require_start(self) -> None:
        """Refuse to go on if no game has been started or assigned."""
        if not self._has_started:
            raise HandzooError("Call reset() first.")

    def _require_seed(self) -> None:
        if not self._is_seeded:
            self.seed(None)
