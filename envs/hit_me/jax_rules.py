"""Hit Me a second time, in `jax.numpy`. Tests hold it to `rules.py` and `observation.py`."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from handzoo.envs.adapters.jax_env import JaxEnv, choose, first_after, from_seat, place_scores
from handzoo.envs.hit_me.observation import score_scale
from handzoo.envs.hit_me.rules import HIT, MATCH, ROUND, SIGNED_TOTAL, WINNER_DEALS, worst_total


class Table(NamedTuple):
    """One game. Its numbers are int32, but for `up_to`."""

    hidden: Array  # (seats,)
    up: Array  # (seats, places), with 0 for no card
    hits: Array  # (seats,)
    held: Array  # (seats,)
    up_to: Array  # (kinds,), int16: the cards in the deck of this kind or a lower one
    scores: Array  # (seats,)
    deal_order: Array  # (seats,): `players` for the latest dealer, less for earlier ones, 0 for never
    dealer: Array
    to_move: Array
    rounds_left: Array
    terminated: Array
    truncated: Array


class JaxHitMe(JaxEnv):
    """No deck is stored: each card is drawn from those that are left, with the key of its step."""

    def _dice_count(self) -> int:
        return int(2 * self.rules.players + 1)  # A hit, and a deal.

    def _start(self, dice: Array) -> Table:
        zeros = jnp.zeros(self.rules.players, jnp.int32)
        last_seat = jnp.int32(self.rules.players - 1)
        return self._deal(
            dice, last_seat, scores=zeros, order=zeros, rounds_left=jnp.int32(self.rules.rounds)
        )

    def _draw(self, up_to: Array, die: Array) -> tuple[Array, Array]:
        """The deck without one of its cards, and that card."""
        place = (die % up_to[-1].astype(jnp.uint32)).astype(jnp.int16)
        is_lower = up_to <= place
        kind = is_lower.sum(dtype=jnp.int32)
        card = kind - self.rules.max_rank + (kind >= self.rules.max_rank)
        return up_to - ~is_lower, card

    def _deal(self, dice: Array, dealer: Array, scores: Array, order: Array, rounds_left: Array) -> Table:
        """A new round. `order` is the `deal_order` before it."""
        rules = self.rules
        is_dealer = jnp.arange(rules.players) == dealer
        deck = rules.copies * jnp.arange(1, 2 * rules.max_rank + 1, dtype=jnp.int16)
        up_to, cards = jax.lax.scan(self._draw, deck, dice[1:], unroll=8)
        return Table(
            hidden=cards[: rules.players],
            up=cards[rules.players :, None] * (jnp.arange(1 + rules.max_hits) == 0),
            hits=jnp.zeros(rules.players, jnp.int32),
            held=jnp.zeros(rules.players, jnp.bool_),
            up_to=up_to,
            scores=scores,
            deal_order=jnp.where(is_dealer, rules.players, order - (order > order[dealer])),
            dealer=dealer,
            to_move=(dealer + 1) % rules.players,
            rounds_left=rounds_left,
            terminated=jnp.bool_(False),
            truncated=jnp.bool_(False),
        )

    def _mask(self, table: Table) -> Array:
        return jnp.ones(2, jnp.bool_)

    def _play(self, table: Table, action: Array, dice: Array) -> tuple[Table, Array]:
        rules = self.rules
        up_to, card = self._draw(table.up_to, dice[0])
        is_mover = jnp.arange(rules.players) == table.to_move
        takes = is_mover & (action == HIT)
        hits = table.hits + takes
        held = table.held | (is_mover & ~takes)
        is_new_place = takes[:, None] & (jnp.arange(1 + rules.max_hits) == hits[:, None])
        may_act = ~held & (hits < rules.max_hits)
        table = table._replace(
            up=jnp.where(is_new_place, card, table.up),
            hits=hits,
            held=held,
            up_to=jnp.where(action == HIT, up_to, table.up_to),
            to_move=first_after(table.to_move, may_act),
        )
        settled, rewards = self._settle(table, dice)
        return choose(may_act.any(), table, settled), rewards * ~may_act.any()

    def _settle(self, table: Table, dice: Array) -> tuple[Table, Array]:
        """The table and the rewards if the round ended here."""
        rules = self.rules
        totals = table.hidden + table.up.sum(axis=1, dtype=jnp.int32)
        won = abs(totals) == abs(totals).min()
        is_last = table.rounds_left == 1
        scores = table.scores + self._score_gains(totals, won)
        costs = -scores if rules.mode == MATCH else abs(scores)
        if rules.players == 1:
            rewards = -(costs * is_last if rules.mode == SIGNED_TOTAL else abs(totals)).astype(jnp.float32)
        elif rules.mode == WINNER_DEALS:
            rewards = place_scores(won)
        else:
            rewards = place_scores(costs == costs.min()) * is_last
        over = table._replace(scores=scores, rounds_left=table.rounds_left - 1, terminated=is_last)
        if rules.rounds == 1:
            return over, rewards
        dealt_longest_ago = won & (table.deal_order == jnp.where(won, table.deal_order, rules.players).min())
        dealer = first_after(table.dealer, dealt_longest_ago | (rules.mode != WINNER_DEALS))
        next_round = self._deal(dice, dealer, scores, table.deal_order, over.rounds_left)
        return choose(is_last, over, next_round), rewards

    def _score_gains(self, totals: Array, won: Array) -> Array | int:
        if self.rules.mode == MATCH:
            return won
        if self.rules.mode == WINNER_DEALS:
            return 0
        return totals if self.rules.mode == SIGNED_TOTAL else abs(totals)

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
        """The fields of `observation.layout`, in its order."""
        rules = self.rules
        rank = rules.max_rank
        values = np.array([card for card in range(-rank, rank + 1) if card], np.int32)
        seats = from_seat(seat, jnp.arange(rules.players))
        hidden = from_seat(seat, table.hidden)
        up = from_seat(seat, table.up)
        hits = from_seat(seat, table.hits)
        held = from_seat(seat, table.held)

        in_deck = table.up_to - jnp.pad(table.up_to[:-1], (1, 0))
        unseen = in_deck + sum(values == card for card in hidden[1:])
        visible = up.sum(axis=1, dtype=jnp.int32)
        total = hidden[0] + visible[0]
        helpful = unseen * (abs(values + total) < abs(total))
        odds = helpful.sum(dtype=jnp.int32) / jnp.maximum(unseen.sum(dtype=jnp.int32), 1)

        def as_sum(value: Array) -> list[Array]:
            return [value / rank, jnp.arange(2 * rank) < abs(value)]

        parts = [values == hidden[0], unseen / rules.copies, *as_sum(total), odds]
        for at in range(rules.players):
            parts += [seats[at] == table.dealer, (seats[at] == table.to_move) & ~table.terminated, held[at]]
            parts += [jnp.arange(1 + rules.max_hits) == hits[at], up[at] / rank, abs(up[at]) / rank]
            parts += as_sum(visible[at])
        if rules.mode != ROUND:
            scores = from_seat(seat, table.scores) / score_scale(rules)
            order = from_seat(seat, table.deal_order) * (rules.mode == WINNER_DEALS) / rules.players
            parts += [table.rounds_left / rules.rounds, scores, order]
        return jnp.hstack(parts, dtype=jnp.float32)
