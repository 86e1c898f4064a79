"""A run's learning curve, written as CSV and as TensorBoard events."""

import csv
import io
import os
import time
from collections.abc import Iterable, Sequence
from pathlib import Path

from handzoo.agents.stored.run_format import CURVE, Point
from handzoo.core.errors import require
from handzoo.core.files import write_atomically

EVENTS = Path("tensorboard", "events.out.tfevents.handzoo")


class Curve:
    """Writes at once and in this thread, so that a full disk is an error where it happens."""

    def __init__(self, folder: Path, points: Sequence[Point]) -> None:
        """Replaces the files with `points`, which drops whatever was logged after the last checkpoint."""
        self.length = len(points)
        self._table = folder / CURVE
        self._events = folder / EVENTS
        self._events.parent.mkdir(exist_ok=True)
        write_atomically(self._table, _rows([Point._fields, *points]))
        write_atomically(self._events, _events(points))

    def extend(self, points: Sequence[Point]) -> None:
        for path, data in ((self._table, _rows(points)), (self._events, _events(points))):
            with path.open("ab") as file:
                file.write(data)
        self.length += len(points)

    def sync(self) -> None:
        """A checkpoint counts these rows, so they must reach the disk before it does."""
        with self._table.open("ab") as file:
            os.fsync(file.fileno())


def by_name(points: Sequence[Point]) -> dict[str, float]:
    """The points of one moment as a flat dict, which is what experiment trackers take."""
    ours: dict[str, float] = {"decisions": points[0].decisions, "seconds": points[0].seconds}
    ours |= {_tag(point): point.value for point in points if point.method != "logged"}
    users = {
        f"{point.metric}_logged" if point.metric in ours else point.metric: point.value
        for point in points
        if point.method == "logged"
    }
    return users | ours


def _tag(point: Point) -> str:
    """A tracker shows only a name and a number, so the name says if the number is not exact."""
    return point.metric if point.method in ("exact", "logged") else f"{point.metric}_{point.method}"


def _rows(rows: Iterable[Sequence[object]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()


def _events(points: Sequence[Point]) -> bytes:
    messages = require("tensorboard.compat.proto.event_pb2", "train")
    data = io.BytesIO()
    records = require("tensorboard.summary.writer.record_writer", "train").RecordWriter(data)
    for point in points:
        event = messages.Event(wall_time=time.time(), step=point.decisions)
        event.summary.value.add(tag=_tag(point), simple_value=point.value)
        records.write(event.SerializeToString())
    return data.getvalue()
