"""Measure how many bits a source's words give about which target it belongs to.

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

TOP_TARGETS = 100
MAX_POSTINGS = 12_000  # in total, for the words that one source looks up

MAX_EXACT_TARGETS = 5000  # up to so many targets, the result is exact
SAMPLED_TARGETS = 1000
_LIKELY_PROBABILITY = 0.01

_SOURCES_AT_ONCE = 64


class PosteriorSummary(NamedTuple):
    """What is kept of each source's distribution over the targets."""

    bits_given: Floats  # by source
    mean_evidence: Floats  # by source: log2 of its targets' mean odds
    likely: Pairs  # each source's best targets, and any other above `_LIKELY_PROBABILITY`
    pointwise_bits: Floats  # of those pairs


class TargetPosterior:
    """Each source's probability distribution over the targets, given its words.

    A pair's evidence is the bits by which its shared words raise the odds of its target.
    """

    def __init__(
        self, sources: WordDistributions, targets: WordDistributions, self_pairs: Pairs
    ) -> None:
        self._sources, self._targets, self._self_pairs = sources, targets, self_pairs
        self._target_count = len(targets.lengths)
        self._effective_lengths = _effective_length(sources.lengths)
        self.bits_needed = float(np.log2(self._target_count))

    def measure(self, shared: SharedWords) -> dict[str, Floats]:
        """Return the measures of these pairs that follow from the posterior."""
        source, summary = shared.pairs.sources, self.summary
        per_word = shared.sum_by_pair(shared.source.shares * shared.target.lifts)
        evidence = self._effective_lengths[source] * per_word
        return {
            # An estimate of the mean may have missed this very target.
            "pointwise_bits": np.fmin(evidence - summary.mean_evidence[source], self.bits_needed),
            "bits_given": summary.bits_given[source],
            "bits_needed": np.full(len(source), self.bits_needed),
        }

    @cached_property
    def summary(self) -> PosteriorSummary:
        index = _TopTargetIndex(self._targets) if self._target_count > MAX_EXACT_TARGETS else None
        count = SAMPLED_TARGETS if index else self._target_count
        sample = np.arange(count) * self._target_count // count
        postings = self._targets.matrix(sample, lambda entries: entries.lifts).T.tocsr()

        def summarise_block(block: slice) -> PosteriorSummary:
            queries = self._sources.matrix(block, lambda entries: entries.shares)
            evidence = (queries @ postings).toarray()
            targets, weights = np.broadcast_to(sample, evidence.shape), np.ones(evidence.shape)
            if index:
                best, best_evidence = index.search(queries)
                is_found = best_evidence > 0
                positions = find_sorted(sample, np.where(is_found, best, -1).ravel())
                twice = np.flatnonzero(positions >= 0)  # a top target stands for itself alone
                weights[twice // best.shape[1], positions[twice]] = 0
                weights *= ((self._target_count - is_found.sum(1)) / weights.sum(1))[:, None]
                targets, evidence = np.c_[targets, best], np.c_[evidence, best_evidence]
                weights = np.c_[weights, is_found]
            pairs = Pairs.grid(np.arange(block.start, block.stop), targets)
            return self._summarise(pairs, evidence * self._effective_lengths[block, None], weights)

        parts = thread_map(summarise_block, slices(len(self._effective_lengths), _SOURCES_AT_ONCE))
        return PosteriorSummary(
            bits_given=np.concatenate([part.bits_given for part in parts]),
            mean_evidence=np.concatenate([part.mean_evidence for part in parts]),
            likely=Pairs.concat(*(part.likely for part in parts)),
            pointwise_bits=np.concatenate([part.pointwise_bits for part in parts]),
        )

    def _summarise(self, pairs: Pairs, evidence: Floats, weights: Floats) -> PosteriorSummary:
        """Summarise a block with a row for each source. Each cell stands for `weights` targets."""
        if len(self._self_pairs):
            evidence[pairs.is_in(self._self_pairs).reshape(evidence.shape)] = 0
        best = evidence.max(1, keepdims=True)  # so that no power overflows
        odds = np.exp2(evidence - best)
        total = np.vecdot(odds, weights)[:, None]
        mean = best + np.log2(total / self._target_count)
        given = np.vecdot(odds * weights, evidence)[:, None] / total - mean
        kept = (odds >= np.minimum(_LIKELY_PROBABILITY * total, 1)) & (evidence > 0) & (weights > 0)
        given = np.clip(given[:, 0], 0, self.bits_needed)
        return PosteriorSummary(
            bits_given=given,
            mean_evidence=mean[:, 0],
            likely=pairs[kept.ravel()],
            pointwise_bits=(evidence - mean)[kept],
        )


class _TopTargetIndex:
    """Finds each source's likeliest targets, with a fixed amount of work for each source.

    They are retrieved by the source's most informative words, and then scored by all its words.
    """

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
        """Return each row's top targets and its dot products with their lifts, padded with 0."""
        queries = queries.astype(np.float32)
        short_queries = keep_within_budget(
            queries,
            self._document_frequency,
            MAX_POSTINGS,
            queries.data * self._priority[queries.indices],
        )
        best, rough = top_k_entries(short_queries @ self._postings, TOP_TARGETS)
        (products,) = pair_dots([queries], self._lifts, Pairs.grid(np.arange(len(best)), best))
        return best, products.reshape(best.shape) * (rough > 0)


def _effective_length(lengths: Floats) -> Floats:
    """Return how many independent words a text is worth, given that words repeat and co-occur.

    With this formula, the bits that sources are said to give agree with those that they give about
    their true targets, over the public sets.
    """
    return 2 * np.cbrt(lengths)
