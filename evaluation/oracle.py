"""What the scorers work out on the way to a score, handed over: payoffs, best responses and values."""

import dataclasses
import functools
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo import agents as known
from handzoo.agents.loading import AgentLike, game_of, resolve
from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent, BySeat, has_actor
from handzoo.envs.base.catalog import CATALOG, make_game, part
from handzoo.envs.base.flags import whole_number
from handzoo.envs.base.game import Game, States
from handzoo.evaluation.protocol import Request, Response, scorer_for
from handzoo.evaluation.sampled import whole_states
from handzoo.evaluation.scorecard import Figure, aligned
from handzoo.evaluation.scoring import requested


def payoffs(
    agents: Iterable[AgentLike],
    game: str | Game | None = None,
    *,
    seed: int = 0,
    effort: float = 1.0,
    **flags: Any,
) -> list[Figure]:
    """Each seat's expected return, with one of `agents` in each."""
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        raise HandzooError(f"payoffs takes a list with an agent for each seat, not {agents!r}.")
    table, game = _loaded(agents, game, flags)
    if len(table) != game.players:
        raise HandzooError(f"{game} needs {game.players} agents, one for each seat, not {len(table)}.")
    with requested(known.by_seat(table), game, {}, seed=seed, effort=effort) as (request, _):
        return _answer(request, "payoffs")  # type: ignore[no-any-return]


@dataclasses.dataclass(frozen=True)
class CrossPlay:
    """Row i and column j hold the return of agent i, averaged over its seats, at a table of agent j."""

    game: Game
    names: tuple[str, ...]
    figures: tuple[tuple[Figure, ...], ...]

    @property
    def values(self) -> NDArray[np.float64]:
        return np.array([[figure.value for figure in row] for row in self.figures], np.float64)

    def to_dict(self) -> dict[str, Any]:
        figures = [[dataclasses.asdict(figure) for figure in row] for row in self.figures]
        about = {"game": self.game.id, "flags": self.game.flags, "names": list(self.names)}
        return about | {"values": self.values.tolist(), "figures": figures}

    def describe(self) -> str:
        rows = [["", *self.names, ""]]
        for name, row in zip(self.names, self.figures, strict=True):
            rows.append([name, *map(str, row), ", ".join(sorted({figure.kind for figure in row}))])
        title = f"{self.game}: each row's mean return over the seats, against a table of each column"
        return f"{title}\n\n{aligned(rows)}"

    def __str__(self) -> str:
        return self.describe()


def cross_play(
    agents: Mapping[str, AgentLike],
    game: str | Game | None = None,
    *,
    seed: int = 0,
    effort: float = 1.0,
    **flags: Any,
) -> CrossPlay:
    """Each agent's return against a table of each other."""
    if not isinstance(agents, Mapping) or not agents:
        raise HandzooError("cross_play takes a dict from names to agents, with at least one.")
    table, played = _loaded(agents.values(), game, flags)
    seats, seed = range(played.players), whole_number("seed", seed, 0)

    @functools.cache
    def of_table(*seated: int) -> list[Figure]:
        # Each table has samples of its own, so that the seats' errors are independent.
        own_seed = int(np.random.default_rng([seed, *seated]).integers(2**62))
        return payoffs([table[each] for each in seated], played, seed=own_seed, effort=effort)

    def entry(row: int, column: int) -> Figure:
        if row == column and played.players > 1:
            return Figure.exact(0.0)  # The seats' returns sum to zero.
        return _mean([of_table(*(row if each == seat else column for each in seats))[seat] for seat in seats])

    indices = range(len(table))
    return CrossPlay(
        played, tuple(map(str, agents)), tuple(tuple(entry(i, j) for j in indices) for i in indices)
    )


def best_response(
    agent: AgentLike,
    game: str | Game | None = None,
    seat: int = 0,
    *,
    seed: int = 0,
    effort: float = 1.0,
    **flags: Any,
) -> Response:
    """A `policy` for `seat` against `agent` in all the others, and the `value` that it earns there.

    Where the value is exact, the policy is the best there is. Where it is sampled, it is the best found.
    """
    with requested(agent, game, flags, seed=seed, effort=effort) as (request, _):
        seat = whole_number("seat", seat, 0, request.game.players - 1)
        return _answer(request, "best_response", seat)  # type: ignore[no-any-return]


def action_values(
    observations: ArrayLike,
    game: str | Game,
    against: AgentLike = "solved",
    *,
    seed: int = 0,
    effort: float = 1.0,
    **flags: Any,
) -> NDArray[np.float64]:
    """(n, actions), NaN where illegal: the mover's expected return from here on, playing best afterwards."""
    game = make_game(game, **flags)
    rows, masks = game.checked_observations(observations), game.encode(game.decode(observations), 0)[1]
    values, asked = np.full(masks.shape, np.nan), masks.any(axis=1)
    with requested(against, game, {}, seed=seed, effort=effort) as (request, _):
        if has_actor(request.policy):
            raise HandzooError("Action values need a policy: an observation does not hold an actor's memory.")
        if asked.any():
            values[asked] = _answer(request, "action_values", rows[asked])
    return values


def beliefs(
    observations: ArrayLike, game: str | Game, against: AgentLike = "solved", **flags: Any
) -> NDArray[np.float64]:
    """(n, players − 1, kinds of card): the chances of each other seat's hidden card, under `against`."""
    game = make_game(game, **flags)
    if (hidden := CATALOG[game.id].hidden_information) is None:
        raise HandzooError(f"{game.name} hides nothing, so there are no beliefs to hold.")
    states = game.decode(observations)
    with requested(against, game, {}) as (request, _):
        return np.asarray(part(hidden).beliefs(game, states, request.policy))


def sample_states(
    observations: ArrayLike,
    game: str | Game,
    against: AgentLike | None = None,
    seed: int | None = None,
    **flags: Any,
) -> States:
    """A whole state for each observation, with the observer in seat 0 and its own future cards."""
    game = make_game(game, **flags)
    return whole_states(game, observations, None if against is None else resolve(against, game), seed)


def _loaded(
    agents: Iterable[AgentLike], game: str | Game | None, flags: dict[str, Any]
) -> tuple[list[Agent], Game]:
    table = [resolve(agent, game, **flags) for agent in agents]
    return table, game_of(BySeat(tuple(table))) if game is None else make_game(game, **flags)


def _answer(request: Request, question: str, *arguments: Any) -> Any:
    return getattr(scorer_for(request, question), question)(request, *arguments)


def _mean(figures: list[Any]) -> Figure:
    mean = sum(figure.value for figure in figures) / len(figures)
    if all(figure.kind == "exact" for figure in figures):
        return Figure.exact(mean)
    return Figure.sampled(
        mean, math.hypot(*(figure.high - figure.value for figure in figures)) / len(figures)
    )
