"""The limit on how many games are held at once."""

from handzoo.core.errors import HandzooError
from handzoo.envs.base.flags import whole_number

MAX_BYTES = 2 * 2**30


def checked_count(name: str, count: object, *, least: int, bytes_each: int) -> int:
    """A number of games, refused before anything is allocated if they would take more than `MAX_BYTES`."""
    most = MAX_BYTES // bytes_each
    try:
        return whole_number(name, count, least, most)
    except HandzooError as error:
        raise HandzooError(
            f"{error} With these flags, {most:,} games reach the limit of {MAX_BYTES // 2**30} GiB."
        ) from None
