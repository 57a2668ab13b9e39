"""The evidence model, bound to a project."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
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
    """The evidence for one kind of target."""

    threshold: float  # the score from which a pair is suggested
    learning_rate: float

    def candidate_features(self) -> Features: ...

    def extract(self, pairs: Pairs) -> Features: ...

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        """Logits after any rules among the candidates of a source."""

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]: ...


class EvidenceModel:
    """The first pass weighs direct evidence. The second adds what follows from the first's scores.

    Only the second pass learns from the project, so evidence is gathered once for all rounds.
    """

    is_calibrated = True

    def __init__(
        self, weights: EvidenceWeights, project: Project, evidence: FeatureExtractor
    ) -> None:
        self._weights, self._project, self._evidence = weights, project, evidence
        self._second, self._of_candidates = weights.second, evidence.candidate_features()
        self._pretrained_logits = weights.second.logits(self._of_candidates)

    def find_candidates(self, count: int, per: Side) -> Pairs:
        return self._project.find_candidates(count, per)

    def predict(self, pairs: Pairs, scores: Floats) -> Mask:
        return scores >= self._evidence.threshold

    def score(self, pairs: Pairs) -> Floats:
        candidates = self._project.candidates
        rows = np.flatnonzero(candidates.has_source_in(pairs.sources))
        own = (
            self._second.logits(self._of_candidates, rows)
            if self._is_adapted
            else self._pretrained_logits[rows]
        )
        at = pairs.positions_in(candidates[rows])
        logits = np.empty(len(pairs), np.float32)
        logits[at >= 0] = self._evidence.adjust_logits(candidates[rows], own)[at[at >= 0]]
        if len(others := pairs[at < 0]):
            blocks = (others[rows] for rows in slices(len(others), PAIRS_AT_ONCE))
            found = thread_map(
                lambda block: self._second.logits(self._evidence.extract(block)), blocks
            )
            logits[at < 0] = np.concatenate(found)
        return sigmoid(logits)

    def embed(self, pairs: Pairs) -> Floats:
        return self._second.network.last_hidden(self._inputs(pairs))

    def explain(self, pairs: Pairs) -> list[str]:
        return self._evidence.explain(pairs, self._inputs(pairs), self._weights.second)

    def stages_and_inputs(self, pairs: Pairs) -> tuple[Stage, Stage, Floats]:
        """Both passes as they now are, and the second's inputs for these pairs."""
        return self._weights.first, self._second, self._inputs(pairs)

    def save(self, path: Path, **about: Any) -> None:
        replace(self._weights, second=self._second).save(path, adapted=self._is_adapted, **about)

    def partial_fit(self, training_round: TrainingRound) -> Self:
        updated = copy(self)
        batches, rate = self._batches(training_round), self._evidence.learning_rate
        updated._second = replace(
            self._second, network=self._second.network.fit(batches, STEPS, rate)
        )
        return updated

    @property
    def _is_adapted(self) -> bool:
        return self._second is not self._weights.second

    def _batches(self, lesson: TrainingRound) -> Iterator[MiniBatch]:
        """The lesson, mixed with the pre-trained opinion on all sources.

        Known links only show issues that have a commit. Without that opinion the model would
        forget that an issue may have none, and a handful of links would count for too much.
        """
        examples, candidates = lesson.examples, self._project.candidates
        trust = PRIOR_LINKS / max(lesson.labelled.labels.sum(), 1)
        draws = [
            (rows, factors, lesson.rng.integers(len(candidates), size=BATCH_SIZE // 2))
            for rows, factors in islice(lesson.iter_batches(BATCH_SIZE), STEPS)
        ]
        pairs = (
            Pairs.concat(examples.pairs[rows], candidates[recalled]) for rows, _, recalled in draws
        )
        inputs = np.split(self._inputs(Pairs.concat(*pairs)), STEPS)
        for own, (rows, factors, recalled) in zip(inputs, draws, strict=True):
            yield (
                own,
                np.r_[examples.labels[rows], sigmoid(self._pretrained_logits[recalled])],
                np.r_[factors, np.full(len(recalled), trust / len(recalled), np.float32)],
            )

    def _inputs(self, pairs: Pairs) -> Floats:
        at = pairs.positions_in(self._project.candidates)
        inputs = self._second.inputs(self._of_candidates, at)
        if len(others := pairs[at < 0]):
            inputs[at < 0] = self._second.inputs(self._evidence.extract(others))
        return inputs
