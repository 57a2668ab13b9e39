"""Texts as distributions of words, and what each entry of them contributes."""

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

# MERGED:
# Texts as distributions of words, and what each entry of them contributes.

# A text lacks most words, which would make every cross-entropy infinite. So as a model it is mixed
# with this much of the whole project's distribution.
SMOOTHING = 0.5

_TEXTS_AT_ONCE = 2048


class WordEntries(NamedTuple):
    """An entry is one word of one text. These take five times the room of the counts, so they are
    worked out where they are needed."""

    counts: Floats
    shares: Floats
    bits: Floats  # its part in the text's entropy
    lifts: Floats  # log2 of how much likelier the word is in this text's model than if it lacked it

    def take(self, which: Indices) -> "WordEntries":
        return WordEntries(*(values[which] for values in self))


@dataclass(frozen=True, eq=False)
class WordDistributions:
    """The texts of one side."""

    counts: Sparse
    floors: Floats  # by word: its probability in the model of a text that lacks it
    # By text.
    lengths: Floats
    entropies: Floats
    background_cross_entropy: Floats  # its cross-entropy under a model that has none of its words

    @classmethod
    def from_counts(cls, bags: BagsOfWords) -> tuple[Self, Self]:
        uses = sum(side.sum(axis=0).astype(float) for side in (bags.sources, bags.targets))
        floors = SMOOTHING * np.asarray(uses) / max(np.sum(uses), 1)
        return cls._from_side(bags.sources, floors), cls._from_side(bags.targets, floors)

    @classmethod
    def _from_side(cls, counts: Sparse, floors: Floats) -> Self:
        def totals(block: slice) -> Floats:
            own = counts[block]
            texts, rows = own.shape[0], row_indices(own)
            lengths = group_sum(rows, own.data, texts)
            shares = own.data / lengths[rows]
            costs = (-shares * np.log2(odds) for odds in (shares, floors[own.indices]))
            return np.column_stack([lengths, *(group_sum(rows, bits, texts) for bits in costs)])

        return cls(counts, floors, *map_blocks(totals, counts.shape[0]).T.copy())

    def entries(self, texts: Indices | slice, counts: Sparse) -> WordEntries:
        """`counts` has a row for each of these texts, with all of its words or some."""
        shares = counts.data / np.repeat(self.lengths[texts], np.diff(counts.indptr))
        lifts = np.log2(1 + (1 - SMOOTHING) * shares / self.floors[counts.indices])
        return WordEntries(counts.data.astype(float), shares, -shares * np.log2(shares), lifts)

    def matrix(self, texts: Indices | slice, value: Callable[[WordEntries], Floats]) -> Sparse:
        """A row for each of these texts, with a value for each entry."""
        counts = self.counts[texts]
        return with_data(counts, value(self.entries(texts, counts)))


def map_blocks(work: Callable[[slice], Floats], texts: int) -> Floats:
    """On all cores, and with no temporary array as large as a whole side."""
    return np.concatenate(thread_map(work, slices(texts, _TEXTS_AT_ONCE) or [slice(0)]))


def group_sum(groups: Indices, values: Floats, size: int) -> Floats:
    return np.bincount(groups, values, size).astype(float, copy=False)  # whole numbers if empty


# MERGED:
# The words that pairs share. Every measure is a sum over these, plus sums over single texts.

_ENTRIES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class SharedWords:
    """A row for each word that a pair shares."""

    pairs: Pairs
    pair: Indices  # the row's pair
    source: WordEntries  # in the source
    target: WordEntries  # and in the target

    def sum_by_pair(self, values: Floats) -> Floats:
        """From a value for each row to a sum for each pair."""
        return group_sum(self.pair, values, len(self.pairs))


@dataclass(frozen=True, eq=False)
class SharedWordFinder:
    """Finds them in blocks of about equal work, so that memory does not grow with the pairs."""

    sources: WordDistributions
    targets: WordDistributions

    def with_all_targets(self, sources: Indices) -> Iterator[SharedWords]:
        (postings, entries), size = self._postings, len(self.targets.lengths)
        chosen, holders = self.sources.counts[sources], np.diff(postings.indptr)
        for block in _split_by_cost(
            group_sum(row_indices(chosen), holders[chosen.indices], len(sources)) + size
        ):
            own = chosen[block]
            found, repeats = postings[own.indices], holders[own.indices]
            left = self.sources.entries(sources[block], own)
            yield SharedWords(
                Pairs.grid(sources[block], np.arange(size)),
                np.repeat(row_indices(own) * size, repeats) + found.indices,
                WordEntries(*(np.repeat(values, repeats) for values in left)),
                entries.take(found.data),
            )

    def split(self, pairs: Pairs) -> list[Pairs]:
        left, right = (np.diff(side.counts.indptr) for side in (self.sources, self.targets))
        return [
            pairs[span] for span in _split_by_cost((left[pairs.sources] + right[pairs.targets]) / 4)
        ]

    def find(self, pairs: Pairs) -> SharedWords:
        left, right = self.sources.counts[pairs.sources], self.targets.counts[pairs.targets]
        left, right = left * right.astype(bool), right * left.astype(bool)
        entries = (
            self.sources.entries(pairs.sources, left),
            self.targets.entries(pairs.targets, right),
        )
        return SharedWords(pairs, row_indices(left), *entries)

    @cached_property
    def _postings(self) -> tuple[Sparse, WordEntries]:
        """For each word the targets that have it, each with the number of its entry."""
        counts = self.targets.counts
        numbered = with_data(counts, np.arange(counts.nnz))
        return numbered.T.tocsr(), self.targets.entries(slice(None), counts)


def _split_by_cost(costs: Floats) -> list[slice]:
    """At least one, so that no pairs still give a table with its columns."""
    starts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _ENTRIES_AT_ONCE)) + 1
    return list(map(slice, [0, *starts], [*starts, len(costs)]))
