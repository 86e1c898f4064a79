"""A cache entry's name changes with every file behind it, and with no file of a layer above."""

import importlib
import os
import shutil
import sys
import time
import tomllib
import types
from pathlib import Path

import pytest

from handzoo.core import sources

ROOT = Path(__file__).parents[2]


def write(path, text):
    """As an edit made before this process started."""
    path.parent.mkdir(parents=True, exist_ok=True)
    moment = path.stat().st_mtime + 1 if path.exists() else 10**9
    path.write_text(text)
    os.utime(path, (moment, moment))


@pytest.fixture
def own(tmp_path, monkeypatch):
    for name in ("__init__.py", "rule.py", "inner/__init__.py", "inner/data/table.json"):
        write(tmp_path / "own" / name, "")
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("own")
    yield tmp_path / "own"
    del sys.modules["own"]


@pytest.fixture
def layers(tmp_path, monkeypatch):
    """A copy of handzoo's folders, with empty files."""
    for name in ("evaluation/baselines.py", "solvers/protocol.py", "games/__init__.py"):
        write(tmp_path / name, "")
    for layer in sources.LAYERS:
        write(tmp_path / layer / "__init__.py", "")
    copy = types.SimpleNamespace(__path__=[str(tmp_path)])
    monkeypatch.setattr(sources, "sys", types.SimpleNamespace(modules={"handzoo": copy}))
    return tmp_path


@pytest.mark.parametrize(
    "source",
    [
        "import own.rule",
        "from own.rule import LIMIT",
        "from . import rule",
        "from .rule import LIMIT",
        "def late():\n    from own import rule",
        "if TYPE_CHECKING:\n    from own import rule",
        "try:\n    pass\nexcept ImportError:\n    from own import rule",
    ],
)
def test_compiled_code_follows_every_form_of_import(own, source):
    write(own / "kernel.py", source)
    before = sources.imports_hash("own.kernel")
    write(own / "unrelated.py", "LIMIT = 1")
    assert sources.imports_hash("own.kernel") == before
    write(own / "rule.py", "LIMIT = 1")
    assert sources.imports_hash("own.kernel") != before


@pytest.mark.parametrize("name", ["inner/named_in_a_string.py", "inner/data/table.json", "table.json"])
def test_a_result_follows_files_that_nothing_imports(own, name):
    before = sources.package_hash("own.rule")
    write(own / "inner/__pycache__/rule.pyc", "1")
    assert sources.package_hash("own.rule") == before
    write(own / name, "1")
    assert sources.package_hash("own.rule") != before


@pytest.mark.parametrize(
    ("name", "changes_solutions", "changes_baselines"),
    [
        ("envs/hit_me/rules.py", True, True),
        ("games/hit_me.py", True, True),
        ("solvers/hit_me/weights/one.safetensors", True, True),
        ("evaluation/hit_me/aivat.py", False, True),
        ("train/ppo.py", False, False),
        ("configs/mine.toml", False, False),
    ],
)
def test_a_result_follows_its_layer_and_those_beneath(layers, name, changes_solutions, changes_baselines):
    modules = ("handzoo.solvers.protocol", "handzoo.evaluation.baselines")
    before = [sources.package_hash(module) for module in modules]
    write(layers / name, "1")
    changes = [sources.package_hash(module) != old for module, old in zip(modules, before, strict=True)]
    assert changes == [changes_solutions, changes_baselines]


def test_the_layers_are_those_that_the_imports_are_held_to():
    contracts = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    listed = [layer.removeprefix("handzoo.") for layer in reversed(contracts[0]["layers"])]
    assert [layer for layer in listed if layer in sources.LAYERS] == list(sources.LAYERS)


def test_the_same_files_in_another_folder_share_their_entries(own, tmp_path):
    before = sources.package_hash("own.rule")
    sys.modules["own"].__path__[0] = str(shutil.copytree(own, tmp_path / "moved"))
    assert sources.package_hash("own.rule") == before


@pytest.mark.parametrize("digest", [sources.imports_hash, sources.package_hash])
def test_old_code_is_never_stored_under_the_name_of_an_edit_made_while_it_runs(own, digest):
    write(own / "rule.py", "LIMIT = 1")
    in_a_later_process = digest("own.rule")
    os.utime(own / "rule.py", ns=(time.time_ns(),) * 2)
    assert digest("own.rule") != in_a_later_process
