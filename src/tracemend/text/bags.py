"""Sequences of terms, as counts over one vocabulary."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Sparse, incidence
from tracemend.core.matrices import rows_divided


@dataclass(frozen=True, eq=False)
class Bags:
    """Column `n` of both matrices counts the term `vocabulary[n]`."""

    vocabulary: pl.Series  # sorted
    sources: Sparse
    targets: Sparse
    words: pl.Series  # how each term is usually spelt

    @classmethod
    def of(cls, sequences: pl.Series, sources: int) -> Self:
        """From a list of terms for each source, and then one for each target."""
        terms = sequences.explode(empty_as_null=False)
        vocabulary = terms.unique().sort()
        rows = np.repeat(np.arange(len(sequences)), sequences.list.len().to_numpy())
        columns = terms.cast(pl.Enum(vocabulary)).to_physical().to_numpy()
        counts = incidence(rows, columns, (len(sequences), len(vocabulary)))
        return cls(vocabulary, counts[:sources], counts[sources:], vocabulary)


def distributions(counts: Sparse) -> Sparse:
    """Each row's relative frequencies, in double precision."""
    precise = counts.astype(float)
    return rows_divided(precise, np.asarray(precise.sum(axis=1), float))


def shared_sums(left: Sparse, right: Sparse, share: Callable[[Floats, Floats], Floats]) -> Floats:
    """Like `left @ right.T`, with `share` of two entries in place of their product."""
    postings = right.T.tocsr()
    sums = np.zeros((left.shape[0], right.shape[0]))
    for row, span in enumerate(map(slice, left.indptr, left.indptr[1:])):
        holders = postings[left.indices[span]]
        own = np.repeat(left.data[span], np.diff(holders.indptr))
        sums[row] = np.bincount(holders.indices, share(own, holders.data), right.shape[0])
    return sums
