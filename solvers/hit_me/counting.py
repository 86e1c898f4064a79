"""How large a game is, by counting alone."""

import functools
import itertools
import math

from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import worst_total

MAX_SEATS = 5  # In a public tree.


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
            # The seat has hit `hits` times. Those before it may have had one more turn.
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
    """The deals of first up cards."""
    return card_sequences(2 * game.max_rank, game.rules.copies, game.players)[-1]


def score_spread(game: HitMe) -> int:
    """The difference between the most and the least that one round can add to a score."""
    if game.mode == "signed_total":
        return 2 * worst_total(game.rules)
    return worst_total(game.rules) if game.mode == "running_total" else 1


def most_standings(game: HitMe) -> int:
    """At least as many as the standings at which a round can start, and for one player just as many."""
    if game.mode == "winner_deals":
        orders = sum(math.perm(game.players - 1, dealt) for dealt in range(game.players))
        return 1 + (game.rounds - 1) * orders
    if game.mode == "match" and game.players <= 2:
        return game.rounds if game.players == 1 else math.comb(game.rounds + 2, 3)
    gain = score_spread(game)
    return sum(int((played * gain + 1) ** game.players) for played in range(game.rounds))


def observations(game: HitMe) -> int:
    """At least as many as the distinct observations at which a seat decides."""
    return information_sets(game) * most_standings(game)


def hands(kinds: int, copies: int, most_cards: int) -> list[int]:
    """For each number of cards, the hands of so many, whatever their order."""
    counts = [1] + [0] * most_cards
    for _ in range(kinds):
        counts = _with_one_more(counts, min(copies, most_cards))[: most_cards + 1]
    return counts


def subgame_cells(game: HitMe) -> int:
    """About the public decisions under one opening times the lanes of each, which sets a core's memory."""
    return histories(game, game.players) // openings(game) * (2 * game.max_rank + 8)


def traversal_work(game: HitMe) -> int:
    """Public decisions times the deals of the other seats' hidden cards, for all seats and standings."""
    deals: int = (2 * game.max_rank) ** (game.players - 1)
    return most_standings(game) * histories(game, game.players) * game.players * deals
