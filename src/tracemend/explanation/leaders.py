"""Each source's likeliest targets, for a fixed amount of work on each source."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, largest
from tracemend.core.pairs import Pairs
from tracemend.explanation.distributions import Side, by_blocks, filled
from tracemend.text.vectors import cheapest, dots

LEADERS = 100
MOST_HOLDERS = 12_000  # of all the words that one source looks up


class Leaders:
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


def best_in_rows(found: Sparse, count: int) -> tuple[Indices, Floats]:
    """The columns and values of each row's largest entries. Zeros fill up a row that has few."""
    count, sizes = min(count, found.shape[1]), np.diff(found.indptr)
    shape = found.shape[0], max(sizes.max(), count)
    values, columns = np.zeros(shape, np.float32), np.tile(np.arange(shape[1]), (shape[0], 1))
    is_entry = columns < sizes[:, None]
    values[is_entry], columns[is_entry] = found.data, found.indices
    best = largest(values, count)
    return np.take_along_axis(columns, best, 1), np.take_along_axis(values, best, 1)
