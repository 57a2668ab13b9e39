"""Evidence as named columns, with a value for each pair."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tracemend.core.arrays import Floats

MOST_REASONS = 3

_NO_FACT = "several weak signs together"

# Names are `family.name`. Saved models ask for them, so a name must keep its meaning.
Evidence: TypeAlias = dict[str, NDArray[Any]]


def as_matrix(evidence: Evidence, names: Sequence[str]) -> Floats:
    """A row for each pair."""
    return np.array([evidence[name] for name in names], np.float32).T


def in_family(family: str, evidence: Evidence) -> Evidence:
    return {
        f"{family}.{name}": values.astype(np.float32, copy=False)
        for name, values in evidence.items()
    }


def strongest_facts(facts: pl.DataFrame, strengths: Floats) -> list[str]:
    """For each row its few strongest facts, joined. A null is a fact that does not hold."""
    strengths = np.where(facts.select(pl.all().is_null()).to_numpy(), -np.inf, strengths)
    order = np.argsort(-strengths, axis=1, kind="stable")[:, :MOST_REASONS]
    # The strongest fact is given even if no single one matters.
    worth = np.take_along_axis(strengths, order, axis=1) > [-np.inf, *[0] * (MOST_REASONS - 1)]
    return [
        "; ".join(row[at] for at, shown in zip(places, mask, strict=True) if shown) or _NO_FACT
        for row, places, mask in zip(facts.rows(), order.tolist(), worth.tolist(), strict=True)
    ]
