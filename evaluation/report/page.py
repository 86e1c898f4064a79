"""The report as one HTML page. The template escapes every value, so a name can only ever be text."""

import base64
import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

from handzoo.core.errors import require
from handzoo.core.stats import FEWEST_FOR_CONFIDENCE
from handzoo.envs.base.game import Game
from handzoo.evaluation.comparing import Comparison
from handzoo.evaluation.oracle import CrossPlay
from handzoo.evaluation.report import verdicts
from handzoo.evaluation.report.charts import Chart, colour
from handzoo.evaluation.report.groups import CommonBlunder, Group
from handzoo.evaluation.report.table import Row, baselines, counted, shown_metrics, task_name
from handzoo.evaluation.report.text import printable

TEMPLATE = Path(__file__).with_name("page.html")
BREAK_BETWEEN_TAGS = re.compile(r"(?<=[>}])\n\s*(?=[<{])")
BLUNDERS_SHOWN = 5


@dataclasses.dataclass(frozen=True, kw_only=True)
class Section:
    """All that is shown of one game."""

    game: Game
    groups: Sequence[Group]
    rows: Sequence[Row]
    headline: str  # Its main metric.
    charts: Sequence[Chart]
    comparisons: Sequence[Comparison]
    cross_play: CrossPlay | None

    @property
    def task(self) -> str:
        return task_name(self.groups)

    @property
    def flags(self) -> list[str]:
        return [f"{name}={value}" for name, value in self.game.flags.items()]

    @property
    def metrics(self) -> list[str]:
        return shown_metrics(self.game, (row.metric for row in self.rows), self.headline)

    @property
    def baselines(self) -> list[str]:
        return list(baselines(self.groups))

    @property
    def references(self) -> list[str]:
        return list(dict.fromkeys(row.reference for row in self.rows))

    def decisions(self, group: Group) -> str:
        return next((row.describe_decisions() for row in self.rows if row.agent == group.label), "")

    @property
    def blunders(self) -> list[tuple[Group, CommonBlunder]]:
        return [(group, blunder) for group in self.groups for blunder in group.blunders()[:BLUNDERS_SHOWN]]


def page(sections: Sequence[Section], left_out: Sequence[str]) -> str:
    """The page, with its charts inside it.

    Args:
        sections: One for each game.
        left_out: A sentence on each thing that could not be shown.

    Returns:
        HTML that has no scripts, and no links to anything outside it.
    """
    jinja2 = require("jinja2", "train")
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, finalize=_shown)
    template = environment.from_string(BREAK_BETWEEN_TAGS.sub("", TEMPLATE.read_text("utf-8")))
    rows = [row for section in sections for row in section.rows]
    baselines_last = sorted(rows, key=lambda row: row.seeds is None)
    html: str = template.render(
        sections=sections,
        agents=list(dict.fromkeys(row.agent for row in baselines_last)),
        left_out=left_out,
        fewest_for_confidence=FEWEST_FOR_CONFIDENCE,
        verdicts=verdicts,
        colour=colour,
        counted=counted,
        base64=lambda data: base64.b64encode(data).decode(),
    )
    return html


def _shown(value: object) -> object:
    """What a macro returns is a subclass of `str`, which is HTML already and must stay so."""
    return printable(value) if type(value) is str else value
