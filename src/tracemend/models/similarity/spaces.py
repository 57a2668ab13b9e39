"""Similarities of texts that are points in a space."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, unit_rows
from tracemend.models.project import Project
from tracemend.models.similarity.base import Similarity


class DotProduct(Similarity):
    def __init__(self, project: Project, sources: Sparse, targets: Sparse) -> None:
        super().__init__(project)
        # A product takes the wider type, so the many targets need no copy.
        self._sources, self._targets = sources.astype(float), targets

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        return np.transpose((self._targets[targets] @ self._sources[sources].T).toarray())


class Points(Similarity):
    """`vectors` has a row for each source and then for each target; zeros for an empty text."""

    def __init__(self, project: Project, vectors: Floats) -> None:
        super().__init__(project)
        self._sources, self._targets = np.split(vectors.astype(float), [len(project.sources)])


class Cosine(Points):
    def grid(self, sources: Indices, targets: Indices) -> Floats:
        return unit_rows(self._sources[sources]) @ unit_rows(self._targets[targets]).T


class Euclidean(Points):
    """1 / (1 + distance)."""

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        left, right = self._sources[sources], self._targets[targets]
        across, down = (right**2).sum(axis=1), (left**2).sum(axis=1, keepdims=True)
        distances = np.sqrt(np.maximum(down + across - 2 * left @ right.T, 0))
        return np.where(down * across > 0, 1 / (1 + distances), 0)
