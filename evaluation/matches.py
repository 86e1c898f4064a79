"""Sampled play, with duplicate deals and 95% intervals."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from handzoo.envs.game import Game, States
from handzoo.envs.policy import Actor, Masks, Observations, Policy
from handzoo.evaluation.scorecard import Figure
from handzoo.solvers.progress import progress

Z_95 = 1.959964
BATCH = 4096
MIN_PILOT, MAX_PILOT = 256, 4096
# The pilot's variance is itself an estimate, so a few more deals are played than it asks for.
MARGIN = 1.15

Returns = NDArray[np.float64]


class Turn(NamedTuple):
    """One decision in each of the games that are still going."""

    games: NDArray[np.intp]
    states: States  # Before the move, and valid only until the next turn is taken.
    observations: Observations
    masks: Masks
    actions: NDArray[np.int64]
    rewards: NDArray[np.float32]  # (games, seats)


@dataclasses.dataclass(frozen=True)
class Duel:
    """A policy's return against an opponent in all the other seats."""

    mean: Figure
    by_seat: tuple[Figure, ...]
    deals: int


def turns(game: Game, policies: Sequence[Policy], episodes: int, seed: int) -> Iterator[Turn]:
    """Play whole episodes side by side, with one policy in each seat. The seed alone fixes the decks."""
    states, games = game.new_states(episodes, seed), np.arange(episodes)
    rng = np.random.default_rng([seed, 1])
    seated = {id(policy): policy for policy in policies}
    actors = [Actor(policy, episodes, game.players, rng) for policy in seated.values()]
    actor_of_seat = np.array([list(seated).index(id(policy)) for policy in policies])
    while len(games):
        movers = states["to_move"].astype(np.int64)
        observations = np.zeros((len(games), game.observation_size), np.float32)
        masks = np.zeros((len(games), game.num_actions), np.int8)
        game.loops.observe(game.rules, states, movers, observations, masks)
        actions = np.zeros(len(games), np.int64)
        for index, actor in enumerate(actors):
            rows = np.flatnonzero(actor_of_seat[movers] == index)
            actions[rows] = actor.act(observations[rows], masks[rows], games[rows], movers[rows])
        after = states.view(np.uint8).copy().view(states.dtype)
        rewards = np.zeros((len(games), game.players), np.float32)
        terminated, truncated, everyone = np.ones((3, len(games)), np.bool_)
        game.loops.play(game.rules, after, actions, everyone, True, rewards, terminated, truncated)
        yield Turn(games, states, observations, masks, actions, rewards)
        going = np.flatnonzero(~(terminated | truncated))
        states, games = (after, games) if len(going) == len(games) else (after.take(going), games[going])


def play(game: Game, policies: Sequence[Policy], episodes: int, seed: int) -> Returns:
    """Each episode's return for each seat. The same seed deals the same decks, whoever plays."""
    returns = np.zeros((episodes, game.players))
    seeds = np.random.default_rng(seed).integers(2**62, size=math.ceil(episodes / BATCH)).tolist()
    for start, batch_seed in zip(range(0, episodes, BATCH), seeds, strict=True):
        for turn in turns(game, policies, min(BATCH, episodes - start), batch_seed):
            returns[start + turn.games] += turn.rewards
    return returns


def duplicate_returns(policy: Policy, opponent: Policy, game: Game, deals: int, seed: int) -> Returns:
    """The return of `policy` from each seat, on the same deals, with `opponent` in all the others."""
    returns = np.empty((deals, game.players))
    for seat in range(game.players):
        table = [policy if other == seat else opponent for other in range(game.players)]
        returns[:, seat] = play(game, table, deals, seed)[:, seat]
    return returns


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
    """Play until the mean over the seats is known to ± `precision`, or for `max_deals` deals.

    A pilot that is not counted fixes the number of deals, so that stopping cannot bias the result.
    """
    seeds = np.random.default_rng([seed, 2])
    pilot_deals = min(max(math.ceil(0.1 / precision**2), MIN_PILOT), MAX_PILOT, max_deals)
    pilot = duplicate_returns(policy, opponent, game, pilot_deals, int(seeds.integers(2**62)))
    wanted = math.ceil(MARGIN * (Z_95 * pilot.mean(axis=1).std() / precision) ** 2)
    deals = min(max(wanted, pilot_deals, math.ceil(3 / precision)), max_deals)
    returns = np.empty((deals, game.players))
    with progress("Playing matches", deals) as bar:
        for start in range(0, deals, BATCH):
            part = returns[start : start + BATCH]
            part[:] = duplicate_returns(policy, opponent, game, len(part), int(seeds.integers(2**62)))
            bar.update(start + len(part))
    return Duel(estimate(returns.mean(axis=1)), tuple(map(estimate, returns.T)), deals)
