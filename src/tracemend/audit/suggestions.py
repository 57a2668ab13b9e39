"""The model's guesses. They never count, and only a run that asks for them imports this."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from tracemend.audit.checks import RelationChecks
from tracemend.audit.coverage import IS_GUESS, Coverage
from tracemend.audit.scope import IssueFilters
from tracemend.core.options import (
    MAX_GUESSES,
    MIN_GUESS_SCORE,
    LinkSettings,
    Representation,
    Side,
    StrPath,
)
from tracemend.linking.pipeline import fit_and_rank, prepare
from tracemend.linking.ranking import LINK_SCHEMA
from tracemend.models.registry import ModelFactory, load_model


@dataclass(frozen=True)
class Suggester:
    make_model: ModelFactory
    settings: LinkSettings

    @classmethod
    def from_model(
        cls, model: StrPath | None, options: Representation, settings: LinkSettings
    ) -> Self:
        return cls(load_model(model or "evidence", options, settings.seed), settings)

    def rank(self, trace: Coverage) -> pl.DataFrame:
        """The rows of `link` that are in scope."""
        outcome = fit_and_rank(prepare(trace.loaded, trace.known), self.make_model, self.settings)
        return pl.concat([LINK_SCHEMA.to_frame(), *map(trace.within_scope, outcome.blocks())])

    def suggest_for_orphans(self, gate: RelationChecks) -> pl.DataFrame:
        """For the orphans that need a link: `link`'s best rows for them, with their `side`."""
        found = [LINK_SCHEMA.to_frame().with_columns(side=pl.lit(""))]
        for check in gate.checks:
            if check.side and check.limit is not None and check.findings.height:
                found.append(
                    self._best_guesses(gate.coverage, check.side, check.findings[check.side])
                )
        return pl.concat(found)

    def _best_guesses(self, trace: Coverage, side: Side, orphans: pl.Series) -> pl.DataFrame:
        # An orphan's ticket may well lie outside the filters.
        reading = replace(trace.loaded, in_range=orphans) if side == "target" else trace.loaded
        unfiltered = replace(trace, loaded=reading, filters=IssueFilters())
        return (
            replace(self, settings=replace(self.settings, per=side))
            .rank(unfiltered)
            .filter(
                IS_GUESS, pl.col(side).is_in(orphans.implode()), pl.col("score") >= MIN_GUESS_SCORE
            )
            .filter(pl.int_range(pl.len()).over(side) < MAX_GUESSES)
            .with_columns(side=pl.lit(side))
        )
