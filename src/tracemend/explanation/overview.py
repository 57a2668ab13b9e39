"""All that is found about a whole project. Each part is made when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from tracemend.core.options import Representation
from tracemend.explanation import statistics as analyses
from tracemend.explanation.diagnosis import ProjectAnalysis
from tracemend.explanation.statistics import NotablePairs, PairSample, find_cases, make_scorers
from tracemend.metrics.ranking import Curve


class Overview:
    def __init__(
        self, study: ProjectAnalysis, techniques: Sequence[str], options: Representation
    ) -> None:
        self.analysis, self._techniques, self._options = study, techniques, options

    @cached_property
    def sample(self) -> PairSample:
        return PairSample.from_analysis(
            self.analysis, make_scorers(self.analysis, self._techniques, self._options)
        )

    @cached_property
    def sources(self) -> pl.DataFrame:
        """A row for each, with its entropy, its faults, and the chance that it is traced right."""
        return self.analysis.artifact_table("source")

    @cached_property
    def targets(self) -> pl.DataFrame:
        return self.analysis.artifact_table("target")

    @cached_property
    def faults(self) -> pl.DataFrame:
        """A row for each fault of each artifact, with its words and what to write."""
        return self.analysis.fault_table()

    @cached_property
    def distributions(self) -> pl.DataFrame:
        return analyses.distribution_table(self.sample)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return analyses.compute_curves(self.sample)

    @cached_property
    def techniques(self) -> pl.DataFrame:
        return analyses.technique_table(self.sample, self.curves)

    @cached_property
    def correlations(self) -> pl.DataFrame:
        return analyses.correlation_table(
            self.sample, self.sample.techniques, analyses.VARYING_MEASURES
        )

    @cached_property
    def cases(self) -> dict[str, NotablePairs]:
        return find_cases(self.analysis, self.sample)
