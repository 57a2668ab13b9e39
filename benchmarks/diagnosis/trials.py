"""Run the forecast on the public sets, whole and with some sources' targets taken away."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
import polars as pl

from benchmarks.datasets.histories import Conditions, History, make_task
from benchmarks.datasets.tasks import Task
from tracemend.core.arrays import Indices, Mask
from tracemend.core.options import LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.forecast import Forecast
from tracemend.linking.forecast_features import SourceFeatures
from tracemend.linking.pipeline import prepare
from tracemend.models.base import Project
from tracemend.models.changes import Changes
from tracemend.models.registry import ModelFactory, load_model
from tracemend.readers.project import LoadedInputs, read_inputs

REMOVED_SHARE = 0.25
KNOWN_SHARE = 0.3
_MIN_TARGETS = 5
_SEEDS = range(4)

# `whole` keeps all targets. The others take away those of a quarter of the sources, and of as many
# sources as leaves a quarter without any.
Setting = Literal["whole", "of a quarter", "until a quarter"]


@dataclass(frozen=True, eq=False)
class DocumentSet:
    """A set as it was read, with its true links and a model that was not trained on it."""

    name: str
    family: str
    loaded: LoadedInputs
    links: Pairs
    make_model: ModelFactory

    @classmethod
    def from_task(cls, task: Task, held_out: Path | None) -> Self:
        loaded = read_inputs(task.options)
        links = task.link_pairs(loaded.sources, loaded.targets)
        return cls(task.name, task.family, loaded, links, load_held_out(held_out, task.family))

    def to_project(self, known: Pairs | None = None) -> Project:
        return prepare(self.loaded).project.with_labels(known or Pairs.empty())

    def fit(self, project: Project) -> FittedModel:
        return fit(project, self.make_model, project.known, LinkSettings())

    def forecast(self, project: Project) -> Forecast:
        return Forecast.from_model(project, project.known, self.fit(project))

    def with_targets(self, is_kept: Mask) -> Self:
        targets = self.loaded.targets.filter(pl.Series(is_kept))
        loaded = replace(self.loaded, targets=targets)
        return replace(self, loaded=loaded, links=_keep_targets(self.links, is_kept))


@dataclass(frozen=True, eq=False)
class Trial:
    """The features and the outcomes of one run. Arrays are by source."""

    name: str
    family: str
    setting: Setting
    features: SourceFeatures
    is_judged: Mask  # whether it is known if the source has a target
    has_target: Mask
    is_right: Mask  # of its first suggestion

    @classmethod
    def from_forecast(
        cls,
        name: str,
        family: str,
        setting: Setting,
        forecast: Forecast,
        links: Pairs,
        judged: Mask,
    ) -> Self:
        sources = np.arange(len(judged))
        return cls(
            name=name,
            family=family,
            setting=setting,
            features=forecast.features,
            is_judged=judged & ~forecast.is_linked,
            has_target=np.isin(sources, links.sources),
            is_right=Pairs(sources, forecast.targets.partners[:, 0]).is_in(links),
        )


def load_held_out(held_out: Path | None, family: str) -> ModelFactory:
    """Load the model that was trained without a family, or with no folder the shipped one."""
    return load_model(
        held_out / f"without-{family}" if held_out else "evidence", Representation(), 0
    )


def run_document_trials(whole: DocumentSet) -> Iterator[Trial]:
    """Run a set whole, and with targets taken away. Every other run has some links known."""
    linked = np.unique(whole.links.sources)
    is_judged = np.isin(np.arange(len(whole.loaded.sources)), linked)
    runs: list[tuple[Setting, int]] = [("whole", 0), ("of a quarter", 0), ("of a quarter", 2)]
    for setting, seed in [*runs, *(("until a quarter", seed) for seed in _SEEDS)]:
        order = np.random.default_rng(seed).permutation(linked)
        is_kept = _choose_kept_targets(whole.links, order, len(whole.loaded.targets), setting)
        if is_kept.sum() >= _MIN_TARGETS:
            part = whole.with_targets(is_kept)
            known = order[::-1][: round(KNOWN_SHARE * len(order)) * (seed % 2)]
            forecast = part.forecast(part.to_project(part.links[part.links.has_source_in(known)]))
            yield Trial.from_forecast(
                whole.name, whole.family, setting, forecast, part.links, is_judged
            )


def run_history_trials(history: History, held_out: Path | None) -> Iterator[Trial]:
    """Run a history whole, and without the changes of a quarter of its linked issues."""
    make_model = load_held_out(held_out, history.name)
    bare = Conditions(issues_lack=("closed", "resolution", "assignee"))
    runs: list[tuple[Setting, Conditions]] = [
        ("whole", Conditions()),
        ("of a quarter", Conditions()),
        ("of a quarter", replace(bare, known=KNOWN_SHARE)),
    ]
    for seed, (setting, conditions) in enumerate(runs):
        task = make_task(history, conditions, seed)
        project = task.project
        changes = project.changes.lift(task.hidden)
        order = np.random.default_rng(seed).permutation(np.unique(changes.sources))
        is_kept = _choose_kept_targets(changes, order, len(project.changes.heads), setting)
        is_kept = is_kept[project.changes.numbers]
        project = Project(
            sources=project.sources,
            targets=project.targets.filter(pl.Series(is_kept)),
            known=_keep_targets(project.known, is_kept),
            cites_unknown=project.cites_unknown[is_kept],
            unmasked_changes=Changes.from_commits(history.commits.filter(pl.Series(is_kept))),
        )
        fitted = fit(project, make_model, project.known, LinkSettings(learner="none"))
        links = project.changes.lift(_keep_targets(task.hidden, is_kept))
        is_judged = task.answerable | task.declined | task.unfinished
        forecast = Forecast.from_model(project, project.known, fitted)
        yield Trial.from_forecast(history.name, history.name, setting, forecast, links, is_judged)


def _choose_kept_targets(links: Pairs, order: Indices, targets: int, setting: Setting) -> Mask:
    """Take away the targets of the sources in this order. Others may lose theirs with them."""
    is_kept = np.ones(targets, bool)
    for source in () if setting == "whole" else order[: round(REMOVED_SHARE * len(order))]:
        is_kept[links.targets[links.sources == source]] = False
        if setting == "until a quarter":
            remaining = len(np.unique(links.sources[is_kept[links.targets]]))
            if remaining <= (1 - REMOVED_SHARE) * len(order):
                break
    return is_kept


def _keep_targets(links: Pairs, is_kept: Mask) -> Pairs:
    """Drop the links to the other targets, and renumber the rest."""
    kept = links[is_kept[links.targets]]
    return Pairs(kept.sources, (np.cumsum(is_kept) - 1)[kept.targets])
