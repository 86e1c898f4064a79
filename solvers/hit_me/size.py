"""Which games the exact methods take on, and the nearest that they do when one is too large."""

import dataclasses
import itertools
import math
from collections.abc import Callable

from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me import counting
from handzoo.solvers.hit_me.counting import MAX_SEATS, information_sets, most_standings, traversal_work

# Set so that a solve or a score takes minutes at most on two cores, and about 2 GiB.
MAX_SETS = 400_000_000
MAX_STANDINGS = 20_000
MAX_SUBGAME_CELLS = 20_000_000
MAX_PAYOFF_CELLS = 40_000_000
MAX_TRAVERSAL_WORK, MAX_SOLVE_WORK = 2_000_000_000, 1_000_000_000
MAX_STORED_BYTES = 600_000_000
MAX_SOLO_HANDS, MAX_SOLO_STANDINGS = 400_000_000, 200_000


def can_traverse(game: HitMe, subgames: int | None = None) -> bool:
    """Whether any policy can be scored exactly, in the whole game or under this many opening deals."""
    if game.players > MAX_SEATS or (standings := most_standings(game)) > MAX_STANDINGS:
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
    if game.players == 1:
        tables = most_standings(game) if game.mode == "signed_total" else 1
        stored = sum(counting.hands(2 * game.max_rank, game.rules.copies, game.max_hits))
        return tables <= MAX_SOLO_STANDINGS and tables * stored <= MAX_SOLO_HANDS
    if not can_traverse(game):
        return False
    nodes = counting.histories(game, game.players) // (1 if game.mode == "signed_total" else 2)
    stored_bytes = nodes * (most_standings(game) * 2 * (2 * game.max_rank + 1) + 16)
    return stored_bytes <= MAX_STORED_BYTES and traversal_work(game) <= MAX_SOLVE_WORK


def too_large(game: HitMe, task: str, fits: Callable[[HitMe], bool]) -> str:
    size = f"{in_figures(information_sets(game))} information sets"
    if game.rounds > 1:
        size += f" at each of up to {in_figures(most_standings(game))} standings"
    return f"{game} is too large to {task}: it has {size}. The nearest that fits is {nearest(game, fits)}."


def in_figures(count: int) -> str:
    digits = str(count)
    return f"{count:,}" if len(digits) <= 16 else f"{digits[0]}.{digits[1]}e{len(digits) - 1}"


def nearest(game: HitMe, fits: Callable[[HitMe], bool]) -> HitMe:
    """The game that fits with its flags lowered least, in proportion. Seats are the last to go."""
    given = (game.players, game.rounds, game.max_rank, game.max_hits)
    options = itertools.product(
        range(1, min(game.players, MAX_SEATS) + 1),
        {min(game.rounds, count) for count in (1, 2, 3, 5, 10, 20, 100)},
        range(1, game.max_rank + 1),
        range(1, game.max_hits + 1),
    )

    def distance(option: tuple[int, ...]) -> tuple[float, ...]:
        seats, rounds, ranks, hits = (math.log(old / new) for new, old in zip(option, given, strict=True))
        # Fewer rounds change the game least, and another deck most.
        return seats, option[1] == 1 < game.rounds, math.hypot(rounds / 4, 1.5 * ranks, hits)

    return next(filter(fits, (_lowered(game, *option) for option in sorted(options, key=distance))))


def _lowered(game: HitMe, players: int, rounds: int, max_rank: int, max_hits: int) -> HitMe:
    flags = dataclasses.asdict(game)
    has_fewest_decks = HitMe.from_flags(flags | {"decks": None}).decks == game.decks
    flags |= {"players": players, "rounds": rounds, "max_rank": max_rank, "max_hits": max_hits}
    fewest = HitMe.from_flags(flags | {"decks": None})
    return fewest if has_fewest_decks or fewest.decks > game.decks else HitMe.from_flags(flags)
