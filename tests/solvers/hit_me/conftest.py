import pytest

from handzoo.core import cache


@pytest.fixture(autouse=True)
def no_stored_solutions(tmp_path, monkeypatch):
    """Every test solves for itself. Compiled code stays where it is."""
    name_of = cache.file_name

    def file_name(folder, *rest):
        return name_of(str(tmp_path) if folder == "solutions" else folder, *rest)

    monkeypatch.setattr(cache, "file_name", file_name)
