"""Sampled play with 95% intervals. Duplicate deals and common random numbers cancel much of the luck."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from handzoo.core.progress import progress
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.catalog import CATALOG, part
from handzoo.envs.base.game import Game, Moves, States
from handzoo.envs.base.line_up import LineUp
from handzoo.envs.base.policy import Masks, Observations
from handzoo.evaluation.scorecard import Figure

Z_95 = 1.959964
BATCH = 4096
MIN_PILOT, MAX_PILOT = 64, 4096
# The pilot's variance is itself an estimate, so a few more deals are played than it asks for.
MARGIN = 1.15

MAX_DEALS = 4_000_000

Returns = NDArray[np.float64]
Sampler = Callable[[int, int], Returns]  # From a number of deals and a seed to (deals, seats).


class Turn(NamedTuple):
    """One decision in each of the games that are still going."""

    games: NDArray[np.intp]
    states: States
    observations: Observations
    masks: Masks
    actions: NDArray[np.int64]
    rewards: Returns  # (games, seats)
    after: States
    is_over: NDArray[np.bool_]  # Set an entry, and that game is played no further.


@dataclasses.dataclass(frozen=True)
class Duel:
    """A policy's return against an opponent in all the other seats."""

    mean: Figure
    by_seat: tuple[Figure, ...]
    deals: int


def turns(game: Game, policies: Sequence[Agent], episodes: int, seed: int) -> Iterator[Turn]:
    """Play whole episodes side by side, with one policy in each seat. The seed alone fixes the decks."""
    return turns_from(game, policies, game.new_states(episodes, seed), seed)


def turns_from(
    game: Game, policies: Sequence[Agent], states: States, seed: int, first_action: int | None = None
) -> Iterator[Turn]:
    """Play on from these states.

    Each game has its own dice too, so two line-ups play it alike until their policies first differ.
    """
    count, games, rng = len(states), np.arange(len(states)), np.random.default_rng([seed, 1])
    seated, draws = LineUp(policies, count), rng.random((count, game.players))
    seated.begin(games, lambda _: draws)
    while len(games):
        movers = states["to_move"].astype(np.int64)
        observations, masks = game.look(states, np.arange(len(games)), movers)
        if first_action is None:
            actions = seated.act(observations, masks, games, movers, rng.random(count)[games])
        else:
            actions, first_action = np.full(len(games), first_action), None
        after, rewards, is_over = step(game, states, actions)
        yield Turn(games, states, observations, masks, actions, rewards, after, is_over)
        going = np.flatnonzero(~is_over)
        states, games = (after.take(going), games[going]) if is_over.any() else (after, games)


def step(game: Game, states: States, actions: NDArray[np.int64]) -> tuple[States, Returns, NDArray[np.bool_]]:
    """The states after these actions, which must be legal; each seat's rewards; and which games are over."""
    # As bytes, because numpy would copy a record field by field.
    after = states.view(np.uint8).copy().view(states.dtype)
    rewards, outcomes, _ = cast(Moves, game.play(after, np.arange(len(after)), actions))
    return after, rewards, outcomes < 0


def play(game: Game, policies: Sequence[Agent], episodes: int, seed: int) -> Returns:
    """Each episode's return for each seat. The same seed deals the same decks, whoever plays."""
    returns = np.zeros((episodes, game.players))
    seeds = np.random.default_rng(seed).integers(2**62, size=math.ceil(episodes / BATCH)).tolist()
    for start, batch_seed in zip(range(0, episodes, BATCH), seeds, strict=True):
        for turn in turns(game, policies, min(BATCH, episodes - start), batch_seed):
            returns[start + turn.games] += turn.rewards
    return returns


def line_up(policy: Agent, seat: int, opponent: Agent, game: Game) -> list[Agent]:
    return [policy if other == seat else opponent for other in range(game.players)]


def duplicate_returns(policy: Agent, opponent: Agent, game: Game, deals: int, seed: int) -> Returns:
    """The return of `policy` from each seat, on the same deals, with `opponent` in all the others."""
    seats = range(game.players)
    return np.stack(
        [play(game, line_up(policy, s, opponent, game), deals, seed)[:, s] for s in seats], axis=1
    )


def estimate(samples: Returns, ends: tuple[float, float] = (0, 1)) -> Figure:
    """The mean of independent samples of a quantity that lies within `ends`, with its 95% interval.

    The samples' own spread misses an event too rare to be among them, however much it costs. So, as in
    Wilson's score interval, the variance is that of the truth at the interval's end, reached by such events.
    """
    count, mean = len(samples), samples.mean()
    unseen = Z_95**2 * max(ends[1] - mean, mean - ends[0]) / (2 * count)
    return Figure.sampled(mean, unseen + math.sqrt(unseen**2 + Z_95**2 * samples.var(ddof=1) / count))


def sampler_for(game: Game, policies: Sequence[Agent]) -> Sampler:
    """Unbiased samples of each seat's return: from the game's own estimator, or else by play."""
    estimator = CATALOG[game.id].estimator
    sampler: Sampler | None = part(estimator)(game, policies) if estimator else None
    return sampler or functools.partial(play, game, policies)


def duel(
    policy: Agent,
    opponent: Agent,
    game: Game,
    *,
    seed: int,
    precision: float = 0.003,
    max_deals: int = MAX_DEALS,
) -> Duel:
    """Play until the mean over the seats is known to ± `precision`, or for `max_deals` deals."""
    samplers = [sampler_for(game, line_up(policy, seat, opponent, game)) for seat in range(game.players)]

    def returns(deals: int, seed: int) -> Returns:
        return np.stack([sample(deals, seed)[:, seat] for seat, sample in enumerate(samplers)], axis=1)

    # By play, duplicate deals cancel luck only in the mean, and each seat would take far longer.
    for_each_seat = not isinstance(samplers[0], functools.partial)
    return measure(returns, game.return_range, seed, precision, max_deals, for_each_seat=for_each_seat)


def gain(
    challenger: Agent,
    policy: Agent,
    game: Game,
    *,
    seed: int,
    precision: float = 0.003,
    max_deals: int = MAX_DEALS,
) -> Figure:
    """What a seat gains on average by playing `challenger` while all the rest keep to `policy`."""

    def gains(deals: int, seed: int) -> Returns:
        returns = duplicate_returns(challenger, policy, game, deals, seed)
        # Several seats' returns in self-play sum to zero.
        return returns if game.players > 1 else returns - play(game, [policy], deals, seed)

    low, high = game.return_range
    return measure(gains, (low, high) if game.players > 1 else (low, -low), seed, precision, max_deals).mean


def measure(
    sample: Sampler,
    ends: tuple[float, float],
    seed: int,
    precision: float,
    max_deals: int = MAX_DEALS,
    *,
    for_each_seat: bool = False,
) -> Duel:
    """A pilot that is not counted fixes the number of deals, so that stopping cannot bias the result."""
    seeds = np.random.default_rng([seed, 2])
    most = MAX_PILOT // 8 if for_each_seat else MAX_PILOT
    pilot_deals = max(min(math.ceil(0.1 / precision**2), most, max_deals // 8), MIN_PILOT)
    pilot = sample(pilot_deals, int(seeds.integers(2**62)))
    variance = pilot.var(axis=0).max() if for_each_seat else pilot.mean(axis=1).var()
    farthest = max(ends[1] - pilot.mean(), pilot.mean() - ends[0])
    wanted = math.ceil(max(MARGIN * Z_95**2 * (variance + farthest * precision) / precision**2, pilot_deals))
    deals, batches = min(wanted, max_deals), []
    with progress("Playing matches", deals) as bar:
        for start in range(0, deals, BATCH):
            batches.append(sample(min(BATCH, deals - start), int(seeds.integers(2**62))))
            bar.update(start + len(batches[-1]))
    returns = np.concatenate(batches)
    return Duel(
        estimate(returns.mean(axis=1), ends), tuple(estimate(seat, ends) for seat in returns.T), deals
    )
