"""Where a source's links stand among its targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, rank_within
from tracemend.metrics.curves import share


@dataclass(frozen=True, eq=False)
class Ranks:
    """Each measure has a value for each source, and 0 for one that has no link."""

    sources: Indices  # by link that was scored
    ranks: Indices  # likewise, from 1
    link_counts: Indices  # by source; a link that was not scored counts as missed

    @classmethod
    def of(cls, sources: Indices, scores: Floats, truths: Mask, link_counts: Indices) -> Self:
        """Pairs with equal scores keep their order."""
        return cls(sources[truths], rank_within(sources, scores)[truths] + 1, link_counts)

    def hits(self, depth: int) -> Floats:
        """How many links are among the first `depth` targets."""
        return self._summed((self.ranks <= depth).astype(float))

    def reciprocal_ranks(self) -> Floats:
        return self._summed((self._places() == 1) / self.ranks)

    def average_precisions(self, depth: float = np.inf) -> Floats:
        """As trec_eval has it: a link below `depth` counts as missed."""
        return share(self._precision_sums(depth), self.link_counts.astype(float))

    def average_precisions_of_hits(self, depth: int) -> Floats:
        """As the DSSLink paper has it: a link below `depth` does not count at all."""
        return share(self._precision_sums(depth), self.hits(depth))

    def _precision_sums(self, depth: float) -> Floats:
        return self._summed((self.ranks <= depth) * self._places() / self.ranks)

    def _places(self) -> Indices:
        """Each link's place among those of its source, from 1."""
        return rank_within(self.sources, -self.ranks.astype(float)) + 1

    def _summed(self, values: Floats) -> Floats:
        return np.bincount(self.sources, values, len(self.link_counts)).astype(float)
