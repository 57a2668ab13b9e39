"""Evidence as named columns, with a value for each pair."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tracemend.core.arrays import Floats, Indices, slices
from tracemend.core.progress import progress
from tracemend.core.threads import streamed

MOST_REASONS = 3

PAIRS_AT_ONCE = 25_000
_MOST_AT_FULL_PRECISION = 1_000_000  # pairs; at 500 bytes each
_NO_FACT = "several weak signs together"

# Names are `family.name`. Saved models ask for them, so a name must keep its meaning.
Evidence: TypeAlias = dict[str, NDArray[Any]]


def as_matrix(
    evidence: Evidence, names: Sequence[str], rows: Indices | slice = slice(None)
) -> Floats:
    """A row for each pair."""
    return np.array([evidence[name][rows] for name in names], np.float32).T


def of_rows(evidence: Evidence, rows: slice) -> Evidence:
    return {name: values[rows] for name, values in evidence.items()}


def in_blocks(gather: Callable[[slice], Evidence], count: int) -> Evidence:
    """The evidence of many pairs, gathered on all cores and held in little room."""
    dtype = np.float32 if count <= _MOST_AT_FULL_PRECISION else np.float16
    blocks, columns = slices(count, PAIRS_AT_ONCE) or [slice(0, 0)], Evidence()
    with progress("Weighing evidence", len(blocks)) as advance:
        for block, found in zip(blocks, streamed(gather, blocks), strict=True):
            columns = columns or {name: np.empty(count, dtype) for name in found}
            for name, values in found.items():
                columns[name][block] = values
            advance(1)
    return columns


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
