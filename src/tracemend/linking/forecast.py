"""Forecast for each source whether it has a target at all, and whether `link` ranks one first.

Both are logistic models on the scores of the evidence model and on a few measures of the texts.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from tracemend.core.arrays import Floats, Mask, logit, rank_within, sigmoid
from tracemend.core.artifacts import is_whole_file
from tracemend.core.model_names import DEFAULT_MODEL
from tracemend.core.options import LinkSettings, Representation, Side
from tracemend.core.pairs import Pairs
from tracemend.linking.calibration import UNCITED_SHARE
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.forecast_features import (
    BestPartners,
    SourceFeatures,
    describe_documents,
    describe_issues,
    describe_scores,
)
from tracemend.models.base import Project, ProjectKind, Tunable
from tracemend.models.registry import load_model

# Written by `python -m benchmarks.diagnosis --save`.
WEIGHTS_PATH = Path(__file__).with_suffix(".json")

# A source probably has a target from the first probability up, and may have none below the second.
LIKELY_TARGET, UNLIKELY_TARGET = 0.75, 0.5
LIKELY_TO_FAIL = 0.5  # a first suggestion with a lower chance
RANGE_DEVIATIONS = 1.28  # they hold four fifths of a normal distribution

_TARGETS_KEPT, _SOURCES_KEPT = 10, 3
_MAX_WITHOUT_WORDS = 0.2


@dataclass(frozen=True)
class ForecastWeights:
    """The fitted parts of the forecast, for one kind of project."""

    has_target: dict[str, float]  # by feature
    chance: dict[str, float]
    project_error: float  # the standard error of a project's forecast, beyond that of sampling

    @classmethod
    def load_shipped(cls, kind: ProjectKind) -> Self:
        return cls(**json.loads(WEIGHTS_PATH.read_text())[kind])


class ProjectForecast(NamedTuple):
    """The share of right first suggestions among the sources that have a target, and its range."""

    share: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Forecast:
    """What to expect of `link` for each source, and the best pairs from which that follows."""

    project: Project  # as `group_targets` gives it
    linked: Pairs
    targets: BestPartners  # of each source
    sources: BestPartners  # of each target
    features: SourceFeatures
    weights: ForecastWeights

    @classmethod
    def from_model(cls, project: Project, linked: Pairs, fitted: FittedModel | None = None) -> Self:
        """Score the project's candidates. The default model stands in for one of another kind.

        The weights were fitted to the scores of evidence models, and mean nothing for others.
        """
        if fitted is None or not fitted.model.is_calibrated or isinstance(fitted.model, Tunable):
            make_model = load_model(DEFAULT_MODEL, Representation(), 0)
            fitted = fit(project, make_model, linked, LinkSettings())
        pairs = fitted.model.find_candidates(1, "source") - project.rejected
        # A declared link lowers its source's other scores. Here the source is judged without it.
        is_lowered = pairs.has_source_in((linked - project.accepted).sources)
        logits = logit(fitted.score(pairs).astype(float))
        scores = sigmoid(logits - is_lowered * np.log(UNCITED_SHARE))
        if project.kind == "history":
            pairs, linked = project.changes.lift(pairs), project.changes.lift(linked)
            is_best = rank_within(pairs.positions_in(pairs), scores) == 0
            pairs, scores, project = pairs[is_best], scores[is_best], group_targets(project)
        targets = BestPartners.from_scores(pairs, scores, len(project.sources), _TARGETS_KEPT)
        by_kind = (
            describe_issues(project)
            if project.kind == "history"
            else describe_documents(project, fitted.model, targets)
        )
        return cls(
            project=project,
            linked=linked,
            targets=targets,
            sources=BestPartners.from_scores(
                pairs.flipped(), scores, len(project.targets), _SOURCES_KEPT
            ),
            features=describe_scores(targets) | by_kind,
            weights=ForecastWeights.load_shipped(project.kind),
        )

    @cached_property
    def has_target(self) -> Floats:
        """The probability that any target is linked to each source. It is 1 with a known link."""
        return np.where(self.is_linked, 1.0, self.has_target_by_text)

    @cached_property
    def has_target_by_text(self) -> Floats:
        """The same, as if each source had no known link."""
        probabilities = predict(self.features, self.weights.has_target)
        # Training had hardly any document that shares no word with the targets.
        is_foreign = ~self.has_evidence & (self.project.kind == "documents")
        return np.where(is_foreign, np.minimum(probabilities, _MAX_WITHOUT_WORDS), probabilities)

    @cached_property
    def chance(self) -> Floats:
        """The probability that `link` ranks a right target first, if the source has one."""
        chance = predict(self.features, self.weights.chance)
        # Training had hardly any source without evidence. It can only be guessed at random.
        return np.where(self.has_evidence, chance, 1 / len(self.project.targets))

    @property
    def is_failing(self) -> Mask:
        """Mark the sources that are foreseen to fail."""
        return np.asarray(self.chance < LIKELY_TO_FAIL)

    @cached_property
    def is_linked(self) -> Mask:
        return np.isin(np.arange(len(self.project.sources)), self.linked.sources)

    def for_project(self) -> ProjectForecast:
        """Forecast the share of right first suggestions."""
        return forecast_project(self.chance, self.has_target, self.weights.project_error)

    @cached_property
    def has_evidence(self) -> Mask:
        """Mark the sources that share a word with any target, or that have a time to go by."""
        has_words = np.diff(self.project.fields.vectors["source"].indptr) > 0
        timeline = self.project.timeline
        has_time = ~np.isnan(np.fmax(timeline.created, timeline.closed))
        return np.asarray(has_words | (has_time & ~np.isnan(timeline.committed).all()))


def predict(features: SourceFeatures, weights: dict[str, float]) -> Floats:
    """Apply a logistic model to each source's features."""
    return sigmoid(np.asarray(sum(weight * features[name] for name, weight in weights.items())))


def forecast_project(chance: Floats, has_target: Floats, error: float) -> ProjectForecast:
    """Average the sources' chances. The fewer the sources are, the wider is the range."""
    sources = max(float(has_target.sum()), 1e-9)
    share = float(chance @ has_target) / sources
    margin = RANGE_DEVIATIONS * float(np.sqrt(error**2 + share * (1 - share) / sources))
    return ProjectForecast(share, max(share - margin, 0), min(share + margin, 1))


def format_probability(probability: float) -> str:
    """Write a percentage that never claims certainty."""
    return f"{min(max(probability, 0.01), 0.99):.0%}"


def describe_has_target(probability: float, noun: str = "target") -> str:
    """Say what a source's `has_target` means, in words that can follow its name."""
    percent = format_probability(probability)
    if probability >= LIKELY_TARGET:
        return f"probably has a {noun} ({percent}), so a link is missing"
    if probability >= UNLIKELY_TARGET:
        return f"may have a {noun} ({percent})"
    return f"may have no {noun} ({percent} that it has), so the work may be missing"


def name_artifacts(project: Project, side: Side) -> str:
    """Return the plainest noun for one of a side's artifacts, such as `issue` or `function`."""
    table = (project.sources if side == "source" else project.targets).table
    if (kind := table["kind"][0]) in ("issue", "commit"):
        return str(kind)
    if side == "target" and table["file"].count():
        return "function"
    return "file" if side == "target" and table.select(is_whole_file().all()).item() else side


def group_targets(project: Project) -> Project:
    """Return a history with its changes as the targets, since a branch's commits are no rivals."""
    return project.by_change() if project.kind == "history" else project
