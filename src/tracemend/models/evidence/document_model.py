"""The evidence model for documents, which calibrates its scores in a third stage."""

from collections.abc import Callable

import numpy as np

from tracemend.core.arrays import Floats, max_within, sigmoid, slices
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.models.base import Project
from tracemend.models.evidence.base import PAIRS_AT_ONCE, EvidenceWeights, Features, slice_features
from tracemend.models.evidence.document_calibration import StandingFeatures
from tracemend.models.evidence.document_extractor import DocumentFeatureExtractor
from tracemend.models.evidence.model import EvidenceModel


class DocumentModel(EvidenceModel):
    """Learns and ranks as any evidence model does. `calibrated` gives the scores that users see."""

    def __init__(
        self, weights: EvidenceWeights, project: Project, *, offline: bool = False
    ) -> None:
        extractor = DocumentFeatureExtractor(
            project, weights.first, weights.encoder, offline=offline
        )
        super().__init__(weights, project, extractor)

    @property
    def has_calibration(self) -> bool:
        """Whether it has the third stage, which the models that 0.3.0 saved lack."""
        return self._weights.calibration is not None

    def best_scores_without_links(self) -> Floats:
        """Return each source's highest probability, were no link known."""
        project = self._project.with_labels(Pairs.empty())
        # Any encoder has been run already, and its vectors are shared.
        scores = DocumentModel(self._weights, project).calibrated()(project.candidates)
        return max_within(project.candidates.sources, scores, len(project.sources))

    def calibrated(self) -> Callable[[Pairs], Floats]:
        """Return a function that gives probabilities, which depend on all the candidates."""
        if (stage := self._weights.calibration) is None:
            return self.score
        project, candidates = self._project, self._project.candidates
        after = self._candidate_logits
        is_adapted = self._is_adapted
        before = self._weights.second.logits(self._candidate_features) if is_adapted else after
        # A few links can teach a better order, but not how sure to be of it.
        scale = before.std() / after.std() if after.std() else 1
        shift = before.mean() - scale * after.mean()
        standing = StandingFeatures(candidates, scale * after + shift, len(project.sources))

        def score_blocks(pairs: Pairs, extract: Callable[[slice], Features]) -> Floats:
            def score_block(rows: slice) -> Floats:
                features = extract(rows)
                logits = scale * self._second.logits(features) + shift
                return stage.logits(features | standing(pairs[rows], logits))

            logits = np.concatenate(thread_map(score_block, slices(len(pairs), PAIRS_AT_ONCE)))
            return sigmoid(self._extractor.adjust_logits(pairs, logits))

        known = score_blocks(
            candidates, lambda rows: slice_features(self._candidate_features, rows)
        )

        def score(pairs: Pairs) -> Floats:
            at = pairs.positions_in(candidates)
            scores, others = known[at], pairs[at < 0]
            if len(others):
                scores[at < 0] = score_blocks(others, lambda r: self._extractor.extract(others[r]))
            return scores

        return score
