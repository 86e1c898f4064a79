"""What is known of an agent's distance from optimal play, as data and as text."""

import dataclasses
import math
import textwrap
from collections.abc import Mapping
from typing import Any, Literal, Self

from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game
from handzoo.envs.base.seats import seat_name

ReferenceKind = Literal["exact", "bounded", "heuristic", "given"]

BLUNDERS_SHOWN = 5
PLACES = 4
TEXT_WIDTH = 100


@dataclasses.dataclass(frozen=True)
class Figure:
    """A number and how well it is known. A bounded one has no `value`, and may lack an end."""

    kind: Literal["exact", "bounded", "sampled"]
    value: float | None
    low: float | None
    high: float | None

    @classmethod
    def exact(cls, value: float) -> Self:
        number = value if isinstance(value, int) else float(value) + 0.0
        return cls("exact", number, number, number)

    @classmethod
    def bounded(cls, lower: float | None, upper: float | None) -> Self:
        return cls("bounded", None, *(None if end is None else float(end) for end in (lower, upper)))

    @classmethod
    def sampled(cls, mean: float, half_width: float) -> Self:
        """A mean with its 95% interval."""
        return cls("sampled", float(mean), float(mean - half_width), float(mean + half_width))

    def __str__(self) -> str:
        if self.value is None:
            return self._bounds()
        if self.kind == "sampled" and self.high is not None:
            return f"{self.value:z.{PLACES}f} ± {self.high - self.value:.{PLACES}f}"
        return _rounded(self.value)

    def _bounds(self) -> str:
        # Rounded outward, so that what is printed is still a bound.
        scale = 10**PLACES
        low = None if self.low is None else f"{math.floor(self.low * scale + 1e-9) / scale:.{PLACES}f}"
        high = None if self.high is None else f"{math.ceil(self.high * scale - 1e-9) / scale:.{PLACES}f}"
        if low and high:
            return f"{low} to {high}"
        return f"at least {low}" if low else f"at most {high}" if high else "unknown"


UNKNOWN = Figure.bounded(None, None)


@dataclasses.dataclass(frozen=True)
class Blunder:
    """A decision that gives value away."""

    observation: list[float]
    action: int
    cost: float  # What the action gives away, each time that it is played here.
    reach: float  # The chance that an episode against the reference meets this observation.
    probability: float  # That the agent plays the action here.


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scores:
    """One policy's figures. `figures` always has `exploitability` and `vs_reference`."""

    reference: ReferenceKind
    reference_id: str
    figures: Mapping[str, Figure]
    by_seat: tuple[Figure, ...] = ()  # The return against the reference.
    blunders: tuple[str, ...] = ()
    blunder_records: tuple[Blunder, ...] = ()  # One for each of `blunders`.
    notes: tuple[str, ...] = ()
    extra: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        exploitability, versus = self.figures["exploitability"], self.figures["vs_reference"]
        return {
            "reference": self.reference,
            "reference_id": self.reference_id,
            **{name: figure.value for name, figure in self.figures.items()},
            "exploitability": {"lower": exploitability.low, "upper": exploitability.high},
            "vs_reference": {"mean": versus.value, "low": versus.low, "high": versus.high},
            "by_seat": [dataclasses.asdict(figure) for figure in self.by_seat],
            "figures": {name: dataclasses.asdict(figure) for name, figure in self.figures.items()},
            "blunders": list(self.blunders),
            "blunder_records": [dataclasses.asdict(blunder) for blunder in self.blunder_records],
            "notes": list(self.notes),
            **self.extra,
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        known = {field.name for field in dataclasses.fields(cls)} | set(data["figures"])
        return cls(
            reference=data["reference"],
            reference_id=data["reference_id"],
            figures={name: Figure(**figure) for name, figure in data["figures"].items()},
            by_seat=tuple(Figure(**figure) for figure in data["by_seat"]),
            blunders=tuple(data["blunders"]),
            blunder_records=tuple(Blunder(**blunder) for blunder in data.get("blunder_records", ())),
            notes=tuple(data["notes"]),
            extra={name: value for name, value in data.items() if name not in known},
        )


@dataclasses.dataclass(frozen=True, kw_only=True)
class Scorecard:
    """An agent's scores, beside those of the baselines."""

    game: Game
    agent: str
    greedy: bool
    scores: Scores
    baselines: Mapping[str, Scores]

    @property
    def play(self) -> str:
        return "greedy" if self.greedy else "sampled"

    def to_dict(self) -> dict[str, Any]:
        """Everything, as `handzoo evaluate --json` prints it."""
        return {
            "game": self.game.id,
            "flags": self.game.flags,
            "agent": self.agent,
            "play": self.play,
            **self.scores.to_dict(),
            "baselines": {name: scores.to_dict() for name, scores in self.baselines.items()},
        }

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        rest = dict(data)
        return cls(
            game=make_game(rest.pop("game"), **rest.pop("flags")),
            agent=rest.pop("agent"),
            greedy=rest.pop("play") == "greedy",
            baselines={name: Scores.from_dict(scores) for name, scores in rest.pop("baselines").items()},
            scores=Scores.from_dict(rest),
        )

    def describe(self) -> str:
        """The scorecard as text."""
        scores = self.scores
        heading = (
            f"{self.agent} on {self.game}, {self.play} play\n"
            f"reference: {scores.reference_id} ({scores.reference})"
        )
        parts = [heading, aligned(self._rows())]
        if scores.blunders:
            shown = [f"  {words}" for words in scores.blunders[:BLUNDERS_SHOWN]]
            parts.append("\n".join(["Worst decisions:", *shown]))
        if scores.notes:
            parts.append("\n".join(textwrap.fill(note, TEXT_WIDTH) for note in scores.notes))
        return "\n\n".join(parts)

    def __str__(self) -> str:
        return self.describe()

    def _rows(self) -> list[list[str]]:
        columns = [_labelled(scores) for scores in (self.scores, *self.baselines.values())]
        rows = [["", "agent", *self.baselines, ""]]
        for label, own in columns[0].items():
            figures = [column.get(label, UNKNOWN) for column in columns]
            kinds = dict.fromkeys(figure.kind for figure in figures if figure != UNKNOWN)
            rows.append([label, *map(str, figures), "" if own == UNKNOWN else ", ".join(kinds)])
        return rows


def _labelled(scores: Scores) -> dict[str, Figure]:
    rows = {}
    for name, figure in scores.figures.items():
        rows[name] = figure
        if name == "vs_reference" and len(scores.by_seat) > 1:
            rows |= {f"  as {seat_name(seat)}": each for seat, each in enumerate(scores.by_seat)}
    return rows


def aligned(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for label, *cells, kind in rows:
        padded = [cell.rjust(width) for cell, width in zip(cells, widths[1:-1], strict=True)]
        lines.append("   ".join([label.ljust(widths[0]), *padded, kind]).rstrip())
    return "\n".join(lines)


def _rounded(value: float) -> str:
    """A small figure keeps its digits, so that only zero, give or take rounding error, reads as zero."""
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.1e}" if 1e-12 < abs(value) < 0.5 * 10**-PLACES else f"{value:z.{PLACES}f}"
