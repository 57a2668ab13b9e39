"""Spread two labels along a graph of nearest neighbours, after Iscen et al. (2019)."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.special import entr

from tracemend.core.arrays import Floats, Sparse, largest, slices, unit_rows

SOLVER_STEPS = 20

_CELLS_AT_ONCE = 1 << 20


def propagate(
    descriptors: Floats, labels: Floats, neighbours: int, alpha: float
) -> tuple[Floats, Floats]:
    """For each node its share of the label 1, and a certainty from 0 to 1.

    The first `len(labels)` nodes are the labelled ones. A node that no label reaches gets ½ and 0.
    """
    graph = neighbour_graph(descriptors, neighbours)
    system = sparse.eye_array(len(descriptors), format="csr") - alpha * graph
    spread = np.zeros((2, len(descriptors)))
    for label in (0, 1):
        seeds = np.flatnonzero(labels == label)
        spread[label, seeds] = 1 / max(len(seeds), 1)
        spread[label] = cg(system, spread[label], rtol=1e-6, maxiter=SOLVER_STEPS)[0]
    spread = np.maximum(spread, 0)
    total = spread.sum(axis=0)
    shares = np.divide(spread, total, out=np.full_like(spread, 0.5), where=total > 0)
    certainty = np.maximum(1 - entr(shares).sum(axis=0) / np.log(2), 0)
    return shares[1], certainty / max(certainty.max(initial=0), 1e-12)


def neighbour_graph(descriptors: Floats, neighbours: int) -> Sparse:
    """`D^-½ (A + Aᵀ) D^-½`, where A holds the cubed cosines to each node's nearest others."""
    nodes = len(descriptors)
    units = unit_rows(descriptors)
    columns, weights = [], []
    for block in slices(nodes, max(1, _CELLS_AT_ONCE // nodes)):
        cosines = units[block] @ units.T
        np.fill_diagonal(cosines[:, block], -1)
        columns.append(largest(cosines, neighbours))
        # A negative cosine would become a negative weight.
        weights.append(np.maximum(np.take_along_axis(cosines, columns[-1], axis=1), 0) ** 3)
    starts = np.arange(nodes + 1) * min(neighbours, nodes)
    entries = (np.concatenate(weights).ravel(), np.concatenate(columns).ravel(), starts)
    nearest = sparse.csr_array(entries, shape=(nodes, nodes), dtype=float)
    both_ways = nearest + nearest.T
    scale = sparse.diags_array(1 / np.sqrt(both_ways.sum(axis=1) + 1e-12))
    return sparse.csr_array(scale @ both_ways @ scale)
