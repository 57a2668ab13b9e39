"""The evidence model's weights, and what its feature extractors share."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tracemend.core.arrays import Floats, Indices, slices
from tracemend.core.errors import InputError
from tracemend.core.model_names import EVIDENCE
from tracemend.core.parallel import thread_imap, thread_map
from tracemend.core.progress import progress
from tracemend.models.mlp import MLPEnsemble
from tracemend.models.storage import open_saved_model, save_model

MAX_REASONS = 3

PAIRS_AT_ONCE = 25_000
_SCORED_AT_ONCE = 8192
_MAX_FLOAT32_PAIRS = 1_000_000  # at 500 bytes each
_STAGES = ("first", "second", "calibration")
_FALLBACK_REASON = "several weak signs together"

# A column of values, one for each pair, for each `family.name`.
# Saved models ask for features by name, so a name must keep its meaning.
Features: TypeAlias = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Stage:
    """One of the model's networks, and the names of the features that it reads."""

    names: list[str]
    network: MLPEnsemble

    @property
    def digest(self) -> str:
        """A string that is equal for stages that give equal logits."""
        arrays = b"".join(array.tobytes() for array in self.network.to_arrays("").values())
        return hashlib.sha256(" ".join(self.names).encode() + arrays).hexdigest()

    def inputs(self, features: Features, rows: Indices | slice = slice(None)) -> Floats:
        if unknown := set(self.names) - features.keys():
            raise InputError(
                f"--model needs the evidence {min(unknown)!r}, which this version of tracemend "
                "does not give for these inputs; upgrade tracemend, or leave --model out"
            )
        return feature_matrix(features, self.names, rows)

    def logits(self, features: Features, rows: Indices | None = None) -> Floats:
        """Return the logits of all pairs, or of `rows`, holding a block of inputs at a time."""
        count = len(next(iter(features.values())) if rows is None else rows)

        def score_block(block: slice) -> Floats:
            return self.network.logits(
                self.inputs(features, block if rows is None else rows[block])
            )

        found = thread_map(score_block, slices(count, _SCORED_AT_ONCE))
        return np.concatenate([np.empty(0, np.float32), *found])


@dataclass(frozen=True, eq=False)
class EvidenceWeights:
    """The stages of an evidence model, as they are saved."""

    kind: str  # of the targets that it is for
    first: Stage
    second: Stage
    trained_on: list[str]
    calibration: Stage | None = None  # it turns the second stage's logits into final ones
    encoder: str | None = None  # the name or folder of a sentence encoder whose evidence it reads

    @classmethod
    def load(cls, path: Path) -> Self:
        with open_saved_model(path) as (about, file):
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            stages = {
                name: Stage(about[name], MLPEnsemble.from_arrays(arrays, name))
                for name in _STAGES
                if name in about
            }
            return cls(
                kind=about["kind"],
                trained_on=about["trained_on"],
                encoder=about.get("encoder"),
                **stages,
            )

    def save(self, path: Path, **more: Any) -> None:
        about = more | {"model": EVIDENCE, "kind": self.kind, "trained_on": self.trained_on}
        about |= {"encoder": self.encoder} if self.encoder else {}
        arrays: dict[str, Floats] = {}
        for name in _STAGES:
            if stage := getattr(self, name):
                about[name] = stage.names
                arrays |= stage.network.to_arrays(name)
        save_model(path, about, arrays)


def feature_matrix(
    features: Features, names: Sequence[str], rows: Indices | slice = slice(None)
) -> Floats:
    """Return the named features as a matrix with a row for each pair."""
    return np.array([features[name][rows] for name in names], np.float32).T


def slice_features(features: Features, rows: slice) -> Features:
    return {name: values[rows] for name, values in features.items()}


def extract_in_blocks(extract: Callable[[slice], Features], count: int) -> Features:
    """Extract the features of `count` pairs on all cores, in half precision if they are many."""
    dtype = np.float32 if count <= _MAX_FLOAT32_PAIRS else np.float16
    blocks, columns = slices(count, PAIRS_AT_ONCE) or [slice(0, 0)], Features()
    with progress("Weighing evidence", len(blocks)) as advance:
        for block, found in zip(blocks, thread_imap(extract, blocks), strict=True):
            columns = columns or {name: np.empty(count, dtype) for name in found}
            for name, values in found.items():
                columns[name][block] = values
            advance(1)
    return columns


def with_prefix(family: str, features: Features) -> Features:
    """Prefix each feature's name with its family, and convert its values to float32."""
    return {
        f"{family}.{name}": values.astype(np.float32, copy=False)
        for name, values in features.items()
    }


def join_strongest_reasons(sentences: pl.DataFrame, strengths: Floats) -> list[str]:
    """Join each row's few strongest sentences. A null is a reason that does not hold."""
    strengths = np.where(sentences.select(pl.all().is_null()).to_numpy(), -np.inf, strengths)
    order = np.argsort(-strengths, axis=1, kind="stable")[:, :MAX_REASONS]
    # The strongest reason is given even if no single one matters.
    is_shown = np.take_along_axis(strengths, order, axis=1) > [-np.inf, *[0] * (MAX_REASONS - 1)]
    return [
        "; ".join(row[at] for at, shown in zip(places, mask, strict=True) if shown)
        or _FALLBACK_REASON
        for row, places, mask in zip(
            sentences.rows(), order.tolist(), is_shown.tolist(), strict=True
        )
    ]


@dataclass(frozen=True, eq=False)
class TopTwo:
    """The two best partners of each artifact on one side."""

    partners: Indices  # 2 × artifacts; -1 where there is none
    values: Floats

    @classmethod
    def from_values(
        cls, owners: Indices, partners: Indices, values: Floats, size: int, floor: float
    ) -> Self:
        """Find the top two of each of `size` owners. A missing partner has the value `floor`."""
        best_partners, best_values = np.full((2, size), -1), np.full((2, size), floor, np.float32)
        values = values.astype(np.float32)
        for place in range(2):
            np.maximum.at(best_values[place], owners, values)
            tied = np.flatnonzero(values == best_values[place, owners])
            np.maximum.at(best_partners[place], owners[tied], partners[tied])
            values[tied[best_partners[place, owners[tied]] == partners[tied]]] = -np.inf
        return cls(best_partners, best_values)

    def best_other(self, owners: Indices, partners: Indices) -> tuple[Indices, Floats]:
        """Return, for each pair, the owner's best other partner and its value."""
        place = (self.partners[0, owners] == partners).astype(int)
        return self.partners[place, owners], self.values[place, owners]
