"""A round's first decision as a strategy chart."""

import itertools
import math
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from handzoo.agents.loading import AgentLike, game_of, resolve
from handzoo.core.errors import HandzooError, require
from handzoo.envs.base.agent import Agent, as_mixture, has_actor, seat_agents
from handzoo.envs.base.catalog import make_game
from handzoo.envs.base.game import Game
from handzoo.envs.base.policy import ask
from handzoo.envs.hit_me import rules as logic
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.protocol import Solution, solve

__all__ = ["draw_chart"]

Chances = NDArray[np.float64]

FORMATS = (".png", ".svg", ".pdf")
MOST_COLUMNS = 100
SURE = 0.95  # A move made this often is shown as the only one.
ALIKE = 0.02  # If red and black hands are played this much alike, they share their panels.
BLUFF_MARGIN = 3  # Smaller reversals come from which cards are gone, not from deceit.

# Colours.
HIT = "#f2a541"
HOLD = "#dfeaf4"
BLUFF = "#6a1fb0"
NO_DEAL = "#8c9096"
INK = "#1d2026"
RED = "#c0202f"

# Inches.
CELL = 0.19
NARROWEST = 9.0
WIDEST = 24.0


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
    deals = np.array([(hidden, up, *others) for up in cards for hidden in cards for others in _columns(game)])
    gone = (deals[:, :, None] == cards).sum(axis=1)
    is_possible = gone.max(axis=1) <= game.rules.copies
    hidden_cards = deals[is_possible, 0]
    up_cards = deals[is_possible, 1:]

    states = game.new_states(1, seed=0).repeat(is_possible.sum())
    states["gone"][:, : len(cards)] = gone[is_possible]
    seats = states["seats"][:, : game.players]
    seats["cards"] = 0
    seats["cards"][:, 0, logic.HIDDEN] = hidden_cards
    seats["cards"][:, :, logic.FIRST_UP] = up_cards
    seats["visible"] = up_cards

    # No move has been made, so a mixture's parts still have their own weights.
    mixture = as_mixture(seat_agents(policy, game.players)[0])
    answers = [ask(part, *game.encode(states))[:, logic.HIT] for part in mixture.policies]
    chances = np.full(len(deals), np.nan)
    chances[is_possible] = np.average(answers, axis=0, weights=mixture.weights)
    return chances.reshape(len(cards), len(cards), -1)


def find_bluffs(game: HitMe, chances: Chances) -> NDArray[np.bool_]:
    """Holds on a total well farther from zero than one that is mostly hit with the same up card."""
    distance = np.abs(np.add.outer(_cards(game), _cards(game)))[:, :, None]
    nearest_hit = np.where(chances > 0.5, distance, np.inf).min(axis=1, keepdims=True)
    # Against some up cards it holds on everything, and then its usual limit is the measure.
    nearest_hit = np.minimum(nearest_hit, np.median(nearest_hit, axis=2, keepdims=True))
    return np.asarray((chances < SURE) & (distance >= nearest_hit + BLUFF_MARGIN) & (game.players > 1))


def draw_chart(
    policy: AgentLike,
    game: str | Game | None = None,
    path: str | os.PathLike[str] | None = None,
    **flags: Any,
) -> None:
    """Write a strategy chart of an agent's first decision as player_0. It needs the `train` extra.

    Args:
        policy: Anything that `agents.load` takes, such as a run's folder, or a policy. Not an actor.
        game: `"hit_me"`, or such a `Game`. It may be left out if the agent knows its own.
        path: The file to write. Its suffix, `.png`, `.svg` or `.pdf`, chooses the format.
        **flags: The flags of a game that is given by name.

    Returns:
        Nothing. The chart is in the file.

    Example:
        >>> from handzoo.evaluation.hit_me_chart import draw_chart
        >>> draw_chart("rule_of_thumb", "hit_me", "chart.svg", max_rank=2)
    """
    if not isinstance(path, str | os.PathLike):
        raise HandzooError(f"Name the chart's file, as in path='chart.png', not {path!r}.")
    if game is None:
        policy = resolve(policy, **flags)
        game = game_of(policy)
    played = make_game(game, **flags)
    if not isinstance(played, HitMe):
        raise HandzooError(f"A strategy chart is of hit_me, not of {played}.")
    check_chart(played, path)
    agent = seat_agents(resolve(policy, played), played.players)[0]
    if has_actor(agent):
        raise HandzooError("A chart shows a policy's probabilities, and an actor gives only actions.")
    figure = _chart(played, first_decisions(agent, played))
    figure.savefig(path, dpi=130, format=Path(path).suffix.lower()[1:])


def chart_solution(game: HitMe, path: Path) -> Solution:
    """Solve the game and chart its solution, for `handzoo solve --chart`."""
    check_chart(game, path)
    solution = solve(game)
    draw_chart(solution.policy, game, path)
    return solution


def _chart(game: HitMe, chances: Chances) -> Any:
    """A matplotlib figure, with a panel for each up card."""
    from matplotlib.figure import Figure

    cards = _cards(game)
    bluffs = find_bluffs(game, chances)
    is_mirrored = np.allclose(chances, np.flip(chances), atol=ALIKE, equal_nan=True)
    shown = range(game.max_rank if is_mirrored else 0, len(cards))
    panel_width = max(CELL * chances.shape[2], 0.6) + 0.85
    panel_height = CELL * len(cards) + 0.75 + 0.15 * game.players
    most_across = 5 if game.players > 1 else len(shown)
    across = min(len(shown), max(1, int(WIDEST / panel_width)), most_across)
    down = math.ceil(len(shown) / across)
    figure = Figure((max(across * panel_width, NARROWEST), down * panel_height + 1.3), layout="constrained")
    grid = figure.add_gridspec(down, across)
    for place, up in enumerate(shown):
        axes = figure.add_subplot(grid[place])
        _draw_cells(axes, chances[up], bluffs[up])
        _label_panel(axes, game, cards[up])
    advice = "Find your up card, then your row and column. Black cards are plus, red cards minus."
    if is_mirrored:
        advice += "\nIf your up card is red, swap the colour of every card first."
    figure.suptitle(f"The first decision of player_0 in {game}\n{advice}", fontsize=12)
    _draw_key(figure, has_bluffs=bool(bluffs.any()))
    return figure


def _draw_cells(axes: Any, chances: Chances, bluffs: NDArray[np.bool_]) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Rectangle

    is_mixed = (chances > 1 - SURE) & (chances < SURE)
    colours = ListedColormap([HOLD, "white", HIT]).with_extremes(bad=NO_DEAL)
    colour_indices = np.ma.masked_where(np.isnan(chances), np.where(is_mixed, 1, 2 * (chances > 0.5)))
    axes.pcolormesh(colour_indices, cmap=colours, vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
    for row, column in np.argwhere(is_mixed):
        axes.add_patch(Rectangle((column, row), 1, chances[row, column], color=HIT, alpha=0.55, linewidth=0))
        percent = f"{100 * chances[row, column]:.0f}"
        axes.text(column + 0.5, row + 0.45, percent, ha="center", va="center", fontsize=6.5, color=INK)
    for row, column in np.argwhere(bluffs):
        corner = (column + 0.06, row + 0.06)
        axes.add_patch(Rectangle(corner, 0.88, 0.88, fill=False, color=BLUFF, linewidth=1.3))


def _label_panel(axes: Any, game: HitMe, up: int) -> None:
    axes.set_title(f"up card {up:+}", fontsize=11, color=RED if up < 0 else INK, weight="bold", loc="right")
    rows = [f"{card:+}  ({f'{card + up:+}' if card + up else 0})" for card in _cards(game)]
    axes.set_yticks(np.arange(len(rows)) + 0.5, rows, fontsize=7)
    axes.set_ylabel("your hidden card (your total)", fontsize=8)
    columns = ["\n".join(map(str, up_cards)) for up_cards in _columns(game)]
    axes.set_xticks(np.arange(len(columns)) + 0.5, columns, fontsize=7)
    others = {1: "", 2: "the dealer's up card"}.get(game.players, "the others' up cards, in turn")
    axes.set_xlabel(others, fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)


def _draw_key(figure: Any, has_bluffs: bool) -> None:
    from matplotlib.patches import Patch

    key = [
        Patch(color=HIT, label="hit"),
        Patch(color=HOLD, label="hold"),
        Patch(facecolor="white", edgecolor=HIT, label="a number: hit that many times in 100"),
        Patch(color=NO_DEAL, label="no such deal"),
    ]
    if has_bluffs:
        words = "bluff: may hold, though it hits far better hands with this up card"
        key.append(Patch(fill=False, color=BLUFF, linewidth=1.5, label=words))
    columns = len(key) if figure.get_figwidth() > 14 else 3
    figure.legend(handles=key, loc="outside lower center", ncols=columns, frameon=False, fontsize=10)
