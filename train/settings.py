"""The settings of the three learners. docs/training.md describes each."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from handzoo.envs.batch import starting_rules
from handzoo.envs.errors import HandzooError, unknown
from handzoo.envs.game import Game
from handzoo.train.table_size import table_rows

SELF, POOL = "self", "pool"
MAX_ROUND_FLOATS = 2**29
MAX_TABLE_ROWS = 2_000_000


def _whole(value: object) -> object:
    return int(value) if isinstance(value, float) and value.is_integer() else value


Budget = Annotated[int, Field(ge=1, le=10**15), pydantic.BeforeValidator(_whole)]  # So that 2e7 will do.
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]


class Checked(pydantic.BaseModel, strict=True, frozen=True, extra="forbid", allow_inf_nan=False):
    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """These values as a model, or a HandzooError that names the first bad one."""
        try:
            return cls.model_validate(dict(values))
        except pydantic.ValidationError as error:
            # A misspelt key is also a missing one, and the spelling is what needs to be said.
            raise cls._explain(
                min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
            ) from None

    @classmethod
    def _home_of(cls, key: str, is_in_table: bool) -> str | None:
        """Where a key belongs, if it is a real one in the wrong place."""
        return None

    @classmethod
    def _explain(cls, error: Mapping[str, Any]) -> HandzooError:
        if error["type"] == "value_error":
            return HandzooError(str(error["ctx"]["error"]))
        *tables, key = [part for part in error["loc"] if isinstance(part, str)]
        model: Any = cls
        for table in tables:
            model = model.model_fields[table].annotation
        prefix = "".join(f"{table}." for table in tables)
        if error["type"] == "extra_forbidden":
            if place := cls._home_of(key, is_in_table=bool(tables)):
                return HandzooError(f"{key} belongs {place}.")
            return unknown(f"[{'.'.join(tables)}] key" if tables else "key", key, model.model_fields)
        if error["type"] == "missing":
            return HandzooError(f"{prefix}{key} is missing.")
        allowed = _allowed(model.model_json_schema()["properties"][key])
        return HandzooError(f"{prefix}{key} must be {allowed}, not {error['input']!r}.")


def _allowed(schema: Mapping[str, Any]) -> str:
    if "anyOf" in schema:
        return _allowed(schema["anyOf"][0])
    if "enum" in schema:
        return f"one of {', '.join(map(repr, schema['enum']))}"
    if "description" in schema:
        return str(schema["description"])
    if "items" in schema:
        return (
            f"a list of {schema['minItems']} to {schema['maxItems']} items, each {_allowed(schema['items'])}"
        )
    kinds = {"integer": "a whole number", "number": "a number", "boolean": "true or false", "string": "text"}
    limits = {"minimum": "at least", "exclusiveMinimum": "above", "maximum": "at most"}
    bounds = " and ".join(f"{words} {schema[limit]:,}" for limit, words in limits.items() if limit in schema)
    return kinds.get(schema.get("type", ""), "a table") + (f" that is {bounds}" if bounds else "")


class Shared(Checked):
    """What a config's top level tells every learner."""

    budget: Budget
    opponent: str = SELF
    pool_size: int = Field(8, ge=1, le=1000)
    random_start: bool = False
    points: int = Field(20, ge=1, le=10_000)
    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$", description="'cpu', 'cuda' or 'cuda:N'")
    threads: int = Field(1, ge=1, le=1024)


class Table(Checked):
    """What every learner's table may hold."""

    stop_at: Budget | None = None
    num_envs: int = Field(2048, ge=1, le=1_000_000)
    steps: int = Field(4, ge=1, le=100_000)
    discount: Share = 1.0
    trace_decay: Share = 0.5
    reward_scale: Positive = 1.0
    temperature: Positive = 0.1
    final_temperature: Positive = 0.01


class NeuralTable(Table):
    hidden: list[Annotated[int, Field(ge=1, le=4096)]] = Field([64, 64], min_length=1, max_length=8)
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: float = Field(0.003, gt=0, le=1)
    batch_size: int = Field(2048, ge=2, le=10_000_000)
    epochs: int = Field(1, ge=1, le=1000)
    value_weight: Weight = 0.5
    averaging: Share = 0.1


class PPOTable(NeuralTable):
    clip_range: Positive = 0.2
    normalize_advantage: bool = False


class ActionValueTable(Table):
    exploration: Share = 0.0
    negamax: bool = False
    episode_moves: int | None = Field(None, ge=1, le=10**9)


class MMDTable(ActionValueTable, NeuralTable):
    proximity: Weight = 0.1
    sampled_share: Share = 0.0


class TabularTable(ActionValueTable):
    learning_rate: Share = 0.01


class Settings(Table, Shared):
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


class ActionValueSettings(ActionValueTable, Settings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        if self.episode_moves and "max_moves" not in game.flags:
            raise HandzooError(f"episode_moves needs a game with a move limit, and {game.name} has none.")
        if self.negamax and (game.name, game.players) != ("chopsticks", 2):
            raise HandzooError(f"negamax needs two seats and nothing hidden, so it must be false for {game}.")


class PPOSettings(PPOTable, Settings): ...


class MMDSettings(MMDTable, ActionValueSettings): ...


class TabularSettings(TabularTable, ActionValueSettings):
    def _check_against(self, game: Game) -> None:
        super()._check_against(game)
        if (rows := table_rows(game)) > MAX_TABLE_ROWS:
            raise HandzooError(
                f"{game} is too large for the tabular learner: it has about {Decimal(rows):.1e} "
                f"observations, and a table holds at most {MAX_TABLE_ROWS:,}. Use mmd or ppo."
            )


LEARNERS: dict[str, type[Settings]] = {"ppo": PPOSettings, "mmd": MMDSettings, "tabular": TabularSettings}
