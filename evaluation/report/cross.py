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
    """Play each group, as its first seed that stored an agent, against each. A lone one meets `lookahead`.

    Args:
        game: The game of all the groups.
        groups: Those that have no stored agent, or are past their budget, do not play.
        left_out: Gains a sentence for each agent that cannot be loaded or played.

    Returns:
        The table of returns, or None if there is nothing to play.
    """
    players: dict[str, Agent] = {}
    for group in groups:
        run = _first_with_an_agent(group)
        if run is None or group.is_past_budget:
            continue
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


def _first_with_an_agent(group: Group) -> run_format.StoredRun | None:
    for scored in group.runs:
        if not scored.is_published and (scored.run.folder / run_format.WEIGHTS).exists():
            return scored.run
    return None
