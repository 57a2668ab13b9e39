"""Evidence that needs a first opinion on all candidates: what is near a likely target is likely."""

import numpy as np

from tracemend.core.arrays import Floats, Sparse, rank_within
from tracemend.core.matrices import row_sums, shares, strongest, with_values
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots, entries_at
from tracemend.models.evidence.documents.scales import Scale
from tracemend.models.evidence.documents.structure import neighbours, uses
from tracemend.models.project import Project

FAVOURITES = 20  # of each source


class Context:
    def __init__(self, project: Project, logits: Floats) -> None:
        candidates, views = project.candidates, project.views
        shape = (len(project.sources), len(project.targets))
        self._of_source = Scale(logits, candidates.sources, shape[0])
        self._of_target = Scale(logits, candidates.targets, shape[1])
        standing = self._of_source.within(logits, candidates.sources)
        self._best = np.full(shape[0], -np.inf, np.float32)
        np.maximum.at(self._best, candidates.sources, standing)

        top = rank_within(candidates.sources, standing) < FAVOURITES
        strengths = np.exp(1.5 * (standing - self._best[candidates.sources]))
        favourites = candidates[top].matrix(strengths[top], shape)
        # Each source's likeliest targets, as shares of 1.
        self.favourites = shares(favourites)
        self._cubes, self._uses = with_values(favourites, favourites.data**3), uses(views)
        self._used_by = self._uses.T.tocsr()

        self._content = views.vectors["content"]
        self._centres = strongest(self.favourites @ self._content, 200)
        self._squares = row_sums(self._content * self._content)
        self._lengths = np.log1p(row_sums(views.counts["content"]))
        beside_source = neighbours(project.sources, 2.5)
        self._beside_target = neighbours(project.targets, 2.5)
        self._near_standings = beside_source @ candidates.matrix(standing, shape)
        self._near_favourites = beside_source @ self.favourites

    def __call__(self, pairs: Pairs, logits: Floats) -> dict[str, Floats]:
        def along(references: Sparse) -> Floats:
            """Nearly the strength of the likeliest target that the references reach."""
            return np.cbrt(np.minimum(dots([self._cubes], references, pairs), 1)).ravel()

        own_part = entries_at(self.favourites, pairs) * self._squares[pairs.targets]
        return {
            "uses_likely": along(self._uses),
            "used_by_likely": along(self._used_by),
            "like_likely": dots([self._centres], self._content, pairs)[0] - own_part,
            "likely_for_neighbours": entries_at(self._near_standings, pairs),
            "in_parallel": np.sqrt(dots([self._near_favourites], self._beside_target, pairs)[0]),
            "length": self._lengths[pairs.targets],
            "among_sources": self._of_target.within(logits, pairs.targets),
            "behind_best": self._of_source.within(logits, pairs.sources)
            - self._best[pairs.sources],
        }
