"""Any game inside `jax.jit`, in the shape of Pgx (Koyamada et al., 2023)."""

import abc
import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
from jax import Array

from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game

Table = Any  # A game's own NamedTuple of arrays, with `to_move`, `terminated` and `truncated` among them.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    current_player: Array
    observation: Array  # For the seat to move.
    rewards: Array  # For each seat, from the last step.
    terminated: Array
    truncated: Array
    legal_action_mask: Array  # All true in a finished game.
    table: Table
    before_reset: Table  # With `auto_reset`, the table that the last move left. Otherwise None.

    def replace(self, **changes: Any) -> Self:
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass(frozen=True)
class JaxEnv(abc.ABC):
    """Every method takes one game. Batch them with `jax.vmap`."""

    game: Game
    rules: Any
    auto_reset: bool

    @property
    def num_players(self) -> int:
        return self.game.players

    @property
    def num_actions(self) -> int:
        return self.game.num_actions

    @property
    def observation_shape(self) -> tuple[int]:
        return (self.game.observation_size,)

    def init(self, key: Array) -> State:
        table = self._start(self._dice(key))
        return self._state(table, table, jnp.zeros(self.num_players, jnp.float32))

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """An illegal move forfeits. Without `auto_reset`, a finished game stays as it is and pays nothing."""
        table, action, dice = state.table, jnp.asarray(action), self._dice(key)
        if not jnp.issubdtype(action.dtype, jnp.integer) or action.shape:
            raise HandzooError(f"An action is one whole number, not {action.dtype} of shape {action.shape}.")
        is_legal = (state.legal_action_mask & (jnp.arange(self.num_actions) == action)).any()
        after, rewards = choose(
            is_legal, self._play(table, action.astype(jnp.int32), dice), self._forfeit(table)
        )
        if self.auto_reset:
            return self._state(choose(is_over(after), self._start(dice), after), after, rewards)
        after, rewards = choose(is_over(table), (table, jnp.zeros_like(rewards)), (after, rewards))
        return self._state(after, after, rewards)

    def observe(self, state: State, player: Array) -> Array:
        return self._observe(state.table, player)

    def final_observation(self, state: State) -> Array:
        """(seats, width): what each saw after the last move, before any reset."""
        table = state.before_reset if self.auto_reset else state.table
        return jax.vmap(lambda seat: self._observe(table, seat))(jnp.arange(self.num_players))

    def _state(self, table: Table, after: Table, rewards: Array) -> State:
        seen, mask = self._observe(table, table.to_move), self._mask(table) | is_over(table)
        kept = after if self.auto_reset else None
        return State(table.to_move, seen, rewards, after.terminated, after.truncated, mask, table, kept)

    def _dice(self, key: Array | None) -> Array:
        if not (count := self._dice_count()):
            return jnp.zeros(0, jnp.uint32)
        if key is None:
            raise HandzooError(f"{self.game} leaves something to chance, so give a new key at every step.")
        return jax.random.bits(key, (count,), jnp.uint32)

    @abc.abstractmethod
    def _dice_count(self) -> int:
        """The random words that `_play` and `_start` need."""

    @abc.abstractmethod
    def _start(self, dice: Array) -> Table: ...

    @abc.abstractmethod
    def _play(self, table: Table, action: Array, dice: Array) -> tuple[Table, Array]: ...

    @abc.abstractmethod
    def _forfeit(self, table: Table) -> tuple[Table, Array]: ...

    @abc.abstractmethod
    def _mask(self, table: Table) -> Array: ...

    @abc.abstractmethod
    def _observe(self, table: Table, seat: Array) -> Array: ...


def is_over(table: Table) -> Array:
    return jnp.logical_or(table.terminated, table.truncated)


def choose(condition: Array, then: Any, otherwise: Any) -> Any:
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), then, otherwise)


def place_scores(is_first: Array) -> Array:
    """Zero-sum, for the seats that share first place and the rest."""
    players, sharing = len(is_first), jnp.maximum(is_first.sum(), 1)
    return ((jnp.where(is_first, players / sharing, 0) - 1) / (players - 1)).astype(jnp.float32)


def first_after(seat: Array, is_wanted: Array) -> Array:
    """The first wanted seat to the left of `seat`; or else `seat` itself."""
    players = len(is_wanted)
    distances = jnp.where(is_wanted, (jnp.arange(players) - seat - 1) % players, players - 1)
    return ((seat + 1 + distances.min()) % players).astype(jnp.int32)


def from_seat(seat: Array, by_seat: Array) -> Array:
    """Round the table from `seat`."""
    return by_seat[(seat + jnp.arange(len(by_seat))) % len(by_seat)]
