"""Compute the information measures of pairs: TraceXplainer's, and standard divergences."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Indices, xlog2x
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.explanation.target_entropy import TargetPosterior
from tracemend.explanation.word_distributions import (
    SharedWordFinder,
    SharedWords,
    WordDistributions,
)
from tracemend.text.term_matrix import BagsOfWords

# An array for each measure, in bits, with NaN where a measure is undefined.
MeasureColumns: TypeAlias = dict[str, Floats]

# For each measure, its label in charts and tables, and its meaning.
MEASURES = {
    "h_source": ("source entropy", "H(x): the paper's self-information of the source."),
    "h_target": ("target entropy", "H(y): the same of the target."),
    "h_pooled": ("pooled entropy", "H(x + y): the entropy of both texts' counts added up."),
    "mi_pooled": (
        "paper's MI",
        "H(x) + H(y) − H(x + y). It is no mutual information: it mostly follows the shorter "
        "text's entropy, and is high for texts with no word in common.",
    ),
    "loss_pooled_minus_source": (
        "paper's loss",
        "H(x + y) − H(x). It grows with what the target adds, which the paper's text calls noise.",
    ),
    "noise_pooled_minus_target": (
        "paper's noise",
        "H(x + y) − H(y). It grows with what the source adds, which the paper's text calls loss.",
    ),
    "msi_entropy": ("shared entropy", "The entropy of min(x, y). Undefined with no shared token."),
    "msi_extropy": ("shared extropy", "The extropy of min(x, y). Likewise."),
    "shared_terms": ("shared terms", "How many different tokens both have."),
    "lost_bits": ("lost bits", "The part of the source's entropy in words that the target lacks."),
    "extra_bits": (
        "extra bits",
        "The part of the target's entropy in words that the source lacks.",
    ),
    "cross_entropy": (
        "cross-entropy",
        "Bits a word to write the source in a code made for the target. The code is half the "
        "target's distribution and half the project's.",
    ),
    "cross_entropy_reverse": ("reverse cross-entropy", "The same, with the sides swapped."),
    "kl_divergence": ("KL divergence", "The cross-entropy less the source's own entropy."),
    "kl_divergence_reverse": ("reverse KL divergence", "The same, with the sides swapped."),
    "js_divergence": ("JS divergence", "0 for the same distribution, 1 for no shared word."),
    "pointwise_bits": (
        "pointwise bits",
        "log₂ of how many times likelier this target is once the source has been read.",
    ),
    "bits_given": ("bits given", "How much the source says about which target is its own."),
    "bits_needed": ("bits needed", "log₂ of the number of targets: what singles one out."),
}


class PairMeasures:
    """Computes all `MEASURES` for any pairs of one project."""

    def __init__(self, bags: BagsOfWords, self_pairs: Pairs | None = None) -> None:
        self.bags = bags
        self.sources, self.targets = WordDistributions.from_counts(bags)
        self.posterior = TargetPosterior(self.sources, self.targets, self_pairs or Pairs.empty())
        self._finder = SharedWordFinder(self.sources, self.targets)

    def with_all_targets(self, sources: Indices) -> Iterator[tuple[Pairs, MeasureColumns]]:
        """Yield the pairs of these sources with every target, and their measures, in blocks."""
        for shared in self._finder.with_all_targets(sources):
            yield shared.pairs, self._measure(shared)

    def compute(self, pairs: Pairs) -> MeasureColumns:
        """Return every measure of these pairs."""
        _ = self.posterior.summary  # computed once here, not in each thread
        finder = self._finder
        blocks = thread_map(lambda block: self._measure(finder.find(block)), finder.split(pairs))
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _measure(self, shared: SharedWords) -> MeasureColumns:
        return (
            _paper_measures(self.sources, self.targets, shared)
            | _divergences(self.sources, self.targets, shared)
            | self.posterior.measure(shared)
        )


def measure_label(column: str) -> str:
    return MEASURES[column][0] if column in MEASURES else column.replace("_", " ")


def _paper_measures(
    sources: WordDistributions, targets: WordDistributions, shared: SharedWords
) -> MeasureColumns:
    """Compute TraceXplainer's measures. Counts c that sum to n have entropy (n log n − Σ c log c) /
    n.
    """
    source, target = shared.pairs.sources, shared.pairs.targets
    h_source, h_target = sources.entropies[source], targets.entropies[target]
    n, m = sources.lengths[source], targets.lengths[target]
    x, y = shared.source.counts, shared.target.counts
    minimum = np.minimum(x, y)
    minimum_terms = xlog2x(minimum)

    # Pooling adds the entropy of which text a token is from, less what shared words leave open.
    ambiguous = shared.sum_by_pair(xlog2x(x + y) - xlog2x(np.maximum(x, y)) - minimum_terms)
    origin_bits = xlog2x(n + m) - xlog2x(n) - xlog2x(m) - ambiguous
    pooled = (n * h_source + m * h_target + origin_bits) / np.maximum(n + m, 1)

    shared_length = shared.sum_by_pair(minimum)
    shared_length[shared_length == 0] = np.nan
    extropy_terms = shared.sum_by_pair(xlog2x(1 - minimum / shared_length[shared.pair]))
    return {
        "h_source": h_source,
        "h_target": h_target,
        "h_pooled": pooled,
        "mi_pooled": h_source + h_target - pooled,
        "loss_pooled_minus_source": pooled - h_source,
        "noise_pooled_minus_target": pooled - h_target,
        "msi_entropy": (xlog2x(shared_length) - shared.sum_by_pair(minimum_terms)) / shared_length,
        "msi_extropy": np.where(np.isnan(shared_length), np.nan, 0 - extropy_terms),
    }


def _divergences(
    sources: WordDistributions, targets: WordDistributions, shared: SharedWords
) -> MeasureColumns:
    source, target = shared.pairs.sources, shared.pairs.targets
    h_source, h_target = sources.entropies[source], targets.entropies[target]
    # An empty text has no distribution to compare.
    nan_if_no_source = np.where(sources.lengths[source], 0, np.nan)
    nan_if_no_target = np.where(targets.lengths[target], 0, np.nan)
    p, q = shared.source.shares, shared.target.shares
    source_bits = shared.sum_by_pair(shared.source.bits)
    target_bits = shared.sum_by_pair(shared.target.bits)
    forward = sources.background_cross_entropy[source] - shared.sum_by_pair(p * shared.target.lifts)
    backward = targets.background_cross_entropy[target] - shared.sum_by_pair(
        q * shared.source.lifts
    )
    similarity = (shared.sum_by_pair(xlog2x(p + q)) + source_bits + target_bits) / 2
    return {
        "shared_terms": np.bincount(shared.pair, minlength=len(source)).astype(float),
        "lost_bits": np.maximum(h_source - source_bits, 0),
        "extra_bits": np.maximum(h_target - target_bits, 0),
        "cross_entropy": forward + nan_if_no_source,
        "cross_entropy_reverse": backward + nan_if_no_target,
        "kl_divergence": np.maximum(forward - h_source, 0) + nan_if_no_source,
        "kl_divergence_reverse": np.maximum(backward - h_target, 0) + nan_if_no_target,
        "js_divergence": np.clip(1 - similarity, 0, 1) + nan_if_no_source + nan_if_no_target,
    }
