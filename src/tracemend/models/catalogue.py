"""Models by name or file."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Place
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.evidence.weights import Weights
from tracemend.models.project import Kind, Project
from tracemend.models.protocol import Scorer

# A model that is loaded, so that a wrong name has already failed, but has no project yet.
Unbound: TypeAlias = Callable[[Project], Scorer]


def shipped_weights(kind: Kind) -> Path:
    return Path(__file__).parent / "evidence" / kind / "weights.safetensors"


def find_model(name: Place) -> Unbound:
    if name == "evidence":
        return lambda project: evidence_model(Weights.load(shipped_weights(project.kind)), project)
    if not Path(name).is_file():
        raise InputError(
            f"--model must be evidence or the file of a saved model, not {quoted(name)}"
        )
    weights = Weights.load(Path(name))
    return lambda project: evidence_model(weights, project)


def evidence_model(weights: Weights, project: Project) -> EvidenceModel:
    if weights.kind != project.kind:
        raise InputError(
            f"--model was trained on {weights.kind}, and these targets are {project.kind}; "
            "leave it out, or give one for them"
        )
    if project.kind == "history":
        from tracemend.models.evidence.history.gatherer import HistoryEvidence

        return EvidenceModel(weights, project, HistoryEvidence(project, weights.first))
    from tracemend.models.evidence.documents.gatherer import DocumentEvidence

    return EvidenceModel(weights, project, DocumentEvidence(project, weights.first))
