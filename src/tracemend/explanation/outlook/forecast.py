"""The chance that `link` puts a right target first, for a source that has one."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Mask, sigmoid
from tracemend.explanation.measures import Columns, Measures
from tracemend.explanation.outlook.beliefs import weighed
from tracemend.explanation.outlook.documents import document_signs
from tracemend.explanation.outlook.history import history_clues, history_signs
from tracemend.models.project import Kind, Project

WEIGHTS = Path(__file__).with_suffix(".json")  # from `python -m benchmarks.diagnosis --save`


@dataclass(frozen=True)
class Outlook:
    clues: dict[str, float]  # only a history has them
    signs: dict[str, float]
    bias: float

    @classmethod
    def shipped(cls, kind: Kind) -> Self:
        return cls(**json.loads(WEIGHTS.read_text())[kind])

    def of_documents(self, project: Project, measures: Measures) -> Floats:
        signs = document_signs(project, measures)
        return self._unless_luck(signs, signs["best cosine"] > 0, project)

    def of_history(self, project: Project) -> Floats:
        line = project.timeline
        has_time = ~np.isnan(np.fmax(line.created, line.closed)) & ~np.isnan(line.committed).all()
        has_words = np.diff(project.views.vectors["source"].indptr) > 0
        signs = history_signs(project, history_clues(project), self.clues)
        return self._unless_luck(signs, has_time | has_words, project)

    def of(self, signs: Columns) -> Floats:
        return sigmoid(self.bias + weighed(signs, self.signs))

    def _unless_luck(self, signs: Columns, has_clues: Mask, project: Project) -> Floats:
        """The fit saw hardly any source with nothing to go on."""
        return np.where(has_clues, self.of(signs), 1 / len(project.targets))
