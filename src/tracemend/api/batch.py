"""`tracemend.batch`: run `link` over many projects."""

from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import polars as pl

from tracemend.batching.manifest import read_manifest
from tracemend.batching.outputs import SHEET_FILE, STATUS_FILE, write_outputs
from tracemend.batching.pool import LINKS_FILE, SAMPLE_FILE, DaskExecutor, Executor, LocalExecutor
from tracemend.batching.result_store import ResultStore, open_result_store
from tracemend.batching.run import ProjectStatus, run_projects
from tracemend.batching.sampling import MAX_PER_STRATUM
from tracemend.core.errors import printable
from tracemend.core.options import StrPath, require
from tracemend.core.progress import print_notice
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.terminal import format_count

_MAX_FAILURES_SHOWN = 10


@dataclass(frozen=True, repr=False)
class Batch(Result):
    """The result of `batch`.

    Attributes
    ----------
    folder : pathlib.Path
        The folder with the result files.
    status : polars.DataFrame
        A row for each project, with its `status`, `error`, counts and inputs.
    sample : polars.DataFrame
        A stratified random sample of the links, for a person to validate.
    """

    folder: Path
    status: pl.DataFrame
    sample: pl.DataFrame

    @property
    def links(self) -> pl.LazyFrame:
        """All rows of `link`, with their `project`. It is lazy, as it may not fit in memory."""
        return pl.scan_parquet(self.folder / LINKS_FILE, glob=False)

    @property
    def passed(self) -> bool:
        """Whether every project is done."""
        return "failed" not in self.status["status"]

    def _headline(self) -> str:
        status, failed = self.status, self.status.filter(status="failed")
        return (
            f"{format_count(status.height, 'project')}: {status.height - failed.height:,} done "
            f"({status['skipped'].sum():,} unchanged), {failed.height:,} failed. "
            f"{format_count(int(status['declared'].sum()), 'link')} declared, "
            f"{status['suggested'].sum():,} suggested"
        )

    def _display(self) -> list[str | ShownTable]:
        failed_first = self.status.sort(pl.col("status") != "failed", maintain_order=True)
        projects = failed_first["project", "status", "declared", "suggested", "error"]
        return [f"The results are in {self.folder}.", ShownTable("Projects", projects, "status")]

    def __str__(self) -> str:
        lines, failed = [f"{self._headline()}."], self.status.filter(status="failed")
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
    """Run `link` on each project of a TOML file, skipping those unchanged since the last run.

    Parameters
    ----------
    projects : str or path
        The TOML file, which has each project's options of `link`.
    out : str or path, optional
        A new folder, or that of an earlier batch. By default `NAME-results`, beside the file.
    workers : int, optional
        How many projects run at a time. By default one for each core.
    scheduler : str, optional
        The address or the scheduler file of a Dask cluster to run on.
    sample : int
        How many links to draw from each stratum, up to 1,000.
    offline : bool
        Use the last clones and tracker snapshots, and ask no server.

    Returns
    -------
    Batch
        A project that fails raises nothing, but is marked in its `status`.

    Raises
    ------
    InputError
        Before any work, if the file or a setting is wrong; or if the results cannot be written.

    Examples
    --------
    >>> from pathlib import Path
    >>> toml = 'projects.shop = {issues = "jira.csv", commits = "."}'
    >>> _ = Path("projects.toml").write_text(toml)
    >>> tracemend.batch("projects.toml").status["project", "status", "declared"].rows()
    [('shop', 'done', 2)]
    """
    require("workers", workers, workers is None or workers >= 1, "1 or more")
    require("sample", sample, 1 <= sample <= MAX_PER_STRATUM, f"from 1 to {MAX_PER_STRATUM}")
    file = Path(projects).expanduser()
    listed = read_manifest(file)
    if offline:
        listed = [replace(p, options={**p.options, "offline": True}) for p in listed]
    folder = Path(out).expanduser() if out else file.with_name(f"{file.stem}-results")
    with (
        closing(_make_executor(scheduler, workers, len(listed))) as executor,
        open_result_store(folder) as store,
    ):
        statuses: dict[str, ProjectStatus] = {}
        with closing(run_projects(listed, executor, store)) as finished:
            for status in finished:
                statuses[status.project.name] = status
                progress = f"[{len(statuses)}/{len(listed)}] {status.project.name}"
                print_notice(printable(f"{progress}: {_format_status(status, store)}"))
        write_outputs(store, [statuses[project.name] for project in listed], sample)
        return Batch(
            folder=folder,
            status=pl.read_parquet(folder / STATUS_FILE, glob=False),
            sample=pl.read_parquet(folder / SAMPLE_FILE, glob=False),
        )


def _make_executor(scheduler: str | None, workers: int | None, projects: int) -> Executor:
    if scheduler:
        return DaskExecutor(scheduler, workers)
    cores = pl.thread_pool_size()  # unlike `os.cpu_count`, it respects a container's quota
    return LocalExecutor(min(workers or cores, projects), cores)


def _format_status(status: ProjectStatus, store: ResultStore) -> str:
    if status.state != "linked":
        return f"{status.state}: {status.error}" if status.error else status.state
    record = store.read_record(status.project.name)
    counts = f"{record['declared']:,} declared, {record['suggested']:,} suggested"
    return "; ".join([f"{counts} in {record['seconds']:.1f} s", *record["warnings"]])
