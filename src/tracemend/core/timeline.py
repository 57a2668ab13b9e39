"""When things happened, in seconds, with NaN where that is not known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.artifacts import Artifacts


@dataclass(frozen=True, eq=False)
class Timeline:
    created: Floats  # by source
    closed: Floats
    authored: Floats  # by target
    committed: Floats
    landed: Floats  # when it reached the main line: its own time, or that of its outermost merge
    merges: Indices  # the merge that brought each target in, or -1

    @classmethod
    def of(cls, sources: Artifacts, targets: Artifacts) -> Self:
        merges, committed = targets.indices(targets["merged_by"]), targets.seconds("committed")
        outermost = np.where(merges >= 0, merges, np.arange(len(targets)))
        for _ in range(len(targets).bit_length()):  # each step doubles the depth reached
            outermost = outermost[outermost]
        created, closed = sources.seconds("created"), sources.seconds("closed")
        return cls(
            created, closed, targets.seconds("created"), committed, committed[outermost], merges
        )
