"""Weights for term counts, and dot products for chosen pairs of rows."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Sparse, rank_within, slices
from tracemend.core.pairs import Pairs

_DENSE_CELLS = 1 << 19  # small enough to stay in the processor's cache


def with_values(matrix: Sparse, values: Floats) -> Sparse:
    data = values.astype(np.float32, copy=False)
    return sparse.csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def inverse_frequencies(*matrices: Sparse) -> Floats:
    """How rare each term is among the rows of all the matrices: near 0 in all, 1 in one alone."""
    rows = sum(matrix.shape[0] for matrix in matrices)
    holding = sum(np.bincount(matrix.indices, minlength=matrix.shape[1]) for matrix in matrices)
    return np.asarray(np.log((rows + 2) / np.maximum(holding, 1)) / np.log(rows + 2), np.float32)


def tf_idf(counts: Sparse, weights: Floats) -> Sparse:
    """Rows of length 1, with sublinear counts."""
    return normalised(with_values(counts, (1 + np.log(counts.data)) * weights[counts.indices]))


def presence(counts: Sparse, weights: Floats | None = None) -> Sparse:
    """Each term's weight, or 1, wherever the term occurs."""
    return with_values(
        counts, np.ones_like(counts.data) if weights is None else weights[counts.indices]
    )


def normalised(matrix: Sparse) -> Sparse:
    lengths = np.sqrt(row_sums(with_values(matrix, matrix.data**2)))
    return with_values(matrix, matrix.data / np.repeat(lengths + 1e-12, np.diff(matrix.indptr)))


def shares(matrix: Sparse, rest: float = 1e-12) -> Sparse:
    """Each row divided by its sum, to which `rest` is added."""
    return with_values(
        matrix, matrix.data / np.repeat(row_sums(matrix) + rest, np.diff(matrix.indptr))
    )


def strongest(matrix: Sparse, count: int) -> Sparse:
    """Only the `count` largest entries of each row."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    pruned = matrix.copy()
    pruned.data[rank_within(rows, matrix.data) >= count] = 0
    pruned.eliminate_zeros()
    return pruned


def row_sums(matrix: Sparse) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1], np.float32))


def dots(lefts: Sequence[Sparse], right: Sparse, pairs: Pairs) -> Floats:
    """`left[source] · right[target]` for each left matrix (rows) and each pair (columns).

    A few sources at a time are written out densely, side by side. Each pair's target row is then
    shifted onto its source, so one sparse product does the work of many look-ups.
    """
    order = np.argsort(pairs.sources, kind="stable")
    sources, starts, places = np.unique(
        pairs.sources[order], return_index=True, return_inverse=True
    )
    starts, targets = np.r_[starts, len(pairs)], pairs.targets[order]
    width = max(right.shape[1], 1)
    size = max(1, _DENSE_CELLS // width)
    dense = np.zeros((len(lefts), size * width), np.float32)
    lefts = [left[sources] for left in lefts]
    cells = [
        left.indices + np.repeat(np.arange(len(sources)) % size * width, np.diff(left.indptr))
        for left in lefts
    ]
    products = np.empty((len(lefts), len(pairs)), np.float32)
    for block in slices(len(sources), size):
        span = slice(starts[block.start], starts[block.stop])
        rows = right[targets[span]]
        shifts = np.repeat((places[span] % size * width).astype(np.int32), np.diff(rows.indptr))
        shifted = (rows.data, rows.indices + shifts, rows.indptr)
        rows = sparse.csr_array(shifted, shape=(rows.shape[0], size * width))
        for left, at, buffer, product in zip(lefts, cells, dense, products, strict=True):
            entries = slice(left.indptr[block.start], left.indptr[block.stop])
            buffer[at[entries]] = left.data[entries]
            product[order[span]] = rows @ buffer
            buffer[at[entries]] = 0
    return products


def entries_at(matrix: Sparse, pairs: Pairs) -> Floats:
    matrix.sort_indices()  # so that each look-up is a binary search
    return (
        np.asarray(matrix[pairs.sources, pairs.targets]) if len(pairs) else np.empty(0, np.float32)
    )
