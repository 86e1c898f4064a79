import contextlib
import functools
import os
import threading

import pytest
import threadpoolctl

from handzoo.core import threads
from handzoo.core.threads import Workers, on_calling_thread, stop_if_abandoned


def worker_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("handzoo-worker")]


def test_tasks_run_side_by_side_and_their_results_keep_their_order():
    last_has_ended = threading.Event()
    tasks = [lambda: last_has_ended.wait(60) and "first", lambda: last_has_ended.set() or "last"]
    with contextlib.closing(Workers(2)) as team:
        assert list(team.run(tasks)) == ["first", "last"]
    assert not worker_threads()


@pytest.mark.parametrize("count", [1, 3])
def test_a_users_code_runs_on_the_calling_thread(count):
    with contextlib.closing(Workers(count)) as team:
        used = list(team.run([functools.partial(on_calling_thread, threading.get_ident)] * 20))
    assert used == [threading.get_ident()] * 20


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt])
def test_an_error_in_a_users_code_ends_every_task(error):
    def fail():
        raise error("the user's own")

    def endless():
        while True:
            stop_if_abandoned()

    tasks = [endless, *[functools.partial(on_calling_thread, fail)] * 5]
    with pytest.raises(error, match="the user's own"), contextlib.closing(Workers(3)) as team:
        list(team.run(tasks))
    assert not worker_threads()


def test_an_error_in_a_task_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), contextlib.closing(Workers(2)) as team:
        list(team.run([lambda: 1, lambda: 1 / 0]))


def test_the_threads_allowed_follow_the_limits_that_sweeps_and_ray_set(monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 64)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    for limit in (1, 3):
        with threadpoolctl.threadpool_limits(limit):
            assert threads.threads_allowed() == limit
    with threadpoolctl.threadpool_limits(3):
        with threads.workers() as team:
            assert (team.count, threads.threads_allowed()) == (3, 1)
        assert threads.threads_allowed() == 3
        monkeypatch.setenv("OMP_NUM_THREADS", "2")
        assert threads.threads_allowed() == 2
