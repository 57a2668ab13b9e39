"""The soft cosine of raw counts, in which like terms partly match. Its values are gensim's."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, slices, unit_rows
from tracemend.core.matrices import rows_divided
from tracemend.core.pairs import Pairs
from tracemend.core.products import nearest_rows
from tracemend.core.threads import in_threads
from tracemend.models.project import Project
from tracemend.models.similarity.base import Similarity
from tracemend.text.bags import Bags

NEIGHBOURS = 100

_ROWS_AT_ONCE = 256


class SoftCosine(Similarity):
    def __init__(self, project: Project, bags: Bags, likeness: Sparse) -> None:
        super().__init__(project)
        self._likeness = likeness
        self._sources = self._of_length_one(bags.sources.astype(float))
        self._targets = self._of_length_one(bags.targets.astype(float))

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        left, right = self._sources[sources], self._targets[targets]
        if len(sources) > len(targets):  # spreading is the costly step, so the fewer get it
            return np.asarray(left @ self._spread(right).T)
        return np.asarray(right @ self._spread(left).T).T

    def _spread(self, counts: Sparse) -> Floats:
        """Each text's weight on its terms and on those like them."""
        return (counts @ self._likeness).toarray()

    def _of_length_one(self, counts: Sparse) -> Sparse:
        def squares(rows: slice) -> Floats:
            return np.asarray((counts[rows] * self._spread(counts[rows])).sum(axis=1))

        lengths = np.sqrt(
            np.concatenate(in_threads(squares, slices(counts.shape[0], _ROWS_AT_ONCE)))
        )
        return rows_divided(counts, lengths)


def term_likeness(vectors: Floats) -> Sparse:
    """The squared cosines of near terms. A term without a vector is like itself alone.

    As in gensim, terms choose in turn among their nearest, up to `NEIGHBOURS` partners each.
    """
    size = len(vectors)
    if not size:
        return sparse.csr_array((0, 0))
    neighbours, cosines = _nearest(unit_rows(vectors))
    chosen, room = np.zeros(neighbours.shape, bool), np.full(size, NEIGHBOURS)
    for term in range(size):
        near = neighbours[term, : room[term]]
        is_partner = (chosen[near] & (neighbours[near] == term)).any(axis=1)
        is_new = (cosines[term, : len(near)] > 0) & (room[near] > 0) & ~is_partner
        chosen[term, : len(near)] = is_new
        room[near[is_new]] -= 1
        room[term] -= is_new.sum()
    half = Pairs(chosen.nonzero()[0], neighbours[chosen]).matrix(cosines[chosen] ** 2, (size, size))
    return sparse.csr_array(half + half.T + sparse.eye_array(size))


def _nearest(units: Floats) -> tuple[Indices, Floats]:
    """Each term's nearest others, the nearest first, and their cosines."""
    near, cosines = nearest_rows(units, np.arange(len(units)), NEIGHBOURS)
    order = np.argsort(-cosines)
    return np.take_along_axis(near, order, 1), np.take_along_axis(cosines, order, 1)
