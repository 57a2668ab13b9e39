"""Row-wise operations on sparse matrices, and dot products of chosen pairs of rows."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, rank_within, slices, top_k_columns
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import one_blas_thread, thread_imap, thread_map

_ROWS_AT_ONCE = 4096
_DENSE_CELLS = 1 << 18  # small enough to stay in the processor's cache
_COSINES_AT_ONCE = 1 << 20
_COMMON_SHARE = 0.04  # of the targets; a term in more of them is faster to handle densely
_MAX_COMMON_CELLS = 1 << 22


def with_data(matrix: Sparse, values: Floats | Indices) -> Sparse:
    """Return a matrix with the same entries and other values, in their own precision."""
    return sparse.csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def with_float32_data(matrix: Sparse, values: Floats) -> Sparse:
    """Return a matrix with the same entries and other values, in single precision."""
    return with_data(matrix, values.astype(np.float32, copy=False))


def binarise(counts: Sparse, weights: Floats | None = None) -> Sparse:
    """Replace each count by 1, or by its column's weight."""
    return with_float32_data(
        counts, np.ones_like(counts.data) if weights is None else weights[counts.indices]
    )


def binarise_int8(matrix: Sparse) -> Sparse:
    """Replace each count by a one-byte 1. Use it for `pair_dots`, as its sums would overflow."""
    return with_data(matrix, np.ones(matrix.nnz, np.int8))


def build_in_row_blocks(work: Callable[[slice], Sparse], rows: int) -> Sparse:
    """Build a matrix in parallel blocks of rows, so that intermediate results stay small."""
    return stack_rows(thread_imap(work, slices(rows, _ROWS_AT_ONCE) or [slice(0, 0)]))


def stack_rows(blocks: Iterable[Sparse]) -> Sparse:
    """Stack blocks as they come. `vstack` would hold all of them beside their copy."""
    data, indices, lengths = array("f"), array("i"), []
    for block in blocks:
        data.frombytes(block.data.astype(np.float32, copy=False).tobytes())
        indices.frombytes(block.indices.astype(np.int32, copy=False).tobytes())
        lengths.append(np.diff(block.indptr))
    starts = np.r_[0, np.cumsum(np.concatenate(lengths))].astype(np.int32)
    entries = np.frombuffer(data, np.float32), np.frombuffer(indices, np.int32), starts
    return sparse.csr_array(entries, shape=(len(starts) - 1, block.shape[1]))


def document_frequency(matrix: Sparse) -> Indices:
    """Count, for each column, the rows that have an entry in it."""
    counts = np.zeros(matrix.shape[1], np.int64)
    for entries in slices(matrix.nnz, 1 << 21):  # `bincount` copies its input at twice the size
        counts += np.bincount(matrix.indices[entries], minlength=len(counts))
    return counts


def row_sums(matrix: Sparse) -> Floats:
    return np.asarray(matrix @ np.ones(matrix.shape[1], np.float32))


def row_indices(matrix: Sparse) -> Indices:
    """Return the row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def l2_normalise(matrix: Sparse) -> Sparse:
    return divide_rows(matrix, np.sqrt(row_sums(with_float32_data(matrix, matrix.data**2))) + 1e-12)


def l1_normalise(matrix: Sparse, smoothing: float = 1e-12) -> Sparse:
    """Divide each row by its sum plus `smoothing`."""
    return divide_rows(matrix, row_sums(matrix) + smoothing)


def divide_rows(matrix: Sparse, divisors: Floats) -> Sparse:
    """Divide each row by its divisor, in the higher precision of the two."""
    return with_data(matrix, matrix.data / np.repeat(divisors, np.diff(matrix.indptr)))


def drop_zeros(matrix: Sparse) -> Sparse:
    """Return a copy without the entries that are 0."""
    return _drop_entries(matrix, matrix.data == 0)


def keep_top_k(matrix: Sparse, count: int) -> Sparse:
    """Keep only the `count` largest entries of each row."""
    return _drop_entries(matrix, rank_within(row_indices(matrix), matrix.data) >= count)


def keep_within_budget(
    matrix: Sparse, costs: Indices, budget: int, priorities: Floats | None = None
) -> Sparse:
    """Keep as many of each row's entries as the budget pays for, given each column's cost.

    The cheapest entries are kept first, or else those with the highest `priorities`.
    """
    rows = row_indices(matrix)
    order = np.lexsort((costs[matrix.indices] if priorities is None else -priorities, rows))
    spent = np.r_[0, np.cumsum(costs[matrix.indices[order]])]
    return _drop_entries(matrix, order[spent[1:] - spent[matrix.indptr[rows]] > budget])


def top_k_entries(matrix: Sparse, count: int) -> tuple[Indices, Floats]:
    """Return the columns and values of each row's largest entries, padded with zeros."""
    count, sizes = min(count, matrix.shape[1]), np.diff(matrix.indptr)
    shape = matrix.shape[0], max(sizes.max(), count)
    values, columns = np.zeros(shape, np.float32), np.tile(np.arange(shape[1]), (shape[0], 1))
    is_entry = columns < sizes[:, None]
    values[is_entry], columns[is_entry] = matrix.data, matrix.indices
    best = top_k_columns(values, count)
    return np.take_along_axis(columns, best, 1), np.take_along_axis(values, best, 1)


def _drop_entries(matrix: Sparse, entries: Indices | Mask) -> Sparse:
    pruned = matrix.copy()
    pruned.data[entries] = 0
    pruned.eliminate_zeros()
    return pruned


class Postings:
    """An index of rows by their terms, for the dot products of queries with all of those rows.

    Nearly all the work comes from a few common terms. Their weights are held densely, so that the
    processor can add many at a time.
    """

    def __init__(self, rows: Sparse) -> None:
        by_term = rows.T.tocsr()
        sizes = np.diff(by_term.indptr)
        commonest = np.argsort(-sizes, kind="stable")[: _MAX_COMMON_CELLS // rows.shape[0]]
        self._common_terms = commonest[sizes[commonest] > _COMMON_SHARE * rows.shape[0]]
        self._common = by_term[self._common_terms].toarray()
        self._rare = _drop_entries(by_term, np.isin(row_indices(by_term), self._common_terms))

    def dots(self, queries: Sparse) -> Floats:
        """Return `queries @ rows.T`, as a dense matrix."""
        hits = self._rare[queries.indices]
        hits.data *= np.repeat(queries.data, np.diff(hits.indptr))
        # A query's hits are joined into one row, and `toarray` adds up those in the same column.
        entries = hits.data, hits.indices, hits.indptr[queries.indptr]
        products = sparse.csr_array(entries, shape=(queries.shape[0], hits.shape[1])).toarray()
        products += queries[:, self._common_terms] @ self._common
        return np.asarray(products)


def pair_dots(lefts: Sequence[Sparse], right: Sparse, pairs: Pairs) -> Floats:
    """Return `left[source] · right[target]` for each left matrix (rows) and pair (columns).

    A few sources at a time are written out densely, side by side, over only the terms that they
    have. Each pair's target row is then shifted onto its source, so one sparse product does the
    work of many look-ups.
    """
    order = np.argsort(pairs.sources, kind="stable")
    pairs = pairs[order]
    starts = np.flatnonzero(np.diff(pairs.sources, prepend=-1, append=-1))  # of each source's run
    lefts = [left[pairs.sources[starts[:-1]]] for left in lefts]
    lengths = np.sum([np.diff(left.indptr) for left in lefts], axis=0)
    columns = np.zeros(right.shape[1], np.int32)  # 0 for a term that the block's sources lack
    dense = np.zeros(max(_DENSE_CELLS, lengths.max(initial=0) + 1), np.float32)
    products = np.empty((len(lefts), len(pairs)), np.float32)
    for block in _dense_blocks(lengths):
        edges = slice(block.start, block.stop + 1)
        parts = [_entries_of_rows(left, block) for left in lefts]
        terms = np.concatenate([indices for indices, _, _ in parts])
        columns[terms] = np.arange(1, len(terms) + 1)
        offsets = np.arange(block.stop - block.start, dtype=np.int32) * (len(terms) + 1)
        span = slice(starts[block.start], starts[block.stop])
        rows = right[pairs.targets[span]]
        cells = columns.take(rows.indices)
        cells += np.repeat(offsets, np.diff(rows.indptr[starts[edges] - span.start]))
        rows = sparse.csr_array((rows.data, cells, rows.indptr), shape=(rows.shape[0], len(dense)))
        for (indices, values, counts), product in zip(parts, products, strict=True):
            cells = columns[indices] + np.repeat(offsets, counts)
            dense[cells] = values
            product[order[span]] = rows @ dense
            dense[cells] = 0
        columns[terms] = 0
    return products


def _entries_of_rows(matrix: Sparse, rows: slice) -> tuple[Indices, Floats, Indices]:
    """Return the columns and the values in a run of rows, and how many each row has."""
    edges = matrix.indptr[rows.start : rows.stop + 1]
    entries = slice(edges[0], edges[-1])
    return matrix.indices[entries].astype(np.intp), matrix.data[entries], np.diff(edges)


def _dense_blocks(lengths: Indices) -> Iterator[slice]:
    """Yield blocks of rows whose number, times their entries, is about `_DENSE_CELLS`."""
    start = 0
    while start < len(lengths):
        entries = np.cumsum(lengths[start : start + _ROWS_AT_ONCE]) + 1
        size = max(1, int((entries * np.arange(1, len(entries) + 1) <= _DENSE_CELLS).sum()))
        yield slice(start, start + size)
        start += size


def dense_pair_dots(left: Floats, right: Floats, pairs: Pairs) -> Floats:
    """Return `left[source] · right[target]` for each pair."""
    products = np.empty(len(pairs), left.dtype)
    for block in slices(len(pairs), max(1, _DENSE_CELLS // left.shape[1])):
        products[block] = np.vecdot(left[pairs.sources[block]], right[pairs.targets[block]])
    return products


def entries_at(matrix: Sparse, pairs: Pairs) -> Floats:
    """Return `matrix[source, target]` for each pair."""
    matrix.sort_indices()  # so that each look-up is a binary search
    if not len(pairs):
        return np.empty(0, np.float32)
    return np.asarray(matrix[pairs.sources, pairs.targets])


def find_nearest_rows(
    units: Floats, rows: Indices, count: int, *, with_self: bool = False
) -> tuple[Indices, Floats]:
    """Return the `count` nearest unit vectors to each of `rows`, unordered, and their cosines."""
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
