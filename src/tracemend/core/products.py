"""Dot products of chosen pairs of rows, without those of all pairs in memory."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, largest, slices
from tracemend.core.blas import one_blas_thread
from tracemend.core.pairs import Pairs
from tracemend.core.threads import in_threads

_DENSE_CELLS = 1 << 19  # small enough to stay in the processor's cache
_ROWS_AT_ONCE = 4096
_COSINES_AT_ONCE = 1 << 20


def dots(lefts: Sequence[Sparse], right: Sparse, pairs: Pairs) -> Floats:
    """`left[source] · right[target]` for each left matrix (rows) and each pair (columns).

    A few sources at a time are written out densely, side by side, over only the terms that they
    have. Each pair's target row is then shifted onto its source, so one sparse product does the
    work of many look-ups.
    """
    order = np.argsort(pairs.sources, kind="stable")
    sources, starts, places = np.unique(
        pairs.sources[order], return_index=True, return_inverse=True
    )
    starts, targets = np.r_[starts, len(pairs)], pairs.targets[order]
    columns = np.zeros(right.shape[1], np.int32)  # 0 for a term that the block's sources lack
    products = np.empty((len(lefts), len(pairs)), np.float32)
    lengths = sum(left.indptr[sources + 1] - left.indptr[sources] for left in lefts)
    for block in _dense_blocks(np.asarray(lengths)):
        parts = [left[sources[block]] for left in lefts]
        terms = np.concatenate([part.indices for part in parts])
        columns[terms] = np.arange(1, len(terms) + 1)
        offsets = np.arange(block.stop - block.start, dtype=np.int32) * (len(terms) + 1)
        dense = np.zeros(len(offsets) * (len(terms) + 1), np.float32)
        span = slice(starts[block.start], starts[block.stop])
        rows = right[targets[span]]
        cells = columns.take(rows.indices)
        cells += np.repeat(offsets[places[span] - block.start], np.diff(rows.indptr))
        rows = sparse.csr_array((rows.data, cells, rows.indptr), shape=(rows.shape[0], len(dense)))
        for part, product in zip(parts, products, strict=True):
            cells = columns[part.indices] + np.repeat(offsets, np.diff(part.indptr))
            dense[cells] = part.data
            product[order[span]] = rows @ dense
            dense[cells] = 0
        columns[terms] = 0
    return products


def _dense_blocks(lengths: Indices) -> Iterator[slice]:
    """Runs of rows whose count, times their entries, is about `_DENSE_CELLS`."""
    start = 0
    while start < len(lengths):
        entries = np.cumsum(lengths[start : start + _ROWS_AT_ONCE]) + 1
        size = max(1, int((entries * np.arange(1, len(entries) + 1) <= _DENSE_CELLS).sum()))
        yield slice(start, start + size)
        start += size


def dense_dots(left: Floats, right: Floats, pairs: Pairs) -> Floats:
    """`left[source] · right[target]` for each pair."""
    products = np.empty(len(pairs), left.dtype)
    for block in slices(len(pairs), max(1, _DENSE_CELLS // left.shape[1])):
        products[block] = np.vecdot(left[pairs.sources[block]], right[pairs.targets[block]])
    return products


def entries_at(matrix: Sparse, pairs: Pairs) -> Floats:
    matrix.sort_indices()  # so that each look-up is a binary search
    return (
        np.asarray(matrix[pairs.sources, pairs.targets]) if len(pairs) else np.empty(0, np.float32)
    )


def nearest_rows(
    units: Floats, rows: Indices, count: int, *, with_self: bool = False
) -> tuple[Indices, Floats]:
    """For some rows of unit vectors, the `count` most like each, in no order, and their cosines."""
    shape = len(rows), min(count, len(units))
    others, cosines = np.empty(shape, np.int32), np.empty(shape, units.dtype)

    def search(block: slice) -> None:
        to_all = units[rows[block]] @ units.T
        if not with_self:
            to_all[np.arange(len(to_all)), rows[block]] = -1
        others[block] = largest(to_all, count)
        cosines[block] = np.take_along_axis(to_all, others[block], axis=1)

    with one_blas_thread():  # the last digits of a product depend on its threads
        in_threads(search, slices(len(rows), max(64, _COSINES_AT_ONCE // (len(units) + 1))))
    return others, cosines
