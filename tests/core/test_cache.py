import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tracemend.core.cache import cached_rows


def squares(keys, namespace="squares"):
    """The squares of `keys`, and those keys that had to be computed. Below 0 is provisional."""
    computed = []

    def compute(wanted):
        computed.extend(wanted["key"])
        yield wanted.with_columns(square=pl.col("key") ** 2, provisional=pl.col("key") < 0)

    rows = cached_rows(namespace, pl.DataFrame({"key": keys}, {"key": pl.Int64}), compute)
    return rows["square"].to_list(), computed


def cache_files():
    return list(Path(os.environ["TRACEMEND_CACHE"]).iterdir())


def test_each_key_is_computed_once_and_rows_come_in_order():
    assert squares([3, 2, 3]) == ([9, 4, 9], [3, 2])
    assert squares([4, 2]) == ([16, 4], [4])
    assert squares([2, 3, 4]) == ([4, 9, 16], [])


def test_no_keys_give_no_rows():
    assert squares([]) == ([], [])


def test_namespaces_are_apart():
    squares([2])
    assert squares([2], "another") == ([4], [2])


def test_a_provisional_row_is_computed_again():
    squares([-2, 3])
    assert squares([-2, 3]) == ([4, 9], [-2])


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data[:300] + b"!!" + data[302:]],
    ids=["emptied", "cut", "changed"],
)
def test_a_damaged_file_is_rebuilt(damage):
    squares([2])
    (file,) = cache_files()
    file.write_bytes(damage(file.read_bytes()))
    assert squares([2]) == ([4], [2])
    assert squares([2]) == ([4], [])


def test_a_cache_that_cannot_be_written_only_costs_time():
    Path(os.environ["TRACEMEND_CACHE"]).write_text("a file, where the folder should be")
    assert squares([2]) == squares([2]) == ([4], [2])


def test_only_its_owner_can_read_a_cache_file():
    squares([2])
    assert [file.stat().st_mode & 0o777 for file in cache_files()] == [0o600]


def test_new_rows_leave_the_older_files_as_they_are():
    squares([2])
    before = {file: file.read_bytes() for file in cache_files()}
    squares([2, 3])
    assert len(cache_files()) == 2
    assert all(file.read_bytes() == data for file, data in before.items())


def test_many_small_files_are_merged():
    for count in range(1, 40):
        assert squares(range(count)) == ([key**2 for key in range(count)], [count - 1])
    assert len(cache_files()) < 12


def test_an_interrupted_run_keeps_the_blocks_that_it_finished():
    def interrupted(wanted):
        yield wanted.head(1).with_columns(square=pl.col("key") ** 2, provisional=False)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cached_rows("squares", pl.DataFrame({"key": [2, 3]}), interrupted)
    assert squares([2, 3]) == ([4, 9], [3])


def test_a_key_that_two_runs_stored_at_once_comes_once():
    squares([2])
    (file,) = cache_files()
    file.with_stem(f"{file.stem}0").write_bytes(file.read_bytes())
    assert squares([2]) == ([4], [])


def test_only_our_own_files_are_removed_when_long_unused():
    squares([2])
    squares([2], "abandoned")
    folder = Path(os.environ["TRACEMEND_CACHE"])
    theirs = [folder / name for name in ("thesis.rows", f"export_{'a' * 32}-2024.rows.csv")]
    for file in theirs:
        file.touch()
    for file in cache_files():
        os.utime(file, (0, 0))
    script = f"from {__name__} import squares; squares([3], 'new'); assert not squares([2])[1]"

    subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[2], check=True)

    assert squares([2])[1] == []
    assert squares([2], "abandoned")[1] == [2]
    assert all(file.exists() for file in theirs)
