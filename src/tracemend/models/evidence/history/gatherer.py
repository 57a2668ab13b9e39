"""All the evidence about a project's issues and commits."""

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence, in_blocks, of_rows
from tracemend.models.evidence.history.context import ContextEvidence
from tracemend.models.evidence.history.direct import DirectEvidence
from tracemend.models.evidence.history.merges import MergeCustom
from tracemend.models.evidence.history.reasons import explain
from tracemend.models.evidence.weights import Pass
from tracemend.models.project import Project

# The change in log odds where a discussion points at a commit. The network has no input for it.
LEAD = 2.0


class HistoryEvidence:
    bar = 0.5
    learning_rate = 3e-4

    def __init__(self, project: Project, first: Pass) -> None:
        self._project, self._first = project, first
        self._direct = DirectEvidence(project)
        self._logits = first.logits(self._direct.of_candidates)
        self._context = ContextEvidence(self._direct, self._logits)
        self._custom = MergeCustom(project)

    def of_candidates(self) -> Evidence:
        candidates, direct = self._project.candidates, self._direct.of_candidates
        return direct | in_blocks(
            lambda rows: self._context(candidates[rows], of_rows(direct, rows), self._logits[rows]),
            len(candidates),
        )

    def of(self, pairs: Pairs) -> Evidence:
        direct = self._direct(pairs)
        return direct | self._context(pairs, direct, self._first.logits(direct))

    def adjusted(self, pairs: Pairs, logits: Floats) -> Floats:
        is_lead = pairs.within(self._project.leads)
        return self._custom.applied(pairs, logits + np.float32(LEAD) * is_lead)

    def reasons(self, pairs: Pairs, inputs: Floats, second: Pass) -> list[str]:
        return explain(self._project, pairs, inputs, self._first, second)
