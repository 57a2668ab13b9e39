"""Models by name or file."""

from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

from tracemend.core.errors import InputError, optional, quoted
from tracemend.core.options import Place, Representation
from tracemend.core.parallel import one_blas_thread
from tracemend.models.base import Kind, Project, Scorer
from tracemend.models.deep.config import Recipe
from tracemend.models.evidence.base import Weights
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.similarity.techniques import TECHNIQUES, sentence_encoder, similarity
from tracemend.models.storage import saved_model_name

# A model that is loaded, so that a wrong name has already failed, but has no project yet.
Unbound: TypeAlias = Callable[[Project], Scorer]


DEEP_MODELS = ("tbert", "btlink")


def shipped_weights(kind: Kind) -> Path:
    return Path(__file__).parent / "evidence" / f"{kind}.safetensors"


def find_model(name: Place, options: Representation, seed: int) -> Unbound:
    if name == "evidence":
        options.allow("evidence")
        return lambda project: evidence_model(Weights.load(shipped_weights(project.kind)), project)
    if name in DEEP_MODELS:
        return _deep_model(Recipe.named(str(name), options), options)
    if name == "sentence-encoder":
        return sentence_encoder(options)
    if name in TECHNIQUES:
        return similarity(name, options, seed)
    if not Path(name).is_file():
        raise InputError(
            f"--model must be evidence, {', '.join([*DEEP_MODELS, *TECHNIQUES])}, sentence-encoder "
            f"or the file of a saved model, not {quoted(name)}"
        )
    if (technique := saved_model_name(Path(name))) in DEEP_MODELS:
        return _deep_model(Path(name), options)
    options.allow("a saved model")
    if technique in TECHNIQUES:
        return similarity(technique, Representation(vectors=name), seed)
    weights = Weights.load(Path(name))
    return lambda project: evidence_model(weights, project)


def _deep_model(what: Recipe | Path, options: Representation) -> Unbound:
    for library in ("psutil", "torch", "transformers"):
        optional(library)
    from tracemend.models.deep.model import named, saved

    return saved(what, options) if isinstance(what, Path) else named(what, options)


@one_blas_thread()
def evidence_model(weights: Weights, project: Project) -> EvidenceModel:
    if weights.kind != project.kind:
        raise InputError(
            f"--model was trained on {weights.kind}, and these targets are {project.kind}; "
            "leave it out, or give one for them"
        )
    if project.kind == "history":
        from tracemend.models.evidence.commit_context import HistoryEvidence

        return EvidenceModel(weights, project, HistoryEvidence(project, weights.first))
    from tracemend.models.evidence.document_context import DocumentEvidence

    return EvidenceModel(weights, project, DocumentEvidence(project, weights.first))
