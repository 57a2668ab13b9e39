"""Suggest links for an audit. They never count, and only a run that asks for them imports this."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from tracemend.audit.checks import RelationChecks
from tracemend.audit.coverage import IS_GUESS, Coverage
from tracemend.audit.scope import IssueFilters
from tracemend.core.model_names import DEFAULT_MODEL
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
    """Ranks the pairs of a relation with a model, as `link` does."""

    make_model: ModelFactory
    settings: LinkSettings

    @classmethod
    def from_model(
        cls, model: StrPath | None, options: Representation, settings: LinkSettings
    ) -> Self:
        return cls(load_model(model or DEFAULT_MODEL, options, settings.seed), settings)

    def rank(self, coverage: Coverage) -> pl.DataFrame:
        """Return the rows of `link` that are in scope."""
        task = prepare(coverage.loaded, coverage.known)
        result = fit_and_rank(task, self.make_model, self.settings)
        return pl.concat([LINK_SCHEMA.to_frame(), *map(coverage.within_scope, result.blocks())])

    def suggest_for_orphans(self, relation: RelationChecks) -> pl.DataFrame:
        """Return the best rows of `link` for each orphan that needs a link, with its `side`."""
        found = [LINK_SCHEMA.to_frame().with_columns(side=pl.lit(""))]
        for check in relation.checks:
            if check.side and check.limit is not None and check.findings.height:
                orphans = check.findings[check.side]
                found.append(self._best_guesses(relation.coverage, check.side, orphans))
        return pl.concat(found)

    def _best_guesses(self, coverage: Coverage, side: Side, orphans: pl.Series) -> pl.DataFrame:
        # An orphan's ticket may well lie outside the filters.
        loaded = replace(coverage.loaded, in_range=orphans) if side == "target" else coverage.loaded
        unfiltered = replace(coverage, loaded=loaded, filters=IssueFilters())
        return (
            replace(self, settings=replace(self.settings, per=side))
            .rank(unfiltered)
            .filter(IS_GUESS, pl.col("score") >= MIN_GUESS_SCORE)
            .filter(pl.col(side).is_in(orphans.implode()))
            .filter(pl.int_range(pl.len()).over(side) < MAX_GUESSES)
            .with_columns(side=pl.lit(side))
        )
