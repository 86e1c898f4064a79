"""A server's replies on disk, so that an interrupted run does not pay twice."""

import contextlib
import hashlib
import json
import sqlite3
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

from handzoo.core.errors import HandzooError


class Reply(NamedTuple):
    text: str
    fault: str | None


class ReplyFile:
    """An SQLite table from the hash of a request, with `about`, to its reply. Threads may share it."""

    def __init__(self, path: Path, about: Any) -> None:
        self._path, self._about, self._lock = path, about, threading.Lock()

    def __enter__(self) -> Self:
        with self._guarded():
            self._table = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
            self._table.execute("CREATE TABLE IF NOT EXISTS replies (request TEXT PRIMARY KEY, reply TEXT)")
            self._table.execute(
                "PRAGMA user_version = 1"
            )  # A write, so that a read-only file fails before any request.
        return self

    def __exit__(self, *error: object) -> None:
        self._table.close()

    def get(self, request: Any) -> Reply | None:
        with self._guarded():
            row = self._table.execute(
                "SELECT reply FROM replies WHERE request = ?", [self._key(request)]
            ).fetchone()
        return Reply(**json.loads(row[0])) if row else None

    def put(self, request: Any, reply: Reply) -> None:
        with self._guarded():
            row = self._key(request), json.dumps(reply._asdict())
            self._table.execute("INSERT OR IGNORE INTO replies VALUES (?, ?)", row)

    def _key(self, request: Any) -> str:
        return hashlib.sha256(json.dumps([self._about, request], sort_keys=True).encode()).hexdigest()

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except sqlite3.Error as error:
            raise HandzooError(f"Replies cannot be kept in {self._path}: {error}.") from None
