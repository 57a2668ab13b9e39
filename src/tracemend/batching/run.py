"""Run a batch: download trackers, submit projects to workers, and store their results."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Literal

from tracemend.batching.fetch import SnapshotDownloader
from tracemend.batching.manifest import BatchProject
from tracemend.batching.pool import Executor, ProjectJob, WorkerDiedError
from tracemend.batching.result_store import ResultStore
from tracemend.core.errors import InputError


@dataclass(frozen=True)
class ProjectStatus:
    """How a project ended. `run_projects` retries one whose worker died, and never yields that."""

    project: BatchProject
    state: Literal["linked", "unchanged", "failed", "worker-died"]
    error: str | None = None


def run_projects(
    projects: Sequence[BatchProject], executor: Executor, store: ResultStore
) -> Generator[ProjectStatus, None, None]:
    """Yield each project's status once its result is stored. A failure affects no other project."""
    statuses: SimpleQueue[ProjectStatus] = SimpleQueue()
    # Projects with a missing path go first, so that a typo is reported at once and not after hours.
    in_order = sorted(projects, key=lambda project: project.first_missing_input() is None)
    downloader = SnapshotDownloader(store.snapshots, in_order)
    threads = ThreadPoolExecutor(executor.size)

    def run_project(project: BatchProject) -> ProjectStatus:
        try:
            reply = executor.run(ProjectJob(project, store.stored_key(project.name)))
            if reply.error:
                return ProjectStatus(project, "failed", error=reply.error)
            if reply.record is None:
                return ProjectStatus(project, "unchanged")
            reply.record["warnings"] += downloader.warnings[project.name]
            store.save(project.name, reply.record, reply.files)
            return ProjectStatus(project, "linked")
        except WorkerDiedError as error:
            return ProjectStatus(project, "worker-died", error=str(error))
        except Exception as error:
            return _failure(project, error)

    def submit(project: BatchProject) -> None:
        threads.submit(lambda: statuses.put(run_project(project)))

    with ExitStack() as stack:
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(executor.close)
        stack.callback(downloader.close)
        downloader.start(submit, lambda project, error: statuses.put(_failure(project, error)))
        to_retry = []
        for _ in projects:
            if (status := _wait_for_status(statuses)).state == "worker-died":
                to_retry.append(status.project)
            else:
                yield status
        for project in to_retry:  # one at a time, so that each has all the memory
            submit(project)
            if (status := _wait_for_status(statuses)).state == "worker-died":
                cause = f"its worker died twice ({status.error})"
                status = ProjectStatus(project, "failed", error=cause)
            yield status


def _wait_for_status(statuses: SimpleQueue[ProjectStatus]) -> ProjectStatus:
    """Wait in short steps, as Ctrl-C does not interrupt an endless wait once polars is loaded."""
    while True:
        with suppress(Empty):
            return statuses.get(timeout=0.2)


def _failure(project: BatchProject, error: Exception) -> ProjectStatus:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return ProjectStatus(project, "failed", error=cause)
