"""Evidence as named columns, with a value for each pair."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Mask

# Names are `family.name`. Saved models ask for them, so a name must keep its meaning.
Evidence: TypeAlias = dict[str, Floats | Mask]


def as_matrix(evidence: Evidence, names: Sequence[str]) -> Floats:
    """A row for each pair."""
    return np.array([evidence[name] for name in names], np.float32).T


def in_family(family: str, evidence: Evidence) -> Evidence:
    return {
        f"{family}.{name}": values.astype(np.float32, copy=False)
        for name, values in evidence.items()
    }
