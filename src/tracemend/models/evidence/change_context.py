"""Extract all features of issues and changes: those of commits, and those of related work."""

import numpy as np

from tracemend.core.arrays import Floats, Sparse, rank_within, sigmoid
from tracemend.core.artifacts import DAY, HOUR
from tracemend.core.linalg import pair_dots
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.base import Features, with_prefix
from tracemend.models.evidence.commit_context import (
    NO_RIVAL,
    CommitContextFeatures,
    CommitFeatureExtractor,
)
from tracemend.models.evidence.commit_features import DirectFeatures

_LIKELY_CHANGES = 4  # of an issue, with which each of its candidates is compared

# Changes do not merge each other, so these would always be 0.
_BETWEEN_COMMITS = {"neighbours.same_branch", "neighbours.its_merge", "neighbours.its_commit"}


class ChangeContextFeatures(CommitContextFeatures):
    """Adds how a change relates to the issue's other likely ones, since a fix may take several."""

    def __init__(self, direct: DirectFeatures, logits: Floats) -> None:
        project, candidates = direct.project, direct.project.candidates
        # A change for a ticket that the export lacks must not outshine the others.
        logits = np.where(project.cites_unknown[candidates.targets], NO_RIVAL, logits)
        super().__init__(direct, logits)
        self._relatives = {name: self._relatives[name] for name in ("parent", "children")}
        scores = sigmoid(logits)
        likely, scores = candidates[scores > 0.01], scores[scores > 0.01]
        ranks = rank_within(likely.sources, scores)
        is_top = ranks < _LIKELY_CHANGES
        likely, scores, ranks = likely[is_top], scores[is_top], ranks[is_top]
        self._likely = np.zeros((len(project.sources), _LIKELY_CHANGES), np.int32)
        self._scores = np.zeros(self._likely.shape, np.float32)
        self._likely[likely.sources, ranks] = likely.targets
        self._scores[likely.sources, ranks] = scores
        by_source = likely.to_matrix(scores, (len(project.sources), len(project.targets)))
        self._likely_words: dict[str, Sparse] = {
            field: by_source @ vectors for field, vectors in self._tfidf.items()
        }

    def __call__(self, pairs: Pairs, direct: Features, logits: Floats) -> Features:
        found = super().__call__(pairs, direct, logits) | with_prefix(
            "neighbours", self._compare_with_likely(pairs)
        )
        return {name: values for name, values in found.items() if name not in _BETWEEN_COMMITS}

    def _compare_with_likely(self, pairs: Pairs) -> Features:
        """Sum the scores of the issue's other likely changes, each weighted by how near it is."""
        times, authors = self._direct.project.timeline.authored, self._direct.people.author
        this, others = pairs.targets[:, None], self._likely[pairs.sources]
        scores = self._scores[pairs.sources]
        own = (scores * (others == this)).sum(axis=1)
        scores *= others != this
        gaps = np.nan_to_num(times[others] - times[this]).astype(np.float32)
        is_same_author = authors[others] == authors[this]
        weights = {
            "likely_by_author": is_same_author,
            "likely_within_hours": is_same_author / (1 + np.abs(gaps) / HOUR),
            "likely_within_days": is_same_author / (1 + np.abs(gaps) / (2 * DAY)),
            "likely_earlier": gaps < 0,
            "likely_later": gaps > 0,
            "likely_months_away": np.abs(gaps) > 30 * DAY,
        }
        found = {name: (scores * weight).sum(axis=1) for name, weight in weights.items()}
        for field, vectors in self._tfidf.items():
            (with_all,) = pair_dots([self._likely_words[field]], vectors, pairs)
            found[f"likely_{field}"] = np.maximum(with_all - own, 0)
        return {name: np.sqrt(values) for name, values in found.items()}


class ChangeFeatureExtractor(CommitFeatureExtractor):
    """The `FeatureExtractor` for a project whose targets are whole changes."""

    context_features = ChangeContextFeatures
