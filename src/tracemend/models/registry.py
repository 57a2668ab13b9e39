"""Load a model by its name or from its file."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from tracemend.core.errors import InputError, import_optional, quoted
from tracemend.core.model_names import (
    ALL_MODELS,
    DEEP_MODELS,
    EVIDENCE,
    SENTENCE_ENCODER,
    SIMILARITIES,
    THOROUGH,
)
from tracemend.core.options import Representation, StrPath
from tracemend.core.parallel import one_blas_thread
from tracemend.models.base import Project, ProjectKind, Scorer
from tracemend.models.deep.config import Recipe
from tracemend.models.evidence.base import EvidenceWeights
from tracemend.models.evidence.change_model import CHANGES, ChangeModel
from tracemend.models.evidence.model import EvidenceModel
from tracemend.models.storage import saved_model_name

log = logging.getLogger(__name__)

# It makes the model for a project. Loading comes first, so that a wrong name fails early.
ModelFactory: TypeAlias = Callable[[Project], Scorer]


def load_model(name: StrPath, options: Representation, seed: int) -> ModelFactory:
    """Load the model that `--model` names, and refuse any option that it would ignore."""
    if name == EVIDENCE:
        options.allow_only(EVIDENCE)
        return lambda project: make_evidence_model(
            EvidenceWeights.load(pretrained_weights_path(project.kind)), project
        )
    # Imported here, so that the default model starts sooner.
    from tracemend.models.similarity.techniques import load_sentence_encoder, load_similarity

    if name == THOROUGH:
        return _load_thorough_model(options)
    if name in DEEP_MODELS:
        return _load_deep_model(Recipe.from_options(str(name), options), options)
    if name == SENTENCE_ENCODER:
        return load_sentence_encoder(options)
    if name in SIMILARITIES:
        return load_similarity(name, options, seed)
    if not Path(name).is_file():
        raise InputError(
            f"--model must be {', '.join(ALL_MODELS)} "
            f"or the file of a saved model, not {quoted(name)}"
        )
    if (saved_name := saved_model_name(Path(name))) in DEEP_MODELS:
        return _load_deep_model(Path(name), options)
    options.allow_only("a saved model")
    if saved_name in SIMILARITIES:
        return load_similarity(saved_name, Representation(vectors=name), seed)
    weights = EvidenceWeights.load(Path(name))
    return lambda project: make_evidence_model(weights, project, offline=options.offline)


def resolve_model_name(model: StrPath) -> str:
    """Return a model's name, given that name or a file in which the model was saved."""
    return str(model) if model in ALL_MODELS else saved_model_name(Path(model))


def pretrained_weights_path(kind: ProjectKind, model: str = EVIDENCE) -> Path:
    """Return the file of an evidence model that comes with tracemend."""
    name = THOROUGH if (kind, model) == ("documents", THOROUGH) else kind
    return Path(__file__).parent / "evidence" / f"{name}.safetensors"


def _load_thorough_model(options: Representation) -> ModelFactory:
    options.allow_only(THOROUGH, "encoder")
    import_optional("onnxruntime")

    def make_model(project: Project) -> Scorer:
        weights = EvidenceWeights.load(pretrained_weights_path(project.kind, THOROUGH))
        if not weights.encoder:
            log.warning("%s adds evidence only on documents, so commits get %s", THOROUGH, EVIDENCE)
        elif options.encoder:
            weights = replace(weights, encoder=os.fspath(options.encoder))
        return make_evidence_model(weights, project, offline=options.offline)

    return make_model


def _load_deep_model(recipe: Recipe | Path, options: Representation) -> ModelFactory:
    for library in ("psutil", "torch", "transformers"):
        import_optional(library)
    from tracemend.models.deep.model import load_saved, load_untrained

    return (
        load_saved(recipe, options) if isinstance(recipe, Path) else load_untrained(recipe, options)
    )


@one_blas_thread()
def make_evidence_model(
    weights: EvidenceWeights, project: Project, *, offline: bool = False
) -> EvidenceModel | ChangeModel:
    """Extract the features of a project's candidates, and return the model that scores them."""
    trained_on = "history" if weights.kind == CHANGES else weights.kind
    if trained_on != project.kind:
        raise InputError(
            f"--model was trained on {trained_on}, and these targets are {project.kind}; "
            "leave it out, or give one for them"
        )
    if weights.kind == CHANGES:
        from tracemend.models.evidence.change_context import ChangeFeatureExtractor

        by_change = project.by_change()
        extractor = ChangeFeatureExtractor(by_change, weights.first)
        return ChangeModel(project, by_change, EvidenceModel(weights, by_change, extractor))
    if project.kind == "history":
        from tracemend.models.evidence.commit_context import CommitFeatureExtractor

        return EvidenceModel(weights, project, CommitFeatureExtractor(project, weights.first))
    from tracemend.models.evidence.document_model import DocumentModel

    return DocumentModel(weights, project, offline=offline)
