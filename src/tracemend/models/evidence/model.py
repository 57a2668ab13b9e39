"""The evidence model, bound to a project."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np

from tracemend.core.arrays import Floats, Mask, sigmoid
from tracemend.core.options import Per
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence
from tracemend.models.evidence.weights import Pass, Weights
from tracemend.models.network import Batch
from tracemend.models.project import Project
from tracemend.models.protocol import Lesson

STEPS = 25
BATCH = 512
PRIOR_LINKS = 15  # the pre-trained model counts for as much as this many of the project's links


class Gatherer(Protocol):
    """The evidence for one kind of target."""

    bar: float  # the score from which a pair is suggested
    learning_rate: float

    def of_candidates(self) -> Evidence: ...

    def of(self, pairs: Pairs) -> Evidence: ...

    def adjusted(self, pairs: Pairs, logits: Floats) -> Floats:
        """Logits after any rules among the candidates of a source."""

    def reasons(self, pairs: Pairs, inputs: Floats, second: Pass) -> list[str]: ...


class EvidenceModel:
    """The first pass weighs direct evidence. The second adds what follows from the first's scores.

    Only the second pass learns from the project, so evidence is gathered once for all rounds.
    """

    is_calibrated = True

    def __init__(self, weights: Weights, project: Project, evidence: Gatherer) -> None:
        self._weights, self._project, self._evidence = weights, project, evidence
        self._network = weights.second.network
        self._candidate_inputs = weights.second.inputs(evidence.of_candidates())
        self._pretrained_logits = self._network.logits(self._candidate_inputs)

    def shortlist(self, count: int, per: Per) -> Pairs:
        return self._project.shortlist(count, per)

    def claims(self, pairs: Pairs, scores: Floats) -> Mask:
        return scores >= self._evidence.bar

    def score(self, pairs: Pairs) -> Floats:
        candidates = self._project.candidates
        rows = np.flatnonzero(candidates.of_sources(pairs.sources))
        is_pretrained = self._network is self._weights.second.network
        own = (
            self._pretrained_logits[rows]
            if is_pretrained
            else self._network.logits(self._candidate_inputs[rows])
        )
        at = pairs.positions(candidates[rows])
        logits = np.empty(len(pairs), np.float32)
        logits[at >= 0] = self._evidence.adjusted(candidates[rows], own)[at[at >= 0]]
        logits[at < 0] = self._network.logits(self._inputs(pairs[at < 0]))
        return sigmoid(logits)

    def describe(self, pairs: Pairs) -> Floats:
        return self._network.last_hidden(self._inputs(pairs))

    def reasons(self, pairs: Pairs) -> list[str]:
        return self._evidence.reasons(pairs, self._inputs(pairs), self._weights.second)

    def weighing(self, pairs: Pairs) -> tuple[Pass, Pass, Floats]:
        """Both passes as they now are, and the second's inputs for these pairs."""
        return self._weights.first, self._second, self._inputs(pairs)

    def save(self, path: Path, **about: Any) -> None:
        is_adapted = self._network is not self._weights.second.network
        replace(self._weights, second=self._second).save(path, adapted=is_adapted, **about)

    def update(self, lesson: Lesson) -> Self:
        updated = copy(self)
        updated._network = self._network.trained(
            self._batches(lesson), STEPS, self._evidence.learning_rate
        )
        return updated

    @property
    def _second(self) -> Pass:
        return Pass(self._weights.second.names, self._network)

    def _batches(self, lesson: Lesson) -> Iterator[Batch]:
        """The lesson, mixed with the pre-trained opinion on all sources.

        Known links only show issues that have a commit. Without that opinion the model would
        forget that an issue may have none, and a handful of links would count for too much.
        """
        examples = lesson.examples
        inputs = self._inputs(examples.pairs)
        trust = PRIOR_LINKS / max(lesson.labelled.labels.sum(), 1)
        opinion = sigmoid(self._pretrained_logits)
        for rows, factors in lesson.batches(BATCH):
            recalled = lesson.rng.integers(len(opinion), size=BATCH // 2)
            yield (
                np.vstack([inputs[rows], self._candidate_inputs[recalled]]),
                np.r_[examples.labels[rows], opinion[recalled]],
                np.r_[factors, np.full(len(recalled), trust / len(recalled), np.float32)],
            )

    def _inputs(self, pairs: Pairs) -> Floats:
        at = pairs.positions(self._project.candidates)
        inputs = self._candidate_inputs[at]
        if len(others := pairs[at < 0]):
            inputs[at < 0] = self._weights.second.inputs(self._evidence.of(others))
        return inputs
