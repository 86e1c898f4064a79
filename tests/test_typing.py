"""A type checker accepts programs that follow the docs."""

import subprocess
import sys
from pathlib import Path

import pytest

PROGRAM = """
import handzoo
from handzoo.envs import hit_me_v0

game = handzoo.game("hit_me", max_rank=3, max_hits=1)
hits: int = game.max_hits
fingers: int = handzoo.game("chopsticks").fingers
value: float = handzoo.solve(game).value
words: str = handzoo.solve("chopsticks").position("1+3 vs 0+2").describe()

step = hit_me_v0.batch_env(8, game=game, seed=0).reset()
probabilities = handzoo.agents.load("solved", game)(step.observation, step.action_mask)

card = handzoo.evaluate("random", game)
gap: handzoo.evaluation.Figure = card.exploitability
mean: float = float(card.baselines["random"].vs_reference)

game.no_such_flag  # type: ignore[attr-defined]
"""


@pytest.mark.slow
def test_mypy_accepts_the_documented_uses(tmp_path):
    """Its last line shows that the game is not merely `Any`, since an unused ignore is an error."""
    (tmp_path / "program.py").write_text(PROGRAM)
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    result = subprocess.run(command, cwd=Path(__file__).parent.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
