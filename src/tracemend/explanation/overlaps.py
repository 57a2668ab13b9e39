"""The words that pairs share. Every measure is a sum over these, plus sums over single texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse
from tracemend.core.pairs import Pairs
from tracemend.explanation.distributions import Side, rows_of, sums

_ENTRIES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Overlap:
    """A row for each word that a pair shares."""

    pairs: Pairs
    pair: Indices  # the row's pair
    left: Indices  # its entry among the sources'
    right: Indices  # and among the targets'

    def total(self, values: Floats) -> Floats:
        """From a value for each row to a sum for each pair."""
        return sums(self.pair, values, len(self.pairs))


class Overlaps:
    """Finds them in blocks of about equal work, so that memory does not grow with the pairs."""

    def __init__(self, sources: Side, targets: Side) -> None:
        self._sources, self._targets = (_numbered(side) for side in (sources, targets))

    def with_all_targets(self, sources: Indices) -> Iterator[Overlap]:
        postings, size = self._postings, self._targets.shape[0]
        chosen, holders = self._sources[sources], np.diff(postings.indptr)
        for block in _blocks(sums(rows_of(chosen), holders[chosen.indices], len(sources)) + size):
            own = chosen[block]
            found, repeats = postings[own.indices], holders[own.indices]
            yield Overlap(
                Pairs.grid(sources[block], np.arange(size)),
                np.repeat(rows_of(own) * size, repeats) + found.indices,
                np.repeat(own.data - 1, repeats),
                found.data - 1,
            )

    def of(self, pairs: Pairs) -> Iterator[Overlap]:
        sizes = np.diff(self._sources.indptr), np.diff(self._targets.indptr)
        for block in _blocks((sizes[0][pairs.sources] + sizes[1][pairs.targets]) / 8):
            some = pairs[block]
            left, right = self._sources[some.sources], self._targets[some.targets]
            left, right = left * right.astype(bool), right * left.astype(bool)
            yield Overlap(some, rows_of(left), left.data - 1, right.data - 1)

    @cached_property
    def _postings(self) -> Sparse:
        return self._targets.T.tocsr()


def _numbered(side: Side) -> Sparse:
    """Each entry's own number, from 1, as sparse operations drop zeros."""
    return side.matrix(np.arange(1, side.counts.nnz + 1))


def _blocks(costs: Floats) -> list[slice]:
    """At least one, so that no pairs still give a table with its columns."""
    starts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _ENTRIES_AT_ONCE)) + 1
    return list(map(slice, [0, *starts], [*starts, len(costs)]))
