"""`tracemend.batch`."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tracemend.batching import sampling
from tracemend.batching.manifest import read_projects
from tracemend.batching.outputs import SHEET, STATUS, write_outputs
from tracemend.batching.pool import LINKS, SAMPLE, Cluster, Crew, Processes
from tracemend.batching.result_store import Shelf, open_shelf
from tracemend.batching.run import Ending, run
from tracemend.core.errors import printable
from tracemend.core.options import Place, require
from tracemend.core.progress import notice
from tracemend.output.terminal import counted

_SHOWN_FAILURES = 10


@dataclass(frozen=True)
class Batch:
    """The result of `batch`, as it stands in its folder."""

    folder: Path
    status: pl.DataFrame  # a row for each project
    sample: pl.DataFrame

    @property
    def links(self) -> pl.LazyFrame:
        """`project`, then the columns of `link`. It is lazy, as it need not fit in memory."""
        return pl.scan_parquet(self.folder / LINKS, glob=False)

    @property
    def passed(self) -> bool:
        """Whether every project is done."""
        return "failed" not in self.status["status"]

    def __str__(self) -> str:
        status, failed = self.status, self.status.filter(status="failed")
        lines = [
            f"{counted(status.height, 'project')}: {status.height - failed.height:,} done "
            f"({status['skipped'].sum():,} unchanged), {failed.height:,} failed. "
            f"{counted(int(status['declared'].sum()), 'link')} declared, "
            f"{status['suggested'].sum():,} suggested."
        ]
        shown = failed.select("project", "error").head(_SHOWN_FAILURES)
        lines += [f"  {project}: {error}" for project, error in shown.rows()]
        if failed.height > shown.height:
            lines.append(f"  … and {failed.height - shown.height:,} more.")
        lines.append(
            f"In {self.folder}: {LINKS}, {STATUS}, "
            f"and {counted(self.sample.height, 'link')} to validate in {SHEET}."
        )
        if self.sample.height:
            lines.append(
                "Next: fill in its column `correct`. A stratum's precision is its share of yes; "
                "across strata, weigh each row by `weight`."
            )
        return "\n".join(map(printable, lines))


def batch(
    projects: Place,
    *,
    out: Place | None = None,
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
    require("sample", sample, 1 <= sample <= sampling.LARGEST, f"from 1 to {sampling.LARGEST}")
    file = Path(projects).expanduser()
    listed = read_projects(file)
    if offline:
        listed = [replace(p, options={**p.options, "offline": True}) for p in listed]
    folder = Path(out).expanduser() if out else file.with_name(f"{file.stem}-results")
    with closing(_crew(scheduler, workers, len(listed))) as crew, open_shelf(folder) as shelf:
        with closing(run(listed, crew, shelf)) as running:
            endings = dict(_announced(running, len(listed), shelf))
        write_outputs(shelf, [endings[project.name] for project in listed], sample)
        tables = (pl.read_parquet(folder / name, glob=False) for name in (STATUS, SAMPLE))
        return Batch(folder, *tables)


def _crew(scheduler: str | None, workers: int | None, projects: int) -> Crew:
    if scheduler:
        return Cluster(scheduler, workers)
    cores = pl.thread_pool_size()  # it knows of a container's quota, as `os.cpu_count` does not
    return Processes(min(workers or cores, projects), cores)


def _announced(endings: Iterator[Ending], total: int, shelf: Shelf) -> Iterator[tuple[str, Ending]]:
    for number, ending in enumerate(endings, 1):
        name, said = ending.project.name, ": ".join(filter(None, (ending.how, ending.error)))
        if ending.how == "linked":
            record = shelf.record(name)
            counts = f"{record['declared']:,} declared, {record['suggested']:,} suggested"
            said = "; ".join([f"{counts} in {record['seconds']:.1f} s", *record["warnings"]])
        notice(printable(f"[{number}/{total}] {name}: {said}"))
        yield name, ending
