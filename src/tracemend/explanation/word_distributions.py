"""Represent texts as distributions of words, and find the words that pairs share."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, slices
from tracemend.core.linalg import row_indices, with_data
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.text.term_matrix import BagsOfWords

# A text lacks most words, which would make every cross-entropy infinite. So as a model it is mixed
# with this much of the whole project's distribution.
_SMOOTHING = 0.5

_TEXTS_AT_ONCE = 2048

_ENTRIES_AT_ONCE = 1 << 18


class WordEntries(NamedTuple):
    """Values for each entry, which is one word of one text.

    They take five times the memory of the counts, so they are computed only where needed.
    """

    counts: Floats
    shares: Floats
    bits: Floats  # its part in the text's entropy
    lifts: Floats  # log2 of how much likelier the word is in this text's model than if it lacked it

    def take(self, indices: Indices) -> "WordEntries":
        return WordEntries._make(values[indices] for values in self)

    def repeat(self, repeats: Indices) -> "WordEntries":
        return WordEntries._make(np.repeat(values, repeats) for values in self)


@dataclass(frozen=True, eq=False)
class WordDistributions:
    """The word counts of one side's texts, with each text's length and entropy."""

    counts: Sparse
    floors: Floats  # by word: its probability in the model of a text that lacks it
    # By text.
    lengths: Floats
    entropies: Floats
    background_cross_entropy: Floats  # its cross-entropy under a model that has none of its words

    @classmethod
    def from_counts(cls, bags: BagsOfWords) -> tuple[Self, Self]:
        """Return the sources' and the targets' distributions, smoothed by their joint counts."""
        totals = sum(side.sum(axis=0).astype(float) for side in (bags.sources, bags.targets))
        floors = _SMOOTHING * np.asarray(totals) / max(np.sum(totals), 1)
        return cls._from_side(bags.sources, floors), cls._from_side(bags.targets, floors)

    @classmethod
    def _from_side(cls, counts: Sparse, floors: Floats) -> Self:
        def totals(block: slice) -> Floats:
            own = counts[block]
            texts, rows = own.shape[0], row_indices(own)
            lengths = group_sum(rows, own.data, texts)
            shares = own.data / lengths[rows]
            costs = (
                -shares * np.log2(probabilities) for probabilities in (shares, floors[own.indices])
            )
            return np.column_stack([lengths, *(group_sum(rows, bits, texts) for bits in costs)])

        lengths, entropies, background = map_blocks(totals, counts.shape[0]).T.copy()
        return cls(
            counts=counts,
            floors=floors,
            lengths=lengths,
            entropies=entropies,
            background_cross_entropy=background,
        )

    def entries(self, texts: Indices | slice, counts: Sparse) -> WordEntries:
        """Return the entries of `counts`, whose rows hold all or some words of these texts."""
        shares = counts.data / np.repeat(self.lengths[texts], np.diff(counts.indptr))
        lifts = np.log2(1 + (1 - _SMOOTHING) * shares / self.floors[counts.indices])
        return WordEntries(
            counts=counts.data.astype(float),
            shares=shares,
            bits=-shares * np.log2(shares),
            lifts=lifts,
        )

    def matrix(self, texts: Indices | slice, value: Callable[[WordEntries], Floats]) -> Sparse:
        """Return a sparse row for each of these texts, with a value for each entry."""
        counts = self.counts[texts]
        return with_data(counts, value(self.entries(texts, counts)))


@dataclass(frozen=True, eq=False)
class SharedWords:
    """A row for each word that a pair shares.

    Every measure is a sum over these rows, plus sums over single texts.
    """

    pairs: Pairs
    pair: Indices  # the row's pair
    source: WordEntries
    target: WordEntries

    def sum_by_pair(self, values: Floats) -> Floats:
        """Add up a value of each row into a total for each pair."""
        return group_sum(self.pair, values, len(self.pairs))


@dataclass(frozen=True, eq=False)
class SharedWordFinder:
    """Finds shared words in blocks of about equal work, so memory does not grow with the pairs."""

    sources: WordDistributions
    targets: WordDistributions

    def with_all_targets(self, sources: Indices) -> Iterator[SharedWords]:
        """Yield the words that these sources share with every target, a few sources at a time."""
        (postings, entries), size = self._postings, len(self.targets.lengths)
        chosen, frequencies = self.sources.counts[sources], np.diff(postings.indptr)
        costs = group_sum(row_indices(chosen), frequencies[chosen.indices], len(sources)) + size
        for block in _split_by_cost(costs):
            own = chosen[block]
            found, repeats = postings[own.indices], frequencies[own.indices]
            yield SharedWords(
                pairs=Pairs.grid(sources[block], np.arange(size)),
                pair=np.repeat(row_indices(own) * size, repeats) + found.indices,
                source=self.sources.entries(sources[block], own).repeat(repeats),
                target=entries.take(found.data),
            )

    def split(self, pairs: Pairs) -> list[Pairs]:
        """Split pairs into blocks that are small enough for `find`."""
        left, right = (np.diff(side.counts.indptr) for side in (self.sources, self.targets))
        costs = (left[pairs.sources] + right[pairs.targets]) / 4
        return [pairs[span] for span in _split_by_cost(costs)]

    def find(self, pairs: Pairs) -> SharedWords:
        left, right = self.sources.counts[pairs.sources], self.targets.counts[pairs.targets]
        left, right = left * right.astype(bool), right * left.astype(bool)
        return SharedWords(
            pairs=pairs,
            pair=row_indices(left),
            source=self.sources.entries(pairs.sources, left),
            target=self.targets.entries(pairs.targets, right),
        )

    @cached_property
    def _postings(self) -> tuple[Sparse, WordEntries]:
        """For each word the targets that have it, each with the number of its entry."""
        counts = self.targets.counts
        numbered = with_data(counts, np.arange(counts.nnz))
        return numbered.T.tocsr(), self.targets.entries(slice(None), counts)


def map_blocks(work: Callable[[slice], Floats], texts: int) -> Floats:
    """Run `work` on blocks of texts in threads, so that no temporary array spans a whole side."""
    return np.concatenate(thread_map(work, slices(texts, _TEXTS_AT_ONCE) or [slice(0)]))


def group_sum(groups: Indices, values: Floats, size: int) -> Floats:
    return np.bincount(groups, values, size).astype(float, copy=False)  # it is int when empty


def _split_by_cost(costs: Floats) -> list[slice]:
    """Split into blocks of about equal cost. There is always one, so an empty table has columns."""
    starts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _ENTRIES_AT_ONCE)) + 1
    return list(map(slice, [0, *starts], [*starts, len(costs)]))
