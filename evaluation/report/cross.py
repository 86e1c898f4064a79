"""Cross-play between the groups of one game."""

from collections.abc import Sequence

from handzoo import agents
from handzoo.agents.stored import run_format
from handzoo.core.errors import HandzooError
from handzoo.envs.base.agent import Agent
from handzoo.envs.base.game import Game
from handzoo.evaluation.oracle import CrossPlay, cross_play
from handzoo.evaluation.protocol import simple_rival
from handzoo.evaluation.report.groups import Group


def between(game: Game, groups: Sequence[Group], left_out: list[str]) -> CrossPlay | None:
    """Each group is played by its first seed that stored an agent. A lone one meets `lookahead`."""
    players: dict[str, Agent] = {}
    for group in groups:
        own = (each.run for each in group.runs if not each.is_published)
        if run := next((run for run in own if (run.folder / run_format.WEIGHTS).exists()), None):
            try:
                players[f"{group.label}, seed {run.seed}"] = agents.load(run.folder)
            except HandzooError as error:
                left_out.append(f"From the cross-play: {error}")
    if game.players == 1 or not players:
        return None
    if len(players) == 1:
        rival = simple_rival(game)
        players[rival] = agents.load(rival, game)
    try:
        return cross_play(players, game)
    except HandzooError as error:
        left_out.append(f"The cross-play of {game}: {error}")
        return None
