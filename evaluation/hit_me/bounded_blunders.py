"""The mistakes that a reference's model finds in an agent's play, in words and as records."""

from handzoo.envs.base.agent import Agent
from handzoo.envs.base.seats import seat_name
from handzoo.envs.hit_me.game import HitMe
from handzoo.envs.hit_me.rules import HIT, card_of
from handzoo.evaluation.hit_me.blunders import KEPT
from handzoo.evaluation.scorecard import Blunder
from handzoo.solvers.hit_me.bounds.mistakes import Mistake, costliest_mistakes
from handzoo.solvers.hit_me.public.queries import observations_at
from handzoo.solvers.hit_me.reference.player import NetworkPlayer


def find_blunders(
    agent: Agent, reference: NetworkPlayer, seed: int
) -> tuple[tuple[str, ...], tuple[Blunder, ...]]:
    game, found = reference.game, costliest_mistakes(agent, reference, KEPT, seed)
    return tuple(_in_words(game, each) for each in found), tuple(_record(game, each) for each in found)


def _record(game: HitMe, mistake: Mistake) -> Blunder:
    observations, possible = observations_at(game, mistake.node)
    observation = observations[possible[0, : mistake.hidden_kind].sum()].tolist()
    # The agent takes each seat equally often.
    return Blunder(
        observation, mistake.action, mistake.cost, mistake.reach / game.players, mistake.probability
    )


def _in_words(game: HitMe, mistake: Mistake) -> str:
    node, hidden = mistake.node[0], card_of(game.rules, mistake.hidden_kind)
    mover = int(node["to_move"])
    hands = [
        " ".join(f"{card:+}" for card in cards if card) + " (held)" * int(held)
        for cards, held in zip(node["cards"][: game.players], node["held"], strict=False)
    ]
    others = " and ".join(hands[mover + 1 :] + hands[:mover])
    total = node["visible"][mover] + hidden
    return (
        f"{'in the first round, ' * (game.rounds > 1)}as {seat_name(mover)} with {hidden:+} hidden and "
        f"{hands[mover]} up (total {f'{total:+}' if total else 0}) against {others}, "
        f"it {'hits' if mistake.action == HIT else 'holds'}; {mistake.probability:.0%} of the time, "
        f"which gives away about {mistake.cost:.2f}"
    )
