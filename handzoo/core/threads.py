"""Sharing work among threads, with the same results for any number of them.

Compiled code and numpy release the interpreter's lock, so threads run side by side without copying anything.
A user's code never runs on them. It need not be thread-safe, and it may rely on settings that belong to the
caller's thread, such as `torch.no_grad()`.
"""

import contextlib
import os
import queue
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import threadpoolctl

Result = TypeVar("Result")

MOST_THREADS = 16  # Each holds a task's arrays, so this limits the memory.


class _Call(NamedTuple):
    """What a worker asks the calling thread to run."""

    function: Callable[[], Any]
    answer: Future[Any]


class _ThisThread(threading.local):
    team: "Workers | None" = None  # Set on a worker's thread.


_this_thread = _ThisThread()


class Workers:
    """Threads that run tasks for the thread that made them. With a `count` of 1, that thread runs them."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.is_closed = False
        self._pool = ThreadPoolExecutor(count, "handzoo-worker", initializer=self._enlist)
        self._inbox: queue.SimpleQueue[_Call | None] = queue.SimpleQueue()  # None says that a task has ended.
        self._awaited: dict[int, Future[Any]] = {}  # Each worker's latest call, by its thread.
        self._closing = threading.Lock()  # So that no call arrives after the last has been refused.

    def run(self, tasks: Iterable[Callable[[], Result]]) -> Iterator[Result]:
        """Each task's result, in the tasks' order. A task must not write to what another one reads."""
        if self.count == 1:
            yield from (task() for task in tasks)
            return
        futures = [self._pool.submit(task) for task in tasks]
        for future in futures:
            future.add_done_callback(lambda _: self._inbox.put(None))
        for future in futures:
            while not future.done():
                if call := self._inbox.get():
                    call.answer.set_result(call.function())
            yield future.result()

    def send_back(self, function: Callable[[], Result]) -> Result:
        """From a worker: wait while the thread that is in `run` calls `function`."""
        answer: Future[Result] = Future()
        with self._closing:
            stop_if_abandoned()
            self._awaited[threading.get_ident()] = answer
        self._inbox.put(_Call(function, answer))
        return answer.result()

    def close(self) -> None:
        """Abandon the tasks that are left, and wait for the threads to end."""
        with self._closing:
            self.is_closed = True
        for answer in self._awaited.values():
            answer.cancel()
        self._pool.shutdown(cancel_futures=True)

    def _enlist(self) -> None:
        _this_thread.team = self


ALONE = Workers(1)


@contextlib.contextmanager
def workers() -> Iterator[Workers]:
    """A worker for each thread allowed. Meanwhile BLAS keeps to one, since its threads change rounding."""
    team = Workers(threads_allowed())
    with threadpoolctl.threadpool_limits(1, user_api="blas"), contextlib.closing(team):
        yield team


def threads_allowed() -> int:
    """As many as numpy's BLAS may use, which a sweep, Ray, joblib and `OMP_NUM_THREADS` all limit."""
    limits = [MOST_THREADS, os.cpu_count() or 1]
    limits += [pool["num_threads"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"]
    # Apple's Accelerate is one BLAS that threadpoolctl does not see.
    if (stated := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        limits.append(int(stated))
    return max(min(limits), 1)


def on_calling_thread(function: Callable[[], Result]) -> Result:
    """Run a user's code. From a worker, it is handed to the thread that the user called us on."""
    team = _this_thread.team
    return function() if team is None else team.send_back(function)


def stop_if_abandoned() -> None:
    """End a long task early, once an error or Ctrl-C has closed its workers."""
    team = _this_thread.team
    if team is not None and team.is_closed:
        raise CancelledError
