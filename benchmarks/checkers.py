"""Time `check` beside StrictDoc and LOBSTER, each on the repository that it was made for.

`strictdoc`, `lobster-trlc`, `lobster-python` and `lobster-report` must be on the PATH.
"""

import compileall
import os
import shlex
import shutil
import subprocess
import sys
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import tracemend
from benchmarks.datasets.clones import find_clone, make_parser
from benchmarks.timing import best_of, time_command


class Comparison(NamedTuple):
    snapshot: str
    tool: str
    command: str  # It reads the requirements and the code, and writes only below `output`.
    check_options: str  # for the same files


COMPARISONS = [
    Comparison(
        snapshot="strictdoc-project/strictdoc@860b4912116137bd471fe693e8eb6c72b8fbb152",
        tool="StrictDoc",
        # JSON is its quickest export. HTML takes much longer.
        command="strictdoc export . --formats=json --output-dir output",
        check_options="--sources docs --sources spec --targets . --include '/strictdoc/**/*.py' "
        "--include '/strictdoc/**/*.js' --include '*.itest' --include '/tests/unit*/**/*.py' "
        "--include '/tests/end2end/**/*.py'",
    ),
    Comparison(
        snapshot="bmw-software-engineering/trlc@ccaf517b55293241eef1a3f016654ad679282be5",
        tool="LOBSTER",
        command="mkdir -p output && lobster-trlc --out output/requirements.lobster "
        "--config=language-reference-manual/lobster-trlc.yaml language-reference-manual && "
        "lobster-python --out output/code.lobster trlc && "
        "lobster-python --activity --out output/unit-tests.lobster tests-unit && "
        "grep -v system-tests lobster.conf > output/lobster.conf && cd output && lobster-report",
        check_options="--sources language-reference-manual --targets trlc --targets tests-unit",
    ),
]


def compare(comparison: Comparison, clones: Path, folder: Path) -> None:
    """Print a row of wall seconds with empty caches, and one with full ones."""
    name, commit = comparison.snapshot.split("@")
    subprocess.run(["git", "clone", "--quiet", "-sn", find_clone(clones, name), folder], check=True)
    subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    os.environ["TRACEMEND_CACHE"] = str(folder / "output" / "tracemend")
    # A failed check exits with 1.
    python = shlex.quote(sys.executable)
    ours = f"{python} -m tracemend check {comparison.check_options}; [ $? -lt 2 ]"
    clear = partial(shutil.rmtree, folder / "output", ignore_errors=True)
    with chdir(folder):
        costs = []
        for command in (comparison.command, ours):
            measure = partial(time_command, "sh", "-c", command)
            costs.append((best_of(measure, prepare=clear), best_of(measure)))
    for state, theirs, own in zip(("cold", "warm"), *costs, strict=True):
        times = f"{theirs.seconds:.1f} | {own.seconds:.2f} | {theirs.seconds / own.seconds:.1f}"
        print(f"| {comparison.tool}, {state} | {times} |", flush=True)


def main() -> None:
    clones = make_parser(__doc__).parse_args().clones.resolve()
    compileall.compile_dir(Path(tracemend.__file__).parent, quiet=1)  # as installing does
    print("| Wall seconds | The tool | `check` | Ratio |\n|---|---|---|---|")
    for comparison in COMPARISONS:
        with TemporaryDirectory() as folder:
            compare(comparison, clones, Path(folder))


if __name__ == "__main__":
    main()
