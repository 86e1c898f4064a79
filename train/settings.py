"""The settings of our learners. docs/training.md describes each."""

import math
from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from handzoo.core.errors import HandzooError
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game
from handzoo.envs.engine.batch import starting_rules
from handzoo.train.checking import Checked

SELF, POOL = "self", "pool"
MAX_ROUND_FLOATS = 2**29
MAX_MEMORY_FLOATS = 2**30
MAX_TABLE_ROWS = 2_000_000


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Budget = Annotated[int, Field(ge=1, le=10**15), pydantic.BeforeValidator(_whole)]  # So that 2e7 will do.
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-6, le=1000)]
Weight = Annotated[float, Field(ge=0, le=1000)]
Width = Annotated[int, Field(ge=1, le=4096)]


class Shared(Checked):
    """What a config's top level tells every learner."""

    budget: Budget
    opponent: str = SELF
    pool_size: int = Field(default=8, ge=1, le=1000)
    random_start: bool = False
    points: int = Field(default=20, ge=1, le=10_000)
    device: str = Field(
        default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="'cpu', 'cuda' or 'cuda:N'"
    )
    threads: int = Field(default=1, ge=1, le=1024)


class LearnerSection(Checked):
    """What every learner's table may hold."""

    stop_at: Budget | None = None
    num_envs: int = Field(default=2048, ge=1, le=1_000_000)
    steps: int = Field(default=4, ge=1, le=100_000)
    discount: Share = 1.0
    reward_scale: Positive = 1.0


class SoftSection(LearnerSection):
    """For learners that fit λ-returns, and whose policy is regularised."""

    trace_decay: Share = 0.5
    temperature: Positive = 0.04
    final_temperature: Positive = 0.008


class NeuralSection(LearnerSection):
    hidden: list[Width] = Field(default=[64, 64], min_length=1, max_length=8)
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: float = Field(default=0.005, gt=0, le=1)
    batch_size: int = Field(default=2048, ge=2, le=10_000_000)
    epochs: int = Field(default=1, ge=1, le=1000)
    averaging: Share = 0.15
    half_precision: bool = False


class ActorCriticSection(SoftSection, NeuralSection):
    value_weight: Weight = 0.5


class PPOSection(ActorCriticSection):
    clip_range: Positive = 0.2


class ActionValueSection(SoftSection):
    exploration: Share = 0.0
    negamax: bool = False
    episode_moves: int | None = Field(default=None, ge=1, le=10**9)

    @property
    def off_policy(self) -> dict[str, Any]:
        """How its play departs from the policy's own in the real game."""
        return self.model_dump(include={"exploration", "negamax", "episode_moves"})


class MMDSection(ActionValueSection, ActorCriticSection):
    proximity: Weight = 1.0
    central_critic: list[Width] = Field(default=[], max_length=8)
    sampled_share: Share = 1.0


class TabularSection(ActionValueSection):
    learning_rate: Share = 0.01


class RNaDSection(ActorCriticSection):
    temperature: Positive = 0.2
    final_temperature: Positive = 0.2
    iterations: int = Field(default=20, ge=1, le=100_000)
    logit_limit: Positive = 4.0
    clip: Positive = 100.0
    sampled_share: Share = 1.0


class DQNSection(NeuralSection):
    exploration: Share = 0.06
    replay_size: int = Field(default=50_000, ge=1, le=10**9)
    target_interval: int = Field(default=20, ge=1, le=10**9)


class NFSPSection(DQNSection):
    anticipation: float = Field(default=0.1, gt=0, le=1)
    reservoir_size: int = Field(default=500_000, ge=1, le=10**9)


class PSROSection(DQNSection):
    iterations: int = Field(default=10, ge=1, le=1000)
    payoff_share: float = Field(default=0.2, ge=0.01, le=0.9)


class Settings(LearnerSection, Shared):
    """All that one of our learners is told."""

    @classmethod
    def for_game(cls, game: Game, values: Mapping[str, Any]) -> Self:
        settings = cls.check(values)
        settings._check_against(game)
        return settings

    @property
    def length(self) -> int:
        """The decisions to train for."""
        return min(self.budget, self.stop_at or self.budget)

    def _seats_seen(self, game: Game) -> int:
        """How many seats' observations the learner is shown at each decision."""
        return 1

    def _check_against(self, game: Game) -> None:
        starting_rules(game, self.random_start)
        moves = self.num_envs * self.steps
        if moves > (most := MAX_ROUND_FLOATS // (game.observation_size * self._seats_seen(game))):
            raise HandzooError(f"num_envs × steps must be at most {most:,} for {game}, not {moves:,}.")
        if self.length < 2 * moves * game.players:
            raise HandzooError(
                f"A budget of {self.length:,} decisions is too small to learn from: it must be at least "
                f"2 × num_envs × steps × players, which is {2 * moves * game.players:,}."
            )


class SoftSettings(SoftSection, Settings): ...


class NeuralSettings(NeuralSection, Settings): ...


class ActionValueSettings(ActionValueSection, SoftSettings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        if self.episode_moves and "max_moves" not in game.flags:
            raise HandzooError(f"episode_moves needs a game with a move limit, and {game.name} has none.")
        sees_all = game.has_perfect_information or self._seats_seen(game) == game.players
        if self.negamax and not (sees_all and game.players == 2):
            raise HandzooError(
                f"negamax needs two seats and nothing hidden from the critic, so it must be false for {game}."
            )


class PPOSettings(PPOSection, NeuralSettings): ...


class MMDSettings(MMDSection, ActionValueSettings, NeuralSettings):
    def _seats_seen(self, game: Game) -> int:
        return game.players if self.central_critic else 1

    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        if self.central_critic and (game.has_perfect_information or game.players == 1):
            raise HandzooError(f"central_critic must be empty for {game}: no seat there has a secret.")
        if self.central_critic and self.negamax and self.opponent != SELF:
            raise HandzooError(
                "negamax values the opponent's moves as the learner's own, so with hidden cards "
                f"opponent must be {SELF!r}."
            )


class RNaDSettings(RNaDSection, SoftSettings, NeuralSettings): ...


class DQNSettings(DQNSection, NeuralSettings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        most = MAX_MEMORY_FLOATS // (2 * game.observation_size)
        for name, rows in self.model_dump(include={"replay_size", "reservoir_size"}).items():
            if rows > most:
                raise HandzooError(f"{name} must be at most {most:,} for {game}, not {rows:,}.")


class NFSPSettings(NFSPSection, DQNSettings): ...


class PSROSettings(PSROSection, DQNSettings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        if game.players == 1:
            raise HandzooError(f"psro responds to other seats, and {game} has none.")
        if self.opponent != SELF:
            raise HandzooError(f"psro plays its own population, so opponent must be {SELF!r}.")
        least = math.ceil(2 * self.num_envs * self.steps * self.iterations / self.payoff_share)
        if self.length < least:
            raise HandzooError(
                f"A budget of {self.length:,} decisions is too small for psro: it must be at least "
                f"2 × num_envs × steps × iterations / payoff_share, which is {least:,}."
            )


class TabularSettings(TabularSection, ActionValueSettings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        count = CATALOG[game.id].count_observations
        if count and (rows := part(count)(game)) > MAX_TABLE_ROWS:
            raise HandzooError(
                f"{game} is too large for the tabular learner: it has about {Decimal(rows):.1e} "
                f"observations, and a table holds at most {MAX_TABLE_ROWS:,}. Use mmd or ppo."
            )


LEARNERS: dict[str, type[Settings]] = {
    "ppo": PPOSettings,
    "mmd": MMDSettings,
    "nfsp": NFSPSettings,
    "psro": PSROSettings,
    "rnad": RNaDSettings,
    "tabular": TabularSettings,
}
