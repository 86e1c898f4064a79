"""Compiled code is kept between runs, and no state of its folder stops a command or changes a result."""

import os
import subprocess
import sys

import pytest

# The kernel is two imports away from the rule, as a solver's may be.
FILES = {
    "__init__": "",
    "rule": "from handzoo.core.jit import inlined\n@inlined\ndef rule(x):\n    return x + 1\n",
    "middle": "from handzoo.core.jit import inlined\nfrom own import rule\n"
    "@inlined\ndef middle(x):\n    return rule.rule(x)\n",
    "kernel": "from handzoo.core.jit import compiled\nfrom own.middle import middle\n"
    "@compiled\ndef kernel(x):\n    return middle(x)\n",
}
SCRIPT = """
import ast, sys
from own.kernel import kernel
print(kernel(ast.literal_eval(sys.argv[1])), "cached" if kernel.stats.cache_hits else "compiled")
"""
# Root may write anywhere, so the refusal is made by hand.
READ_ONLY = """
import os, sys
def refuse(event, details):
    is_write = event == "os.mkdir" or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR))
    if is_write and str(details[0]).startswith(os.environ["HANDZOO_CACHE"]):
        raise PermissionError("Read-only file system")
sys.addaudithook(refuse)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "own").mkdir()
    for name, source in FILES.items():
        (tmp_path / "own" / f"{name}.py").write_text(source)

    def start(argument="1", script=SCRIPT, **settings):
        settings = os.environ | {"HANDZOO_CACHE": str(tmp_path / "cache")} | settings
        command = [sys.executable, "-B", "-c", script, argument]
        return subprocess.Popen(command, cwd=tmp_path, env=settings, text=True, stdout=-1, stderr=-2)

    return start


@pytest.fixture
def run(start):
    return lambda *arguments, **settings: start(*arguments, **settings).communicate()[0].strip()


@pytest.mark.slow
def test_an_edited_rule_is_compiled_again_by_whatever_imports_it(run, tmp_path):
    assert [run(), run()] == ["2 compiled", "2 cached"]
    (tmp_path / "own" / "rule.py").write_text(FILES["rule"].replace("+ 1", "+ 2"))
    assert run() == "3 compiled"


@pytest.mark.slow
def test_damaged_files_are_compiled_again(run, tmp_path):
    run()
    for damage in (lambda data: b"", lambda data: data[:-50], lambda data: data[:-50] + bytes(50)):
        for path in tmp_path.glob("cache/compiled/*"):
            path.write_bytes(damage(path.read_bytes()))
        assert run() == "2 compiled"
    assert run() == "2 cached"


@pytest.mark.slow
def test_a_read_only_cache_is_read_and_what_it_lacks_is_compiled(run):
    assert run("1", READ_ONLY + SCRIPT) == run() == "2 compiled"
    assert [run(x, READ_ONLY + SCRIPT) for x in ("1", "0.5")] == ["2 cached", "1.5 compiled"]


@pytest.mark.slow
def test_processes_that_save_at_once_keep_their_specialisations_apart(start, run):
    for racer in [start(x) for x in ("1", "0.5", "1")]:
        assert racer.communicate()[0].split()[0] in ("2", "1.5")
    assert [run("1"), run("0.5")] == ["2 cached", "1.5 cached"]


@pytest.mark.slow
def test_processors_are_kept_apart(run):
    other = {"NUMBA_CPU_NAME": "generic"}
    assert [run(), run(**other), run(**other), run()] == ["2 compiled", "2 compiled", "2 cached", "2 cached"]


@pytest.mark.slow
def test_a_command_works_with_no_home_to_write_to(run, tmp_path):
    (tmp_path / "file").touch()
    command = "from handzoo.cli.app import main; main(['play', 'chopsticks', '--help'])"
    assert "--zombies" in run("", command, HANDZOO_CACHE=str(tmp_path / "file" / "cache"))


def test_switching_the_compiler_off_is_refused_in_one_line(run):
    command = "from handzoo.cli.app import main; main(['solve', 'chopsticks'])"
    (line,) = run("", command, NUMBA_DISABLE_JIT="1").splitlines()
    assert line.startswith("handzoo: Unset NUMBA_DISABLE_JIT")
