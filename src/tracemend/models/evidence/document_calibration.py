"""Features that turn the logits which rank pairs of documents into probabilities.

How likely a pair is depends less on its own logit than on its rivals. A source that has one
clear favourite probably has that link, and among ten equal targets few are linked.
"""

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.base import Features, TopTwo, with_prefix
from tracemend.models.evidence.document_features import GroupScaler

_MIN_LOG_SHARE = -12


class StandingFeatures:
    """Features of how a pair's logit stands among those of the other candidates of its source."""

    def __init__(self, candidates: Pairs, logits: Floats, sources: int) -> None:
        self._by_source = GroupScaler(logits, candidates.sources, sources)
        self._top = TopTwo.from_values(
            candidates.sources, candidates.targets, logits, sources, floor=float(logits.min())
        )

        gaps = logits - self._top.values[0, candidates.sources]
        # A softmax over each source's candidates, and a flatter one that sees more of them.
        self._totals, self._flat_totals = (
            np.log(np.maximum(np.bincount(candidates.sources, np.exp(scaled), sources), 1))
            for scaled in (gaps, gaps / 2)
        )
        log_shares = gaps - self._totals[candidates.sources]
        shares = np.exp(log_shares)
        self._entropy = -np.bincount(candidates.sources, shares * log_shares, sources)
        self._usual_top_share = np.exp(-self._totals).mean()

    def __call__(self, pairs: Pairs, logits: Floats) -> Features:
        sources, targets = pairs.sources, pairs.targets
        best = self._top.values[0, sources]
        gaps = np.minimum(logits - best, 0)
        features = {
            "logit": logits,
            "share": np.maximum(gaps - self._totals[sources], _MIN_LOG_SHARE),
            "flat_share": np.maximum(gaps / 2 - self._flat_totals[sources], _MIN_LOG_SHARE),
            "lead": np.clip(logits - self._top.best_other(sources, targets)[1], -8, 8),
            "in_source": self._by_source.within(logits, sources),
            "best_logit": best,
            "entropy": self._entropy[sources],
            "usual_top_share": np.full(len(pairs), self._usual_top_share),
        }
        return with_prefix("standing", features)
