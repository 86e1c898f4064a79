"""What the learner `reference` refuses before it starts. Nothing here needs torch."""

from handzoo.core.errors import HandzooError
from handzoo.envs.base.game import Game
from handzoo.envs.hit_me.game import HitMe
from handzoo.solvers.hit_me.bounds.certify import why_unbounded
from handzoo.solvers.hit_me.reference import shipped


def certifiable(game: Game) -> HitMe:
    """The game, if a reference for it can be certified."""
    if not isinstance(game, HitMe):
        raise HandzooError(f"The learner 'reference' plays only hit_me, not {game}.")
    if reason := why_unbounded(game):
        hint = " A reference for two plays any number of rounds." if game.players == 2 else ""
        raise HandzooError(reason + hint)
    return game


def starting_networks(start: str | None) -> shipped.Networks | None:
    """The networks of the reference that `builder.start` names."""
    if start is None:
        return None
    found = shipped.stored(start) if start in shipped.ALL_IDS else shipped.read_build(start)
    if found is None:
        raise HandzooError(
            "builder.start must be the folder of a finished reference, or one of "
            f"{', '.join(shipped.ALL_IDS)}, not {start!r}."
        )
    return shipped.Networks(found.policy, found.exploiter, found.endgame_weights)
