"""The Python blocks of the README and the docs run. A page's blocks share one namespace and one folder."""

import re
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^ *```(?:python|py)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


def blocks_of(page):
    """Each block, with blank lines before it so that a traceback names the page's own line."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, block.start(1)) + textwrap.dedent(block[1])
        for block in BLOCK.finditer(text)
    ]


PAGES = [page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if blocks_of(page)]


def test_blocks_are_found():
    assert ROOT / "docs" / "libraries.md" in PAGES


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "__main__"}
    for block in blocks_of(page):
        exec(compile(block, page, "exec"), namespace)
