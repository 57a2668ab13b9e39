"""How a pair compares with the other candidates of its source, or of its target."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices


@dataclass(frozen=True, eq=False)
class Leaders:
    """The two best partners of each artifact on one side."""

    partners: Indices  # 2 × artifacts; -1 where there is none
    values: Floats

    @classmethod
    def of(
        cls, owners: Indices, partners: Indices, values: Floats, size: int, floor: float
    ) -> Self:
        """`floor` stands for a partner that does not exist."""
        best_partners, best_values = np.full((2, size), -1), np.full((2, size), floor, np.float32)
        values = values.astype(np.float32)
        for place in range(2):
            np.maximum.at(best_values[place], owners, values)
            tied = np.flatnonzero(values == best_values[place, owners])
            np.maximum.at(best_partners[place], owners[tied], partners[tied])
            values[tied[best_partners[place, owners[tied]] == partners[tied]]] = -np.inf
        return cls(best_partners, best_values)

    def rival(self, owners: Indices, partners: Indices) -> tuple[Indices, Floats]:
        """For each pair the owner's best other partner, and its value."""
        place = (self.partners[0, owners] == partners).astype(int)
        return self.partners[place, owners], self.values[place, owners]
