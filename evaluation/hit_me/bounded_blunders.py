"""The decisions that cost a Hit Me policy most against a reference, found by the reference's model."""

from handzoo.envs.base.agent import Agent
from handzoo.envs.hit_me.game import HitMe
from handzoo.evaluation.hit_me.blunders import KEPT, describe_blunder
from handzoo.evaluation.scorecard import Blunder
from handzoo.solvers.hit_me.bounds.mistakes import Mistake, costliest_mistakes
from handzoo.solvers.hit_me.public.queries import observations_at
from handzoo.solvers.hit_me.reference.player import NetworkPlayer


def find_blunders(
    agent: Agent, reference: NetworkPlayer, seed: int
) -> tuple[tuple[str, ...], tuple[Blunder, ...]]:
    """The blunders in words, and the same as records, worst first."""
    game = reference.game
    blunders = tuple(_record(game, mistake) for mistake in costliest_mistakes(agent, reference, KEPT, seed))
    return tuple(describe_blunder(game, blunder, from_model=True) for blunder in blunders), blunders


def _record(game: HitMe, mistake: Mistake) -> Blunder:
    observations, is_possible = observations_at(game.rules, mistake.node)
    row = is_possible[0, : mistake.hidden_kind].sum()  # Only the possible hidden cards have one.
    return Blunder(
        observation=observations[row].tolist(),
        action=mistake.action,
        cost=mistake.cost,
        reach=mistake.reach / game.players,  # The agent takes each seat equally often.
        probability=mistake.probability,
    )
