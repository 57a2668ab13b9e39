"""Texts as distributions of words, and what each entry of them contributes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse
from tracemend.text.bags import Bags

# A text lacks most words, which would make every cross-entropy infinite. So as a model it is mixed
# with this much of the whole project's distribution.
SMOOTHING = 0.5


@dataclass(frozen=True, eq=False)
class Side:
    """The texts of one side. An entry is one word of one text, in the order of `counts.data`."""

    counts: Sparse
    # By entry.
    shares: Floats
    bits: Floats  # its part in the text's entropy
    lifts: Floats  # log2 of how much likelier the word is in this text's model than if it lacked it
    # By text.
    lengths: Floats
    entropies: Floats
    strangeness: Floats  # its cross-entropy under a model that has none of its words

    @classmethod
    def both(cls, bags: Bags) -> tuple[Self, Self]:
        size = len(bags.vocabulary)
        uses = sum(np.bincount(c.indices, c.data, size) for c in (bags.sources, bags.targets))
        background = np.asarray(uses) / max(np.sum(uses), 1)
        return cls._of(bags.sources, background), cls._of(bags.targets, background)

    @classmethod
    def _of(cls, counts: Sparse, background: Floats) -> Self:
        texts, rows = counts.shape[0], rows_of(counts)
        lengths = sums(rows, counts.data, texts)
        shares, floor = counts.data / lengths[rows], SMOOTHING * background[counts.indices]
        bits, lifts = -shares * np.log2(shares), np.log2(1 + (1 - SMOOTHING) * shares / floor)
        strangeness = sums(rows, -shares * np.log2(floor), texts)
        return cls(counts, shares, bits, lifts, lengths, sums(rows, bits, texts), strangeness)

    def matrix(self, values: Floats | Indices) -> Sparse:
        """A value for each entry, with a row for each text."""
        counts = self.counts
        return sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)


def rows_of(matrix: Sparse) -> Indices:
    """The row of each entry."""
    return np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))


def sums(groups: Indices, values: Floats, size: int) -> Floats:
    return np.bincount(groups, values, size).astype(float, copy=False)  # whole numbers if empty


def times_log(values: Floats) -> Floats:
    """x · log2 x, which tends to 0 at 0. scipy's `xlogy` takes three times as long."""
    return np.asarray(values * np.log2(np.maximum(values, 1e-300)))
