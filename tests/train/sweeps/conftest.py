from pathlib import Path

import pytest

# The seed decides its fate. The gate is the test's way to hold a run until something has been killed.
LEARNER = """
import os
import signal
import sys
import threading
import time

from own_helper import play_anything

def learn(game, settings, seed, run):
    print("A learner may print.")
    if seed == 2:
        raise ZeroDivisionError("seed 2 always fails")
    if seed == 3 or (seed == 4 and not run.restore()):
        run.checkpoint(5, {"weights": [0.0]})
        os._exit(1)
    if seed == 10:
        sys.exit()
    if seed == 11:
        threading.Thread(target=time.sleep, args=(1000,), daemon=False).start()
        raise KeyboardInterrupt
    if seed == 12 and not run.restore():
        run.checkpoint(5, {"weights": [0.0]})
        if os.fork() == 0:  # A helper that outlives the worker, and holds its pipes open.
            deadline = time.monotonic() + 300
            while not (run.folder / "scorecard.json").exists() and time.monotonic() < deadline:
                time.sleep(0.1)
            os._exit(0)
        os.kill(os.getpid(), signal.SIGKILL)
    if seed == 20 and not os.path.exists(settings["gate"]):
        run.checkpoint(5, {"weights": [0.0]})
        with open("/dev/full", "w") as full:
            full.write("No room for this.")
    ray = sys.modules.get("ray")
    node = int(ray.get_runtime_context().get_node_id()[:8], 16) if ray else -1
    if checkpoint := run.restore():
        run.log(20, resumed_from=checkpoint.decisions, node=node)
    else:
        run.log(10, is_any_gpu=settings["device"] == "cuda")
        run.log(10, node=node, was_sent=os.path.dirname(__file__) != os.path.dirname(settings["gate"]))
        run.checkpoint(10, {"weights": [1.0]})
        while not os.path.exists(settings["gate"]):
            time.sleep(0.1)
    return "random" if seed == 1 else play_anything  # A bare function cannot be stored.
"""
HELPER = "def play_anything(observations, masks):\n    return masks / masks.sum(axis=1, keepdims=True)\n"


@pytest.fixture
def project(tmp_path) -> Path:
    """A user's folder, with a learner of their own in two files."""
    (tmp_path / "own_learner.py").write_text(LEARNER)
    (tmp_path / "own_helper.py").write_text(HELPER)
    own = f"learner = 'own_learner:learn'\nbudget = 100\n[settings]\ngate = '{tmp_path / 'gate'}'"
    (tmp_path / "own.toml").write_text(f"game = 'chopsticks'\n{own}")
    (tmp_path / "table.toml").write_text("game = 'chopsticks'\nlearner = 'tabular'\nbudget = 80_000")
    return tmp_path
