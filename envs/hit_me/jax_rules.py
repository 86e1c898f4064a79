"""Hit Me a second time, in `jax.numpy`. Tests hold it to `rules.py` and `observation.py`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from handzoo.envs.adapters.jax_env import JaxEnv, choose, first_after, from_seat, place_scores
from handzoo.envs.hit_me.observation import score_scale
from handzoo.envs.hit_me.rules import HIT, MATCH, ROUND, SIGNED_TOTAL, WINNER_DEALS, worst_total


class Table(NamedTuple):
    hidden: Array  # (seats,)
    up: Array  # (seats, places), with 0 for no card
    hits: Array
    held: Array
    up_to: Array  # (kinds,): the cards in the deck of this kind or a lower one
    scores: Array
    deal_order: Array
    dealer: Array
    to_move: Array
    rounds_left: Array
    terminated: Array
    truncated: Array


class JaxHitMe(JaxEnv):
    """No deck is stored: each card is drawn from those that are left, with the key of its step."""

    def _dice_count(self) -> int:
        return int(2 * self.rules.players + 1)  # A deal, and a hit.

    def _start(self, dice: Array) -> Table:
        zeros, players = jnp.zeros(self.rules.players, jnp.int32), self.rules.players
        return self._deal(dice, jnp.int32(players - 1), zeros, zeros, jnp.int32(self.rules.rounds))

    def _draw(self, up_to: Array, die: Array) -> tuple[Array, Array]:
        is_lower = up_to <= (die % up_to[-1].astype(jnp.uint32)).astype(jnp.int16)
        kind = is_lower.sum(dtype=jnp.int32)
        return up_to - ~is_lower, kind - self.rules.max_rank + (kind >= self.rules.max_rank)

    def _deal(self, dice: Array, dealer: Array, scores: Array, order: Array, rounds_left: Array) -> Table:
        rules, seats = self.rules, jnp.arange(self.rules.players)
        deck = rules.copies * jnp.arange(1, 2 * rules.max_rank + 1, dtype=jnp.int16)
        up_to, cards = jax.lax.scan(self._draw, deck, dice[1:], unroll=8)
        return Table(
            hidden=cards[: rules.players],
            up=cards[rules.players :, None] * (jnp.arange(1 + rules.max_hits) == 0),
            hits=jnp.zeros(rules.players, jnp.int32),
            held=jnp.zeros(rules.players, jnp.bool_),
            up_to=up_to,
            scores=scores,
            deal_order=jnp.where(seats == dealer, rules.players, order - (order > order[dealer])),
            dealer=dealer,
            to_move=(dealer + 1) % rules.players,
            rounds_left=rounds_left,
            terminated=jnp.bool_(False),
            truncated=jnp.bool_(False),
        )

    def _mask(self, table: Table) -> Array:
        return jnp.ones(2, jnp.bool_)

    def _play(self, table: Table, action: Array, dice: Array) -> tuple[Table, Array]:
        rules, (up_to, card) = self.rules, self._draw(table.up_to, dice[0])
        is_mover = jnp.arange(rules.players) == table.to_move
        takes = is_mover & (action == HIT)
        hits, held = table.hits + takes, table.held | (is_mover & ~takes)
        up = jnp.where(takes[:, None] & (jnp.arange(1 + rules.max_hits) == hits[:, None]), card, table.up)
        may_act = ~held & (hits < rules.max_hits)
        up_to, to_move = jnp.where(action == HIT, up_to, table.up_to), first_after(table.to_move, may_act)
        table = table._replace(up=up, hits=hits, held=held, up_to=up_to, to_move=to_move)
        settled, rewards = self._settle(table, dice)
        return choose(may_act.any(), table, settled), rewards * ~may_act.any()

    def _settle(self, table: Table, dice: Array) -> tuple[Table, Array]:
        rules, totals = self.rules, table.hidden + table.up.sum(axis=1)
        won, is_last = abs(totals) == abs(totals).min(), table.rounds_left == 1
        gains: Any = {MATCH: won, SIGNED_TOTAL: totals, WINNER_DEALS: 0}.get(rules.mode, abs(totals))
        scores = table.scores + gains
        costs = -scores if rules.mode == MATCH else abs(scores)
        if rules.players == 1:
            rewards = -(costs * is_last if rules.mode == SIGNED_TOTAL else abs(totals)).astype(jnp.float32)
        else:
            rewards = (
                place_scores(won)
                if rules.mode == WINNER_DEALS
                else place_scores(costs == costs.min()) * is_last
            )
        over = table._replace(scores=scores, rounds_left=table.rounds_left - 1, terminated=is_last)
        if rules.rounds == 1:
            return over, rewards
        dealt_longest_ago = won & (table.deal_order == jnp.where(won, table.deal_order, rules.players).min())
        dealer = first_after(table.dealer, dealt_longest_ago | (rules.mode != WINNER_DEALS))
        return choose(
            is_last, over, self._deal(dice, dealer, scores, table.deal_order, over.rounds_left)
        ), rewards

    def _forfeit(self, table: Table) -> tuple[Table, Array]:
        rules = self.rules
        if rules.players == 1:
            unpaid = rules.rounds if rules.mode == SIGNED_TOTAL else table.rounds_left
            rewards = jnp.full(1, -worst_total(rules) * unpaid, jnp.float32)
        else:
            payments = table.rounds_left if rules.mode == WINNER_DEALS else 1
            rewards = payments * place_scores(jnp.arange(rules.players) != table.to_move)
        return table._replace(terminated=jnp.bool_(True)), rewards

    def _observe(self, table: Table, seat: Array) -> Array:
        rules, rank = self.rules, self.rules.max_rank
        values = np.array([card for card in range(-rank, rank + 1) if card], np.int32)
        seats, hidden, up, hits, held = (
            from_seat(seat, each)
            for each in (jnp.arange(rules.players), table.hidden, table.up, table.hits, table.held)
        )
        in_deck = table.up_to - jnp.pad(table.up_to[:-1], (1, 0))
        unseen = in_deck + sum(values == card for card in hidden[1:])
        visible = up.sum(axis=1)
        total = hidden[0] + visible[0]

        def as_sum(value: Array) -> list[Array]:
            return [value / rank, jnp.arange(2 * rank) < abs(value)]

        helpful = (unseen * (abs(values + total) < abs(total))).sum() / jnp.maximum(unseen.sum(), 1)
        parts = [values == hidden[0], unseen / rules.copies, *as_sum(total), helpful]
        for at in range(rules.players):
            parts += [seats[at] == table.dealer, (seats[at] == table.to_move) & ~table.terminated, held[at]]
            parts += [jnp.arange(1 + rules.max_hits) == hits[at], up[at] / rank, abs(up[at]) / rank]
            parts += as_sum(visible[at])
        if rules.mode != ROUND:
            order = from_seat(seat, table.deal_order) * (rules.mode == WINNER_DEALS) / rules.players
            parts += [
                table.rounds_left / rules.rounds,
                from_seat(seat, table.scores) / score_scale(rules),
                order,
            ]
        return jnp.hstack(parts, dtype=jnp.float32)
