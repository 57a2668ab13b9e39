"""Spread work over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

import polars as pl

from tracemend.core.memory import release_freed

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each worker holds a block of work in memory, so more of them is not free. Polars knows of
# container quotas, and of POLARS_MAX_THREADS.
WORKERS = min(pl.thread_pool_size(), 8)
_MANY_JOBS = 64


def in_threads(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map over all cores. numpy, scipy, polars and child processes all release the GIL."""
    return list(streamed(work, jobs))


def streamed(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
    """The same, result by result. The workers stay only a little ahead of the caller."""
    jobs = list(jobs)
    if len(jobs) < 2:  # not worth a thread
        yield from map(work, jobs)
        return
    pool, started = ThreadPoolExecutor(WORKERS), deque[Future[Result]]()
    try:
        for job in jobs:
            started.append(pool.submit(copy_context().run, work, job))
            if len(started) > 2 * WORKERS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
    if len(jobs) > _MANY_JOBS:
        release_freed()
