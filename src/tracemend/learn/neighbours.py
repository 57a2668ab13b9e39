"""Each node's nearest others: exactly among a few thousand, and through an index among more."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.errors import InputError
from tracemend.core.products import nearest_rows
from tracemend.core.progress import progress

MOST_EXACT = 10_000  # nodes; up to here, starting the index would save no time
NODES_AT_ONCE = 2048


def nearest(units: Floats, count: int) -> tuple[Indices, Floats]:
    """For each unit vector a row of `count` others, in no order, and their cosines with it.

    Where too few are found, the node itself fills the row, with a cosine of -1.
    """
    search = exact if len(units) <= MOST_EXACT else approximate
    return search(units, min(count, len(units)))


def exact(units: Floats, count: int) -> tuple[Indices, Floats]:
    return nearest_rows(units, np.arange(len(units)), count)


def approximate(units: Floats, count: int) -> tuple[Indices, Floats]:
    """faiss runs in a process of its own, since it and PyTorch each bring an OpenMP runtime, and
    on macOS and Windows the second to start can abort the program."""
    shape = len(units), count
    others, cosines = np.empty(shape, np.int32), np.empty(shape, np.float32)
    record, left = record_type(count), len(units)
    numbers = map(str, (*units.shape, count))
    # Threads that faiss and its BLAS start would make the result depend on their number.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    with (
        progress("Finding neighbours", len(units)) as advance,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "tracemend.learn.neighbour_process", *numbers],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environment,
        ) as index,
        ExitStack() as if_interrupted,
    ):
        if_interrupted.callback(index.kill)
        assert index.stdin
        assert index.stdout
        with suppress(OSError), index.stdin:  # its early end is reported below
            index.stdin.write(np.ascontiguousarray(units, np.float32).data)
        while data := index.stdout.read(NODES_AT_ONCE * record.itemsize):
            found = np.frombuffer(data, record, len(data) // record.itemsize)
            others[found["node"]], cosines[found["node"]] = found["others"], found["cosines"]
            left -= len(found)
            advance(len(found))
        if_interrupted.pop_all()
    if left:
        raise InputError(
            f"the search for neighbours among {len(units):,} pairs ended early, with status "
            f"{index.returncode}; if memory ran out, lower --pool-size or --neighbours"
        )
    return others, cosines


def record_type(count: int) -> np.dtype[np.void]:
    """What the index writes for each node."""
    return np.dtype([("node", "i4"), ("others", "i4", (count,)), ("cosines", "f4", (count,))])
