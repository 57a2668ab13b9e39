"""Evidence from the known links of other sources."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Indices, Sparse
from tracemend.core.pairs import Pairs
from tracemend.models.evidence.columns import Evidence
from tracemend.models.evidence.documents.structure import neighbours
from tracemend.models.project import Project
from tracemend.text.vectors import dots, normalised, shares, strongest, with_values

MOST_PRECEDENTS = 30  # for each source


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

        def among_known(likeness: Sparse, power: float, doubt: float) -> Sparse:
            others = sparse.csr_array(likeness - sparse.diags_array(likeness.diagonal()))
            others = strongest(sparse.csr_array(others @ is_known), MOST_PRECEDENTS)
            return shares(with_values(others, others.data**power), doubt)

        text = normalised(project.views.vectors["text"])
        profiles = normalised(favourites)
        self._weights = [
            among_known(
                sparse.csr_array(text @ (is_known @ text).T + profiles @ (is_known @ profiles).T)
                / 2,
                3,
                0.05,
            ),
            sparse.csr_array(neighbours(project.sources, 1.5) @ is_known),
            among_known(sparse.csr_array(favourites @ normalised(links).T), 2, 0.02),
        ]
        self._trust = _trust(self._takers, np.count_nonzero(sizes), sources)
        self._sizes = sizes

    def __call__(self, pairs: Pairs) -> Evidence:
        alike, beside, together = np.sqrt(dots(self._weights, self._linkers, pairs)) * self._trust
        own = self._sizes[pairs.sources]
        others = np.count_nonzero(self._sizes) - (own > 0)
        weight = others / (others + 2)
        return {
            "like_source": alike,
            "neighbour": beside,
            "with_likely": together,
            "taken": self._takers[pairs.targets] > pairs.within(self._known),
            "any": weight,
            "links_each": weight * np.log((len(self._known) - own + 1) / (others + 1)),
        }


def _trust(takers: Indices, known_sources: int, sources: int) -> float:
    """From 0 to 1, by how many other sources a link's target is expected to have."""
    shared = float((takers * (takers - 1)).sum())
    # Two sources that happen to overlap must not set the rule.
    shared = max(shared - 2 * np.sqrt(shared), 0)
    others = shared / max(takers.sum(), 1) * (sources - 1) / max(known_sources - 1, 1)
    return float(max(others - 1, 0) / (others + 2) * known_sources / (known_sources + 3))
