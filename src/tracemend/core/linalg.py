"""Sparse matrices, row by row."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, rank_within, slices, top_k_columns
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import one_blas_thread, thread_imap, thread_map

# MERGED:
# Sparse matrices, row by row.

_ROWS_AT_ONCE = 4096


def with_data(matrix: Sparse, values: Floats | Indices) -> Sparse:
    """Other values for the same entries, in their own precision."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def with_float32_data(matrix: Sparse, values: Floats) -> Sparse:
    """Like `filled`, in single precision."""
    return with_data(matrix, values.astype(np.float32, copy=False))


def binarise(counts: Sparse, weights: Floats | None = None) -> Sparse:
    """Each term's weight, or 1, wherever the term occurs."""
    return with_float32_data(
        counts, np.ones_like(counts.data) if weights is None else weights[counts.indices]
    )


def binarise_int8(matrix: Sparse) -> Sparse:
    """Like `presence`, in a quarter of the room. It is for `dots`, as sums of it would overflow."""
    return with_data(matrix, np.ones(matrix.nnz, np.int8))


def build_in_row_blocks(work: Callable[[slice], Sparse], rows: int) -> Sparse:
    """A matrix made a few rows at a time, on all cores, so that its workings stay small."""
    return stack_rows(thread_imap(work, slices(rows, _ROWS_AT_ONCE) or [slice(0, 0)]))


def stack_rows(blocks: Iterable[Sparse]) -> Sparse:
    """Like `vstack`, which would hold all the blocks beside their copy."""
    data, indices, lengths = array("f"), array("i"), []
    for block in blocks:
        data.frombytes(block.data.astype(np.float32, copy=False).tobytes())
        indices.frombytes(block.indices.astype(np.int32, copy=False).tobytes())
        lengths.append(np.diff(block.indptr))
    starts = np.r_[0, np.cumsum(np.concatenate(lengths))].astype(np.int32)
    entries = np.frombuffer(data, np.float32), np.frombuffer(indices, np.int32), starts
    return sparse.csr_array(entries, shape=(len(starts) - 1, block.shape[1]))


def document_frequency(matrix: Sparse) -> Indices:
    """How many rows have each column."""
    counts = np.zeros(matrix.shape[1], np.int64)
    for entries in slices(matrix.nnz, 1 << 21):  # `bincount` copies its input at twice the size
        counts += np.bincount(matrix.indices[entries], minlength=len(counts))
    return counts


def row_sums(matrix: Sparse) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1], np.float32))


def row_indices(matrix: Sparse) -> Indices:
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def l2_normalise(matrix: Sparse) -> Sparse:
    return divide_rows(matrix, np.sqrt(row_sums(with_float32_data(matrix, matrix.data**2))) + 1e-12)


def l1_normalise(matrix: Sparse, smoothing: float = 1e-12) -> Sparse:
    """Each row divided by its sum, to which `rest` is added."""
    return divide_rows(matrix, row_sums(matrix) + smoothing)


def divide_rows(matrix: Sparse, divisors: Floats) -> Sparse:
    """In the finer precision of the two."""
    return with_data(matrix, matrix.data / np.repeat(divisors, np.diff(matrix.indptr)))


def keep_top_k(matrix: Sparse, count: int) -> Sparse:
    """Only the `count` largest entries of each row."""
    return _without(matrix, rank_within(row_indices(matrix), matrix.data) >= count)


def keep_within_budget(
    matrix: Sparse, costs: Indices, budget: int, priorities: Floats | None = None
) -> Sparse:
    """Only each row's entries in the cheapest columns, as many as the budget pays for.

    Given a `worth` for each entry, the worthiest are paid for first.
    """
    rows = row_indices(matrix)
    order = np.lexsort((costs[matrix.indices] if priorities is None else -priorities, rows))
    spent = np.r_[0, np.cumsum(costs[matrix.indices[order]])]
    return _without(matrix, order[spent[1:] - spent[matrix.indptr[rows]] > budget])


def top_k_entries(found: Sparse, count: int) -> tuple[Indices, Floats]:
    """The columns and values of each row's largest entries. Zeros fill up a row that has few."""
    count, sizes = min(count, found.shape[1]), np.diff(found.indptr)
    shape = found.shape[0], max(sizes.max(), count)
    values, columns = np.zeros(shape, np.float32), np.tile(np.arange(shape[1]), (shape[0], 1))
    is_entry = columns < sizes[:, None]
    values[is_entry], columns[is_entry] = found.data, found.indices
    best = top_k_columns(values, count)
    return np.take_along_axis(columns, best, 1), np.take_along_axis(values, best, 1)


def _without(matrix: Sparse, entries: Indices | Mask) -> Sparse:
    pruned = matrix.copy()
    pruned.data[entries] = 0
    pruned.eliminate_zeros()
    return pruned


# MERGED:
# Dot products of chosen pairs of rows, without those of all pairs in memory.

_DENSE_CELLS = 1 << 19  # small enough to stay in the processor's cache
_PRODUCT_ROWS_AT_ONCE = 4096
_COSINES_AT_ONCE = 1 << 20


def pair_dots(lefts: Sequence[Sparse], right: Sparse, pairs: Pairs) -> Floats:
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
        entries = np.cumsum(lengths[start : start + _PRODUCT_ROWS_AT_ONCE]) + 1
        size = max(1, int((entries * np.arange(1, len(entries) + 1) <= _DENSE_CELLS).sum()))
        yield slice(start, start + size)
        start += size


def dense_pair_dots(left: Floats, right: Floats, pairs: Pairs) -> Floats:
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


def find_nearest_rows(
    units: Floats, rows: Indices, count: int, *, with_self: bool = False
) -> tuple[Indices, Floats]:
    """For some rows of unit vectors, the `count` most like each, in no order, and their cosines."""
    shape = len(rows), min(count, len(units))
    others, cosines = np.empty(shape, np.int32), np.empty(shape, units.dtype)

    def search(block: slice) -> None:
        to_all = units[rows[block]] @ units.T
        if not with_self:
            to_all[np.arange(len(to_all)), rows[block]] = -1
        others[block] = top_k_columns(to_all, count)
        cosines[block] = np.take_along_axis(to_all, others[block], axis=1)

    with one_blas_thread():  # the last digits of a product depend on its threads
        thread_map(search, slices(len(rows), max(64, _COSINES_AT_ONCE // (len(units) + 1))))
    return others, cosines
