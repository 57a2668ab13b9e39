"""How many bits a source's words give about which target it belongs to.

Before a source is read, all targets are equally likely, and it takes log2 of their number to single
one out. After it, each is as likely as its model makes the source's words. The bits given are the
fall in entropy from the one to the other.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracemend.core.arrays import Floats, in_threads, rank_within, slices
from tracemend.core.pairs import Pairs
from tracemend.explanation.distributions import Side, rows_of, sums
from tracemend.explanation.overlaps import Overlap

# A word points only at the targets that use it most, so the work grows with the sources alone.
MOST_HOLDERS = 300
LIKELY = 0.01

_SOURCES_AT_ONCE = 128


def independent_words(lengths: Floats) -> Floats:
    """Words repeat and depend on each other. Counted so, the bits that sources claim to give agree
    with those that they give about their true targets, over the public sets."""
    return 2 * np.cbrt(lengths)


class Beliefs(NamedTuple):
    bits_given: Floats  # by source
    mean_evidence: Floats  # by source: log2 of its targets' mean odds
    likely: Pairs  # each source's best targets, and any other that is `LIKELY`
    pointwise_bits: Floats  # of those pairs


class Pointing:
    def __init__(self, sources: Side, targets: Side, selves: Pairs) -> None:
        self._sources, self._targets, self._selves = sources, targets, selves
        self._size = targets.counts.shape[0]
        self.bits_needed = float(np.log2(self._size))
        self._weights = sources.shares * independent_words(sources.lengths)[rows_of(sources.counts)]
        terms, self._lifts = targets.counts.indices, targets.lifts.copy()
        common = np.flatnonzero((np.bincount(terms) > MOST_HOLDERS)[terms])
        self._lifts[common[rank_within(terms[common], self._lifts[common]) >= MOST_HOLDERS]] = 0

    def evidence(self, overlap: Overlap) -> Floats:
        """The bits by which each shared word raises the odds of its pair's target."""
        return self._weights[overlap.left] * self._lifts[overlap.right]

    def of(self, overlap: Overlap) -> dict[str, Floats]:
        source, beliefs = overlap.pairs.sources, self.beliefs
        return {
            "pointwise_bits": overlap.total(self.evidence(overlap)) - beliefs.mean_evidence[source],
            "bits_given": beliefs.bits_given[source],
            "bits_needed": np.full(len(source), self.bits_needed),
        }

    @cached_property
    def beliefs(self) -> Beliefs:
        queries = self._sources.matrix(self._weights)
        postings = self._targets.matrix(self._lifts).T.tocsr()
        postings.eliminate_zeros()

        def of_block(block: slice) -> Beliefs:
            found = queries[block] @ postings
            pairs = Pairs(rows_of(found) + block.start, found.indices)
            if len(self._selves):
                found.data[pairs.within(self._selves)] = 0
            return self._believe(pairs, found.data, block)

        blocks = slices(queries.shape[0], _SOURCES_AT_ONCE)
        parts = in_threads(of_block, blocks) if len(blocks) > 1 else [of_block(blocks[0])]
        given, means, likely, pointwise = zip(*parts, strict=True)
        return Beliefs(
            np.concatenate(given),
            np.concatenate(means),
            Pairs.concat(*likely),
            np.concatenate(pointwise),
        )

    def _believe(self, pairs: Pairs, evidence: Floats, block: slice) -> Beliefs:
        """The targets that are in no pair have no evidence."""
        rows, size = pairs.sources - block.start, block.stop - block.start
        best = np.zeros(size)
        np.maximum.at(best, rows, evidence)
        behind = evidence - best[rows]  # so that no power overflows
        odds = np.exp2(behind)
        total = sums(rows, odds, size) + (self._size - np.bincount(rows, None, size)) * 2**-best
        mean = best + np.log2(total / self._size)
        given = np.clip(sums(rows, odds * evidence, size) / total - mean, 0, self.bits_needed)
        kept = np.flatnonzero((odds >= np.minimum(LIKELY * total, 1)[rows]) & (evidence > 0))
        return Beliefs(given, mean, pairs[kept], evidence[kept] - mean[rows[kept]])
