"""What the oracle returns. Each result says how it is known, and shows itself in a few lines."""

import dataclasses
from typing import Any, Literal, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.envs.base.seats import seat_name
from handzoo.evaluation.scorecard import Figure
from handzoo.evaluation.tables import aligned, html_table, html_text

ArrayKind = Literal["exact", "sampled", "model"]


class Payoffs(list[Figure]):
    """A list of each seat's expected return.

    Example:
        >>> handzoo.payoffs(["solved", "solved"], "chopsticks")
        player_0   0.0000   exact
        player_1   0.0000   exact
    """

    def __repr__(self) -> str:
        return aligned([[seat_name(seat), str(figure), figure.kind] for seat, figure in enumerate(self)])


class Response(NamedTuple):
    """A response to an agent, from one seat.

    Attributes:
        policy: The response.
        value: Its expected return. If `exact`, no response earns more. If `bounded`, this policy earns
            exactly `value.low`, and the true best response earns no more than `value.high`. If `sampled`,
            it is what this policy earned in play, and the true best response may earn more.

    Example:
        >>> policy, value = handzoo.best_response("random", "hit_me", max_rank=2, max_hits=1)
        >>> value.kind
        'exact'
    """

    policy: Agent
    value: Figure

    def __repr__(self) -> str:
        return f"Response(policy={self.policy.name}, value={self.value!s} ({self.value.kind}))"


@dataclasses.dataclass(frozen=True, repr=False)
class CrossPlay:
    """Row i and column j hold the return of agent i, averaged over its seats, at a table of agent j.

    Attributes:
        game: The game that was played.
        names: The agents' names, in the order of the rows and of the columns.
        figures: Each return, with how it is known.

    Example:
        >>> table = handzoo.cross_play({"best": "solved", "worst": "random"}, "chopsticks")
        >>> table.names, table.figures[0][1].kind
        (('best', 'worst'), 'exact')
    """

    game: Game
    names: tuple[str, ...]
    figures: tuple[tuple[Figure, ...], ...]

    @property
    def values(self) -> NDArray[np.float64]:
        """The returns as a square array."""
        return np.array([[figure.value for figure in row] for row in self.figures], np.float64)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `handzoo match --json` prints it.

        Returns:
            The keys `game`, `flags`, `names`, `values` and `figures`.

        Example:
            >>> handzoo.cross_play({"best": "solved"}, "chopsticks").to_dict()["values"]
            [[0.0]]
        """
        return {
            "game": self.game.id,
            "flags": self.game.flags,
            "names": list(self.names),
            "values": self.values.tolist(),
            "figures": [[dataclasses.asdict(figure) for figure in row] for row in self.figures],
        }

    def describe(self) -> str:
        """The table as text, which is also its `repr`.

        Returns:
            A title, and a line for each agent.

        Example:
            >>> print(handzoo.cross_play({"best": "solved"}, "chopsticks").describe())
            chopsticks: each row's mean return over the seats, against a table of each column
            <BLANKLINE>
                     best
            best   0.0000   exact
        """
        return f"{self._title()}\n\n{aligned(self._rows())}"

    def __repr__(self) -> str:
        return self.describe()

    def _repr_html_(self) -> str:
        return html_text("p", self._title()) + html_table(self._rows())

    def _title(self) -> str:
        return f"{self.game}: each row's mean return over the seats, against a table of each column"

    def _rows(self) -> list[list[str]]:
        rows = [["", *self.names, ""]]
        for name, figures in zip(self.names, self.figures, strict=True):
            kinds = sorted({figure.kind for figure in figures})
            rows.append([name, *map(str, figures), ", ".join(kinds)])
        return rows


class LabelledArray(np.ndarray[Any, np.dtype[np.float64]]):
    """A numpy array that says how its numbers are known.

    Slices, copies and pickles keep the label. Arithmetic gives plain arrays and numbers.

    Attributes:
        kind: `"exact"`; `"sampled"`, for means of random draws; or `"model"`, for the estimates of a value
            network, which have no guarantee.

    Example:
        >>> game = handzoo.game("chopsticks")
        >>> observations, _ = game.encode(game.new_states(3))
        >>> values = handzoo.action_values(observations, game)
        >>> values.kind, values[0].kind
        ('exact', 'exact')
    """

    kind: ArrayKind

    def __new__(cls, numbers: ArrayLike, kind: ArrayKind) -> Self:
        array = np.asarray(numbers).view(cls)
        array.kind = kind
        return array

    def __array_finalize__(self, source: Any) -> None:
        # Numbers from anywhere else get the weakest label.
        self.kind = source.kind if isinstance(source, LabelledArray) else "model"

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        return plain[()] if plain.ndim == 0 else plain

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), (np.asarray(self), self.kind)

    def __repr__(self) -> str:
        numbers = np.array2string(np.asarray(self), separator=", ", prefix="LabelledArray(")
        return f"LabelledArray({numbers}, kind={self.kind!r})"
