"""The games in TextArena. Importing this registers each, as `handzoo/Chopsticks-v0` and the like."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.core.errors import HandzooError, require
from handzoo.envs import text
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.catalog import CATALOG, make_game
from handzoo.envs.base.entry_points import TEXTARENA_ENTRY_POINTS
from handzoo.envs.base.game import Game, Moves
from handzoo.envs.base.seats import seat_name
from handzoo.envs.base.tally import TALLY

if TYPE_CHECKING:
    import textarena as ta
else:
    ta = require("textarena", "text")

__all__: list[str] = []

Info = dict[str, Any]
ActionValues = Callable[[ArrayLike], NDArray[np.float64]]  # From observations, with NaN where illegal.

NO_ACTION = -1


class TextEnv(ta.Env):  # type: ignore[misc]
    """A player's reply is shown to nobody else, since its reasoning may name a hidden card.

    Args:
        game_id: The game's id.
        values_in: Gives a game's action values, from which each move's regret is worked out. None for none.
        flags: The game's flags. `reset` sets the number of players.
    """

    def __init__(
        self, game_id: str, values_in: Callable[[Game], ActionValues] | None, flags: dict[str, Any]
    ) -> None:
        self.game = make_game(game_id, **flags)
        self._flags = flags
        self._values_in = values_in
        self._is_playing = False

    def reset(self, num_players: int, seed: int | None = None) -> None:
        """Start a game. A seed deals the cards that it deals in the other envs."""
        if num_players != self._flags.get("players", num_players):
            raise HandzooError(
                f"num_players is {num_players!r}, but this env was made with {self.game.players}."
            )
        game = make_game(self.game.id, **self._flags | {"players": num_players})
        self._action_values = self._values_in(game) if self._values_in else None
        self.game = game
        self._env = Makers(game.id).raw_env(game)
        self._env.reset(seed=seed)
        self._returns = np.zeros(game.players)
        self._is_second_try = False
        self._is_playing = True
        self.state = ta.State(game.players)  # A seed here would go to Python's global generator.
        self.state.standard_resets(
            game_state={},
            player_prompt_function=lambda player_id, game_state: text.rules(game),
            role_mapping={seat: f"Player {seat}" for seat in range(game.players)},
        )
        self._show_the_turn()

    def step(self, action: str) -> tuple[bool, Info]:
        """Play the move that a reply chooses. Returns whether the game is over, and the move's info."""
        if not self._is_playing:
            raise HandzooError("No game is in progress: call reset() first.")
        mover = self.state.current_player_id
        seen = self._env.last()[0]
        chosen = text.parse(self.game, seen, action)
        self.state.add_observation(action, ta.ObservationType.PLAYER_ACTION, mover, mover)
        info: Info = {"invalid_move": chosen is None}
        if chosen is None and not self._is_second_try:
            self._is_second_try = True
            warning = "A second reply that cannot be read forfeits the game."
            self._tell(mover, f"{warning} {text.second_prompt(self.game, seen)}", "GAME_BOARD")
            return False, info
        if chosen is None:
            self._forfeit(mover)
        else:
            if self._action_values:
                values = np.asarray(self._action_values([seen["observation"]]))[0]
                info["regret"] = float(np.nanmax(values) - values[chosen])
            self._play(chosen)
        self._end_the_turn(mover)
        return self.state.done, info

    def get_board_str(self) -> str:
        """The position as an onlooker sees it."""
        return self.game.describe(self._env.game_state[0])

    def _play(self, action: int) -> None:
        before = self._env.game_state[0]
        self._env.step(action)
        after = self._env.game_state[0]
        self._returns += list(self._env.rewards.values())
        for seat in range(self.game.players):
            info = self._env.infos[seat_name(seat)]
            if news := text.wording(self.game).news(self.game, before, after, info, seat):
                self._tell(seat, "\n".join(news), "GAME_MESSAGE")
        if self._env.is_over:
            self._end("The move limit is reached." if after["truncated"] else "The game is over.")

    def _forfeit(self, mover: int) -> None:
        paid = self.game.play(self._env.game_state, np.zeros(1, np.int64), np.full(1, NO_ACTION))
        assert isinstance(paid, Moves)
        TALLY.decisions += 1
        self._returns += paid.rewards[0]
        self.state.game_info[mover]["invalid_move"] = True
        self._end(f"Player {mover} forfeits, after two replies in a row that named no legal move.")

    def _end_the_turn(self, mover: int) -> None:
        self._is_second_try = False
        self.state.turn += 1
        self.state.game_info[mover]["turn_count"] += 1
        if self.state.done:
            self.state.rewards = dict(enumerate(self._returns.tolist()))
            self._is_playing = False
        else:
            self._show_the_turn()

    def _end(self, reason: str) -> None:
        self.state.done = True
        for about in self.state.game_info.values():
            about["reason"] = reason

    def _show_the_turn(self) -> None:
        mover = int(self._env.game_state["to_move"][0])
        self.state.current_player_id = mover
        self._tell(mover, text.prompt(self.game, self._env.last()[0]), "GAME_BOARD")

    def _tell(self, seat: int, message: str, kind: str) -> None:
        self.state.add_observation(message, ta.ObservationType[kind], to_id=seat)


class _OneGame(ta.ObservationWrapper):  # type: ignore[misc]
    """Forgets the last game at a reset, which TextArena's observation wrappers do not."""

    def reset(self, num_players: int, seed: int | None = None) -> None:
        self.env.reset(num_players=num_players, seed=seed)
        self.full_observations.clear()


class WholeGame(_OneGame, ta.wrappers.LLMObservationWrapper):  # type: ignore[misc]
    """Shows a player all that it has been told in this game."""


class LatestPosition(_OneGame, ta.wrappers.GameMessagesAndCurrentBoardObservationWrapper):  # type: ignore[misc]
    """Shows a player the rules, this game's news and the position."""


def _register() -> None:
    wrappers_by_suffix = {"": [WholeGame], "-train": [LatestPosition], "-raw": None}
    for game_id, entry_point in TEXTARENA_ENTRY_POINTS.items():
        for suffix, wrappers in wrappers_by_suffix.items():
            ta.register(f"{CATALOG[game_id].title}{suffix}", entry_point, wrappers, game_id=game_id)


_register()
