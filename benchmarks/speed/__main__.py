"""Time every feature from the shell, from Python and on the review page, beside a baseline."""

import compileall
import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the command line does

import tracemend
from benchmarks.datasets.clones import make_parser
from benchmarks.speed import review, scenarios
from benchmarks.speed.projects import DOCUMENTS, HISTORIES
from benchmarks.speed.runner import (
    HEADER,
    TRACEMEND,
    ProjectTimer,
    Times,
    format_row,
    temp_workspace,
    time_baseline,
    time_verb,
)
from benchmarks.timing import best_of, time_command
from tracemend.cli.commands import app

RowFilter = Callable[[str, str], bool]  # given a feature and an input


def time_help(wanted: RowFilter) -> Iterator[str]:
    if wanted("--help", ""):
        verbs = [each.callback.__name__ for each in app.registered_commands if each.callback]
        own = {
            v: best_of(partial(time_command, *TRACEMEND, *v.split(), "--help"))
            for v in ("", *verbs)
        }
        floor = Times(best_of(partial(time_command, sys.executable, "-c", "import typer")))
        for name, cost in (("--help", own[""]), ("--help, the slowest command", max(own.values()))):
            yield format_row(name, "", Times(cost), "Python and typer", floor)


def time_readers(wanted: RowFilter) -> Iterator[str]:
    for name, (option, sizes, write, parser) in scenarios.FORMATS.items():
        for size in sizes:
            if wanted(feature := f"inspect, {name}", on := f"{size:,} synthetic"):
                with temp_workspace():
                    path = str(write(size))
                    ours = time_verb("inspect", (), {option: path})
                    yield format_row(
                        feature, on, ours, scenarios.BASELINES[parser], time_baseline(parser, path)
                    )


def time_projects(wanted: RowFilter, clones: Path, minilm: str | None) -> Iterator[str]:
    for name, write_project in (HISTORIES | DOCUMENTS).items():
        own = [
            scenario
            for scenario in scenarios.SCENARIOS
            if name in scenario.projects and wanted(scenario.name, name)
        ]
        has_page = name in scenarios.REVIEWED and wanted("review", name)
        if own or has_page:
            with temp_workspace():
                timer = ProjectTimer(name, write_project(clones), minilm)
                for scenario in own:
                    yield from timer.rows(scenario)
                if has_page:
                    yield from review.time_review(timer)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="such as 'link|check'")
    parser.add_argument("--on", default="", metavar="REGEX", help="such as 'Flask|1,000 '")
    parser.add_argument("--minilm", metavar="PYTHON", help="one that has sentence-transformers")
    options = parser.parse_args()
    clones = options.clones.resolve()

    def wanted(feature: str, on: str) -> bool:
        return bool(re.search(options.only, feature, re.I) and re.search(options.on, on, re.I))

    compileall.compile_dir(Path(tracemend.__file__).parent, quiet=1)  # as installing does
    start = time.perf_counter()
    print(HEADER)
    for rows in (
        time_help(wanted),
        time_projects(wanted, clones, options.minilm),
        time_readers(wanted),
    ):
        for line in rows:
            print(line, flush=True)
    print(f"Took {time.perf_counter() - start:.0f} s.", file=sys.stderr)


if __name__ == "__main__":
    main()
