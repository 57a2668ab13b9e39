"""Standard scores. A cosine of 0.2 is high in one project and low in the next; its rank is not."""

import numpy as np

from tracemend.core.arrays import Floats, Indices

_USUAL_VALUES = 3  # imagined in each group, so that one with few candidates looks like the rest


class Scale:
    """How far values lie from those of all candidates, or of the candidates in their group."""

    def __init__(
        self, values: Floats, groups: Indices, size: int, least_spread: float = 1e-6
    ) -> None:
        self._mean, self._spread = (
            values.mean(dtype=float),
            max(values.std(dtype=float), least_spread),
        )
        overall = self.overall(values)
        counts = np.bincount(groups, minlength=size) + _USUAL_VALUES
        self._means = np.bincount(groups, overall, size) / counts
        squares = np.bincount(groups, (overall - self._means[groups]) ** 2, size)
        self._spreads = np.sqrt((squares + _USUAL_VALUES) / counts)

    def overall(self, values: Floats) -> Floats:
        return np.asarray((values - self._mean) / self._spread, np.float32)

    def within(self, values: Floats, groups: Indices) -> Floats:
        return np.asarray(
            (self.overall(values) - self._means[groups]) / self._spreads[groups], np.float32
        )

    def blended(self, values: Floats, groups: Indices) -> Floats:
        return (self.overall(values) + self.within(values, groups)) / 2
