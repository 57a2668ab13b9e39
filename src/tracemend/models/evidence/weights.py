"""The evidence model's weights, and their file."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from tracemend.core.arrays import Floats
from tracemend.core.errors import InputError
from tracemend.core.files import replacing
from tracemend.models.evidence.columns import Evidence, as_matrix
from tracemend.models.network import Network

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Pass:
    """A network, and the evidence that it reads."""

    names: list[str]
    network: Network

    def inputs(self, evidence: Evidence) -> Floats:
        if unknown := set(self.names) - evidence.keys():
            raise InputError(
                f"--model needs the evidence {min(unknown)!r}, which this version of tracemend "
                "does not give for these inputs; upgrade tracemend, or leave --model out"
            )
        return as_matrix(evidence, self.names)

    def logits(self, evidence: Evidence) -> Floats:
        return self.network.logits(self.inputs(evidence))


@dataclass(frozen=True, eq=False)
class Weights:
    kind: str  # of the targets that it is for
    first: Pass
    second: Pass
    trained_on: list[str]

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "numpy") as file:
                about = json.loads((file.metadata() or {})["tracemend"])
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            if about["format"] <= FORMAT:
                first, second = (
                    Pass(about[name], Network.from_arrays(arrays, name))
                    for name in ("first", "second")
                )
                return cls(about.get("kind", "history"), first, second, about["trained_on"])
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(f"{path}: not a tracemend model, or damaged; save it again") from None
        raise InputError(f"{path}: saved in the newer format {about['format']}; upgrade tracemend")

    def save(self, path: Path) -> None:
        about = {
            "format": FORMAT,
            "model": "evidence",
            "kind": self.kind,
            "trained_on": self.trained_on,
            "first": self.first.names,
            "second": self.second.names,
        }
        arrays = self.first.network.arrays("first") | self.second.network.arrays("second")
        with replacing(path) as file:
            file.write(save(arrays, {"tracemend": json.dumps(about)}))
