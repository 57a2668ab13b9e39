"""Spread two labels along a graph of nearest neighbours, after Iscen et al. (2019)."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, cg

from tracemend.core.arrays import Floats, Indices, times_log
from tracemend.core.blas import one_blas_thread
from tracemend.core.threads import in_threads

SOLVER_STEPS = 20


class Graph:
    """`D^-½ (A + Aᵀ) D^-½`, where A holds the cubed cosines to each node's nearest others.

    Only A is held: the sum would take twice the memory, and forming it twice as much again.
    """

    def __init__(self, others: Indices, cosines: Floats) -> None:
        self.nodes, count = others.shape
        weights = np.maximum(cosines, 0)  # a negative cosine would become a negative weight
        weights **= 3
        narrowest = sparse.get_index_dtype(maxval=others.size)  # wide starts widen all the indices
        starts = np.arange(0, others.size + 1, count, dtype=narrowest)
        entries = (weights.ravel().astype(float), others.ravel(), starts)
        self._nearest = sparse.csr_array(entries, shape=(self.nodes, self.nodes))
        self._scale = 1 / np.sqrt(self._both_ways(np.ones(self.nodes)) + 1e-12)

    def __matmul__(self, values: Floats) -> Floats:
        return np.asarray(self._scale * self._both_ways(self._scale * values))

    def _both_ways(self, values: Floats) -> Floats:
        return np.asarray(self._nearest @ values + values @ self._nearest)


def propagate(graph: Graph, labels: Floats, alpha: float) -> tuple[Floats, Floats]:
    """For each node its share of the label 1, and a certainty from 0 to 1.

    The first `len(labels)` nodes are the labelled ones. A node that no label reaches gets ½ and 0.
    """
    shape = (graph.nodes, graph.nodes)
    system = LinearOperator(shape, lambda values: values - alpha * (graph @ values), dtype=float)

    def solve(label: int) -> Floats:
        seeds, start = np.flatnonzero(labels == label), np.zeros(graph.nodes)
        start[seeds] = 1 / max(len(seeds), 1)
        return np.asarray(cg(system, start, rtol=1e-6, maxiter=SOLVER_STEPS)[0])

    with one_blas_thread():  # a long dot product is summed in one part for each thread
        spread = np.maximum(in_threads(solve, (0, 1)), 0)
    total = spread.sum(axis=0)
    shares = np.divide(spread, total, out=np.full_like(spread, 0.5), where=total > 0)
    certainty = np.maximum(1 + times_log(shares).sum(axis=0), 0)
    return shares[1], certainty / max(certainty.max(initial=0), 1e-12)
