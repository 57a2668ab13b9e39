"""The cache is known here only as a folder of files."""

import shutil
from pathlib import Path

import pytest

import tracemend
from tests.readers.tools.projects import tree
from tests.repos import Repo
from tests.synthetic import history, write_files

CACHE = Path(".cache")


def cut(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def flip_a_bit(path):
    if data := bytearray(path.read_bytes()):
        data[len(data) // 2] ^= 1
        path.write_bytes(data)


def put_a_folder_there(path):
    path.unlink()
    (path / "inner").mkdir(parents=True)


def cached_files():
    return sorted(path for path in CACHE.rglob("*") if path.is_file())


def size():
    return sum(map(len, tree(CACHE).values()))


@pytest.fixture
def results():
    project, repo = history(4), Repo("web")
    for commit in project.commits[::2]:
        repo.commit(commit["message"], {commit["files"][0]: commit["diff"]})
    issues = project.inputs()["issues"]
    write_files("spec", {f"REQ-{n}.txt": issue["body"] for n, issue in enumerate(project.issues)})

    def compute():
        both = ({"issues": issues, "commits": repo}, {"sources": "spec", "targets": "web/src"})
        return [tracemend.link(top="all", **inputs).table.write_csv() for inputs in both]

    return compute


def test_damage_changes_no_result_and_is_mended(results):
    expected, sound = results(), size()
    assert sound
    for damage in (cut, flip_a_bit, lambda path: path.write_bytes(b""), put_a_folder_there):
        for path in cached_files():
            damage(path)
        damaged = tree(CACHE)
        assert results() == expected
        assert not damaged.items() & tree(CACHE).items(), damage
        assert size() == pytest.approx(sound, rel=0.1), damage
    mended = tree(CACHE)
    assert results() == expected
    assert tree(CACHE) == mended  # nothing had to be computed again


def test_a_cache_that_cannot_be_written_changes_no_result(results):
    """A file in the folder's place stops even root."""
    expected = results()
    shutil.rmtree(CACHE)
    CACHE.write_text("not a folder")
    assert results() == expected
    assert CACHE.read_text() == "not a folder"
