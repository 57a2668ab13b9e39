"""Gather all features of documents: the direct ones, and those that need the first stage."""

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Mask, max_within, sigmoid
from tracemend.core.artifacts import IS_ITEM, Artifacts, is_whole_file
from tracemend.core.linalg import row_sums
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.models.base import CANDIDATES_PER_SOURCE, Project
from tracemend.models.evidence.base import Features, Stage, with_prefix
from tracemend.models.evidence.document_context import DocumentContextFeatures
from tracemend.models.evidence.document_features import (
    MEASURES,
    GroupScaler,
    SimilarityFeatures,
    no_measure,
)
from tracemend.models.evidence.document_history import HISTORY_MEASURES, HistoryFeatures
from tracemend.models.evidence.document_known import KnownLinkFeatures
from tracemend.models.evidence.document_reasons import explain_document_pairs
from tracemend.models.evidence.document_structure import StructureFeatures
from tracemend.text.term_matrix import tf_idf

# A model must not be taken beyond the projects that it was fitted to.
MIN_CANDIDATES = 20
MAX_SAMENESS = 0.15
MAX_SOURCES, MAX_TARGETS = 200, 2000

SHORT_TEXT_TERMS = 30  # a sentence or two, as against a use case or a chapter

_MAX_SYMBOL_SHARE = 0.03  # of the characters of prose
_MIN_TERMS = 5  # stubs such as `__init__.py` are all alike, and tell nothing
_MIN_STD = 0.02  # of a cosine; the best of several low similarities is still low
_MAX_UNSUPPORTED_LOGIT = -3.0

# A pair is supported if any of these is above 0.
_SUPPORTING_MEASURES = (
    "alike.words",
    "outline.heading_name",
    "outline.label_content",
    "history.written_together",
    "levels.content",
)


class DocumentFeatureExtractor:
    """The `FeatureExtractor` for documents: what the two sides show, and the known links."""

    threshold = 0.5  # before calibration, which chooses one for the project
    learning_rate = 5e-3

    def __init__(
        self, project: Project, first: Stage, encoder: str | None = None, *, offline: bool = False
    ) -> None:
        self._project = project
        self._unlabelled = project.share(first.digest, lambda: UnlabelledFeatures(project, first))
        self._encoder = None
        if encoder:
            from tracemend.models.evidence.encoder_features import EncoderFeatures

            found = self._unlabelled.of_candidates
            self._encoder = project.share(
                f"{first.digest} {encoder}",
                lambda: EncoderFeatures(project, encoder, found, offline=offline),
            )
        self._known_links = KnownLinkFeatures(project, self._unlabelled.context.top_targets)
        features = self._complete(project.candidates, self._unlabelled.of_candidates)
        support = features["known.like_source"] + features["known.neighbour"]
        self._unsupported = project.candidates[~self._unlabelled.is_supported & (support <= 0)]
        self._candidate_features = features

    def candidate_features(self) -> Features:
        return self._candidate_features

    def extract(self, pairs: Pairs) -> Features:
        return self._complete(pairs, self._unlabelled(pairs))

    def adjust_logits(self, pairs: Pairs, logits: Floats) -> Floats:
        """Cap unsupported pairs, in their order, since some pair always has the best z-score."""
        capped = -np.logaddexp(-logits, -_MAX_UNSUPPORTED_LOGIT)
        return np.where(pairs.is_in(self._unsupported), capped, logits)

    def explain(self, pairs: Pairs, inputs: Floats, second: Stage) -> list[str]:
        passages, cosines = self._unlabelled.similarities.best_passages(pairs)
        return explain_document_pairs(
            self._project,
            pairs,
            features=dict(zip(second.names, inputs.T, strict=True)),
            passages=np.where(cosines > 0, passages, -1),
            history=self._unlabelled.history,
        )

    def _complete(self, pairs: Pairs, features: Features) -> Features:
        """Add the known links' features and the encoder's to the unlabelled ones."""
        known = self._known_links(pairs, is_prose=features["shape.is_prose"] > 0)
        encoded = self._encoder(pairs, features) if self._encoder else {}
        return features | known | encoded


class UnlabelledFeatures:
    """The features that depend on no known link. Similarities become standard scores."""

    def __init__(self, project: Project, first: Stage) -> None:
        self._first, self.similarities = first, SimilarityFeatures(project)
        commits = project.read_history()
        self.history = HistoryFeatures(project, commits) if commits else None
        self._measures = StructureFeatures(project).measures()
        self._measures |= dict.fromkeys(HISTORY_MEASURES, no_measure)
        self._measures |= self.history.measures() if self.history else {}
        self._lengths = np.log1p(row_sums(project.fields.counts["text"]))
        self._is_function = project.targets["file"].is_not_null().to_numpy()
        self._is_prose = _mark_prose(project.targets)
        self._of_project = _project_features(project)

        candidates, sources = project.candidates, len(project.sources)
        measured = self._measure(candidates)
        # Where targets are few, zeros stand in for unrelated ones, so that a match stands out.
        padding = np.repeat(np.arange(sources), max(MIN_CANDIDATES - len(project.targets), 0))
        groups = np.r_[candidates.sources, padding]
        scalers = thread_map(
            lambda values: GroupScaler(
                np.pad(values, (0, len(padding))), groups, sources, _MIN_STD
            ),
            measured.values(),
        )
        self._scalers = dict(zip(measured, scalers, strict=True))
        self._best_cosines = max_within(candidates.sources, measured["alike.words"], sources)
        self.is_supported = np.any([measured[name] > 0 for name in _SUPPORTING_MEASURES], axis=0)
        direct = self._first_stage_features(candidates, measured)
        logits = first.logits(direct)
        self.context = DocumentContextFeatures(project, logits)
        context = self.context(candidates, logits)
        self._scalers |= {
            n: GroupScaler(v, candidates.sources, sources) for n, v in context.items()
        }
        self.of_candidates = direct | self._second_stage_features(candidates, logits, context)

    def __call__(self, pairs: Pairs) -> Features:
        direct = self._first_stage_features(pairs, self._measure(pairs))
        logits = self._first.logits(direct)
        return direct | self._second_stage_features(pairs, logits, self.context(pairs, logits))

    def _measure(self, pairs: Pairs) -> dict[str, Floats]:
        """Return the raw similarities, by the name of their feature."""
        found = thread_map(lambda measure: measure(pairs), self._measures.values())
        alike = with_prefix("alike", self.similarities(pairs))
        return alike | dict(zip(self._measures, found, strict=True))

    def _first_stage_features(self, pairs: Pairs, measured: dict[str, Floats]) -> Features:
        """Standardise the raw similarities. It empties `measured`, to free their memory."""
        shape = {
            "best_cosine": np.sqrt(self._best_cosines[pairs.sources]),
            "length": self._lengths[pairs.sources],
            "is_function": self._is_function[pairs.targets],
            "is_prose": self._is_prose[pairs.targets],
        }

        def standardise(name: str) -> Floats:
            z_scores = self._scalers[name].blended(measured.pop(name), pairs.sources)
            return z_scores if name.startswith("alike.") else _damp(z_scores)

        names = list(measured)
        features = dict(zip(names, thread_map(standardise, names), strict=True))
        # Every word of a short text counts. A long one is better compared as a whole.
        shortness = sigmoid(2 * (np.log(SHORT_TEXT_TERMS) - shape["length"]))
        text = {
            "overall": np.mean([_damp(features[f"alike.{name}"]) for name in MEASURES], axis=0),
            "coverage": _damp(features["alike.coverage"]) * shortness,
            "identifiers": features["text.identifiers"] * shortness,
        }
        return features | with_prefix("text", text) | with_prefix("shape", shape)

    def _second_stage_features(
        self, pairs: Pairs, logits: Floats, context: dict[str, Floats]
    ) -> Features:
        scores = {name: self._scalers[name].overall(values) for name, values in context.items()}
        # A short function that calls nothing seldom meets a requirement, but a short file may.
        for name in ("length", "uses_many"):
            scores[f"{name}_of_function"] = np.where(
                self._is_function[pairs.targets], scores[name], 0
            )
        for name in ("behind_best_source", "in_step"):
            scores[f"{name}_of_prose"] = np.where(self._is_prose[pairs.targets], scores[name], 0)
        constants = {
            n: np.broadcast_to(np.float32(v), len(pairs)) for n, v in self._of_project.items()
        }
        return with_prefix("first", {"logit": logits}) | with_prefix("context", scores) | constants


def _mark_prose(targets: Artifacts) -> Mask:
    """Mark the targets that are requirements themselves: items, and files with few symbols."""
    start = pl.col("body").str.head(2000)
    is_plain = (
        start.str.count_matches(r"[=(){}<>/_%$;]") < _MAX_SYMBOL_SHARE * start.str.len_chars()
    )
    # Most files decide for all, since a licence or a long comment makes code look plain too.
    is_prose = IS_ITEM | (is_whole_file() & (is_plain.mean() > 0.75))
    return targets.table.select(is_prose).to_series().to_numpy()


def _damp(z_scores: Floats) -> Floats:
    """Pull in large z-scores. A measure that is mostly 0 would otherwise outvote all others."""
    return np.asarray(2 * np.sign(z_scores) * np.log1p(np.abs(z_scores) / 2))


def _project_features(project: Project) -> dict[str, float]:
    """Return the features that tell how many of a source's candidates are links."""
    content = tf_idf(project.fields.counts["content"], project.fields.idf)
    content = content[np.diff(content.indptr) >= _MIN_TERMS]
    total, count = content.sum(axis=0), content.shape[0]
    return {
        "shape.has_history": project.read_history() is not None,
        "shape.targets_per_source": np.clip(
            np.log(len(project.targets) / len(project.sources)), -1, 2
        ),
        "shape.sources": np.log(min(len(project.sources), MAX_SOURCES)),
        "shape.targets": np.log(min(len(project.targets), MAX_TARGETS)),
        "level.candidates": np.log(
            np.clip(len(project.targets), MIN_CANDIDATES, CANDIDATES_PER_SOURCE["documents"])
        ),
        # The mean cosine of two targets. Where it is high, a source tends to have many.
        "level.sameness": np.clip((total @ total - count) / max(count**2, 1), 0, MAX_SAMENESS),
    }
