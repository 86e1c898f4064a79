"""A server's whole replies on disk, so that an interrupted scoring does not pay twice."""

import contextlib
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from handzoo.agents.language.model import sha256_of
from handzoo.core.errors import HandzooError


class ReplyFile:
    """An SQLite table from the hash of a request to its reply. Threads may share it.

    Args:
        path: The file, which is made if there is none.
        about: What all the requests have in common. It is part of each hash.
        is_private: Whether to lock out other processes until it is closed.
    """

    def __init__(self, path: Path, about: Any, *, is_private: bool) -> None:
        self.path = path
        self._about = about
        self._lock = threading.Lock()
        with self._guarded():
            self._table = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
            if is_private:
                self._table.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._table.execute(
                "CREATE TABLE IF NOT EXISTS whole_replies (request TEXT PRIMARY KEY, reply TEXT)"
            )
            # A write, so that a read-only file fails before any request is paid for.
            self._table.execute("PRAGMA user_version = 2")

    def __len__(self) -> int:
        with self._guarded():
            return int(self._table.execute("SELECT count(*) FROM whole_replies").fetchone()[0])

    def get(self, request: Any) -> str | None:
        """The reply that is kept for this request, if any."""
        with self._guarded():
            found = self._table.execute(
                "SELECT reply FROM whole_replies WHERE request = ?", [self._key(request)]
            )
            row = found.fetchone()
        return str(row[0]) if row else None

    def put(self, request: Any, reply: str) -> None:
        """Keep a reply. It is on disk when this returns."""
        with self._guarded():
            self._table.execute(
                "INSERT OR IGNORE INTO whole_replies VALUES (?, ?)", [self._key(request), reply]
            )

    def close(self) -> None:
        """Close the file."""
        self._table.close()

    def _key(self, request: Any) -> str:
        return sha256_of([[self._about, request]])

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise HandzooError(f"Replies cannot be kept in {self.path}: {error}.") from None
