"""Evidence from the known links of other sources."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Indices, Sparse
from tracemend.core.matrices import normalised, shares, strongest, with_values
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.models.evidence.columns import Evidence
from tracemend.models.evidence.documents.structure import neighbours
from tracemend.models.project import Project

MOST_PRECEDENTS = 30  # for each source

_PRIOR_LINKS = 10


class Precedents:
    """Like sources share targets in some projects, and in others each target serves one source.

    How often the known sources share a target tells which, and so how far to follow them. A
    source is never its own precedent, so a labelled pair looks as it would if it were missing.
    """

    def __init__(self, project: Project, favourites: Sparse) -> None:
        known = self._known = project.known
        sources, targets = len(project.sources), len(project.targets)
        links = known.matrix(np.ones(len(known), np.float32), (sources, targets))
        self._linkers = links.T.tocsr()
        self._takers = np.diff(self._linkers.indptr)
        sizes = np.diff(links.indptr)
        is_known = sparse.diags_array((sizes > 0).astype(np.float32))

        text, profiles = normalised(project.views.vectors["text"]), normalised(favourites)
        likeness = (text @ (is_known @ text).T + profiles @ (is_known @ profiles).T) / 2
        self._weights = [
            _best_others(sparse.csr_array(likeness), power=3, doubt=0.05),
            sparse.csr_array(neighbours(project.sources, 1.5) @ is_known),
            _best_others(sparse.csr_array(favourites @ normalised(links).T), power=2, doubt=0.02),
        ]
        self._trust = _trust(self._takers, int(np.count_nonzero(sizes)), sources)

    def __call__(self, pairs: Pairs) -> Evidence:
        alike, beside, together = np.sqrt(dots(self._weights, self._linkers, pairs)) * self._trust
        return {
            "like_source": alike,
            "neighbour": beside,
            "with_likely": together,
            "taken": self._takers[pairs.targets] > pairs.within(self._known),
        }


def _best_others(likeness: Sparse, power: float, doubt: float) -> Sparse:
    """Weights on each source's precedents. They sum to less than 1 where all are weak."""
    others = strongest(
        sparse.csr_array(likeness - sparse.diags_array(likeness.diagonal())), MOST_PRECEDENTS
    )
    return shares(with_values(others, others.data**power), doubt)


def _trust(takers: Indices, known_sources: int, sources: int) -> float:
    """From 0 to 1, by how many other sources the target of a link is expected to have."""
    links, seen = takers.sum(), max(known_sources - 1, 0) / max(sources - 1, 1)
    # Few known sources overlap by luck or not at all. The estimate therefore starts from the
    # sharing that cannot be avoided when there are more links than targets.
    unavoidable = max(links / max(known_sources, 1) * sources / len(takers) - 1, 0)
    overlaps = (takers * (takers - 1)).sum()
    others = (overlaps + _PRIOR_LINKS * unavoidable) / (links * seen + _PRIOR_LINKS)
    return float(max(others - 1, 0) / (others + 2))
