"""Any game inside `jax.jit`, in the shape of Pgx (Koyamada et al., 2023).

Every array of a state has a stated dtype, so that `lax.scan` can carry it with or without `jax_enable_x64`.
A `dice` array holds the random 32-bit words of one step.
"""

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
    """One game, as a pytree."""

    current_player: Array
    observation: Array  # For the seat to move.
    rewards: Array  # For each seat, from the last step.
    terminated: Array
    truncated: Array
    legal_action_mask: Array  # All true in a finished game.
    table: Table
    before_reset: Table  # With `auto_reset`, the table that the last move left. Otherwise None.

    def replace(self, **changes: Any) -> Self:
        """A copy with these fields changed."""
        return dataclasses.replace(self, **changes)


@dataclasses.dataclass(frozen=True)
class JaxEnv(abc.ABC):
    """Every method takes one game. Batch them with `jax.vmap`.

    Make one with a game's `jax_env`, which describes the arguments.

    Example:
        >>> import jax
        >>> from handzoo.envs import chopsticks_v0
        >>> env = chopsticks_v0.jax_env()
        >>> state = jax.jit(env.init)(jax.random.key(0))
        >>> int(jax.jit(env.step)(state, 0).current_player)
        1
    """

    game: Game
    rules: Any
    auto_reset: bool

    @property
    def num_players(self) -> int:
        """Seats at the table."""
        return self.game.players

    @property
    def num_actions(self) -> int:
        """The length of `legal_action_mask`."""
        return self.game.num_actions

    @property
    def observation_shape(self) -> tuple[int]:
        """The shape of one seat's observation."""
        return (self.game.observation_size,)

    def init(self, key: Array) -> State:
        """One game at its start.

        Args:
            key: The random key for the deal or the random start.

        Returns:
            The first state, with no rewards.

        Example:
            >>> import jax
            >>> from handzoo.envs import chopsticks_v0
            >>> env = chopsticks_v0.jax_env()
            >>> state = env.init(jax.random.key(0))
            >>> int(state.current_player)
            0
        """
        table = self._start(self._dice(key))
        return self._state(table, table, jnp.zeros(self.num_players, jnp.float32))

    def step(self, state: State, action: Array, key: Array | None = None) -> State:
        """Play one move.

        Args:
            state: One game. Without `auto_reset`, a finished one stays as it is and pays nothing.
            action: The action of `state.current_player`. An illegal one forfeits.
            key: A new random key. A game that leaves nothing to chance needs none.

        Returns:
            The next state.

        Example:
            >>> import jax
            >>> from handzoo.envs import chopsticks_v0
            >>> env = chopsticks_v0.jax_env()
            >>> state = env.init(jax.random.key(0))
            >>> int(env.step(state, 0).current_player)
            1
        """
        table = state.table
        action = jnp.asarray(action)
        dice = self._dice(key)
        if not jnp.issubdtype(action.dtype, jnp.integer) or action.shape:
            raise HandzooError(f"An action is one whole number, not {action.dtype} of shape {action.shape}.")
        is_legal = (state.legal_action_mask & (jnp.arange(self.num_actions) == action)).any()
        played = self._play(table, action.astype(jnp.int32), dice)
        after, rewards = choose(is_legal, played, self._forfeit(table))
        if self.auto_reset:
            return self._state(choose(is_over(after), self._start(dice), after), after, rewards)
        after, rewards = choose(is_over(table), (table, jnp.zeros_like(rewards)), (after, rewards))
        return self._state(after, after, rewards)

    def observe(self, state: State, player: Array) -> Array:
        """Any seat's view.

        Args:
            state: One game.
            player: The seat that looks.

        Returns:
            The same flat vector as in every other env.

        Example:
            >>> import jax
            >>> from handzoo.envs import chopsticks_v0
            >>> env = chopsticks_v0.jax_env()
            >>> state = env.init(jax.random.key(0))
            >>> env.observe(state, 1).shape
            (20,)
        """
        return self._observe(state.table, player)

    def final_observation(self, state: State) -> Array:
        """What every seat saw after the last move, before any reset.

        Args:
            state: What `step` returned.

        Returns:
            Observations of shape (seats, width).

        Example:
            >>> import jax
            >>> from handzoo.envs import chopsticks_v0
            >>> env = chopsticks_v0.jax_env()
            >>> state = env.init(jax.random.key(0))
            >>> env.final_observation(env.step(state, 0)).shape
            (2, 20)
        """
        table = state.before_reset if self.auto_reset else state.table
        return jax.vmap(lambda seat: self._observe(table, seat))(jnp.arange(self.num_players))

    def _state(self, table: Table, after: Table, rewards: Array) -> State:
        """`table` is the game to play on from, and `after` the one that the last move left."""
        return State(
            current_player=table.to_move,
            observation=self._observe(table, table.to_move),
            rewards=rewards,
            terminated=after.terminated,
            truncated=after.truncated,
            legal_action_mask=self._mask(table) | is_over(table),
            table=table,
            before_reset=after if self.auto_reset else None,
        )

    def _dice(self, key: Array | None) -> Array:
        count = self._dice_count()
        if not count:
            return jnp.zeros(0, jnp.uint32)
        if key is None:
            raise HandzooError(f"{self.game} leaves something to chance, so give a new key at every step.")
        return jax.random.bits(key, (count,), jnp.uint32)

    @abc.abstractmethod
    def _dice_count(self) -> int:
        """The random words that `_play` and `_start` need."""

    @abc.abstractmethod
    def _start(self, dice: Array) -> Table:
        """A new game."""

    @abc.abstractmethod
    def _play(self, table: Table, action: Array, dice: Array) -> tuple[Table, Array]:
        """The table after a legal move, and each seat's reward."""

    @abc.abstractmethod
    def _forfeit(self, table: Table) -> tuple[Table, Array]:
        """The table after the seat to move forfeits, and each seat's reward."""

    @abc.abstractmethod
    def _mask(self, table: Table) -> Array:
        """The legal actions of the seat to move, as booleans."""

    @abc.abstractmethod
    def _observe(self, table: Table, seat: Array) -> Array:
        """One seat's observation."""


def is_over(table: Table) -> Array:
    """Whether the game has ended, in either way."""
    return jnp.logical_or(table.terminated, table.truncated)


def choose(condition: Array, then: Any, otherwise: Any) -> Any:
    """`jnp.where` for two pytrees of one shape."""
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), then, otherwise)


def place_scores(is_first: Array) -> Array:
    """Zero-sum, for the seats that share first place and the rest."""
    players = len(is_first)
    sharing = jnp.maximum(is_first.sum(dtype=jnp.int32), 1)
    return ((jnp.where(is_first, players / sharing, 0) - 1) / (players - 1)).astype(jnp.float32)


def first_after(seat: Array, is_wanted: Array) -> Array:
    """The first wanted seat to the left of `seat`; or else `seat` itself."""
    players = len(is_wanted)
    distances = jnp.where(is_wanted, (jnp.arange(players) - seat - 1) % players, players - 1)
    return ((seat + 1 + distances.min()) % players).astype(jnp.int32)


def from_seat(seat: Array, by_seat: Array) -> Array:
    """Round the table from `seat`."""
    return by_seat[(seat + jnp.arange(len(by_seat))) % len(by_seat)]
