"""Evidence as named columns, with a value for each pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tracemend.core.arrays import Floats, Indices, slices
from tracemend.core.errors import InputError
from tracemend.core.parallel import in_threads, streamed
from tracemend.core.progress import progress
from tracemend.models.mlp import Network
from tracemend.models.storage import save_model, saved_model

# MERGED:
# Evidence as named columns, with a value for each pair.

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


# MERGED:
# How a pair compares with the other candidates of its source, or of its target.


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


# MERGED:
# The evidence model's weights, and their file.

_PAIRS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Pass:
    """A network, and the evidence that it reads."""

    names: list[str]
    network: Network

    def inputs(self, evidence: Evidence, rows: Indices | slice = slice(None)) -> Floats:
        if unknown := set(self.names) - evidence.keys():
            raise InputError(
                f"--model needs the evidence {min(unknown)!r}, which this version of tracemend "
                "does not give for these inputs; upgrade tracemend, or leave --model out"
            )
        return as_matrix(evidence, self.names, rows)

    def logits(self, evidence: Evidence, rows: Indices | None = None) -> Floats:
        """Of all pairs, or of some rows. Their inputs are never all held at once."""
        count = len(next(iter(evidence.values())) if rows is None else rows)

        def of_block(block: slice) -> Floats:
            return self.network.logits(
                self.inputs(evidence, block if rows is None else rows[block])
            )

        found = in_threads(of_block, slices(count, _PAIRS_AT_ONCE))
        return np.concatenate([np.empty(0, np.float32), *found])


@dataclass(frozen=True, eq=False)
class Weights:
    kind: str  # of the targets that it is for
    first: Pass
    second: Pass
    trained_on: list[str]

    @classmethod
    def load(cls, path: Path) -> Self:
        with saved_model(path) as (about, file):
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            first, second = (
                Pass(about[name], Network.from_arrays(arrays, name)) for name in ("first", "second")
            )
            return cls(about["kind"], first, second, about["trained_on"])

    def save(self, path: Path, **more: Any) -> None:
        about = more | {
            "model": "evidence",
            "kind": self.kind,
            "trained_on": self.trained_on,
            "first": self.first.names,
            "second": self.second.names,
        }
        save_model(
            path, about, self.first.network.arrays("first") | self.second.network.arrays("second")
        )
