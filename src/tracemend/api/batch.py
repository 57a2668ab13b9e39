"""`tracemend.batch`."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tracemend.batching import sampling
from tracemend.batching.manifest import read_manifest
from tracemend.batching.outputs import SHEET_FILE, STATUS_FILE, write_outputs
from tracemend.batching.pool import LINKS_FILE, SAMPLE_FILE, DaskExecutor, Executor, LocalExecutor
from tracemend.batching.result_store import ResultStore, open_result_store
from tracemend.batching.run import ProjectStatus, run_projects
from tracemend.core.errors import printable
from tracemend.core.options import StrPath, require
from tracemend.core.progress import print_notice
from tracemend.output.terminal import format_count

_MAX_FAILURES_SHOWN = 10


@dataclass(frozen=True)
class Batch:
    """The result of `batch`, as it stands in its folder."""

    folder: Path
    status: pl.DataFrame  # a row for each project
    sample: pl.DataFrame

    @property
    def links(self) -> pl.LazyFrame:
        """`project`, then the columns of `link`. It is lazy, as it need not fit in memory."""
        return pl.scan_parquet(self.folder / LINKS_FILE, glob=False)

    @property
    def passed(self) -> bool:
        """Whether every project is done."""
        return "failed" not in self.status["status"]

    def __str__(self) -> str:
        status, failed = self.status, self.status.filter(status="failed")
        lines = [
            f"{format_count(status.height, 'project')}: {status.height - failed.height:,} done "
            f"({status['skipped'].sum():,} unchanged), {failed.height:,} failed. "
            f"{format_count(int(status['declared'].sum()), 'link')} declared, "
            f"{status['suggested'].sum():,} suggested."
        ]
        shown = failed.select("project", "error").head(_MAX_FAILURES_SHOWN)
        lines += [f"  {project}: {error}" for project, error in shown.rows()]
        if failed.height > shown.height:
            lines.append(f"  … and {failed.height - shown.height:,} more.")
        lines.append(
            f"In {self.folder}: {LINKS_FILE}, {STATUS_FILE}, "
            f"and {format_count(self.sample.height, 'link')} to validate in {SHEET_FILE}."
        )
        if self.sample.height:
            lines.append(
                "Next: fill in its column `correct`. A stratum's precision is its share of yes; "
                "across strata, weigh each row by `weight`."
            )
        return "\n".join(map(printable, lines))


def batch(
    projects: StrPath,
    *,
    out: StrPath | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    sample: int = 100,
    offline: bool = False,
) -> Batch:
    """Run `link` on each project of a TOML file, but for those that `out` holds unchanged.

    A project that fails says so in `status`. Raises `InputError` only before any work is done,
    or if the results cannot be written.
    """
    require("workers", workers, workers is None or workers >= 1, "1 or more")
    require(
        "sample",
        sample,
        1 <= sample <= sampling.MAX_PER_STRATUM,
        f"from 1 to {sampling.MAX_PER_STRATUM}",
    )
    file = Path(projects).expanduser()
    listed = read_manifest(file)
    if offline:
        listed = [replace(p, options={**p.options, "offline": True}) for p in listed]
    folder = Path(out).expanduser() if out else file.with_name(f"{file.stem}-results")
    with (
        closing(_make_executor(scheduler, workers, len(listed))) as crew,
        open_result_store(folder) as shelf,
    ):
        with closing(run_projects(listed, crew, shelf)) as running:
            endings = dict(_report_progress(running, len(listed), shelf))
        write_outputs(shelf, [endings[project.name] for project in listed], sample)
        tables = (pl.read_parquet(folder / name, glob=False) for name in (STATUS_FILE, SAMPLE_FILE))
        return Batch(folder, *tables)


def _make_executor(scheduler: str | None, workers: int | None, projects: int) -> Executor:
    if scheduler:
        return DaskExecutor(scheduler, workers)
    cores = pl.thread_pool_size()  # it knows of a container's quota, as `os.cpu_count` does not
    return LocalExecutor(min(workers or cores, projects), cores)


def _report_progress(
    endings: Iterator[ProjectStatus], total: int, shelf: ResultStore
) -> Iterator[tuple[str, ProjectStatus]]:
    for number, ending in enumerate(endings, 1):
        name, said = ending.project.name, ": ".join(filter(None, (ending.state, ending.error)))
        if ending.state == "linked":
            record = shelf.read_record(name)
            counts = f"{record['declared']:,} declared, {record['suggested']:,} suggested"
            said = "; ".join([f"{counts} in {record['seconds']:.1f} s", *record["warnings"]])
        print_notice(printable(f"[{number}/{total}] {name}: {said}"))
        yield name, ending
