"""A state of OpenSpiel's that runs on our rules. As it stands here, it serves any game without chance."""

import abc
import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.game import Game, States
from handzoo.envs.base.policy import Masks, Observations
from handzoo.envs.base.tally import TALLY
from handzoo.envs.engine.kernels import ILLEGAL, NOBODY

if TYPE_CHECKING:
    import pyspiel
else:
    pyspiel = require("pyspiel", "openspiel")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Outline:
    """What OpenSpiel must be told of a game beforehand."""

    longest: int  # In decisions.
    lowest_return: float = -1.0
    highest_return: float = 1.0
    chance_outcomes: int = 0
    pays_on_the_way: bool = False
    chance_nodes: int = 0  # The most in an episode.
    has_perfect_recall: bool = True


class SpielState(pyspiel.State):  # type: ignore[misc]
    """A game in progress; or, given `states`, one rebuilt from an observation, which has no history.

    OpenSpiel clones a state by copying its attributes, so the `Game` is not one of them.
    """

    def __init__(self, spiel_game: Any, states: States | None = None) -> None:
        super().__init__(spiel_game)
        # A plain array, which holds no `Game` either.
        self.states = np.asarray(self.game.new_states(1, seed=0) if states is None else states)
        self._returns = np.zeros(self.game.players)
        self._rewards = np.zeros(self.game.players)
        self._has_history = states is None

    @staticmethod
    @abc.abstractmethod
    def outline(game: Any) -> Outline:
        """What OpenSpiel must be told of the game with these flags."""

    @staticmethod
    def seated(game: Any, decoded: States) -> States:
        """A decoded observation, with the observer moved to its own seat if the observation tells that."""
        return decoded

    @property
    def game(self) -> Game:
        """The handzoo `Game` that is being played."""
        game: Game = self.get_game().game
        return game

    def current_player(self) -> int:
        return int(pyspiel.PlayerId.TERMINAL if self.is_terminal() else self.states["to_move"][0])

    def is_terminal(self) -> bool:
        return bool(self.states["terminated"][0] or self.states["truncated"][0])

    def returns(self) -> list[float]:
        return list(self._returns.tolist())

    def rewards(self) -> list[float]:
        """Since the last decision."""
        return list(self._rewards.tolist())

    def encode(self, player: int) -> tuple[Observations, Masks]:
        """The env's observation and mask, as a batch of one."""
        game = self.game
        observations = np.zeros((1, game.observation_size), np.float32)
        masks = np.zeros((1, game.num_actions), np.int8)
        game.kernels.observe_one(game.rules, self.states, player, observations[0], masks[0])
        return observations, masks

    def history(self) -> list[int]:
        self._require_history()
        return list(super().history())

    def history_str(self) -> str:
        self._require_history()
        return str(super().history_str())

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> Any:
        """A state that `player` cannot tell from this one, drawn as chance would. Here nothing is hidden."""
        self._require_history()
        return self.clone()

    def words_for(self, player: int, with_recall: bool) -> str:
        """A seat's observation string; or `with_recall`, its information-state string."""
        table = self.game.describe(self.states[0], player)
        return f"{table}\nmoves: {self.history_str()}" if with_recall else table

    def __str__(self) -> str:
        """The whole state, since OpenSpiel's tools tell states apart by their text."""
        table = self.game.reveal(self.states[0])
        return f"{table}\n{self._progress()}" if self._has_history else table

    def _progress(self) -> str:
        """All that bears on the rest of the game and is not on the table. The history always holds it."""
        return f"history: {self.history_str()}"

    def _legal_actions(self, player: int) -> list[int]:
        return list(np.flatnonzero(self.encode(player)[1]).tolist())

    def _action_to_string(self, player: int, action: int) -> str:
        is_legal = action in self._legal_actions(player)
        return self.game.describe_action(self.states[0], action) if is_legal else f"action {action}"

    def _apply_action(self, action: int) -> None:
        if self.is_terminal():
            raise self._illegal(action)
        game = self.game
        paid = np.zeros(game.players)
        if game.kernels.play_one(game.rules, self.states, action, False, paid, NOBODY) == ILLEGAL:
            raise self._illegal(action)
        TALLY.decisions += 1
        self._returns = self._returns + paid
        self._rewards = paid

    def _require_history(self) -> None:
        if not self._has_history:
            raise HandzooError(
                f"This OpenSpiel policy needs the moves so far, which an observation of {self.game.name} "
                "lacks. Score it with OpenSpiel's own exploitability, or key it by the observation tensor."
            )

    def _illegal(self, action: int) -> HandzooError:
        return HandzooError(f"Action {action} is illegal here. Legal: {self.legal_actions()}.")


class Observer:
    """OpenSpiel's observer of one seat. Its tensor is the env's observation."""

    def __init__(self, game: Game, kind: Any) -> None:
        self._with_recall = kind is not None and kind.perfect_recall
        self.tensor = np.zeros(game.observation_size, np.float32)
        self.dict = {"observation": self.tensor}

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:] = state.encode(player)[0][0]

    def string_from(self, state: SpielState, player: int) -> str:
        return state.words_for(player, self._with_recall)
