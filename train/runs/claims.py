"""One process at a time may write to a run's folder."""

import errno
from pathlib import Path

import filelock

from handzoo.core.errors import HandzooError

LOCK = ".lock"
LEASE = ".lease"
LEASE_SECONDS = 15.0  # A holder that has not renewed its lease for this long has died.
RENEWALS_PER_LEASE = 5

# How Lustre without `-o flock`, NFS without its lock daemon, and some FUSE disks answer `flock`.
NO_FLOCK = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


class Claim:
    """The sole right to write to a folder, until it is released or the process dies.

    The kernel drops an `flock` when its holder dies. A disk without `flock` gets a lease (Gray and
    Cheriton, 1989), because a plain marker file would outlive a job that is killed on another node.

    Args:
        folder: The run's folder, which is made if it is missing.

    Raises:
        HandzooError: Another process holds the folder.
    """

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        try:
            self._lock = _acquire(folder)
        except filelock.Timeout:
            raise HandzooError(
                f"The run in {folder} is being trained right now, by another process."
            ) from None

    @property
    def is_locked(self) -> bool:
        """Whether this process may still write to the folder."""
        return self._lock.is_locked and not self._is_taken_over()

    def require_held(self) -> None:
        """Refuse to go on once the claim has been released, or has passed to another process."""
        if not self._lock.is_locked:
            raise HandzooError(f"The run in {self._folder} is closed.")
        if self._is_taken_over():
            raise HandzooError(f"Another process took over the run in {self._folder} while this one stalled.")

    def release(self) -> None:
        """Let go of the folder. Releasing it twice does no harm."""
        self._lock.release()

    def _is_taken_over(self) -> bool:
        if not isinstance(self._lock, filelock.SoftFileLease):
            return False
        owner = self._lock.owner
        return owner is None or owner.token != self._lock.token


def is_claim_file(path: Path) -> bool:
    """Whether a claim made this file. Taking over a lease makes others, whose names start with its own."""
    return path.name in (LOCK, LEASE) or path.name.startswith(f"{LEASE}.")


def _acquire(folder: Path) -> filelock.BaseFileLock:
    lock = filelock.FileLock(folder / LOCK, thread_local=False, fallback_to_soft=False)
    try:
        lock.acquire(blocking=False)
    except OSError as error:
        if error.errno not in NO_FLOCK:
            raise
        return _acquire_lease(folder)
    return lock


def _acquire_lease(folder: Path) -> filelock.SoftFileLease:
    renewal_seconds = LEASE_SECONDS / RENEWALS_PER_LEASE
    lease = filelock.SoftFileLease(
        folder / LEASE,
        lease_duration=LEASE_SECONDS,
        heartbeat_interval=renewal_seconds,
        thread_local=False,
    )
    # Only watching a whole lease go by tells a dead holder on another node from a live one.
    lease.acquire(timeout=LEASE_SECONDS + 2 * renewal_seconds)
    return lease
