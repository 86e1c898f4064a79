"""How large a table is to solve, worked out with no allocation and no compiled code."""

from handzoo.core.errors import HandzooError
from handzoo.envs.chopsticks.game import Chopsticks

# Fixed, not read from the machine, so that a game has the same kind of scorecard everywhere.
MAX_BYTES = 2 * 2**30
BYTES_PER_MOVE, BYTES_PER_POSITION, BYTES_PER_SEAT = 9, 12, 14


def position_count(game: Chopsticks) -> int:
    """Every arrangement of hands, reachable or not."""
    return int(game.pair_count**game.players)


def estimated_bytes(game: Chopsticks) -> float:
    hands_in_play = game.rules.dead_at * (game.rules.dead_at - 1) / game.pair_count
    taps = (game.players - 1) * hands_in_play**2
    splits = 0 if not game.splits else 0.5 if game.nubs else game.fingers / 3 + game.swap
    each = BYTES_PER_MOVE * (taps + splits) + BYTES_PER_POSITION + BYTES_PER_SEAT * game.players
    return position_count(game) * each


def fits(game: Chopsticks) -> bool:
    return estimated_bytes(game) <= MAX_BYTES


def require_fit(game: Chopsticks) -> None:
    if not fits(game):
        raise HandzooError(too_large(game))


def too_large(game: Chopsticks) -> str:
    nearest = []
    for flag in ("players", "fingers"):
        smaller = range(getattr(game, flag) - 1, 1, -1)
        fitting = (value for value in smaller if fits(game.from_flags(game.flags | {flag: value})))
        if value := next(fitting, None):
            nearest.append(f"{flag}={value}")
    return (
        f"{game} is too large to solve: its {position_count(game):,} positions need about "
        f"{estimated_bytes(game) / 2**30:,.1f} GiB, and the limit is {MAX_BYTES // 2**30} GiB. "
        f"The nearest size that fits has {', or else '.join(nearest)}."
    )
