"""Download, hand out, keep. Whatever happens to a project happens to it alone."""

from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Literal

from tracemend.batching.fetch import Downloads
from tracemend.batching.manifest import Project
from tracemend.batching.pool import Crew, Job, LostError
from tracemend.batching.result_store import Shelf
from tracemend.core.errors import InputError


@dataclass(frozen=True)
class Ending:
    project: Project
    how: Literal["linked", "unchanged", "failed", "lost"]
    error: str | None = None


def run(projects: Sequence[Project], crew: Crew, shelf: Shelf) -> Generator[Ending, None, None]:
    """Each project's ending, as it comes. By then its result is on the disk."""
    endings: SimpleQueue[Ending] = SimpleQueue()
    # A mistyped path is told at once, and not after hours.
    in_order = sorted(projects, key=lambda project: project.absent() is None)
    downloads, threads = Downloads(shelf.snapshots, in_order), ThreadPoolExecutor(crew.size)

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

    def hand_out(project: Project) -> None:
        threads.submit(lambda: endings.put(attempt(project)))

    with ExitStack() as stack:
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(crew.close)
        stack.callback(downloads.close)
        downloads.start(hand_out, lambda project, error: endings.put(_failure(project, error)))
        lost = []
        for _ in projects:
            if (ending := _next(endings)).how == "lost":
                lost.append(ending.project)
            else:
                yield ending
        for project in lost:  # one at a time, so that each has all the memory
            hand_out(project)
            if (ending := _next(endings)).how == "lost":
                ending = Ending(project, "failed", f"its worker died twice ({ending.error})")
            yield ending


def _next(endings: SimpleQueue[Ending]) -> Ending:
    """Once polars is loaded, Ctrl-C does not wake a wait that has no end."""
    while True:
        with suppress(Empty):
            return endings.get(timeout=0.2)


def _failure(project: Project, error: Exception) -> Ending:
    cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    return Ending(project, "failed", cause)
