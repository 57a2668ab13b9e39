"""Diagnose why each artifact is hard to trace, and estimate what mending its faults would gain."""

from collections.abc import Callable
from functools import cache, cached_property

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats
from tracemend.core.options import OTHER_SIDE, Side
from tracemend.explanation.bundles import find_bundles
from tracemend.explanation.content import find_content_faults
from tracemend.explanation.faults import Fault, tabulate_faults
from tracemend.explanation.matching import MatchingFaultFinder
from tracemend.explanation.measures import PairMeasures
from tracemend.explanation.rivals import RivalFinder
from tracemend.explanation.wording import WordingFaultFinder
from tracemend.explanation.words import Vocabulary
from tracemend.linking.fit import FittedModel
from tracemend.linking.forecast import Forecast, describe_has_target, group_targets, name_artifacts
from tracemend.linking.task import LinkingTask
from tracemend.models.base import Project
from tracemend.models.similarity.base import TextFeatures

# With one of these, an artifact's other faults are only its effects.
_OVERRIDING = (Fault.NO_REQUIREMENT, Fault.OTHER_LANGUAGE)

_CLEAR_CHANCE = 0.8  # what a source is taken to reach once it is mended
_LINKED_WEIGHT = 0.25  # a source that has a link already gains little from a better suggestion


class TextAnalysis:
    """What the texts of a project show by themselves, whatever the links and the model are.

    It always uses conventional tokens, because advice must be about whole words.
    """

    def __init__(self, project: Project) -> None:
        self.project, self.features = project, TextFeatures(project)
        self.faults = cache(self._find_faults)

    @cached_property
    def measures(self) -> PairMeasures:
        return PairMeasures(self.features.bags, self.project.self_pairs)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.from_project(group_targets(self.project))

    def _find_faults(self, side: Side) -> pl.DataFrame:
        project, bags, other = self.project, self.features.bags, OTHER_SIDE[side]
        artifacts = {"source": project.sources, "target": project.targets}
        counts = {"source": bags.sources, "target": bags.targets}
        wording = WordingFaultFinder(
            side=side,
            noun=name_artifacts(project, side),
            other_noun=name_artifacts(project, other),
            artifacts=artifacts[side],
            counts=counts[side],
            others=artifacts[other],
            other_counts=counts[other],
            words=bags.words,
        )
        found = list(wording.find())
        if side == "source":
            found += [*find_content_faults(project.sources), *find_bundles(project)]
        return tabulate_faults(found)


class Diagnosis:
    """Says why each artifact is hard to trace. Nothing is computed until it is asked for."""

    def __init__(
        self,
        project: Project,
        make_forecast: Callable[[], Forecast] | None = None,
        texts: TextAnalysis | None = None,
    ) -> None:
        """By default, the forecast is that for the default model and the project's labels."""
        self.project, self.texts = project, texts or TextAnalysis(project)
        self._make_forecast = make_forecast or (lambda: Forecast.from_model(project, project.known))
        self._faults: dict[Side, pl.DataFrame] = {}

    def with_model(self, task: LinkingTask, fitted: FittedModel) -> "Diagnosis":
        """Return the diagnosis of the same texts, for a model that was fitted to this task."""
        project, linked = task.project, task.linked
        return Diagnosis(project, lambda: Forecast.from_model(project, linked, fitted), self.texts)

    @cached_property
    def forecast(self) -> Forecast:
        return self._make_forecast()

    def faults(self, side: Side) -> pl.DataFrame:
        """Return a row for each fault of a side, with the fields of `FoundFault` and its `gain`."""
        if side not in self._faults:
            forecast, vocabulary = self.forecast, self.texts.vocabulary
            matching = list(MatchingFaultFinder(forecast, vocabulary).find(side))
            if side == "source":
                matching += RivalFinder(forecast, vocabulary).find()
            found = _drop_effects(pl.concat([self.texts.faults(side), tabulate_faults(matching)]))
            gains = self._estimate_gains(side, found)
            self._faults[side] = found.with_columns(gain=gains)
        return self._faults[side]

    def describe_faults(self, side: Side, index: int) -> list[str]:
        """Return each fault of one artifact in words: its name, its evidence and its remedy."""
        found = self.faults(side).filter(index=index).select("fault", "evidence", "remedy").rows()
        return [f"{fault.capitalize()}. {evidence} {remedy}" for fault, evidence, remedy in found]

    def describe(self, side: Side, index: int) -> list[str]:
        """Return the diagnosis of one artifact as one or more plain sentences."""
        sentences = self.describe_faults(side, index)
        if side == "target":
            return sentences or ["Its wording has no clear fault."]
        forecast = self.forecast
        if not sentences and forecast.is_failing[index]:
            sentences = ["No cause was found for its weak suggestions, so there is no advice."]
        outlook = (
            "It has a known link."
            if forecast.is_linked[index]
            else f"It {describe_has_target(forecast.has_target[index])}."
        )
        return [
            outlook,
            *(sentences or ["Its wording has no clear fault."]),
            self._describe_bits(index),
        ]

    def _describe_bits(self, source: int) -> str:
        posterior, targets = self.texts.measures.posterior, len(self.project.targets)
        given = posterior.summary.bits_given[source]
        remaining = round(float(np.exp2(posterior.bits_needed - given)))
        return (
            f"Its words give {given:.1f} of the {posterior.bits_needed:.1f} bits that single out a "
            f"target: they narrow {targets:,} down to about {remaining:,}."
        )

    def _estimate_gains(self, side: Side, faults: pl.DataFrame) -> Floats:
        """Estimate how many more sources each remedy would get traced right, or set aside.

        A source that is no requirement gains 1, and one without a target gains 1 - `has_target`.
        Its other faults share what mending all of them would gain, which is `has_target` times the
        rise of its `chance` to `_CLEAR_CHANCE`.
        """
        forecast, rows = self.forecast, faults["index"].to_numpy()
        weights = np.where(forecast.is_linked, _LINKED_WEIGHT, 1)
        by_wording = weights * forecast.has_target * np.maximum(_CLEAR_CHANCE - forecast.chance, 0)
        if side == "target" and self.project.kind == "history":
            return np.zeros(len(rows))  # a commit cannot be rewritten
        if side == "target":
            # A copy takes a part in the gain of the sources that it competes for. Which sources a
            # target with another fault is missed for, nobody knows.
            likely = forecast.targets.to_shares(len(forecast.project.targets))
            is_copy = (faults["fault"] == Fault.NEAR_DUPLICATE).to_numpy()
            return np.asarray((by_wording @ likely)[rows] * is_copy / 2)
        is_misplaced, is_missing = (
            (faults["fault"] == fault).to_numpy()
            for fault in (Fault.NO_REQUIREMENT, Fault.NO_TARGET)
        )
        sharing = np.bincount(rows, ~is_missing, len(weights)).clip(1)
        gains = np.where(is_missing, 1 - forecast.has_target[rows], (by_wording / sharing)[rows])
        return np.asarray(np.where(is_misplaced, weights[rows], gains))


def _drop_effects(faults: pl.DataFrame) -> pl.DataFrame:
    """Keep one row for each fault of an artifact, and none that another of its faults explains."""
    is_overriding = pl.col("fault").is_in(_OVERRIDING)
    return (
        faults.sort("index", "fault", maintain_order=True)
        .unique(["index", "fault", "action"], keep="first", maintain_order=True)
        .filter(is_overriding | ~is_overriding.any().over("index"))
    )
