"""Run work on several cores, and keep BLAS on one."""

import ctypes
import os
import subprocess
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

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# Each worker holds a block of work in memory, so more of them is not free. Polars knows of
# container quotas, and of POLARS_MAX_THREADS.
WORKERS = min(pl.thread_pool_size(), 8)
_MANY_ITEMS = 64

_blas_controller = cache(ThreadpoolController)
_blas_lock = Lock()
_blas_limit = ExitStack()
_blas_users = 0


def thread_map(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """Map `work` over all cores. numpy, scipy, polars and child processes release the GIL."""
    return list(thread_imap(work, items))


def thread_imap(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """Yield the results of `thread_map` in order, working only a little ahead of the caller."""
    items = list(items)
    if len(items) < 2:  # not worth a thread
        yield from map(work, items)
        return
    pool, started = ThreadPoolExecutor(WORKERS), deque[Future[_Result]]()
    try:
        for item in items:
            started.append(pool.submit(copy_context().run, work, item))
            if len(started) > 2 * WORKERS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
    if len(items) > _MANY_ITEMS:
        release_freed_memory()


def start_in_thread(work: Callable[..., _Result], *arguments: object) -> Future[_Result]:
    """Start `work` on another thread, so that the caller can do something else meanwhile."""
    pool = ThreadPoolExecutor(1)
    started = pool.submit(copy_context().run, work, *arguments)
    pool.shutdown(wait=False)
    return started


def run_module(module: str, request: bytes) -> bytes | None:
    """Run a module in a new Python process, and return its output, or None if it failed.

    Unlike `multiprocessing`, this neither forks nor imports the user's script again, so it is safe
    in notebooks, in workers and in scripts without a main guard.
    """
    if getattr(sys, "frozen", False) or not sys.executable:  # there is no interpreter to start
        return None
    try:
        return subprocess.run(
            [sys.executable, "-P", "-m", module],
            input=request,
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            check=True,
        ).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Run matrix products on one thread for the length of the block.

    Ours are so small that threads would mostly wait for each other, and their last bits would
    depend on the number of cores. The limit holds for the process, so its last user lifts it.
    """
    global _blas_users
    with _blas_lock:
        if not _blas_users:
            _blas_limit.enter_context(_blas_controller().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if not _blas_users:
                _blas_limit.close()


def release_freed_memory() -> None:
    """Return freed memory to the system. glibc keeps each thread's, up to a third of the total."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
