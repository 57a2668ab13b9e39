"""Download, hand out, keep. Whatever happens to a project happens to it alone."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Literal

from tracemend.batching.downloads import Downloads
from tracemend.batching.jobs import Crew, Job, LostError
from tracemend.batching.projects import Project
from tracemend.batching.shelf import Shelf
from tracemend.core.errors import InputError


@dataclass(frozen=True)
class Ending:
    project: Project
    how: Literal["linked", "unchanged", "failed", "lost"]
    error: str | None = None


def run(projects: Sequence[Project], crew: Crew, shelf: Shelf) -> Generator[Ending, None, None]:
    """Each project's ending, as it comes. By then its result is on the disk."""
    endings: SimpleQueue[Ending] = SimpleQueue()
    downloads, threads = Downloads(shelf.snapshots, projects), ThreadPoolExecutor(crew.size)

    def attempt(project: Project) -> Ending:
        try:
            reply = crew.run(Job(project, done=shelf.key(project.name)))
            if reply.error:
                return Ending(project, "failed", reply.error)
            if reply.record is None:
                return Ending(project, "unchanged")
            reply.record["warnings"] += downloads.warnings[project.name]
            shelf.keep(project.name, reply.record, reply.files)
            return Ending(project, "linked")
        except LostError as cause:
            return Ending(project, "lost", str(cause))
        except Exception as error:
            return _failure(project, error)

    with ExitStack() as stack:
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(crew.close)
        stack.callback(downloads.close)
        downloads.start(
            ready=lambda project: threads.submit(lambda: endings.put(attempt(project))),
            failed=lambda project, error: endings.put(_failure(project, error)),
        )
        lost = []
        for _ in projects:
            if (ending := endings.get()).how == "lost":
                lost.append(ending.project)
            else:
                yield ending
        for project in lost:  # one at a time, so that each has all the memory
            ending = threads.submit(attempt, project).result()
            error = f"its worker died twice ({ending.error}); run it with more memory"
            yield Ending(project, "failed", error) if ending.how == "lost" else ending


def _failure(project: Project, error: Exception) -> Ending:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Ending(project, "failed", cause)
