"""The words that pairs share. Every measure is a sum over these, plus sums over single texts."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse
from tracemend.core.matrices import filled, rows_of_entries
from tracemend.core.pairs import Pairs
from tracemend.explanation.distributions import Entries, Side, sums

_ENTRIES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Overlap:
    """A row for each word that a pair shares."""

    pairs: Pairs
    pair: Indices  # the row's pair
    left: Entries  # in the source
    right: Entries  # and in the target

    def total(self, values: Floats) -> Floats:
        """From a value for each row to a sum for each pair."""
        return sums(self.pair, values, len(self.pairs))


@dataclass(frozen=True, eq=False)
class Overlaps:
    """Finds them in blocks of about equal work, so that memory does not grow with the pairs."""

    sources: Side
    targets: Side

    def with_all_targets(self, sources: Indices) -> Iterator[Overlap]:
        (postings, entries), size = self._postings, len(self.targets.lengths)
        chosen, holders = self.sources.counts[sources], np.diff(postings.indptr)
        for block in _blocks(
            sums(rows_of_entries(chosen), holders[chosen.indices], len(sources)) + size
        ):
            own = chosen[block]
            found, repeats = postings[own.indices], holders[own.indices]
            left = self.sources.entries(sources[block], own)
            yield Overlap(
                Pairs.grid(sources[block], np.arange(size)),
                np.repeat(rows_of_entries(own) * size, repeats) + found.indices,
                Entries(*(np.repeat(values, repeats) for values in left)),
                entries.at(found.data),
            )

    def in_blocks(self, pairs: Pairs) -> list[Pairs]:
        left, right = (np.diff(side.counts.indptr) for side in (self.sources, self.targets))
        return [pairs[span] for span in _blocks((left[pairs.sources] + right[pairs.targets]) / 4)]

    def of(self, pairs: Pairs) -> Overlap:
        left, right = self.sources.counts[pairs.sources], self.targets.counts[pairs.targets]
        left, right = left * right.astype(bool), right * left.astype(bool)
        entries = (
            self.sources.entries(pairs.sources, left),
            self.targets.entries(pairs.targets, right),
        )
        return Overlap(pairs, rows_of_entries(left), *entries)

    @cached_property
    def _postings(self) -> tuple[Sparse, Entries]:
        """For each word the targets that have it, each with the number of its entry."""
        counts = self.targets.counts
        numbered = filled(counts, np.arange(counts.nnz))
        return numbered.T.tocsr(), self.targets.entries(slice(None), counts)


def _blocks(costs: Floats) -> list[slice]:
    """At least one, so that no pairs still give a table with its columns."""
    starts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _ENTRIES_AT_ONCE)) + 1
    return list(map(slice, [0, *starts], [*starts, len(costs)]))
