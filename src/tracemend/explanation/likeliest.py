"""Each source's likeliest targets, for a fixed amount of work on each source."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse
from tracemend.core.matrices import best_in_rows, cheapest, filled
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.explanation.distributions import Side, by_blocks

LEADERS = 100
MOST_HOLDERS = 12_000  # of all the words that one source looks up


class Likeliest:
    """They are found by a source's most telling words, and then weighed by all of its words."""

    def __init__(self, targets: Side) -> None:
        def lifts(block: slice) -> Floats:
            return targets.entries(block, targets.counts[block]).lifts.astype(np.float32)

        self._lifts = filled(targets.counts, by_blocks(lifts, len(targets.lengths)))
        self._postings = self._lifts.T.tocsr()
        self._holders = np.diff(self._postings.indptr)
        # A word's mean lift, less for one that takes much of the work.
        self._worth = self._postings.sum(axis=1) / (self._holders + 1.0) ** 1.5
        self._worth[self._holders > MOST_HOLDERS] = 0

    def of(self, queries: Sparse) -> tuple[Indices, Floats]:
        """For each row its leaders, and its products with their lifts: 0 where it has too few."""
        queries = queries.astype(np.float32)
        telling = cheapest(
            queries, self._holders, MOST_HOLDERS, queries.data * self._worth[queries.indices]
        )
        best, rough = best_in_rows(telling @ self._postings, LEADERS)
        (products,) = dots([queries], self._lifts, Pairs.grid(np.arange(len(best)), best))
        return best, products.reshape(best.shape) * (rough > 0)
