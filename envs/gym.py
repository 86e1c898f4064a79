"""The Gymnasium face of any game: one seat, with an opponent in all the others."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from handzoo.envs import rendering
from handzoo.envs.aec import Observation, TurnEnv
from handzoo.envs.batch import starting_rules
from handzoo.envs.errors import HandzooError
from handzoo.envs.one_seat import MAX_FALSE_STARTS, Seat, never_moves, seats_to_draw
from handzoo.envs.policy import Actor, Policy


class OneSeatEnv(gymnasium.Env[Any, Any]):
    """Episodes are those of `OneSeatBatch`. It drives an AEC env, whose reset options and infos it keeps."""

    metadata = rendering.render_metadata()

    def __init__(
        self,
        turns: TurnEnv,
        opponent: Policy,
        *,
        seat: Seat = "random",
        random_start: bool = False,
        render_mode: str | None = None,
    ) -> None:
        self.game, self.opponent, self._turns = turns.game, opponent, turns
        self.observation_space, self.action_space = self.game.observation_space, self.game.action_space
        self.render_mode = rendering.checked_mode(render_mode)
        self._seats = seats_to_draw(seat, self.game)
        starting_rules(self.game, random_start)
        self._usual_options = {"random_start": True} if random_start else {}
        self._seat, self._unpaid, self._is_over = 0, 0.0, True

    def __getattr__(self, name: str) -> Any:
        if name in ("cards", "game_state", "hands"):
            return getattr(self._turns, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        options = options or {}
        if "hands" not in options:
            options = self._usual_options | options
        self._turns.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        for _ in range(MAX_FALSE_STARTS):
            self._seat = int(self.np_random.integers(self._seats.start, self._seats.stop))
            self._actor, self._unpaid = Actor(self.opponent, 1, self.game.players, self.np_random), 0.0
            self._reply()
            if not self._is_over:
                return self._observe(), self._info()
            self._turns.reset(None, options)
        raise never_moves(self.game)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if self._is_over:
            raise HandzooError("No game is in progress: call reset() first.")
        self._play(action)
        self._reply()
        reward, self._unpaid = self._unpaid, 0.0
        truncated = self._turns.truncations[self._agent] and not self._turns.is_out(self._seat)
        return self._observe(), reward, self._is_over and not truncated, truncated, self._info()

    def action_masks(self) -> NDArray[np.bool_]:
        """The learner's legal actions, as MaskablePPO asks for them."""
        return self._observe()["action_mask"].astype(np.bool_)

    def render(self) -> Any:
        return rendering.render(self.render_mode, self.game, self._turns.game_state[0], self._seat)

    def close(self) -> None:
        rendering.close(self.render_mode)

    @property
    def _agent(self) -> str:
        return self._turns.possible_agents[self._seat]

    def _observe(self) -> Observation:
        return self._turns.observe(self._agent)

    def _info(self) -> dict[str, Any]:
        return self._turns.fresh_infos()[self._agent] | {"seat": self._seat}

    def _play(self, action: Any) -> None:
        self._turns.step(action)
        self._unpaid += self._turns.rewards[self._agent]

    def _reply(self) -> None:
        """Let the opponent move until the episode is over or it is the learner's turn."""
        turns = self._turns
        while True:
            if self.render_mode == "human":
                self.render()
            self._is_over = turns.is_over or turns.is_out(self._seat)
            if self._is_over or turns.agent_selection == self._agent:
                return
            seen, mover = (
                turns.observe(turns.agent_selection),
                turns.possible_agents.index(turns.agent_selection),
            )
            self._play(self._actor.act(seen["observation"][None], seen["action_mask"][None], [0], [mover])[0])
