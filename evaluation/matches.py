"""Sampled play, with duplicate deals and 95% intervals."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.game import Game, States
from handzoo.envs.policy import Masks, Observations, Policy, as_mixture, ask
from handzoo.evaluation.scorecard import Figure
from handzoo.solvers.progress import progress

Z_95 = 1.959964
BATCH = 4096
MIN_PILOT, MAX_PILOT = 64, 4096
# The pilot's variance is itself an estimate, so a few more deals are played than it asks for.
MARGIN = 1.15

Returns = NDArray[np.float64]


class Turn(NamedTuple):
    """One decision in each of the games that are still going."""

    games: NDArray[np.intp]
    states: States
    observations: Observations
    masks: Masks
    actions: NDArray[np.int64]
    rewards: NDArray[np.float32]  # (games, seats)
    after: States
    is_over: NDArray[np.bool_]  # Set an entry, and that game is played no further.


@dataclasses.dataclass(frozen=True)
class Duel:
    """A policy's return against an opponent in all the other seats."""

    mean: Figure
    by_seat: tuple[Figure, ...]
    deals: int


def turns(game: Game, policies: Sequence[Policy], episodes: int, seed: int) -> Iterator[Turn]:
    """Play whole episodes side by side, with one policy in each seat. The seed alone fixes the decks."""
    return turns_from(game, policies, game.new_states(episodes, seed), seed)


def turns_from(
    game: Game, policies: Sequence[Policy], states: States, seed: int, first_action: int | None = None
) -> Iterator[Turn]:
    """Play on from these states.

    Each game has its own dice too, so two line-ups play it alike until their policies first differ.
    """
    count, games, rng = len(states), np.arange(len(states)), np.random.default_rng([seed, 1])
    parts, seated = _draw_parts(policies, rng.random((count, game.players)))
    while len(games):
        movers = states["to_move"].astype(np.int64)
        observations = np.zeros((len(games), game.observation_size), np.float32)
        masks = np.zeros((len(games), game.num_actions), np.int8)
        game.loops.observe(game.rules, states, movers, observations, masks)
        if first_action is None:
            actions = _act(parts, seated[games, movers], observations, masks, rng.random(count)[games])
        else:
            actions, first_action = np.full(len(games), first_action), None
        after, rewards, is_over = step(game, states, actions)
        yield Turn(games, states, observations, masks, actions, rewards, after, is_over)
        going = np.flatnonzero(~is_over)
        states, games = (after.take(going), games[going]) if is_over.any() else (after, games)


def step(
    game: Game, states: States, actions: NDArray[np.int64]
) -> tuple[States, NDArray[np.float32], NDArray[np.bool_]]:
    """The states after these actions, which must be legal; each seat's rewards; and which games are over."""
    # As bytes, because numpy would copy a record field by field.
    after = states.view(np.uint8).copy().view(states.dtype)
    rewards = np.zeros((len(states), game.players), np.float32)
    terminated, truncated, everyone = np.ones((3, len(states)), np.bool_)
    game.loops.play(game.rules, after, actions, everyone, True, rewards, terminated, truncated)
    return after, rewards, terminated | truncated


def _draw_parts(policies: Sequence[Policy], dice: Returns) -> tuple[list[Policy], NDArray[np.intp]]:
    """The distinct policies at the table, and which of them each seat of each game draws."""
    mixtures = [as_mixture(policy) for policy in policies]
    parts = {id(part): part for mixture in mixtures for part in mixture.policies}
    seated = np.empty(dice.shape, np.intp)
    for seat, mixture in enumerate(mixtures):
        indices = np.array([list(parts).index(id(part)) for part in mixture.policies])
        seated[:, seat] = indices[np.searchsorted(np.cumsum(mixture.weights)[:-1], dice[:, seat], "right")]
    return list(parts.values()), seated


def _act(
    parts: list[Policy], drawn: NDArray[np.intp], observations: Observations, masks: Masks, dice: Returns
) -> NDArray[np.int64]:
    actions = np.empty(len(masks), np.int64)
    for index, part in enumerate(parts):
        if len(rows := np.flatnonzero(drawn == index)):
            cumulative = ask(part, observations.take(rows, axis=0), masks.take(rows, axis=0)).cumsum(axis=1)
            actions[rows] = (cumulative <= (dice[rows] * cumulative[:, -1])[:, None]).sum(axis=1)
    return actions


def play(game: Game, policies: Sequence[Policy], episodes: int, seed: int) -> Returns:
    """Each episode's return for each seat. The same seed deals the same decks, whoever plays."""
    returns = np.zeros((episodes, game.players))
    seeds = np.random.default_rng(seed).integers(2**62, size=math.ceil(episodes / BATCH)).tolist()
    for start, batch_seed in zip(range(0, episodes, BATCH), seeds, strict=True):
        for turn in turns(game, policies, min(BATCH, episodes - start), batch_seed):
            returns[start + turn.games] += turn.rewards
    return returns


def line_up(policy: Policy, seat: int, opponent: Policy, game: Game) -> list[Policy]:
    return [policy if other == seat else opponent for other in range(game.players)]


def duplicate_returns(policy: Policy, opponent: Policy, game: Game, deals: int, seed: int) -> Returns:
    """The return of `policy` from each seat, on the same deals, with `opponent` in all the others."""
    seats = range(game.players)
    return np.stack(
        [play(game, line_up(policy, s, opponent, game), deals, seed)[:, s] for s in seats], axis=1
    )


def estimate(samples: Returns) -> Figure:
    """The mean of independent samples, with its 95% interval by the normal approximation."""
    # Samples that are all alike show no spread, yet may have missed an event of probability 3/n.
    half_width = max(Z_95 * samples.std(ddof=1) / math.sqrt(len(samples)), 3 / len(samples))
    return Figure.sampled(samples.mean(), half_width)


def duel(
    policy: Policy,
    opponent: Policy,
    game: Game,
    *,
    seed: int,
    precision: float = 0.003,
    max_deals: int = 4_000_000,
) -> Duel:
    """Play until the mean over the seats is known to ± `precision`, or for `max_deals` deals."""

    def returns(deals: int, seed: int) -> Returns:
        return duplicate_returns(policy, opponent, game, deals, seed)

    return _measure(returns, seed, precision, max_deals)


def gain(
    challenger: Policy,
    policy: Policy,
    game: Game,
    *,
    seed: int,
    precision: float = 0.003,
    max_deals: int = 4_000_000,
) -> Figure:
    """What a seat gains on average by playing `challenger` while all the rest keep to `policy`."""

    def gains(deals: int, seed: int) -> Returns:
        returns = duplicate_returns(challenger, policy, game, deals, seed)
        # Several seats' returns in self-play sum to zero.
        return returns if game.players > 1 else returns - play(game, [policy], deals, seed)

    return _measure(gains, seed, precision, max_deals).mean


def _measure(sample: Callable[[int, int], Returns], seed: int, precision: float, max_deals: int) -> Duel:
    """A pilot that is not counted fixes the number of deals, so that stopping cannot bias the result."""
    seeds = np.random.default_rng([seed, 2])
    pilot_deals = max(min(math.ceil(0.1 / precision**2), MAX_PILOT, max_deals // 8), MIN_PILOT)
    spread = sample(pilot_deals, int(seeds.integers(2**62))).mean(axis=1).std()
    wanted = math.ceil(max(MARGIN * (Z_95 * spread / precision) ** 2, 3 / precision, pilot_deals))
    deals, batches = min(wanted, max_deals), []
    with progress("Playing matches", deals) as bar:
        for start in range(0, deals, BATCH):
            batches.append(sample(min(BATCH, deals - start), int(seeds.integers(2**62))))
            bar.update(start + len(batches[-1]))
    returns = np.concatenate(batches)
    return Duel(estimate(returns.mean(axis=1)), tuple(map(estimate, returns.T)), deals)
