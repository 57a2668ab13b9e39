"""The information measures of pairs: TraceXplainer's, and sound ones beside them."""

from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Indices, times_log
from tracemend.core.pairs import Pairs
from tracemend.core.threads import in_threads
from tracemend.explanation.distributions import Side
from tracemend.explanation.overlaps import Overlap, Overlaps
from tracemend.explanation.pointing import Pointing
from tracemend.text.bags import Bags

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
