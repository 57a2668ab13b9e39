"""From evidence to beliefs."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, times_log
from tracemend.explanation.distributions import sums
from tracemend.explanation.measures import Columns


def weighed(columns: Columns, weights: dict[str, float]) -> Floats:
    return np.asarray(sum(w * columns[name].astype(float) for name, w in weights.items()))


def softmax(groups: Indices, values: Floats) -> Floats:
    """Shares of 1 within each group."""
    best = np.full(groups.max(initial=0) + 1, -np.inf)
    np.maximum.at(best, groups, values)
    odds = np.exp(values - best[groups])
    return np.asarray(odds / np.bincount(groups, odds)[groups])


def doubt(groups: Indices, evidence: Floats, size: int) -> Floats:
    """The entropy of each group's beliefs."""
    return -sums(groups, times_log(softmax(groups, evidence)), size)
