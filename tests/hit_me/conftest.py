import pytest

from handzoo.solvers import cache


@pytest.fixture(autouse=True)
def no_stored_solutions(tmp_path, monkeypatch):
    """Every test solves for itself. Compiled code stays where it is."""
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")
