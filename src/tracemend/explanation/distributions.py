"""Texts as distributions of words, and what each entry of them contributes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, slices
from tracemend.core.matrices import filled, rows_of_entries
from tracemend.core.threads import in_threads
from tracemend.text.bags import Bags

# A text lacks most words, which would make every cross-entropy infinite. So as a model it is mixed
# with this much of the whole project's distribution.
SMOOTHING = 0.5

_TEXTS_AT_ONCE = 2048


class Entries(NamedTuple):
    """An entry is one word of one text. These take five times the room of the counts, so they are
    worked out where they are needed."""

    counts: Floats
    shares: Floats
    bits: Floats  # its part in the text's entropy
    lifts: Floats  # log2 of how much likelier the word is in this text's model than if it lacked it

    def at(self, which: Indices) -> "Entries":
        return Entries(*(values[which] for values in self))


@dataclass(frozen=True, eq=False)
class Side:
    """The texts of one side."""

    counts: Sparse
    floors: Floats  # by word: its probability in the model of a text that lacks it
    # By text.
    lengths: Floats
    entropies: Floats
    strangeness: Floats  # its cross-entropy under a model that has none of its words

    @classmethod
    def both(cls, bags: Bags) -> tuple[Self, Self]:
        uses = sum(side.sum(axis=0).astype(float) for side in (bags.sources, bags.targets))
        floors = SMOOTHING * np.asarray(uses) / max(np.sum(uses), 1)
        return cls._of(bags.sources, floors), cls._of(bags.targets, floors)

    @classmethod
    def _of(cls, counts: Sparse, floors: Floats) -> Self:
        def totals(block: slice) -> Floats:
            own = counts[block]
            texts, rows = own.shape[0], rows_of_entries(own)
            lengths = sums(rows, own.data, texts)
            shares = own.data / lengths[rows]
            costs = (-shares * np.log2(odds) for odds in (shares, floors[own.indices]))
            return np.column_stack([lengths, *(sums(rows, bits, texts) for bits in costs)])

        return cls(counts, floors, *by_blocks(totals, counts.shape[0]).T.copy())

    def entries(self, texts: Indices | slice, counts: Sparse) -> Entries:
        """`counts` has a row for each of these texts, with all of its words or some."""
        shares = counts.data / np.repeat(self.lengths[texts], np.diff(counts.indptr))
        lifts = np.log2(1 + (1 - SMOOTHING) * shares / self.floors[counts.indices])
        return Entries(counts.data.astype(float), shares, -shares * np.log2(shares), lifts)

    def matrix(self, texts: Indices | slice, value: Callable[[Entries], Floats]) -> Sparse:
        """A row for each of these texts, with a value for each entry."""
        counts = self.counts[texts]
        return filled(counts, value(self.entries(texts, counts)))


def by_blocks(work: Callable[[slice], Floats], texts: int) -> Floats:
    """On all cores, and with no temporary array as large as a whole side."""
    return np.concatenate(in_threads(work, slices(texts, _TEXTS_AT_ONCE) or [slice(0)]))


def sums(groups: Indices, values: Floats, size: int) -> Floats:
    return np.bincount(groups, values, size).astype(float, copy=False)  # whole numbers if empty
