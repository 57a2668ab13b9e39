"""Spread two labels along a graph of nearest neighbours, after Iscen et al. (2019)."""

import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, xlog2x
from tracemend.core.errors import InputError
from tracemend.core.linalg import find_nearest_rows
from tracemend.core.parallel import one_blas_thread, thread_map
from tracemend.core.progress import progress

SOLVER_STEPS = 20

MAX_EXACT_NODES = 10_000  # up to here, starting the index would save no time
NODES_AT_ONCE = 2048


class NeighbourGraph:
    """The matrix `D^-½ (A + Aᵀ) D^-½`, where A holds each node's cubed cosines to its neighbours.

    Only A is held: the sum would take twice the memory, and forming it twice as much again.
    """

    def __init__(self, others: Indices, cosines: Floats) -> None:
        self.nodes, count = others.shape
        weights = np.maximum(cosines, 0)  # a negative cosine would become a negative weight
        weights **= 3
        index_type = sparse.get_index_dtype(maxval=others.size)  # int64 would widen all indices
        starts = np.arange(0, others.size + 1, count, dtype=index_type)
        entries = (weights.ravel().astype(float), others.ravel(), starts)
        self._nearest = sparse.csr_array(entries, shape=(self.nodes, self.nodes))
        self._scale = 1 / np.sqrt(self._symmetric_product(np.ones(self.nodes)) + 1e-12)

    def __matmul__(self, values: Floats) -> Floats:
        return np.asarray(self._scale * self._symmetric_product(self._scale * values))

    def _symmetric_product(self, values: Floats) -> Floats:
        return np.asarray(self._nearest @ values + values @ self._nearest)


def propagate(graph: NeighbourGraph, labels: Floats, alpha: float) -> tuple[Floats, Floats]:
    """Return each node's share of the label 1, and a certainty from 0 to 1.

    The first `len(labels)` nodes are the labelled ones. A node that no label reaches gets ½ and 0.
    """
    from scipy.sparse.linalg import LinearOperator, cg  # slow to import

    shape = (graph.nodes, graph.nodes)
    system = LinearOperator(shape, lambda values: values - alpha * (graph @ values), dtype=float)

    def solve(label: int) -> Floats:
        seeds, start = np.flatnonzero(labels == label), np.zeros(graph.nodes)
        start[seeds] = 1 / max(len(seeds), 1)
        return np.asarray(cg(system, start, rtol=1e-6, maxiter=SOLVER_STEPS)[0])

    with one_blas_thread():  # a long dot product is summed in one part for each thread
        reached = np.maximum(thread_map(solve, (0, 1)), 0)
    total = reached.sum(axis=0)
    shares = np.divide(reached, total, out=np.full_like(reached, 0.5), where=total > 0)
    certainty = np.maximum(1 + xlog2x(shares).sum(axis=0), 0)
    return shares[1], certainty / max(certainty.max(initial=0), 1e-12)


def find_neighbours(units: Floats, count: int) -> tuple[Indices, Floats]:
    """Return a row of `count` neighbours for each unit vector, in no order, and their cosines.

    Where too few are found, the node itself fills the row, with a cosine of -1.
    """
    search = exact_neighbours if len(units) <= MAX_EXACT_NODES else approximate_neighbours
    return search(units, min(count, len(units)))


def exact_neighbours(units: Floats, count: int) -> tuple[Indices, Floats]:
    return find_nearest_rows(units, np.arange(len(units)), count)


def approximate_neighbours(units: Floats, count: int) -> tuple[Indices, Floats]:
    """Find neighbours through a faiss index.

    faiss runs in a process of its own, since it and PyTorch each bring an OpenMP runtime, and on
    macOS and Windows the second to start can abort the program.
    """
    shape = len(units), count
    others, cosines = np.empty(shape, np.int32), np.empty(shape, np.float32)
    record, remaining = record_type(count), len(units)
    numbers = map(str, (*units.shape, count))
    # Threads that faiss and its BLAS start would make the result depend on their number.
    environment = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    environment["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    with (
        progress("Finding neighbours", len(units)) as advance,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "tracemend.learning.faiss_worker", *numbers],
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
            remaining -= len(found)
            advance(len(found))
        if_interrupted.pop_all()
    if remaining:
        raise InputError(
            f"the search for neighbours among {len(units):,} pairs ended early, with status "
            f"{index.returncode}; if memory ran out, lower --pool-size or --neighbours"
        )
    return others, cosines


def record_type(count: int) -> np.dtype[np.void]:
    """Return the layout of what the faiss process writes for each node."""
    return np.dtype([("node", "i4"), ("others", "i4", (count,)), ("cosines", "f4", (count,))])
