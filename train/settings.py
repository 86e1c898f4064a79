"""The settings of the three learners. docs/training.md describes each."""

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
MAX_TABLE_ROWS = 2_000_000


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Budget = Annotated[int, Field(ge=1, le=10**15), pydantic.BeforeValidator(_whole)]  # So that 2e7 will do.
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(ge=1e-6, le=1000)]
Weight = Annotated[float, Field(ge=0, le=1000)]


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
    trace_decay: Share = 0.5
    reward_scale: Positive = 1.0
    temperature: Positive = 0.04
    final_temperature: Positive = 0.008


class NeuralSection(LearnerSection):
    hidden: list[Annotated[int, Field(ge=1, le=4096)]] = Field(default=[64, 64], min_length=1, max_length=8)
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: float = Field(default=0.005, gt=0, le=1)
    batch_size: int = Field(default=2048, ge=2, le=10_000_000)
    epochs: int = Field(default=1, ge=1, le=1000)
    value_weight: Weight = 0.5
    averaging: Share = 0.15


class PPOSection(NeuralSection):
    clip_range: Positive = 0.2


class ActionValueSection(LearnerSection):
    exploration: Share = 0.0
    negamax: bool = False
    episode_moves: int | None = Field(default=None, ge=1, le=10**9)


class MMDSection(ActionValueSection, NeuralSection):
    proximity: Weight = 1.0
    sampled_share: Share = 1.0


class TabularSection(ActionValueSection):
    learning_rate: Share = 0.01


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

    def _check_against(self, game: Game) -> None:
        starting_rules(game, self.random_start)
        moves = self.num_envs * self.steps
        if moves * game.observation_size > MAX_ROUND_FLOATS:
            most = MAX_ROUND_FLOATS // game.observation_size
            raise HandzooError(f"num_envs × steps must be at most {most:,} for {game}, not {moves:,}.")
        if self.length < 2 * moves * game.players:
            raise HandzooError(
                f"A budget of {self.length:,} decisions is too small to learn from: it must be at least "
                f"2 × num_envs × steps × players, which is {2 * moves * game.players:,}."
            )


class ActionValueSettings(ActionValueSection, Settings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        if self.episode_moves and "max_moves" not in game.flags:
            raise HandzooError(f"episode_moves needs a game with a move limit, and {game.name} has none.")
        if self.negamax and not (game.has_perfect_information and game.players == 2):
            raise HandzooError(f"negamax needs two seats and nothing hidden, so it must be false for {game}.")


class PPOSettings(PPOSection, Settings): ...


class MMDSettings(MMDSection, ActionValueSettings): ...


class TabularSettings(TabularSection, ActionValueSettings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        count = CATALOG[game.id].count_observations
        if count and (rows := part(count)(game)) > MAX_TABLE_ROWS:
            raise HandzooError(
                f"{game} is too large for the tabular learner: it has about {Decimal(rows):.1e} "
                f"observations, and a table holds at most {MAX_TABLE_ROWS:,}. Use mmd or ppo."
            )


LEARNERS: dict[str, type[Settings]] = {"ppo": PPOSettings, "mmd": MMDSettings, "tabular": TabularSettings}
