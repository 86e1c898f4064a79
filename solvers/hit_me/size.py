"""How large a game is, by counting alone, and which games the exact methods take on."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable

from handzoo.envs.errors import HandzooError
from handzoo.envs.hit_me.game import HitMe

MAX_SEATS = 5
MAX_SETS = 400_000_000
MAX_STANDINGS = 20_000
# Public decisions under one opening deal times the lanes of each, which sets the memory that a core needs.
MAX_SUBGAME_CELLS = 12_000_000
MAX_PAYOFF_CELLS = 40_000_000
# Public decisions times the deals of the other seats' hidden cards, for all seats: the work of one pass.
MAX_WALK_WORK, MAX_SOLVE_WORK = 2_000_000_000, 700_000_000
# With three seats or more, regret matching may need thousands of passes.
MAX_CROWDED_SOLVE_WORK = 10_000_000
MAX_SOLO_HANDS = 250_000_000


@functools.cache
def card_sequences(kinds: int, copies: int, longest: int) -> tuple[int, ...]:
    """For each length, the sequences in which no kind occurs more than `copies` times."""
    counts = [1]
    # Miller's recurrence for a power of a series, here the exponential generating function of one kind.
    for length in range(1, longest + 1):
        terms = (
            ((kinds + 1) * same - length) * math.comb(length, same) * counts[length - same]
            for same in range(1, min(copies, length) + 1)
        )
        counts.append(sum(terms) // length)
    return tuple(counts)


def _with_one_more(counts: list[int], most: int) -> list[int]:
    """Ways to reach each sum, once a further term from 0 to `most` is added."""
    running = list(itertools.accumulate(counts + [0] * most))
    return [total - (running[at - most - 1] if at > most else 0) for at, total in enumerate(running)]


@functools.cache
def turn_sequences(players: int, max_hits: int) -> tuple[int, ...]:
    """For each number of hits so far, the sequences of hits and holds after which someone must decide."""
    counts = [0] * (players * max_hits)
    for hits in range(max_hits):
        for seat in range(players):
            others = [1]
            for other in range(players - 1):
                others = _with_one_more(others, hits + (other < seat))
            for taken, ways in enumerate(others):
                counts[hits + taken] += ways
    return tuple(counts)


def histories(game: HitMe, opening_cards: int) -> int:
    """The decisions of one round, told apart by this many opening cards and by everything after them."""
    turns = turn_sequences(game.players, game.max_hits)
    cards = card_sequences(2 * game.max_rank, game.rules.copies, opening_cards + len(turns))
    return sum(ways * cards[opening_cards + hits] for hits, ways in enumerate(turns))


def information_sets(game: HitMe) -> int:
    """The decision points of all seats in one round, under perfect recall and before any symmetry."""
    return histories(game, game.players + 1)


def openings(game: HitMe) -> int:
    return card_sequences(2 * game.max_rank, game.rules.copies, game.players)[-1]


def farthest_total(game: HitMe) -> int:
    return sum(game.max_rank - place // game.rules.copies for place in _places_of_one_colour(game))


def _places_of_one_colour(game: HitMe) -> range:
    return range(min(2 + game.max_hits, game.max_rank * game.rules.copies))


def most_standings(game: HitMe) -> int:
    """At least as many as the standings at which a round can start."""
    if game.mode == "winner_deals":
        return 1 + (game.rounds - 1) * sum(math.perm(game.players - 1, dealt) for dealt in range(game.players))
    if game.mode == "match" and game.players <= 2:
        return game.rounds if game.players == 1 else math.comb(game.rounds + 2, 3)
    gain = {"running_total": farthest_total(game), "signed_total": 2 * farthest_total(game)}.get(game.mode, 1)
    return sum(int((played * gain + 1) ** game.players) for played in range(game.rounds))


def subgame_cells(game: HitMe) -> int:
    return histories(game, game.players) // openings(game) * (2 * game.max_rank + 8)


def _work(game: HitMe) -> int:
    deals: int = (2 * game.max_rank) ** (game.players - 1)
    return most_standings(game) * histories(game, game.players) * game.players * deals


def can_walk(game: HitMe, subgames: int | None = None) -> bool:
    """Whether any policy can be scored exactly, in the whole game or under this many opening deals."""
    if game.players > MAX_SEATS or (standings := most_standings(game)) > MAX_STANDINGS:
        return False
    totals = 2 * game.max_rank * (2 + game.max_hits) + 1
    payoff_cells = totals**game.players * game.players**2 * (2 * game.max_rank + 8)
    share = min(1.0, subgames / openings(game)) if subgames else 1.0
    return bool(
        payoff_cells <= MAX_PAYOFF_CELLS
        and payoff_cells * standings <= MAX_WALK_WORK
        and subgame_cells(game) <= MAX_SUBGAME_CELLS
        and share * standings * information_sets(game) <= MAX_SETS
        and share * _work(game) <= MAX_WALK_WORK
    )


def solo_hands(game: HitMe) -> int:
    """The hands, whatever their order, whose values the one-player solver stores."""
    counts = [1]
    for _ in range(2 * game.max_rank):
        counts = _with_one_more(counts, min(game.rules.copies, game.max_hits))[: game.max_hits + 1]
    return sum(counts) * (most_standings(game) if game.mode == "signed_total" else 1)


def can_solve(game: HitMe) -> bool:
    if game.players == 1:
        tables = most_standings(game) if game.mode == "signed_total" else 1
        return tables <= 50 * MAX_STANDINGS and solo_hands(game) <= MAX_SOLO_HANDS * 1.1
    return can_walk(game) and _work(game) <= (MAX_SOLVE_WORK if game.players == 2 else MAX_CROWDED_SOLVE_WORK)


def require_walkable(game: HitMe, subgames: int | None = None) -> None:
    if not can_walk(game, subgames):
        raise _too_large(game, "score exactly", can_walk)


def require_solvable(game: HitMe) -> None:
    if not can_solve(game):
        raise _too_large(game, "solve exactly", can_solve)


def _too_large(game: HitMe, task: str, fits: Callable[[HitMe], bool]) -> HandzooError:
    size = f"{_in_figures(information_sets(game))} information sets"
    if game.rounds > 1:
        size += f" at each of up to {_in_figures(most_standings(game))} standings"
    return HandzooError(
        f"{game} is too large to {task}: it has {size}. The nearest that fits is {nearest(game, fits)}."
    )


def _in_figures(count: int) -> str:
    digits = str(count)
    return f"{count:,}" if len(digits) <= 16 else f"{digits[0]}.{digits[1]}e{len(digits) - 1}"


def nearest(game: HitMe, fits: Callable[[HitMe], bool]) -> HitMe:
    """The game that fits with the fewest flags lowered, and then the least; its table is kept if it can be."""
    given = (game.players, game.rounds, game.max_rank, game.max_hits)
    fewer_rounds = {game.rounds, *(count for count in (1, 2, 3, 4, 5, 10, 20, 50) if count < game.rounds)}
    options = itertools.product(
        range(1, min(game.players, MAX_SEATS) + 1),
        fewer_rounds,
        range(1, game.max_rank + 1),
        range(1, game.max_hits + 1),
    )

    def distance(option: tuple[int, ...]) -> tuple[float, ...]:
        shares = [new / old for new, old in zip(option, given, strict=True)]
        return -shares[0], option[1] == 1 < game.rounds, sum(share < 1 for share in shares), -math.prod(shares)

    return next(filter(fits, (_lowered(game, *option) for option in sorted(options, key=distance))))


def _lowered(game: HitMe, players: int, rounds: int, max_rank: int, max_hits: int) -> HitMe:
    flags = dataclasses.asdict(game)
    has_fewest_decks = HitMe.from_flags(flags | {"decks": None}).decks == game.decks
    flags |= {"players": players, "rounds": rounds, "max_rank": max_rank, "max_hits": max_hits}
    fewest = HitMe.from_flags(flags | {"decks": None})
    return fewest if has_fewest_decks or fewest.decks > game.decks else HitMe.from_flags(flags)
