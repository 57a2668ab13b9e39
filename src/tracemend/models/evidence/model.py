"""The evidence model, bound to a project."""

from collections.abc import Iterator
from copy import copy
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, sigmoid
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.context import ContextEvidence
from tracemend.models.evidence.direct import DirectEvidence
from tracemend.models.evidence.merges import MergeCustom
from tracemend.models.evidence.reasons import explain
from tracemend.models.evidence.weights import Weights
from tracemend.models.network import Batch
from tracemend.models.project import Project
from tracemend.models.protocol import Lesson

STEPS = 25
BATCH = 512
RATE = 3e-4
PRIOR_LINKS = 15  # the pre-trained model counts for as much as this many of the project's links


class EvidenceModel:
    """The first pass weighs direct evidence. The second adds what follows from the first's scores.

    Only the second pass learns from the project, so evidence is gathered once for all rounds.
    """

    def __init__(self, weights: Weights, project: Project) -> None:
        self._weights, self._project = weights, project
        self._network = weights.second.network
        self._direct = DirectEvidence(project)
        logits = weights.first.logits(self._direct.of_candidates)
        self._context = ContextEvidence(self._direct, logits)
        self._candidate_inputs = weights.second.inputs(
            self._direct.of_candidates
            | self._context(project.candidates, self._direct.of_candidates, logits)
        )
        self._custom = MergeCustom(project)
        self._pretrained_logits = self._network.logits(self._candidate_inputs)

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
        logits[at >= 0] = self._custom.applied(candidates[rows], own)[at[at >= 0]]
        logits[at < 0] = self._network.logits(self._inputs(pairs[at < 0]))
        return sigmoid(logits)

    def describe(self, pairs: Pairs) -> Floats:
        return self._network.last_hidden(self._inputs(pairs))

    def reasons(self, pairs: Pairs) -> list[str]:
        return explain(self._project, pairs, self._inputs(pairs), self._weights)

    def update(self, lesson: Lesson) -> Self:
        updated = copy(self)
        updated._network = self._network.trained(self._batches(lesson), STEPS, RATE)
        return updated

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
            evidence = self._direct(others)
            evidence |= self._context(others, evidence, self._weights.first.logits(evidence))
            inputs[at < 0] = self._weights.second.inputs(evidence)
        return inputs
