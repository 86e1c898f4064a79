"""Which games the exact methods take on, and the nearest that they do when one is too large."""

import dataclasses
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.counting import MAX_SEATS, information_sets, most_standings, traversal_work

# Set so that a solve or a score takes minutes at most on two cores, and about 2 GiB.
MAX_SETS = 400_000_000
MAX_STANDINGS = 20_000
MAX_SUBGAME_CELLS = 20_000_000
MAX_PAYOFF_CELLS = 40_000_000
MAX_TRAVERSAL_WORK = 2_000_000_000
MAX_SOLVE_WORK = 1_000_000_000
MAX_STORED_BYTES = 600_000_000
MAX_SOLO_HANDS = 400_000_000
MAX_SOLO_STANDINGS = 200_000


def can_traverse(game: HitMe, subgames: int | None = None) -> bool:
    """Whether any policy can be scored exactly, in the whole game or under this many opening deals."""
    if game.players > MAX_SEATS:
        return False
    standings = most_standings(game)
    if standings > MAX_STANDINGS:
        return False
    totals = 2 * game.max_rank * (2 + game.max_hits) + 1
    payoff_cells = totals**game.players * game.players**2 * (2 * game.max_rank + 8)
    share = min(1.0, subgames / counting.openings(game)) if subgames else 1.0
    return bool(
        payoff_cells <= MAX_PAYOFF_CELLS
        and payoff_cells * standings <= MAX_TRAVERSAL_WORK
        and counting.subgame_cells(game) <= MAX_SUBGAME_CELLS
        and share * standings * information_sets(game) <= MAX_SETS
        and share * traversal_work(game) <= MAX_TRAVERSAL_WORK
    )


def can_solve(game: HitMe) -> bool:
    """Whether the optimum for one player, or an equilibrium for more, can be found and stored."""
    if game.players == 1:
        tables = most_standings(game) if game.mode == "signed_total" else 1
        stored = sum(counting.hands(2 * game.max_rank, game.rules.copies, game.max_hits))
        return tables <= MAX_SOLO_STANDINGS and tables * stored <= MAX_SOLO_HANDS
    if not can_traverse(game):
        return False
    nodes = counting.histories(game, game.players) // (1 if game.mode == "signed_total" else 2)
    strategy_bytes = 2 * (2 * game.max_rank + 1)  # Of one node at one standing.
    link_bytes = 16
    stored_bytes = nodes * (most_standings(game) * strategy_bytes + link_bytes)
    return stored_bytes <= MAX_STORED_BYTES and traversal_work(game) <= MAX_SOLVE_WORK


def too_large(game: HitMe, task: str, fits: Callable[[HitMe], bool]) -> str:
    """The refusal to do `task`, with the game's size and the nearest game that `fits`."""
    size = f"{in_figures(information_sets(game))} information sets"
    if game.rounds > 1:
        size += f" at each of up to {in_figures(most_standings(game))} standings"
    return f"{game} is too large to {task}: it has {size}. The nearest that fits is {nearest(game, fits)}."


def in_figures(count: int) -> str:
    """With commas, or past 16 digits, as a power of ten."""
    digits = str(count)
    return f"{count:,}" if len(digits) <= 16 else f"{digits[0]}.{digits[1]}e{len(digits) - 1}"


class _Size(NamedTuple):
    players: int
    rounds: int
    max_rank: int
    max_hits: int


def nearest(game: HitMe, fits: Callable[[HitMe], bool]) -> HitMe:
    """The game that fits with its flags lowered least, in proportion. Seats are the last to go."""
    given = _Size(game.players, game.rounds, game.max_rank, game.max_hits)
    options = itertools.product(
        range(1, min(game.players, MAX_SEATS) + 1),
        {min(game.rounds, count) for count in (1, 2, 3, 5, 10, 20, 100)},
        range(1, game.max_rank + 1),
        range(1, game.max_hits + 1),
    )

    def distance(size: _Size) -> tuple[float, ...]:
        seats, rounds, ranks, hits = (math.log(old / new) for new, old in zip(size, given, strict=True))
        loses_its_episode = size.rounds == 1 and game.rounds > 1
        # Fewer rounds change the game least, and another deck most.
        return seats, loses_its_episode, math.hypot(rounds / 4, 1.5 * ranks, hits)

    sizes = sorted(itertools.starmap(_Size, options), key=distance)
    return next(filter(fits, (_lowered(game, size) for size in sizes)))


def _lowered(game: HitMe, size: _Size) -> HitMe:
    """Decks that were the fewest stay so, and others are kept if they last."""
    flags = dataclasses.asdict(game)
    has_fewest_decks = HitMe.from_flags(flags | {"decks": None}).decks == game.decks
    flags |= size._asdict()
    fewest = HitMe.from_flags(flags | {"decks": None})
    return fewest if has_fewest_decks or fewest.decks > game.decks else HitMe.from_flags(flags)
