"""Spread work over the cores."""

import ctypes
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import copy_context
from functools import cache
from threading import Lock
from typing import TypeVar

import polars as pl
from threadpoolctl import ThreadpoolController

# MERGED:
# Give freed memory back to the system.


def release_freed_memory() -> None:
    """glibc keeps what each thread has freed, which after a long job can be a third of all."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


# MERGED:
# Spread work over the cores.

Job = TypeVar("Job")
Result = TypeVar("Result")

# Each worker holds a block of work in memory, so more of them is not free. Polars knows of
# container quotas, and of POLARS_MAX_THREADS.
WORKERS = min(pl.thread_pool_size(), 8)
_MANY_JOBS = 64


def thread_map(work: Callable[[Job], Result], jobs: Iterable[Job]) -> list[Result]:
    """Map over all cores. numpy, scipy, polars and child processes all release the GIL."""
    return list(thread_imap(work, jobs))


def thread_imap(work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[Result]:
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
        release_freed_memory()


# MERGED:
# Keep matrix products on one thread.

_libraries = cache(ThreadpoolController)
_lock, _limit, _holders = Lock(), ExitStack(), 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Ours are so small that threads would mostly wait for each other, and their last bits would
    depend on the number of cores. The limit is the process's, so the last to leave lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
