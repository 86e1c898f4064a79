"""Running `handzoo sweep` as a user does, in a process of its own."""

import contextlib
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

from handzoo.agents.stored import run_format

PATIENCE = 240


@contextlib.contextmanager
def sweeping(project: Path, *arguments: str, **options):
    command = [Path(sys.executable).with_name("handzoo"), "sweep", "--json", *arguments]
    options |= {"start_new_session": True, "preexec_fn": _hear_interrupts}
    with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True, **options) as driver:
        try:
            yield driver
        finally:
            driver.kill()


def results(driver) -> dict[tuple[str, int], dict]:
    lines = map(json.loads, driver.communicate(timeout=PATIENCE)[0].splitlines())
    return {(line["name"], line["seed"]): line for line in lines}


def wait_for_checkpoints(driver, project: Path, count: int) -> None:
    deadline = time.monotonic() + PATIENCE
    while len(list(project.glob(f"runs/own-*/{run_format.CHECKPOINT}"))) < count:
        assert driver.poll() is None
        assert time.monotonic() < deadline
        time.sleep(0.2)


def logged(project: Path, result: dict, metric: str) -> list[float]:
    return [point.value for point in run_format.read_curve(project / result["run"]) if point.metric == metric]


def _hear_interrupts() -> None:
    """A shell's background jobs inherit a deaf ear."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
