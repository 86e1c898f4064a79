"""A round's first decision as a strategy chart."""

import itertools
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.agent import Agent, as_mixture
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.protocol import Solution, solve

__all__ = ["draw_chart"]

Chances = NDArray[np.float64]

FORMATS = (".png", ".svg", ".pdf")
MOST_COLUMNS = 100
SURE = 0.95  # A move made this often is shown as the only one.
ALIKE = 0.02
BLUFF_MARGIN = 3  # Smaller reversals come from which cards are gone, not from deceit.
HIT, HOLD, BLUFF, INK, RED = "#f2a541", "#dfeaf4", "#6a1fb0", "#1d2026", "#c0202f"
CELL = 0.19  # Inches.


def check_chart(game: HitMe, path: str | os.PathLike[str]) -> None:
    """Refuse now whatever would stop `draw_chart`, before any time is spent on solving."""
    path = Path(path)
    if path.suffix.lower() not in FORMATS:
        raise HandzooError(f"A chart's file must end in one of {', '.join(FORMATS)}, which {path} does not.")
    if path.is_dir() or not path.parent.is_dir():
        raise HandzooError(f"The chart cannot be written to {path}: name a file in a folder that exists.")
    if (2 * game.max_rank) ** (game.players - 1) > MOST_COLUMNS:
        raise HandzooError(
            f"A chart has a column for each deal of the others' up cards, and {MOST_COLUMNS} at most. "
            f"{game} has more: lower players or max_rank."
        )
    require("matplotlib", "train")


def _cards(game: HitMe) -> list[int]:
    return [card for card in range(-game.max_rank, game.max_rank + 1) if card]


def _columns(game: HitMe) -> list[tuple[int, ...]]:
    return list(itertools.product(_cards(game), repeat=game.players - 1))


def first_decisions(policy: Agent, game: HitMe) -> Chances:
    """player_0's chance of a hit by its up card, its hidden card and the others' up cards, or NaN."""
    cards = _cards(game)
    deals = np.array([(h, up, *rest) for up in cards for h in cards for rest in _columns(game)])
    gone = (deals[:, :, None] == cards).sum(axis=1)
    possible = gone.max(axis=1) <= game.rules.copies
    states = game.new_states(1, seed=0).repeat(possible.sum())
    seats = states["seats"][:, : game.players]
    states["gone"][:, : len(cards)], seats["cards"] = gone[possible], 0
    seats["cards"][:, 0, logic.HIDDEN] = deals[possible, 0]
    seats["cards"][:, :, logic.FIRST_UP] = seats["visible"] = deals[possible, 1:]
    mixture, chances = as_mixture(policy), np.full(len(deals), np.nan)
    answers = [ask(part, *game.encode(states))[:, logic.HIT] for part in mixture.policies]
    chances[possible] = np.average(answers, axis=0, weights=mixture.weights)
    return chances.reshape(len(cards), len(cards), -1)


def find_bluffs(game: HitMe, chances: Chances) -> NDArray[np.bool_]:
    """Holds on a total well farther from zero than one that is mostly hit with the same up card."""
    distance = np.abs(np.add.outer(_cards(game), _cards(game)))[:, :, None]
    nearest_hit = np.where(chances > 0.5, distance, np.inf).min(axis=1, keepdims=True)
    # Against some up cards it holds on everything, and then its usual limit is the measure.
    nearest_hit = np.minimum(nearest_hit, np.median(nearest_hit, axis=2, keepdims=True))
    return np.asarray((chances < SURE) & (distance >= nearest_hit + BLUFF_MARGIN) & (game.players > 1))


def draw_chart(policy: Agent, game: HitMe, path: str | os.PathLike[str]) -> None:
    """Write the chart of any policy, in the format that the file's suffix names."""
    check_chart(game, path)
    from matplotlib.figure import Figure

    chances, cards = first_decisions(policy, game), _cards(game)
    bluffs = find_bluffs(game, chances)
    is_mirrored = np.allclose(chances, np.flip(chances), atol=ALIKE, equal_nan=True)
    shown = range(game.max_rank if is_mirrored else 0, len(cards))
    panel = (max(CELL * chances.shape[2], 0.6) + 0.85, CELL * len(cards) + 0.75 + 0.15 * game.players)
    across = min(len(shown), max(1, int(24 / panel[0])), 5 if game.players > 1 else len(shown))
    down = math.ceil(len(shown) / across)
    figure = Figure((max(across * panel[0], 9.0), down * panel[1] + 1.3), layout="constrained")
    grid = figure.add_gridspec(down, across)
    for place, up in enumerate(shown):
        _draw_panel(figure.add_subplot(grid[place]), game, cards[up], chances[up], bluffs[up])
    advice = "Find your up card, then your row and column. Black cards are plus, red cards minus."
    if is_mirrored:
        advice += "\nIf your up card is red, swap the colour of every card first."
    figure.suptitle(f"The first decision of player_0 in {game}\n{advice}", fontsize=12)
    _draw_key(figure, has_bluffs=bool(bluffs.any()))
    figure.savefig(path, dpi=130, format=Path(path).suffix.lower()[1:])


def chart_solution(game: HitMe, path: Path) -> Solution:
    check_chart(game, path)
    draw_chart((solution := solve(game)).policy, game, path)
    return solution


def _draw_panel(axes: Any, game: HitMe, up: int, chances: Chances, bluffs: NDArray[np.bool_]) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Rectangle

    cards, columns = _cards(game), _columns(game)
    is_mixed = (chances > 1 - SURE) & (chances < SURE)
    kinds = np.ma.masked_where(np.isnan(chances), np.where(is_mixed, 1, 2 * (chances > 0.5)))
    colours = ListedColormap([HOLD, "white", HIT]).with_extremes(bad="#8c9096")
    axes.pcolormesh(kinds, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere(is_mixed):
        axes.add_patch(Rectangle((column, row), 1, chances[row, column], color=HIT, alpha=0.55, linewidth=0))
        percent = f"{100 * chances[row, column]:.0f}"
        axes.text(column + 0.5, row + 0.45, percent, ha="center", va="center", fontsize=6.5, color=INK)
    for row, column in np.argwhere(bluffs):
        axes.add_patch(
            Rectangle((column + 0.06, row + 0.06), 0.88, 0.88, fill=False, color=BLUFF, linewidth=1.3)
        )
    axes.set_title(f"up card {up:+}", fontsize=11, color=RED if up < 0 else INK, weight="bold", loc="right")
    rows = [f"{card:+}  ({f'{card + up:+}' if card + up else 0})" for card in cards]
    axes.set_yticks(np.arange(len(cards)) + 0.5, rows, fontsize=7)
    axes.set_xticks(
        np.arange(len(columns)) + 0.5, ["\n".join(map(str, each)) for each in columns], fontsize=7
    )
    axes.set_ylabel("your hidden card (your total)", fontsize=8)
    axes.set_xlabel(
        ["", "the dealer's up card", "the others' up cards, in turn"][min(game.players - 1, 2)], fontsize=8
    )
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_key(figure: Any, has_bluffs: bool) -> None:
    from matplotlib.patches import Patch

    key = [
        Patch(color=HIT, label="hit"),
        Patch(color=HOLD, label="hold"),
        Patch(facecolor="white", edgecolor=HIT, label="a number: hit that many times in 100"),
        Patch(color="#8c9096", label="no such deal"),
    ]
    if has_bluffs:
        words = "bluff: may hold, though it hits far better hands with this up card"
        key.append(Patch(fill=False, color=BLUFF, linewidth=1.5, label=words))
    columns = len(key) if figure.get_figwidth() > 14 else 3
    figure.legend(handles=key, loc="outside lower center", ncols=columns, frameon=False, fontsize=10)
