"""The evidence model: it scores one project's pairs, and learns from its links."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from tracemend.core.arrays import Floats, Mask, sigmoid, slices
from tracemend.core.options import Side
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.models.base import Project, TrainingRound
from tracemend.models.evidence.base import PAIRS_AT_ONCE, EvidenceWeights, Features, Stage
from tracemend.models.mlp import MiniBatch

STEPS = 25
BATCH_SIZE = 512
PRIOR_LINKS = 15  # the pre-trained model counts for as much as this many of the project's links


class FeatureExtractor(Protocol):
    """Extracts the features for one kind of target."""

    threshold: float  # the score from which a pair is suggested
    learning_rate: float

    def candidate_features(self) -> Features: ...

    def extract(self, pairs: Pairs) -> Features: ...

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        """Apply any rules that hold among the candidates of a source."""

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]: ...


class EvidenceModel:
    """Scores pairs in two stages: from direct features, then with those that the scores add.

    Only the second stage learns from the project, so features are extracted once for all rounds.
    """

    is_calibrated = True

    def __init__(
        self, weights: EvidenceWeights, project: Project, extractor: FeatureExtractor
    ) -> None:
        self._weights, self._project, self._extractor = weights, project, extractor
        self._second, self._candidate_features = weights.second, extractor.candidate_features()

    def find_candidates(self, count: int, per: Side) -> Pairs:
        return self._project.find_candidates(count, per)

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        return scores >= self._extractor.threshold

    def score(self, pairs: Pairs) -> Floats:
        candidates = self._project.candidates
        rows = np.flatnonzero(candidates.has_source_in(pairs.sources))
        own = self._candidate_logits[rows]
        at = pairs.positions_in(candidates[rows])
        logits = np.empty(len(pairs), np.float32)
        logits[at >= 0] = self._extractor.adjust_logits(candidates[rows], own)[at[at >= 0]]
        if len(others := pairs[at < 0]):
            blocks = (others[rows] for rows in slices(len(others), PAIRS_AT_ONCE))
            found = thread_map(
                lambda block: self._second.logits(self._extractor.extract(block)), blocks
            )
            logits[at < 0] = np.concatenate(found)
        return sigmoid(logits)

    def embed(self, pairs: Pairs) -> Floats:
        return self._second.network.last_hidden(self._inputs(pairs))

    def explain(self, pairs: Pairs) -> list[str]:
        return self._extractor.explain(pairs, self._inputs(pairs), self._weights.second)

    def stages_and_inputs(self, pairs: Pairs) -> tuple[Stage, Stage, Floats]:
        """Return both stages as they now are, and the second's inputs for these pairs."""
        return self._weights.first, self._second, self._inputs(pairs)

    def save(self, path: Path, **about: Any) -> None:
        replace(self._weights, second=self._second).save(path, adapted=self._is_adapted, **about)

    def partial_fit(self, training_round: TrainingRound) -> Self:
        updated = copy(self)
        vars(updated).pop("_candidate_logits", None)
        batches, rate = self._batches(training_round), self._extractor.learning_rate
        updated._second = replace(
            self._second, network=self._second.network.fit(batches, STEPS, rate)
        )
        return updated

    @cached_property
    def _candidate_logits(self) -> Floats:
        return self._second.logits(self._candidate_features)

    @property
    def _is_adapted(self) -> bool:
        return self._second is not self._weights.second

    def _batches(self, training_round: TrainingRound) -> Iterator[MiniBatch]:
        """Yield the round's batches, mixed with the pre-trained scores of random candidates.

        Known links only show issues that have a commit. Without those scores the model would forget
        that an issue may have none, and a handful of links would count for too much.
        """
        examples, candidates = training_round.examples, self._project.candidates
        prior_weight = PRIOR_LINKS / max(training_round.labelled.labels.sum(), 1)
        draws = [
            (rows, factors, training_round.rng.integers(len(candidates), size=BATCH_SIZE // 2))
            for rows, factors in islice(training_round.iter_batches(BATCH_SIZE), STEPS)
        ]
        pairs = (
            Pairs.concat(examples.pairs[rows], candidates[rehearsed])
            for rows, _, rehearsed in draws
        )
        inputs = np.split(self._inputs(Pairs.concat(*pairs)), STEPS)
        for own, (rows, factors, rehearsed) in zip(inputs, draws, strict=True):
            pretrained = self._weights.second.network.logits(own[len(rows) :])
            yield (
                own,
                np.r_[examples.labels[rows], sigmoid(pretrained)],
                np.r_[factors, np.full(len(rehearsed), prior_weight / len(rehearsed), np.float32)],
            )

    def _inputs(self, pairs: Pairs) -> Floats:
        at = pairs.positions_in(self._project.candidates)
        inputs = self._second.inputs(self._candidate_features, at)
        if len(others := pairs[at < 0]):
            inputs[at < 0] = self._second.inputs(self._extractor.extract(others))
        return inputs
