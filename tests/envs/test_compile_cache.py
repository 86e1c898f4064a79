"""Compiled code is kept between runs, but never outlives an edit to a rule that it uses."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import handzoo.envs

# Two imports away from the rule, as a solver's kernel may be.
MIDDLE = """
from handzoo.envs.chopsticks import rules
from handzoo.envs.compiled import inlined

@inlined
def four_by_two(flags):
    return rules.tapped(flags, 4, 2)
"""
KERNEL = """
from handzoo.envs.compiled import compiled
from handzoo.envs.middle import four_by_two

@compiled
def kernel(flags):
    return four_by_two(flags)
"""
SCRIPT = """
from handzoo.envs.kernel import kernel
from handzoo.envs.registry import make_game

hand = kernel(make_game("chopsticks", zombies=True).rules)
print(hand, "cached" if kernel.stats.cache_hits else "compiled")
"""


def test_an_edited_rule_is_compiled_again_by_whatever_imports_it(tmp_path):
    envs = tmp_path / "handzoo" / "envs"
    shutil.copytree(Path(handzoo.envs.__file__).parent, envs, ignore=shutil.ignore_patterns("__pycache__"))
    (envs.parent / "__init__.py").touch()
    (envs / "middle.py").write_text(MIDDLE)
    (envs / "kernel.py").write_text(KERNEL)

    def run() -> str:
        settings = os.environ | {"HANDZOO_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-c", SCRIPT], cwd=tmp_path, env=settings, text=True)

    assert run() == "1 compiled\n"
    assert run() == "1 cached\n"
    with (envs / "chopsticks" / "rules.py").open("a") as rules:
        rules.write("\n@inlined\ndef tapped(rules, hand, by):\n    return 3\n")
    assert run() == "3 compiled\n"
