"""The games in TextArena. Importing this registers each, as `handzoo/Chopsticks-v0` and the like."""

from typing import TYPE_CHECKING, Any

import numpy as np

from handzoo.core.errors import HandzooError, require
from handzoo.envs import text
from handzoo.envs.adapters.makers import Makers
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.flags import true_or_false
from handzoo.envs.base.seats import seat_name

if TYPE_CHECKING:
    import textarena as ta
else:
    ta = require("textarena", "text")

__all__: list[str] = []

Info = dict[str, Any]


class TextEnv(ta.Env):  # type: ignore[misc]
    """A player's reply is shown to nobody else, since its reasoning may name a hidden card."""

    def __init__(self, game_id: str, regret: bool = False, **flags: Any) -> None:
        self.game, self._flags = make_game(game_id, **flags), flags
        self._tells_regret, self._is_playing = true_or_false("regret", regret), False

    def reset(self, num_players: int, seed: int | None = None) -> None:
        if num_players != self._flags.get("players", num_players):
            raise HandzooError(
                f"num_players is {num_players!r}, but this env was made with {self.game.players}."
            )
        self.game = game = make_game(self.game.id, **self._flags | {"players": num_players})
        if self._tells_regret:
            part("handzoo.agents.loading:require_agent")("solved", game, "For regret=True, solved")
        self._env = Makers(game.id).raw_env(game)
        self._env.reset(seed=seed)
        self._returns, self._has_erred, self._is_playing = np.zeros(game.players), False, True
        self.state = ta.State(game.players)  # A seed here would go to Python's global generator.
        self.state.standard_resets(
            game_state={},
            player_prompt_function=lambda player_id, game_state: text.rules(game),
            role_mapping={seat: f"Player {seat}" for seat in range(game.players)},
        )
        self._show_the_turn()

    def step(self, action: str) -> tuple[bool, Info]:
        if not self._is_playing:
            raise HandzooError("No game is in progress: call reset() first.")
        game, mover, seen = self.game, self.state.current_player_id, self._env.last()[0]
        chosen = text.parse(game, seen, action)
        self.state.add_observation(action, ta.ObservationType.PLAYER_ACTION, mover, mover)
        info: Info = {"invalid_move": chosen is None}
        if chosen is None and not self._has_erred:
            self._has_erred = True
            self._show_the_turn("Your reply names no legal move. Try once more, or you forfeit.\n")
            return False, info
        self._has_erred, before = False, self._env.game_state[0]
        if chosen is None:
            self._forfeit(mover)
        else:
            if self._tells_regret:
                values = part("handzoo.evaluation.oracle:action_values")([seen["observation"]], game)[0]
                info["regret"] = float(np.nanmax(values) - values[chosen])
            self._play(mover, chosen, before)
        self.state.turn += 1
        self.state.game_info[mover]["turn_count"] += 1
        if self.state.done:
            self.state.rewards, self._is_playing = dict(enumerate(self._returns.tolist())), False
        else:
            self._show_the_turn()
        return self.state.done, info

    def get_board_str(self) -> str:
        """As an onlooker sees it."""
        return self.game.describe(self._env.game_state[0])

    def _play(self, mover: int, action: int, before: np.void) -> None:
        self._env.step(action)
        self._returns += list(self._env.rewards.values())
        after, words = self._env.game_state[0], text.wording(self.game)
        for seat in range(self.game.players):
            if news := words.news(self.game, before, after, self._env.infos[seat_name(seat)], seat):
                self._tell(seat, "\n".join(news), "GAME_MESSAGE")
        if self._env.is_over:
            self._end("The move limit is reached." if after["truncated"] else "The game is over.")

    def _forfeit(self, mover: int) -> None:
        paid = self.game.play(self._env.game_state, np.zeros(1, np.int64), np.full(1, -1))
        self._returns += paid.rewards[0]  # type: ignore[union-attr]
        self.state.game_info[mover]["invalid_move"] = True
        self._end(f"Player {mover} forfeits, after two replies in a row that named no legal move.")

    def _end(self, reason: str) -> None:
        self.state.done = True
        for about in self.state.game_info.values():
            about["reason"] = reason

    def _show_the_turn(self, preface: str = "") -> None:
        self.state.current_player_id = mover = int(self._env.game_state["to_move"][0])
        self._tell(mover, preface + text.prompt(self.game, self._env.last()[0]), "GAME_BOARD")

    def _tell(self, seat: int, message: str, kind: str) -> None:
        self.state.add_observation(message, ta.ObservationType[kind], to_id=seat)


for _entry in filter(lambda entry: entry.text, CATALOG.values()):
    for _suffix, _wrappers in {
        "": [ta.wrappers.LLMObservationWrapper],
        "-train": [ta.wrappers.GameMessagesAndCurrentBoardObservationWrapper],
        "-raw": None,
    }.items():
        ta.register(f"{_entry.title}{_suffix}", f"{__name__}:TextEnv", _wrappers, game_id=_entry.id)
