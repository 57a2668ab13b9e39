"""How many bits a source's words give about which target it belongs to.

Before a source is read, all targets are equally likely, and it takes log2 of their number to single
one out. After it, each is as likely as its model makes the source's words. The bits given are the
fall in entropy from the one to the other.

Among many targets this is estimated, so that the work grows with the sources alone. Each source is
compared with its likeliest targets, and with a sample that stands for all the rest.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, find_sorted, slices
from tracemend.core.linalg import keep_within_budget, pair_dots, top_k_entries, with_data
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.explanation.word_distributions import SharedWords, WordDistributions, map_blocks

# MERGED:
# Each source's likeliest targets, for a fixed amount of work on each source.

TOP_TARGETS = 100
MAX_POSTINGS = 12_000  # of all the words that one source looks up


class _TopTargetIndex:
    """They are found by a source's most telling words, and then weighed by all of its words."""

    def __init__(self, targets: WordDistributions) -> None:
        def lifts(block: slice) -> Floats:
            return targets.entries(block, targets.counts[block]).lifts.astype(np.float32)

        self._lifts = with_data(targets.counts, map_blocks(lifts, len(targets.lengths)))
        self._postings = self._lifts.T.tocsr()
        self._document_frequency = np.diff(self._postings.indptr)
        # A word's mean lift, less for one that takes much of the work.
        self._priority = self._postings.sum(axis=1) / (self._document_frequency + 1.0) ** 1.5
        self._priority[self._document_frequency > MAX_POSTINGS] = 0

    def search(self, queries: Sparse) -> tuple[Indices, Floats]:
        """For each row its leaders, and its products with their lifts: 0 where it has too few."""
        queries = queries.astype(np.float32)
        telling = keep_within_budget(
            queries,
            self._document_frequency,
            MAX_POSTINGS,
            queries.data * self._priority[queries.indices],
        )
        best, rough = top_k_entries(telling @ self._postings, TOP_TARGETS)
        (products,) = pair_dots([queries], self._lifts, Pairs.grid(np.arange(len(best)), best))
        return best, products.reshape(best.shape) * (rough > 0)


# MERGED:
# How many bits a source's words give about which target it belongs to.
#
# Before a source is read, all targets are equally likely, and it takes log2 of their number to
# single
# one out. After it, each is as likely as its model makes the source's words. The bits given are the
# fall in entropy from the one to the other.
#
# Among many targets this is estimated, so that the work grows with the sources alone. Each source
# is
# compared with its likeliest targets, and with a sample that stands for all the rest.

MAX_EXACT_TARGETS = 5000  # up to so many targets, the result is exact
SAMPLED_TARGETS = 1000
_LIKELY_PROBABILITY = 0.01

_SOURCES_AT_ONCE = 64


def effective_length(lengths: Floats) -> Floats:
    """Words repeat and depend on each other. Counted so, the bits that sources claim to give agree
    with those that they give about their true targets, over the public sets."""
    return 2 * np.cbrt(lengths)


class PosteriorSummary(NamedTuple):
    bits_given: Floats  # by source
    mean_evidence: Floats  # by source: log2 of its targets' mean odds
    likely: Pairs  # each source's best targets, and any other that is `LIKELY`
    pointwise_bits: Floats  # of those pairs


class TargetPosterior:
    """A pair's evidence is the bits by which the shared words raise the odds of its target."""

    def __init__(
        self, sources: WordDistributions, targets: WordDistributions, selves: Pairs
    ) -> None:
        self._sources, self._targets, self._self_pairs = sources, targets, selves
        self._target_count, self._effective_lengths = (
            len(targets.lengths),
            effective_length(sources.lengths),
        )
        self.bits_needed = float(np.log2(self._target_count))

    def measure(self, overlap: SharedWords) -> dict[str, Floats]:
        source, beliefs = overlap.pairs.sources, self.summary
        evidence = self._effective_lengths[source] * overlap.sum_by_pair(
            overlap.source.shares * overlap.target.lifts
        )
        return {
            # An estimate of the mean may have missed this very target.
            "pointwise_bits": np.fmin(evidence - beliefs.mean_evidence[source], self.bits_needed),
            "bits_given": beliefs.bits_given[source],
            "bits_needed": np.full(len(source), self.bits_needed),
        }

    @cached_property
    def summary(self) -> PosteriorSummary:
        leaders = _TopTargetIndex(self._targets) if self._target_count > MAX_EXACT_TARGETS else None
        count = SAMPLED_TARGETS if leaders else self._target_count
        sample = np.arange(count) * self._target_count // count
        postings = self._targets.matrix(sample, lambda entries: entries.lifts).T.tocsr()

        def of_block(block: slice) -> PosteriorSummary:
            queries = self._sources.matrix(block, lambda entries: entries.shares)
            evidence = (queries @ postings).toarray()
            targets, weights = np.broadcast_to(sample, evidence.shape), np.ones(evidence.shape)
            if leaders:
                best, theirs = leaders.search(queries)
                is_found = theirs > 0
                places = find_sorted(sample, np.where(is_found, best, -1).ravel())
                twice = np.flatnonzero(places >= 0)  # a leader stands for itself alone
                weights[twice // best.shape[1], places[twice]] = 0
                weights *= ((self._target_count - is_found.sum(1)) / weights.sum(1))[:, None]
                targets, evidence = np.c_[targets, best], np.c_[evidence, theirs]
                weights = np.c_[weights, is_found]
            pairs = Pairs.grid(np.arange(block.start, block.stop), targets)
            return self._summarise(pairs, evidence * self._effective_lengths[block, None], weights)

        parts = thread_map(of_block, slices(len(self._effective_lengths), _SOURCES_AT_ONCE))
        given, means, likely, pointwise = zip(*parts, strict=True)
        return PosteriorSummary(
            np.concatenate(given),
            np.concatenate(means),
            Pairs.concat(*likely),
            np.concatenate(pointwise),
        )

    def _summarise(self, pairs: Pairs, evidence: Floats, weights: Floats) -> PosteriorSummary:
        """A row for each source, and a cell for each pair, which stands for `weights` targets."""
        if len(self._self_pairs):
            evidence[pairs.is_in(self._self_pairs).reshape(evidence.shape)] = 0
        best = evidence.max(1, keepdims=True)  # so that no power overflows
        odds = np.exp2(evidence - best)
        total = np.vecdot(odds, weights)[:, None]
        mean = best + np.log2(total / self._target_count)
        given = np.vecdot(odds * weights, evidence)[:, None] / total - mean
        kept = (odds >= np.minimum(_LIKELY_PROBABILITY * total, 1)) & (evidence > 0) & (weights > 0)
        given = np.clip(given[:, 0], 0, self.bits_needed)
        return PosteriorSummary(given, mean[:, 0], pairs[kept.ravel()], (evidence - mean)[kept])
