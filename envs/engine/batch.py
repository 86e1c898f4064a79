"""Many games stepped at once."""

import dataclasses
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError
from handzoo.envs.base.actions import action_numbers, one_for_each
from handzoo.envs.base.display import shown_states
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.options import FixedOptions
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.base.sizes import checked_count
from handzoo.envs.base.tally import TALLY
from handzoo.envs.engine.games import Games
from handzoo.envs.engine.games import Indices as Indices
from handzoo.envs.engine.games import starting_rules as starting_rules
from handzoo.envs.engine.kernels import StepArrays, StepConstants, step_loop
from handzoo.envs.illegal import Referee

# From this size on, a batch is worth the second that it takes to compile, once, for its own flags.
LARGE_BATCH = 512


class Finals(NamedTuple):
    """How to work out the ends of the games that finished in a step, which most loops never read."""

    observations: Callable[[], Observations]
    states: Callable[[], States]


@dataclasses.dataclass
class Step:
    """A batch after one step. A game that has just finished already shows its next start."""

    observation: Observations  # (envs, width), for the seat to move
    action_mask: Masks  # (envs, actions)
    player: NDArray[np.int64]  # (envs,), the seat to move
    rewards: NDArray[np.float32]  # (envs, seats)
    terminated: NDArray[np.bool_]  # (envs,)
    truncated: NDArray[np.bool_]  # (envs,)
    finals: dataclasses.InitVar[Finals]

    def __post_init__(self, finals: Finals) -> None:
        self._finals = finals

    @property
    def finished(self) -> Indices:
        """The indices of the games that ended in this step."""
        return np.flatnonzero(self.terminated | self.truncated)

    @functools.cached_property
    def final_observation(self) -> Observations:
        """(finished games, seats, width), in the order of `finished`. Worked out when first read."""
        return self._finals.observations()

    def final_positions(self) -> States:
        """The last states of the games that ended in this step, in the order of `finished`."""
        return self._finals.states()


class BatchEnv(FixedOptions):
    """`num_envs` games, each restarted in the step that ends it. No returned array is ever reused.

    Make one with a game's `batch_env`, which describes the arguments.

    Example:
        >>> from handzoo.envs import hit_me_v0
        >>> batch = hit_me_v0.batch_env(4, seed=0)
        >>> batch.reset().observation.shape
        (4, 146)
    """

    def __init__(
        self,
        game: Game,
        num_envs: int,
        *,
        seed: int | None = None,
        illegal: str = "raise",
        random_start: bool = False,
    ) -> None:
        self._games = Games(game, num_envs, random_start=random_start)
        self._referee = Referee(game, illegal)
        self.game = self._game = game  # The public one is guarded, which makes it slow to read.
        self.num_envs = self._games.count
        self._all_active = np.ones(self.num_envs, np.bool_)
        self._num_actions = game.num_actions
        self._constants = StepConstants(self._games.rules, game.observation_size, _words_in_use(game))
        if seed is not None:
            self._games.seed(seed)

    def reset(self, seed: int | None = None) -> Step:
        """Start every game anew.

        Args:
            seed: The random seed for all the games. Without one, their generators carry on.

        Returns:
            The games at their start, with no rewards.

        Example:
            >>> from handzoo.envs import chopsticks_v0
            >>> chopsticks_v0.batch_env(3).reset().player.tolist()
            [0, 0, 0]
        """
        if seed is not None:
            self._games.seed(seed)
        self._start(np.arange(self.num_envs))
        return self.current()

    def step(self, actions: ArrayLike, active: ArrayLike | None = None) -> Step:
        """Play one move in each game.

        Args:
            actions: An action for each game's seat to move.
            active: A boolean for each game. Where it is false, the game is left alone and its action ignored.

        Returns:
            What the moves paid, and the games as they now stand.

        Example:
            >>> from handzoo.envs import chopsticks_v0
            >>> batch = chopsticks_v0.batch_env(2)
            >>> step = batch.reset()
            >>> batch.step([0, 0], active=[True, False]).player.tolist()
            [1, 0]
        """
        games = self._games
        games.require_start()
        given = one_for_each(actions, games.count)
        moving = self._checked_active(active)
        moves = action_numbers(given, self._num_actions)
        step = self._advance(moves, moving, may_forfeit=False)
        while not isinstance(step, Step):
            self._referee.object_to(given.item(step), self._present_states(), step)
            step = self._advance(moves, moving, may_forfeit=True)
        made = games.count if active is None else int(np.count_nonzero(moving))
        TALLY.decisions += made
        if games.twins is not None:
            self._deal_apart(step.finished[games.twins[step.finished]], step)
        return step

    def current(self) -> Step:
        """The games as they stand.

        Returns:
            A step with no rewards, in which no game has finished.

        Example:
            >>> from handzoo.envs import chopsticks_v0
            >>> batch = chopsticks_v0.batch_env(2)
            >>> batch.state = batch.game.position([[1, 3], [0, 2]], to_move=1)
            >>> batch.current().player.tolist()
            [1, 1]
        """
        return self.step(np.zeros(self.num_envs, np.int64), ~self._all_active)

    def observe(self, seats: ArrayLike) -> tuple[Observations, Masks]:
        """Any seat's view of each game.

        Args:
            seats: One seat, or one for each game.

        Returns:
            Observations and masks. A mask is all zeros for a seat that is not to move.

        Example:
            >>> from handzoo.envs import hit_me_v0
            >>> batch = hit_me_v0.batch_env(2)
            >>> step = batch.reset()
            >>> batch.observe([0, 1])[1].tolist()
            [[1, 1], [0, 0]]
        """
        self._games.require_start()
        return self._game.encode(self._present_states(), seats)

    def look(self, games: Indices, seats: NDArray[np.int64]) -> tuple[Observations, Masks]:
        """`observe`, for the games with these indices, and with nothing checked."""
        return self._game.look(self._games.states, games, seats)

    @property
    def state(self) -> States:
        """A copy of every game, future cards included. Assign one game or `num_envs` to go on from there."""
        self._games.require_start()
        return shown_states(self._game, self._present_states().copy())

    @state.setter
    def state(self, states: States) -> None:
        self._games.assign(states)
        self._take_up_states(np.arange(self.num_envs))

    def _start(self, games: Indices) -> NDArray[np.int64]:
        movers = self._games.start(games)
        self._take_up_states(games)
        return movers

    def _deal_apart(self, twins: Indices, step: Step) -> None:
        """Start these games once more, since the step has dealt them all the same next game."""
        movers = self._start(twins)
        step.player[twins] = movers
        step.observation[twins], step.action_mask[twins] = self.look(twins, movers)

    def _checked_active(self, active: ArrayLike | None) -> NDArray[np.bool_]:
        if active is None:
            return self._all_active
        moving = np.array(active)
        if moving.dtype != np.bool_ or moving.shape != (self.num_envs,):
            raise HandzooError(f"active must be {self.num_envs} booleans, one for each game.")
        return moving

    def _blank_arrays(self) -> StepArrays:
        count = self._games.count
        return StepArrays(
            np.empty((count, self._constants.observation_size), np.float32),
            np.empty((count, self._num_actions), np.int8),
            np.empty(count, np.int64),
            np.zeros((count, self._game.players), np.float32),
            np.empty(count, np.bool_),
            np.empty(count, np.bool_),
        )

    # A subclass that keeps its games in another form overrides these three, and `look`.

    def _take_up_states(self, games: Indices) -> None:
        """Go on from the states with these indices, which have just been written."""

    def _present_states(self) -> States:
        """The live states, brought up to date."""
        return self._games.states

    def _advance(self, moves: NDArray[np.int64], moving: NDArray[np.bool_], may_forfeit: bool) -> Step | int:
        """The step; or, with nothing changed, the index of an illegal move."""
        game = self._game
        states = self._games.states
        constants = self._constants
        loop = step_loop(type(game), constants if len(states) >= LARGE_BATCH else None)
        words = states.view(np.uint64).reshape(len(states), -1)
        arrays = self._blank_arrays()
        final_words = np.empty((len(states), constants.state_words), np.uint64)
        finished: int = loop(constants, states, words, moves, moving, may_forfeit, arrays, final_words)
        if finished < 0:
            return ~finished
        final_states = functools.partial(_states_from, game, final_words[:finished])
        return Step(*arrays, Finals(functools.partial(_observe_every_seat, game, final_states), final_states))


def _words_in_use(game: Game) -> int:
    """The 8-byte words of a state that matter: a last field named `seats` has room for absent players."""
    record = game.state_dtype
    if record.fields is None or list(record.fields)[-1] != "seats":
        return record.itemsize // 8
    seats, offset = record.fields["seats"][:2]
    return (offset + game.players * seats.base.itemsize + 7) // 8


def _states_from(game: Game, words: NDArray[np.uint64]) -> States:
    """The states whose leading words these are. The rest, which is never read, is left as it comes."""
    states = np.empty(len(words), game.state_dtype)
    all_words = states.view(np.uint64).reshape(len(words), game.state_dtype.itemsize // 8)
    all_words[:, : words.shape[1]] = words
    return states


def _observe_every_seat(game: Game, final_states: Callable[[], States]) -> Observations:
    states = final_states()
    bytes_each = game.players * game.observation_size * np.dtype(np.float32).itemsize
    count = checked_count(
        "The number of games in final_observation", len(states), least=0, bytes_each=bytes_each
    )
    games = np.arange(count).repeat(game.players)
    seats = np.tile(np.arange(game.players), count)
    observations, _ = game.look(states, games, seats)
    return observations.reshape(count, game.players, game.observation_size)
