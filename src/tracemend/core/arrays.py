"""Array types, and the few array operations that numpy lacks."""

import math
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy import sparse

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = "sparse.csr_array[Any]"


def slices(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into consecutive slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]


def build_sparse(values: Floats, rows: Indices, columns: Indices, shape: tuple[int, int]) -> Sparse:
    """Build a CSR matrix from its entries, adding up those in the same cell."""
    from scipy import sparse  # slow to import, and only the commands that score need it

    # 64-bit indices would spread to every product, and double its size.
    return sparse.csr_array(
        (values, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape
    )


def count_matrix(rows: Indices, columns: Indices, shape: tuple[int, int]) -> Sparse:
    """Build a sparse matrix that counts how often each (row, column) occurs."""
    return build_sparse(np.ones(len(rows), np.float32), rows, columns, shape)


def rank_within(groups: Indices, values: Floats) -> Indices:
    """Rank each value in its group, from 0 for the largest. Ties keep their order."""
    table = pl.DataFrame({"group": groups, "value": -values})  # it sorts faster than numpy
    order = table.select(pl.arg_sort_by("group", "value", maintain_order=True))[:, 0].to_numpy()
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return ranks


def max_within(groups: Indices, values: Floats, size: int) -> Floats:
    """Return the largest value of each of `size` groups. An empty one gets the smallest of all."""
    maxima = np.full(size, values.min(), np.float32)
    np.maximum.at(maxima, groups, values)
    return maxima


def find_sorted(sorted_values: Indices, values: Indices) -> Indices:
    """Return the first position of each value in a sorted array, or -1."""
    if not len(sorted_values):
        return np.full(len(values), -1)
    at = np.minimum(np.searchsorted(sorted_values, values), len(sorted_values) - 1)
    return np.where(sorted_values[at] == values, at, -1)


def top_k_columns(matrix: Floats, count: int) -> Indices:
    """Return the columns of each row's `count` largest values, in no order.

    A wide row is split into groups. Its largest values lie in the groups with the largest maxima,
    which are several times as fast to find.
    """
    rows, width = matrix.shape
    if count >= width:
        return np.broadcast_to(np.arange(width), matrix.shape)
    if (size := int(math.sqrt(width / max(count, 1) / 2))) < 4:
        return np.argpartition(matrix, -count, axis=1)[:, -count:]
    groups = width // size
    maxima = matrix[:, : size * groups].reshape(rows, size, groups).max(axis=1)
    kept = top_k_columns(maxima, count)[:, None] + groups * np.arange(size)[:, None]
    leftover = np.tile(np.arange(size * groups, width), (rows, 1))
    columns = np.hstack([kept.reshape(rows, size * count), leftover])
    best = np.argpartition(np.take_along_axis(matrix, columns, 1), -count, axis=1)[:, -count:]
    return np.take_along_axis(columns, best, 1)


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(0.5 + 0.5 * np.tanh(0.5 * logits))


def logit(probabilities: Floats) -> Floats:
    clipped = np.clip(probabilities, 1e-6, 1 - 1e-6)
    return np.asarray(np.log(clipped) - np.log1p(-clipped))


def xlog2x(values: Floats) -> Floats:
    """Return x · log2 x, which is 0 at 0. scipy's `xlogy` takes three times as long."""
    return np.asarray(values * np.log2(np.maximum(values, 1e-300)))


def centred_unit_rows(vectors: Floats) -> Floats:
    """Return unit rows with their mean removed, such as the keywords that all code shares."""
    units = unit_rows(vectors)
    units -= units.sum(axis=0) / (len(units) + 1)
    return unit_rows(units)


def unit_rows(matrix: Floats) -> Floats:
    return np.asarray(matrix / (np.linalg.norm(matrix, axis=1, keepdims=True) + 1e-12))
