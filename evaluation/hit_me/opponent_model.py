"""An opponent model: how often the agent hits at each total, and the values of a hit and a hold against that.

It need not be right: its forecast only guides an exploiter, whose gain is then measured by playing.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from handzoo.core.files import Tensors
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

DECISION = np.dtype([("total", np.int16), ("score", np.int32), ("hits", np.int8), ("action", np.int8)])
Decisions = NDArray[np.void]

SPAN = 3  # Totals are followed to this many times the highest card, and cut off there.
# The columns of a forecast. The lead is over this round, or over the episode so far where totals add up.
LEAD_GAINED, POINTS_GAINED, LEAD_IF_HELD, LEAD_IF_HIT, TIES_GAINED, COLUMNS = range(6)


class OpponentModel(NamedTuple):
    """Totals are stored as indices, from −SPAN × max_rank up."""

    hit: Floats  # (hits, totals): the chance of a hit.
    final: Floats  # (hits, totals, totals): where a hand that is still open ends up.
    counts_score: bool  # Whether the agent steers its signed score to zero, rather than its hand.

    def tensors(self) -> Tensors:
        """The arrays by name, as safetensors stores them."""
        return {"hit": self.hit, "final": self.final, "counts_score": np.array([self.counts_score])}

    @classmethod
    def from_tensors(cls, tensors: Tensors, game: HitMe) -> Self:
        """The inverse of `tensors`. Compiled code checks no index, so the shapes are checked here."""
        hit = tensors["hit"].astype(np.float32)
        final = tensors["final"].astype(np.float32)
        totals = 2 * SPAN * game.max_rank + 1
        if hit.shape != (game.max_hits, totals) or final.shape != (game.max_hits + 1, totals, totals):
            raise ValueError(f"its opponent model does not fit {game}")
        return cls(hit, final, bool(tensors["counts_score"].item()))


def decisions_in(turn: Turn) -> Decisions:
    """What each mover had and did, as `fit_opponent_model` takes it."""
    movers = turn.states["seats"][np.arange(len(turn.games)), turn.states["to_move"]]
    decisions = np.empty(len(movers), DECISION)
    decisions["total"] = movers["visible"] + movers["cards"][:, HIDDEN]
    decisions["score"] = movers["score"]
    decisions["hits"] = movers["hits"]
    decisions["action"] = turn.actions
    return decisions


def fit_opponent_model(game: HitMe, decisions: Decisions) -> OpponentModel:
    """From a sample of the agent's decisions."""
    fit = _fit_hit_rates(game, decisions, decisions["total"])
    counts_score = False
    if game.mode == "signed_total":
        with_score = _fit_hit_rates(game, decisions, decisions["total"] + decisions["score"])
        if with_score.squared_error <= fit.squared_error:
            fit = with_score
            counts_score = True
    farthest = SPAN * game.max_rank
    hit = fit.rates[:, np.abs(np.arange(-farthest, farthest + 1))]
    return OpponentModel(np.ascontiguousarray(hit, np.float32), _final_totals(game, hit), counts_score)


class _HitRates(NamedTuple):
    rates: NDArray[np.float64]  # (hits so far, distance from zero)
    squared_error: float


def _fit_hit_rates(game: HitMe, decisions: Decisions, totals: NDArray[np.integer]) -> _HitRates:
    """Each cell's frequency, shrunk towards that of all decisions at the same distance from zero."""
    shape = (game.max_hits, SPAN * game.max_rank + 1)
    distances = np.minimum(np.abs(totals), shape[1] - 1)
    cells = np.ravel_multi_index((decisions["hits"], distances), shape)
    seen = np.bincount(cells, minlength=math.prod(shape)).reshape(shape)
    hit = np.bincount(cells, decisions["action"], math.prod(shape)).reshape(shape)
    pooled = (hit.sum(axis=0) + 0.5) / (seen.sum(axis=0) + 1)
    rates = (hit + pooled) / (seen + 1)
    return _HitRates(rates, float(np.square(rates.ravel()[cells] - decisions["action"]).sum()))


def _final_totals(game: HitMe, hit: NDArray[np.float64]) -> Floats:
    """By backward induction from the last hit, with cards drawn as if from an endless deck."""
    totals = np.arange(hit.shape[1])
    cards = [card for card in range(-game.max_rank, game.max_rank + 1) if card]
    after_card = (totals[:, None] + cards).clip(0, totals[-1])
    if_held = np.eye(len(totals))
    final = [if_held]
    for chance in hit[::-1, :, None]:
        if_hit = final[0][after_card].mean(axis=1)
        final.insert(0, chance * if_hit + (1 - chance) * if_held)
    return np.array(final, np.float32)


class _Scratch(NamedTuple):
    """Working space for one observation."""

    unseen: Floats  # (kinds,): the chance of each card.
    cost: NDArray[np.int64]  # (totals,): the observer's, if its hand ends there.
    rival: Floats  # (totals,): where one other hand ends.
    by_cost: Floats  # The same by cost, from just below the observer's lowest.
    beats: Floats  # By cost: the chance of being below every other seat.
    ties_or_beats: Floats  # By cost: the chance of being above none.
    value: Floats  # (totals,): of holding there.
    padded: Floats  # The better of a hit and a hold, with room for one more card at each end.
    drawn: Floats  # (totals,): the value of a hit from there.


def forecast(game: HitMe, model: OpponentModel, observations: Floats) -> Floats:
    """What a hit and a hold are worth against the model, as (observations, COLUMNS)."""
    rules = game.rules
    totals = model.hit.shape[1]
    scratch = _Scratch(
        unseen=np.zeros(2 * game.max_rank, np.float32),
        cost=np.zeros(totals, np.int64),
        rival=np.zeros(totals, np.float32),
        by_cost=np.zeros(totals + 2, np.float32),
        beats=np.zeros(totals + 2, np.float32),
        ties_or_beats=np.zeros(totals + 2, np.float32),
        value=np.zeros(totals, np.float32),
        padded=np.zeros(totals + 2 * game.max_rank, np.float32),
        drawn=np.zeros(totals, np.float32),
    )
    out = np.empty((len(observations), COLUMNS), np.float32)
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
    """A total's index in the model's tables."""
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
    if _adds_up(rules):
        return standing_cost(rules, so_far + score_gain(rules, total, False))
    return round_cost(total)


@inlined
def _hits(rules: Rules, at: Places, row: Floats, seat: int) -> int:
    hits = 0
    while hits < rules.max_hits and up_card(rules, at, row, seat, hits + 1) != 0:
        hits += 1
    return hits


@inlined
def _read_own(rules: Rules, at: Places, row: Floats, scratch: _Scratch) -> int:
    """Start a row afresh. Returns the lowest cost that the observer could have."""
    everything = np.float32(0)
    for kind in range(len(scratch.unseen)):
        everything += row[at.unseen + kind]
    for kind in range(len(scratch.unseen)):
        scratch.unseen[kind] = row[at.unseen + kind] / everything
    scratch.beats[:] = 1
    scratch.ties_or_beats[:] = 1
    so_far = _score(rules, at, row, 0)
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
    hits = _hits(rules, at, row, seat)
    has_held = row[at.held + seat * at.seat] > 0
    offset = _score(rules, at, row, seat) if model.counts_score else 0
    rival = scratch.rival
    rival[:] = 0
    for kind in range(len(scratch.unseen)):
        weight = scratch.unseen[kind]
        total = card_of(rules, kind) + up_card(rules, at, row, seat, 0)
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
    """Multiply the observer's chances of a win and of a tie by those against the hand in `scratch.rival`."""
    by_cost = scratch.by_cost
    by_cost[:] = 0
    everything = np.float32(1e-30)
    for total in range(len(scratch.rival)):
        cell = min(max(_cost(rules, so_far, total) - lowest + 1, 0), len(by_cost) - 1)
        by_cost[cell] += scratch.rival[total]
        everything += scratch.rival[total]
    share = np.float32(1) / everything
    farther = np.float32(0)
    for cell in range(len(by_cost) - 1, -1, -1):
        scratch.beats[cell] *= farther
        farther += by_cost[cell] * share
        scratch.ties_or_beats[cell] *= farther


@inlined
def _value_of_hit(rules: Rules, here: int, hits_left: int, scratch: _Scratch) -> float:
    """The mean `value` after a hit and the best choices after it, with the unseen cards as they are now."""
    value = scratch.value
    padded = scratch.padded
    drawn = scratch.drawn
    rank = rules.max_rank
    drawn[:] = -np.inf
    for _ in range(hits_left):
        for total in range(len(value)):
            padded[rank + total] = max(value[total], drawn[total])
        for beyond in range(rank):
            padded[beyond] = padded[rank]
            padded[rank + len(value) + beyond] = padded[rank + len(value) - 1]
        drawn[:] = 0
        for kind in range(2 * rank):
            shifted = padded[rank + card_of(rules, kind) :]
            chance = scratch.unseen[kind]
            for total in range(len(drawn)):
                drawn[total] += chance * shifted[total]
    return float(drawn[here])
