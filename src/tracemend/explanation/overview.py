"""Gather the results that `explain` gives for a whole project."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from tracemend.core.options import Representation
from tracemend.explanation.actions import Action, rank_actions
from tracemend.explanation.analysis import ProjectAnalysis
from tracemend.explanation.statistics import (
    VARYING_MEASURES,
    NotablePairs,
    PairSample,
    compute_curves,
    correlation_table,
    distribution_table,
    find_cases,
    make_scorers,
    technique_table,
)
from tracemend.linking.forecast import ProjectForecast
from tracemend.metrics.ranking import Curve


class Overview:
    """The results for a whole project. Each is computed when it is first read."""

    def __init__(
        self, analysis: ProjectAnalysis, techniques: Sequence[str], options: Representation
    ) -> None:
        self.analysis, self._techniques, self._options = analysis, techniques, options

    @cached_property
    def sample(self) -> PairSample:
        """The pairs that the statistics are computed on."""
        scorers = make_scorers(self.analysis, self._techniques, self._options)
        return PairSample.from_analysis(self.analysis, scorers)

    @cached_property
    def sources(self) -> pl.DataFrame:
        """A row for each source, with its entropy, its faults, `has_target` and its `chance`."""
        return self.analysis.artifact_table("source")

    @cached_property
    def targets(self) -> pl.DataFrame:
        """A row for each target, with its entropy and its faults."""
        return self.analysis.artifact_table("target")

    @cached_property
    def faults(self) -> pl.DataFrame:
        """A row for each fault of each artifact, with its evidence, its remedy and its `gain`."""
        return self.analysis.fault_table()

    @cached_property
    def actions(self) -> list[Action]:
        """The five things most worth doing, each with a `headline`, its `ids` and its `gain`."""
        return rank_actions(self.faults)

    @cached_property
    def forecast(self) -> ProjectForecast:
        """The `share` of right first suggestions to expect, with its range: `low` and `high`."""
        return self.analysis.diagnosis.forecast.for_project()

    @cached_property
    def distributions(self) -> pl.DataFrame:
        """A row for each measure and group of pairs, with its mean, spread and quartiles."""
        return distribution_table(self.sample)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        """The precision-recall and ROC curve of each technique; empty without known links."""
        return compute_curves(self.sample)

    @cached_property
    def techniques(self) -> pl.DataFrame:
        """A row for each technique: whether its scores are bimodal, and its curves' areas."""
        return technique_table(self.sample, self.curves)

    @cached_property
    def correlations(self) -> pl.DataFrame:
        """A row for each technique and measure, with their Pearson and Spearman correlation."""
        return correlation_table(self.sample, self.sample.techniques, VARYING_MEASURES)

    @cached_property
    def cases(self) -> dict[str, NotablePairs]:
        """The pairs worth a look: `imbalance`, `loss`, `noise`, `unshared` and `missing`."""
        return find_cases(self.analysis, self.sample)
