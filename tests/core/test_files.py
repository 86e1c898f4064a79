"""Files that are whole or absent."""

from handzoo.core.files import write_atomically, writing_atomically


def test_two_writers_of_one_path_never_mix_their_contents(tmp_path):
    path = tmp_path / "report.csv"
    with writing_atomically(path) as slow:
        slow.write(b"the first half, ")
        slow.flush()
        write_atomically(path, b"another writer's")
        slow.write(b"and the second")
        slow.flush()
        assert path.read_bytes() == b"another writer's"
    assert path.read_bytes() == b"the first half, and the second"
    assert list(tmp_path.iterdir()) == [path]


def test_a_name_may_be_as_long_as_the_file_system_allows(tmp_path):
    path = tmp_path / ("x" * 255)
    write_atomically(path, b"whole")
    assert path.read_bytes() == b"whole"
