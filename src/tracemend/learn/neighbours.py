"""Each node's nearest others: exactly among a few thousand, and through an index among more."""

import os
import subprocess
import sys
from contextlib import suppress

import numpy as np

from tracemend.core.arrays import Floats, Indices, largest, slices
from tracemend.core.blas import one_blas_thread
from tracemend.core.errors import InputError
from tracemend.core.progress import progress
from tracemend.core.threads import in_threads

MOST_EXACT = 10_000  # nodes; up to here, starting the index would save no time
NODES_AT_ONCE = 2048

_CELLS_AT_ONCE = 1 << 20


def nearest(units: Floats, count: int) -> tuple[Indices, Floats]:
    """For each unit vector a row of `count` others, in no order, and their cosines with it.

    Where too few are found, the node itself fills the row, with a cosine of -1.
    """
    search = exact if len(units) <= MOST_EXACT else approximate
    return search(units, min(count, len(units)))


def exact(units: Floats, count: int) -> tuple[Indices, Floats]:
    others, cosines = _rows(len(units), count)

    def search(block: slice) -> None:
        to_all = units[block] @ units.T
        np.fill_diagonal(to_all[:, block], -1)
        others[block] = largest(to_all, count)
        cosines[block] = np.take_along_axis(to_all, others[block], axis=1)

    with one_blas_thread():  # the last digits of a product depend on its threads
        in_threads(search, slices(len(units), max(1, _CELLS_AT_ONCE // len(units))))
    return others, cosines


def approximate(units: Floats, count: int) -> tuple[Indices, Floats]:
    """faiss runs in a process of its own, since it and PyTorch each bring an OpenMP runtime, and
    on macOS and Windows the second to start can abort the program."""
    others, cosines = _rows(len(units), count)
    record, left = record_type(count), len(units)
    numbers = map(str, (*units.shape, count))
    # Threads that faiss and its BLAS start would make the result depend on their number.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    with (
        progress("Finding neighbours", len(units)) as advance,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "tracemend.learn.index", *numbers],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        ) as index,
    ):
        assert index.stdin
        assert index.stdout
        with suppress(BrokenPipeError), index.stdin:  # its early end is reported below
            index.stdin.write(np.ascontiguousarray(units, np.float32).data)
        while data := index.stdout.read(NODES_AT_ONCE * record.itemsize):
            found = np.frombuffer(data, record, len(data) // record.itemsize)
            others[found["node"]], cosines[found["node"]] = found["others"], found["cosines"]
            left -= len(found)
            advance(len(found))
    if left:
        raise InputError(
            f"the search for neighbours among {len(units):,} pairs ended early, with status "
            f"{index.returncode}; if memory ran out, lower --pool-size or --neighbours"
        )
    return others, cosines


def record_type(count: int) -> np.dtype[np.void]:
    """What the index writes for each node."""
    return np.dtype([("node", "i4"), ("others", "i4", (count,)), ("cosines", "f4", (count,))])


def _rows(nodes: int, count: int) -> tuple[Indices, Floats]:
    return np.empty((nodes, count), np.int32), np.empty((nodes, count), np.float32)
