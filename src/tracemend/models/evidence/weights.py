"""The evidence model's weights, and their file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, slices
from tracemend.core.errors import InputError
from tracemend.core.threads import in_threads
from tracemend.models.evidence.columns import Evidence, as_matrix
from tracemend.models.files import save_model, saved_model
from tracemend.models.network import Network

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
