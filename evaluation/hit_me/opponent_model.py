"""An opponent model: how often the agent hits at each total, and the values of a hit and a hold against that.

It need not be right: its forecast only guides an exploiter, whose gain is then measured by playing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.core.jit import compiled, inlined
from handzoo.envs.hit_me.fields import Places, checked_rows, places_in, score, up_card, whole
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.observation import Floats
from handzoo.envs.hit_me.rules import (
    HIDDEN,
    RUNNING_TOTAL,
    SIGNED_TOTAL,
    Rules,
    card_of,
    round_cost,
    score_gain,
    standing_cost,
)
from handzoo.evaluation.matches import Turn

Whole = NDArray[np.int64]

SPAN = 3  # Totals are followed to this many times the highest card, and cut off there.
# The columns of a forecast. The lead is over this round, or over the episode so far where totals add up.
LEAD_GAINED, POINTS_GAINED, LEAD_IF_HELD, LEAD_IF_HIT, TIES_GAINED, COLUMNS = range(6)


class OpponentModel(NamedTuple):
    """Totals are stored as indices, from −SPAN × max_rank up."""

    hit: Floats  # (hits, totals): the chance of a hit.
    final: Floats  # (hits, totals, totals): where a hand that is still open ends up.
    counts_score: bool  # Whether the agent steers its signed score to zero, rather than its hand.


def seen_in(turn: Turn) -> Whole:
    """The movers' totals, scores, hits and actions, as `fit_opponent_model` takes them."""
    mover = turn.states["seats"][np.arange(len(turn.games)), turn.states["to_move"]]
    return np.stack(
        [mover["visible"] + mover["cards"][:, HIDDEN], mover["score"], mover["hits"], turn.actions]
    )


def fit_opponent_model(
    game: HitMe, totals: Whole, scores: Whole, hits: Whole, actions: Whole
) -> OpponentModel:
    """From a sample of the agent's decisions."""
    reach = SPAN * game.max_rank
    fits = {}
    for counts_score in {False, game.mode == "signed_total"}:
        distance = np.minimum(np.abs(totals + counts_score * scores), reach)
        pooled = (np.bincount(distance, actions, reach + 1) + 0.5) / (
            np.bincount(distance, None, reach + 1) + 1
        )
        cell, shape = hits * (reach + 1) + distance, (game.max_hits, reach + 1)
        taken, seen = (np.bincount(cell, of, shape[0] * shape[1]).reshape(shape) for of in (actions, None))
        chance = (taken + pooled) / (seen + 1)
        fits[float(np.square(chance[hits, distance] - actions).sum())] = chance, counts_score
    chance, counts_score = fits[min(fits)]
    hit = chance[:, np.abs(np.arange(-reach, reach + 1))]
    return OpponentModel(np.ascontiguousarray(hit, np.float32), _final_totals(game, hit), counts_score)


def _final_totals(game: HitMe, hit: NDArray[np.float64]) -> Floats:
    """With cards drawn as if from an endless deck."""
    totals = np.arange(hit.shape[1])
    cards = [card for card in range(-game.max_rank, game.max_rank + 1) if card]
    after_card = (totals[:, None] + cards).clip(0, totals[-1])
    final = [np.eye(len(totals))]
    for chance in hit[::-1, :, None]:
        final.insert(0, chance * final[0][after_card].mean(axis=1) + (1 - chance) * final[-1])
    return np.array(final, np.float32)


class _Scratch(NamedTuple):
    unseen: Floats  # (kinds,): the chance of each card.
    cost: Whole  # (totals,): the observer's, if its hand ends there.
    rival: Floats  # (totals,): where one other hand ends.
    by_cost: Floats  # The same by cost, from just below the observer's lowest.
    beats: Floats  # By cost: the chance of being below every other seat,
    ties_or_beats: Floats  # and of being above none.
    value: Floats  # (totals,)
    padded: Floats
    drawn: Floats


def forecast(game: HitMe, model: OpponentModel, observations: Floats) -> Floats:
    rules, totals = game.rules, model.hit.shape[1]
    sizes = (totals, *[totals + 2] * 3, totals, totals + 2 * game.max_rank, totals)
    unseen, *rest = (np.zeros(size, np.float32) for size in (2 * game.max_rank, *sizes))
    out = np.empty((len(observations), COLUMNS), np.float32)
    scratch = _Scratch(unseen, np.zeros(totals, np.int64), *rest)
    _forecast(rules, places_in(rules), model, checked_rows(rules, observations), scratch, out)
    return out


@compiled
def _forecast(
    rules: Rules, at: Places, model: OpponentModel, rows: Floats, scratch: _Scratch, out: Floats
) -> None:
    for index in range(len(rows)):
        row = rows[index]
        lowest = _read_own(rules, at, row, scratch)
        for seat in range(1, rules.players):
            _follow_rival(rules, at, model, row, seat, scratch)
            _compare_with_rival(rules, _score(rules, at, row, seat), lowest, scratch)
        here = place_of(rules, whole(row[at.total], rules.max_rank))
        hits_left = rules.max_hits - _hits(rules, at, row, 0)
        for total in range(len(scratch.cost)):
            cell = scratch.cost[total] - lowest + 1
            scratch.value[total] = (scratch.beats[cell] + scratch.ties_or_beats[cell]) / 2
        out[index, LEAD_IF_HELD] = scratch.value[here]
        out[index, LEAD_IF_HIT] = _value_of_hit(rules, here, hits_left, scratch)
        out[index, LEAD_GAINED] = out[index, LEAD_IF_HIT] - out[index, LEAD_IF_HELD]
        for total in range(len(scratch.cost)):
            cell = scratch.cost[total] - lowest + 1
            scratch.value[total] = scratch.ties_or_beats[cell] - scratch.beats[cell]
        out[index, TIES_GAINED] = _value_of_hit(rules, here, 1, scratch) - scratch.value[here]
        for total in range(len(scratch.cost)):
            scratch.value[total] = (scratch.cost[here] - scratch.cost[total]) / rules.max_rank
        out[index, POINTS_GAINED] = _value_of_hit(rules, here, hits_left, scratch)


@inlined
def place_of(rules: Rules, total: int) -> int:
    return min(max(total + SPAN * rules.max_rank, 0), 2 * SPAN * rules.max_rank)


@inlined
def _adds_up(rules: Rules) -> bool:
    return rules.mode == RUNNING_TOTAL or rules.mode == SIGNED_TOTAL


@inlined
def _score(rules: Rules, at: Places, row: Floats, seat: int) -> int:
    return score(rules, at, row, seat) if _adds_up(rules) else 0


@inlined
def _cost(rules: Rules, so_far: int, place: int) -> int:
    total = place - SPAN * rules.max_rank
    return (
        standing_cost(rules, so_far + score_gain(rules, total, False))
        if _adds_up(rules)
        else round_cost(total)
    )


@inlined
def _hits(rules: Rules, at: Places, row: Floats, seat: int) -> int:
    hits = 0
    while hits < rules.max_hits and up_card(rules, at, row, seat, hits + 1) != 0:
        hits += 1
    return hits


@inlined
def _read_own(rules: Rules, at: Places, row: Floats, scratch: _Scratch) -> int:
    """Start a row afresh. Returns the lowest cost that the observer could have."""
    everything, so_far = np.float32(0), _score(rules, at, row, 0)
    for kind in range(len(scratch.unseen)):
        everything += row[at.unseen + kind]
    for kind in range(len(scratch.unseen)):
        scratch.unseen[kind] = row[at.unseen + kind] / everything
    scratch.beats[:] = 1
    scratch.ties_or_beats[:] = 1
    lowest = _cost(rules, so_far, 0)
    for total in range(len(scratch.cost)):
        scratch.cost[total] = _cost(rules, so_far, total)
        lowest = min(lowest, scratch.cost[total])
    return lowest


@inlined
def _follow_rival(
    rules: Rules, at: Places, model: OpponentModel, row: Floats, seat: int, scratch: _Scratch
) -> None:
    """Weigh each card that the seat may be hiding by its decisions so far, and play the hand out."""
    hits, has_held = _hits(rules, at, row, seat), row[at.held + seat * at.seat] > 0
    offset = _score(rules, at, row, seat) if model.counts_score else 0
    rival = scratch.rival
    rival[:] = 0
    for kind in range(len(scratch.unseen)):
        weight, total = scratch.unseen[kind], card_of(rules, kind) + up_card(rules, at, row, seat, 0)
        for hit in range(hits):
            weight *= model.hit[hit, place_of(rules, total + offset)]
            total += up_card(rules, at, row, seat, hit + 1)
        place = place_of(rules, total + offset)
        if has_held or hits == rules.max_hits:
            rival[place_of(rules, total)] += weight * (1 - model.hit[hits, place] if has_held else 1)
        elif offset == 0:
            ends = model.final[hits, place]
            for end in range(len(rival)):
                rival[end] += weight * ends[end]
        else:
            for end in range(len(rival)):
                unshifted = place_of(rules, end - SPAN * rules.max_rank - offset)
                rival[unshifted] += weight * model.final[hits, place, end]


@inlined
def _compare_with_rival(rules: Rules, so_far: int, lowest: int, scratch: _Scratch) -> None:
    by_cost, everything = scratch.by_cost, np.float32(1e-30)
    by_cost[:] = 0
    for total in range(len(scratch.rival)):
        by_cost[min(max(_cost(rules, so_far, total) - lowest + 1, 0), len(by_cost) - 1)] += scratch.rival[
            total
        ]
        everything += scratch.rival[total]
    farther, share = np.float32(0), np.float32(1) / everything
    for cell in range(len(by_cost) - 1, -1, -1):
        scratch.beats[cell] *= farther
        farther += by_cost[cell] * share
        scratch.ties_or_beats[cell] *= farther


@inlined
def _value_of_hit(rules: Rules, here: int, hits_left: int, scratch: _Scratch) -> float:
    """The mean `value` after a hit and the best choices after it, with the unseen cards as they are now."""
    value, padded, drawn, rank = scratch.value, scratch.padded, scratch.drawn, rules.max_rank
    drawn[:] = -np.inf
    for _ in range(hits_left):
        for total in range(len(value)):
            padded[rank + total] = max(value[total], drawn[total])
        for beyond in range(rank):
            padded[beyond], padded[rank + len(value) + beyond] = padded[rank], padded[rank + len(value) - 1]
        drawn[:] = 0
        for kind in range(2 * rank):
            shifted, chance = padded[rank + card_of(rules, kind) :], scratch.unseen[kind]
            for total in range(len(drawn)):
                drawn[total] += chance * shifted[total]
    return float(drawn[here])
