"""The information measures of pairs: TraceXplainer's, and sound ones beside them."""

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

# MERGED:
# The information measures of pairs: TraceXplainer's, and sound ones beside them.

# In bits, with NaN where a measure is undefined.
MeasureColumns: TypeAlias = dict[str, Floats]


class PairMeasures:
    def __init__(self, bags: BagsOfWords, selves: Pairs | None = None) -> None:
        self.bags = bags
        self.sources, self.targets = WordDistributions.from_counts(bags)
        self.posterior = TargetPosterior(self.sources, self.targets, selves or Pairs.empty())
        self.overlaps = SharedWordFinder(self.sources, self.targets)

    def with_all_targets(self, sources: Indices) -> Iterator[tuple[Pairs, MeasureColumns]]:
        """In blocks of whole sources."""
        for overlap in self.overlaps.with_all_targets(sources):
            yield overlap.pairs, self._measure(overlap)

    def compute(self, pairs: Pairs) -> MeasureColumns:
        _ = self.posterior.summary  # once, before the threads ask for them
        overlaps = self.overlaps
        blocks = thread_map(lambda some: self._measure(overlaps.find(some)), overlaps.split(pairs))
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _measure(self, overlap: SharedWords) -> MeasureColumns:
        return (
            _paper_measures(self.sources, self.targets, overlap)
            | _divergences(self.sources, self.targets, overlap)
            | self.posterior.measure(overlap)
        )


def _paper_measures(
    sources: WordDistributions, targets: WordDistributions, overlap: SharedWords
) -> MeasureColumns:
    """With counts c that sum to n, the entropy is (n log n − Σ c log c) / n."""
    source, target = overlap.pairs.sources, overlap.pairs.targets
    h_source, h_target = sources.entropies[source], targets.entropies[target]
    n, m = sources.lengths[source], targets.lengths[target]
    x, y = overlap.source.counts, overlap.target.counts
    least = np.minimum(x, y)
    of_least = xlog2x(least)

    # Pooling adds the doubt about which text a token is from, less what shared words leave of it.
    unsettled = overlap.sum_by_pair(xlog2x(x + y) - xlog2x(np.maximum(x, y)) - of_least)
    doubt = xlog2x(n + m) - xlog2x(n) - xlog2x(m) - unsettled
    pooled = (n * h_source + m * h_target + doubt) / np.maximum(n + m, 1)

    shared = overlap.sum_by_pair(least)
    shared[shared == 0] = np.nan
    return {
        "h_source": h_source,
        "h_target": h_target,
        "h_pooled": pooled,
        "mi_pooled": h_source + h_target - pooled,
        "loss_pooled_minus_source": pooled - h_source,
        "noise_pooled_minus_target": pooled - h_target,
        "msi_entropy": (xlog2x(shared) - overlap.sum_by_pair(of_least)) / shared,
        "msi_extropy": 0 * shared - overlap.sum_by_pair(xlog2x(1 - least / shared[overlap.pair])),
    }


def _divergences(
    sources: WordDistributions, targets: WordDistributions, overlap: SharedWords
) -> MeasureColumns:
    source, target = overlap.pairs.sources, overlap.pairs.targets
    h_source, h_target = sources.entropies[source], targets.entropies[target]
    # An empty text has no distribution to compare.
    if_source = np.where(sources.lengths[source], 0, np.nan)
    if_target = np.where(targets.lengths[target], 0, np.nan)
    p, q = overlap.source.shares, overlap.target.shares
    kept, echoed = (
        overlap.sum_by_pair(overlap.source.bits),
        overlap.sum_by_pair(overlap.target.bits),
    )
    forward = sources.background_cross_entropy[source] - overlap.sum_by_pair(
        p * overlap.target.lifts
    )
    backward = targets.background_cross_entropy[target] - overlap.sum_by_pair(
        q * overlap.source.lifts
    )
    likeness = (overlap.sum_by_pair(xlog2x(p + q)) + kept + echoed) / 2
    return {
        "shared_terms": np.bincount(overlap.pair, minlength=len(source)).astype(float),
        "lost_bits": np.maximum(h_source - kept, 0),
        "extra_bits": np.maximum(h_target - echoed, 0),
        "cross_entropy": forward + if_source,
        "cross_entropy_reverse": backward + if_target,
        "kl_divergence": np.maximum(forward - h_source, 0) + if_source,
        "kl_divergence_reverse": np.maximum(backward - h_target, 0) + if_target,
        "js_divergence": np.clip(1 - likeness, 0, 1) + if_source + if_target,
    }


# MERGED:
# What each measure is called in charts and tables, and what it means.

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


def measure_label(column: str) -> str:
    return MEASURES[column][0] if column in MEASURES else column.replace("_", " ")
