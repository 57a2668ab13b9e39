import os
from pathlib import Path

import pytest

from tracemend.core.files import atomic_write


@pytest.fixture
def old():
    path = Path("links.csv")
    path.write_bytes(b"old")
    return path


def write(path, *, fail=False):
    with atomic_write(path) as file:
        file.write(b"new")
        if fail:
            raise KeyboardInterrupt


def test_a_file_is_replaced_and_keeps_its_mode(old):
    old.chmod(0o640)
    write(old)
    assert (old.read_bytes(), old.stat().st_mode & 0o777) == (b"new", 0o640)
    assert list(Path().iterdir()) == [old]


@pytest.mark.parametrize("name", ["links.csv", "absent.csv"])
def test_an_interrupted_write_leaves_no_trace(old, name):
    with pytest.raises(KeyboardInterrupt):
        write(Path(name), fail=True)
    assert old.read_bytes() == b"old"
    assert list(Path().iterdir()) == [old]


def test_a_symbolic_link_is_written_through(old):
    link = Path("latest.csv")
    link.symlink_to(old)
    write(link)
    assert link.is_symlink()
    assert old.read_bytes() == b"new"


def test_a_pipe_is_written_to_and_not_replaced():
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(Path("pipe"))
        assert reader.read() == b"new"
