"""What is written is the same each time, and is whole or absent."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import polars as pl
import pytest

from tests.limits.samples import SAMPLES
from tests.readers.tools.projects import tree
from tests.repos import Repo
from tests.synthetic import history
from tracemend import InputError
from tracemend.output.tables import write_table

resource = pytest.importorskip("resource")

from tests.limits.jobs import JOBS, lay_out, run_all  # noqa: E402

COMMAND = [sys.executable, "-m", "tracemend"]
INTERRUPTED = "error: interrupted; nothing was left half written\n"


@pytest.fixture
def earlier():
    """Each output is there from before, but for the folder, which has to be a new one."""
    lay_out()
    Path("out").mkdir()
    Path("scratch").mkdir()
    for name in JOBS.keys() - {"copy"}:
        Path("out", name).write_bytes(SAMPLES.get(name, b"earlier"))
    Path("out/.decisions.jsonl.lock").touch()
    return tree("out")


def assert_untouched(earlier):
    assert tree("out") == earlier
    assert {path.name for path in Path("out").iterdir()} == earlier.keys()
    assert not list(Path("scratch").iterdir())


def test_the_same_input_gives_the_same_bytes_cold_or_warm_on_one_thread_or_many():
    lay_out()
    cold = run_all("cold", POLARS_MAX_THREADS="1", PYTHONHASHSEED="1", TZ="UTC0")
    assert {name: said for name, (status, said) in cold.items() if status > 1} == {}
    assert tree(".cache")
    run_all("warm", POLARS_MAX_THREADS="5", PYTHONHASHSEED="2", TZ="EAST-9")
    first, second = tree("cold"), tree("warm")
    assert {name.partition("/")[0] for name in first} >= JOBS.keys()
    # A decision holds the time at which it was made.
    assert [name for name in sorted(first) if first[name] != second[name]] == ["decisions.jsonl"]


def test_parquet_does_not_show_how_the_rows_were_cut_into_blocks():
    rows = pl.select(row=pl.int_range(300_000)).with_columns(text=pl.col("row").cast(pl.String))
    write_table([rows], Path("whole.parquet"))
    write_table(rows.iter_slices(7_001), Path("blocks.parquet"))
    assert Path("whole.parquet").read_bytes() == Path("blocks.parquet").read_bytes()


def test_a_full_disk_gets_one_line_and_leaves_the_earlier_output(earlier):
    results = run_all("out", "full", TMPDIR=str(Path("scratch").resolve()))
    for name, (status, said) in results.items():
        assert status == 2, name
        assert said.startswith(f"error: out/{name}: cannot be ")
        assert said.count("\n") == 1
    assert_untouched(earlier)


def test_a_signal_gets_one_line_and_leaves_the_earlier_output(earlier):
    results = run_all("out", "signal", TMPDIR=str(Path("scratch").resolve()))
    assert {said for _, said in results.values()} == {INTERRUPTED}
    assert {status for status, _ in results.values()} == {130, 143}
    assert_untouched(earlier)


@pytest.mark.parametrize(
    ("number", "name"), [(signal.SIGINT, "a.parquet"), (signal.SIGTERM, "a.csv")]
)
def test_a_signal_from_outside_stops_a_long_write(number, name):
    """It would write 1.3 million rows."""
    options = [f"--{side}={path}" for side, path in history(800).inputs().items()]
    Path("out").mkdir()
    Path("scratch").mkdir()
    Path("out", name).write_bytes(b"earlier")
    command = [*COMMAND, "link", *options, "--top=all", "--learner=none", f"--out=out/{name}"]
    environment = os.environ | {"TMPDIR": str(Path("scratch").resolve())}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as process:
        try:
            while not list(Path("out").glob(".*")) and process.poll() is None:
                time.sleep(0.05)
            time.sleep(0.1)
            process.send_signal(number)
            assert process.communicate(timeout=30)[1] == INTERRUPTED
        finally:
            process.kill()
    assert process.returncode == 128 + number
    assert_untouched({name: b"earlier"})


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_full_standard_output_gets_one_line():
    issues = history(3).inputs()["issues"]
    with Path("/dev/full").open("w") as full:
        command = [*COMMAND, "inspect", "--issues", issues]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "No space left" in done.stderr


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_under_parquet_is_bad_input():
    Path("full.parquet").symlink_to("/dev/full")
    with pytest.raises(InputError, match=r"cannot be written .*No space left"):
        write_table([pl.select(row=pl.int_range(10**5))], Path("full.parquet"))


def test_a_full_disk_under_the_temporary_files_gets_one_line():
    Repo("web").commit("Start", {"a.py": "pass\n"})
    capped = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))"
    command = [sys.executable, "-Bc", f"{capped}; import tracemend.__main__", "inspect"]
    done = subprocess.run([*command, "--commits", "web"], capture_output=True, text=True)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
