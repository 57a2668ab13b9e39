"""Time every feature from the shell, from Python and on the review page, beside its peer."""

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
from benchmarks.clones import make_parser
from benchmarks.speed import jobs, page
from benchmarks.speed.clock import best_of, time_command
from benchmarks.speed.projects import DOCUMENTS, HISTORIES
from benchmarks.speed.runs import TRACEMEND, ProjectTimer, temp_workspace, time_baseline, time_verb
from benchmarks.speed.table import HEADER, Times, format_row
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
    for name, (option, sizes, write, parser) in jobs.FORMATS.items():
        for size in sizes:
            if wanted(feature := f"inspect, {name}", on := f"{size:,} synthetic"):
                with temp_workspace():
                    place = str(write(size))
                    ours = time_verb("inspect", (), {option: place})
                    yield format_row(
                        feature, on, ours, jobs.BASELINES[parser], time_baseline(parser, place)
                    )


def time_projects(wanted: RowFilter, clones: Path, minilm: str | None) -> Iterator[str]:
    for name, lay_out in (HISTORIES | DOCUMENTS).items():
        own = [job for job in jobs.SCENARIOS if name in job.projects and wanted(job.name, name)]
        has_page = name in jobs.REVIEWED and wanted("review", name)
        if own or has_page:
            with temp_workspace():
                bench = ProjectTimer(name, lay_out(clones), minilm)
                for job in own:
                    yield from bench.rows(job)
                yield from page.time_review(bench) if has_page else ()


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
