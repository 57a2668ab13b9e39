"""The information measures of pairs: TraceXplainer's, and sound ones beside them."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Indices, times_log
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import in_threads
from tracemend.explanation.target_entropy import Pointing
from tracemend.explanation.word_distributions import Overlap, Overlaps, Side
from tracemend.text.term_matrix import Bags

# MERGED:
# The information measures of pairs: TraceXplainer's, and sound ones beside them.

# In bits, with NaN where a measure is undefined.
Columns: TypeAlias = dict[str, Floats]


class Measures:
    def __init__(self, bags: Bags, selves: Pairs | None = None) -> None:
        self.bags = bags
        self.sources, self.targets = Side.both(bags)
        self.pointing = Pointing(self.sources, self.targets, selves or Pairs.none())
        self.overlaps = Overlaps(self.sources, self.targets)

    def with_all_targets(self, sources: Indices) -> Iterator[tuple[Pairs, Columns]]:
        """In blocks of whole sources."""
        for overlap in self.overlaps.with_all_targets(sources):
            yield overlap.pairs, self._measure(overlap)

    def of(self, pairs: Pairs) -> Columns:
        _ = self.pointing.beliefs  # once, before the threads ask for them
        overlaps = self.overlaps
        blocks = in_threads(
            lambda some: self._measure(overlaps.of(some)), overlaps.in_blocks(pairs)
        )
        return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}

    def _measure(self, overlap: Overlap) -> Columns:
        return (
            _published(self.sources, self.targets, overlap)
            | _divergences(self.sources, self.targets, overlap)
            | self.pointing.of(overlap)
        )


def _published(sources: Side, targets: Side, overlap: Overlap) -> Columns:
    """With counts c that sum to n, the entropy is (n log n − Σ c log c) / n."""
    source, target = overlap.pairs.sources, overlap.pairs.targets
    h_source, h_target = sources.entropies[source], targets.entropies[target]
    n, m = sources.lengths[source], targets.lengths[target]
    x, y = overlap.left.counts, overlap.right.counts
    least = np.minimum(x, y)
    of_least = times_log(least)

    # Pooling adds the doubt about which text a token is from, less what shared words leave of it.
    unsettled = overlap.total(times_log(x + y) - times_log(np.maximum(x, y)) - of_least)
    doubt = times_log(n + m) - times_log(n) - times_log(m) - unsettled
    pooled = (n * h_source + m * h_target + doubt) / np.maximum(n + m, 1)

    shared = overlap.total(least)
    shared[shared == 0] = np.nan
    return {
        "h_source": h_source,
        "h_target": h_target,
        "h_pooled": pooled,
        "mi_pooled": h_source + h_target - pooled,
        "loss_pooled_minus_source": pooled - h_source,
        "noise_pooled_minus_target": pooled - h_target,
        "msi_entropy": (times_log(shared) - overlap.total(of_least)) / shared,
        "msi_extropy": 0 * shared - overlap.total(times_log(1 - least / shared[overlap.pair])),
    }


def _divergences(sources: Side, targets: Side, overlap: Overlap) -> Columns:
    source, target = overlap.pairs.sources, overlap.pairs.targets
    h_source, h_target = sources.entropies[source], targets.entropies[target]
    # An empty text has no distribution to compare.
    if_source = np.where(sources.lengths[source], 0, np.nan)
    if_target = np.where(targets.lengths[target], 0, np.nan)
    p, q = overlap.left.shares, overlap.right.shares
    kept, echoed = overlap.total(overlap.left.bits), overlap.total(overlap.right.bits)
    forward = sources.strangeness[source] - overlap.total(p * overlap.right.lifts)
    backward = targets.strangeness[target] - overlap.total(q * overlap.left.lifts)
    likeness = (overlap.total(times_log(p + q)) + kept + echoed) / 2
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


def label(column: str) -> str:
    return MEASURES[column][0] if column in MEASURES else column.replace("_", " ")
