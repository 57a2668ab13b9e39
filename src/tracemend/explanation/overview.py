"""All that is found about a whole project. Each part is made when it is first asked for."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from tracemend.core.options import Representation
from tracemend.explanation import statistics as analyses
from tracemend.explanation.diagnosis import Study
from tracemend.explanation.statistics import Case, Survey, cases, scorers
from tracemend.metrics.ranking import Curve


class Overview:
    def __init__(self, study: Study, techniques: Sequence[str], options: Representation) -> None:
        self.study, self._techniques, self._options = study, techniques, options

    @cached_property
    def survey(self) -> Survey:
        return Survey.of(self.study, scorers(self.study, self._techniques, self._options))

    @cached_property
    def sources(self) -> pl.DataFrame:
        """A row for each, with its entropy, its faults, and the chance that it is traced right."""
        return self.study.artifact_table("source")

    @cached_property
    def targets(self) -> pl.DataFrame:
        return self.study.artifact_table("target")

    @cached_property
    def faults(self) -> pl.DataFrame:
        """A row for each fault of each artifact, with its words and what to write."""
        return self.study.fault_table()

    @cached_property
    def distributions(self) -> pl.DataFrame:
        return analyses.distributions(self.survey)

    @cached_property
    def curves(self) -> dict[str, Curve]:
        return analyses.curves(self.survey)

    @cached_property
    def techniques(self) -> pl.DataFrame:
        return analyses.technique_table(self.survey, self.curves)

    @cached_property
    def correlations(self) -> pl.DataFrame:
        return analyses.correlations(self.survey, self.survey.techniques, analyses.VARYING)

    @cached_property
    def cases(self) -> dict[str, Case]:
        return cases(self.study, self.survey)
