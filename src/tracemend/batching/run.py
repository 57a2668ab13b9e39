"""Download, hand out, keep. Whatever happens to a project happens to it alone."""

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
    project: BatchProject
    state: Literal["linked", "unchanged", "failed", "lost"]
    error: str | None = None


def run_projects(
    projects: Sequence[BatchProject], crew: Executor, shelf: ResultStore
) -> Generator[ProjectStatus, None, None]:
    """Each project's ending, as it comes. By then its result is on the disk."""
    endings: SimpleQueue[ProjectStatus] = SimpleQueue()
    # A mistyped path is told at once, and not after hours.
    in_order = sorted(projects, key=lambda project: project.first_missing_input() is None)
    downloads, threads = (
        SnapshotDownloader(shelf.snapshots, in_order),
        ThreadPoolExecutor(crew.size),
    )

    def attempt(project: BatchProject) -> ProjectStatus:
        try:
            reply = crew.run(ProjectJob(project, done=shelf.stored_key(project.name)))
            if reply.error:
                return ProjectStatus(project, "failed", reply.error)
            if reply.record is None:
                return ProjectStatus(project, "unchanged")
            reply.record["warnings"] += downloads.warnings[project.name]
            shelf.save(project.name, reply.record, reply.files)
            return ProjectStatus(project, "linked")
        except WorkerDiedError as cause:
            return ProjectStatus(project, "lost", str(cause))
        except Exception as error:
            return _failed_status(project, error)

    def hand_out(project: BatchProject) -> None:
        threads.submit(lambda: endings.put(attempt(project)))

    with ExitStack() as stack:
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(crew.close)
        stack.callback(downloads.close)
        downloads.start(
            hand_out, lambda project, error: endings.put(_failed_status(project, error))
        )
        lost = []
        for _ in projects:
            if (ending := _wait_for_status(endings)).state == "lost":
                lost.append(ending.project)
            else:
                yield ending
        for project in lost:  # one at a time, so that each has all the memory
            hand_out(project)
            if (ending := _wait_for_status(endings)).state == "lost":
                ending = ProjectStatus(project, "failed", f"its worker died twice ({ending.error})")
            yield ending


def _wait_for_status(endings: SimpleQueue[ProjectStatus]) -> ProjectStatus:
    """Once polars is loaded, Ctrl-C does not wake a wait that has no end."""
    while True:
        with suppress(Empty):
            return endings.get(timeout=0.2)


def _failed_status(project: BatchProject, error: Exception) -> ProjectStatus:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return ProjectStatus(project, "failed", cause)
