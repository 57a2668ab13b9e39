"""Suggest links for an audit. They never count, and only a run that asks for them imports this."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from tracemend.audit.checks import HAS_TARGET_SCHEMA, RelationChecks, with_relation_column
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
from tracemend.linking.forecast import Forecast, describe_has_target
from tracemend.linking.pipeline import LinkingResult, fit_and_rank, prepare
from tracemend.linking.ranking import DECIMALS, LINK_SCHEMA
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
        return _rows_in_scope(coverage, self._link(coverage))

    def suggest_for_orphans(self, relation: RelationChecks) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the best rows of `link` for the orphans that need a link, and `has_target`.

        The rows have the orphan's `side`. The second table is for the sources among the orphans.
        """
        likely = [LINK_SCHEMA.to_frame().with_columns(side=pl.lit(""))]
        has_target = HAS_TARGET_SCHEMA.to_frame().drop("between")
        for check in relation.checks:
            if (side := check.side) and check.limit is not None and check.findings.height:
                orphans = check.findings[side]
                coverage = _without_filters(relation.coverage, side, orphans)
                result = replace(self, settings=replace(self.settings, per=side))._link(coverage)
                likely.append(_best_guesses(_rows_in_scope(coverage, result), side, orphans))
                if side == "source":
                    has_target = _forecast_targets(result, orphans)
        return (
            with_relation_column(relation.coverage, pl.concat(likely)),
            with_relation_column(relation.coverage, has_target),
        )

    def _link(self, coverage: Coverage) -> LinkingResult:
        task = prepare(coverage.loaded, coverage.known)
        return fit_and_rank(task, self.make_model, self.settings)


def _rows_in_scope(coverage: Coverage, result: LinkingResult) -> pl.DataFrame:
    return pl.concat([LINK_SCHEMA.to_frame(), *map(coverage.within_scope, result.blocks())])


def _without_filters(coverage: Coverage, side: Side, orphans: pl.Series) -> Coverage:
    """Widen the scope to all issues, since an orphan's ticket may well lie outside the filters."""
    loaded = replace(coverage.loaded, in_range=orphans) if side == "target" else coverage.loaded
    return replace(coverage, loaded=loaded, filters=IssueFilters())


def _best_guesses(rows: pl.DataFrame, side: Side, orphans: pl.Series) -> pl.DataFrame:
    return (
        rows.filter(IS_GUESS, pl.col("score") >= MIN_GUESS_SCORE)
        .filter(pl.col(side).is_in(orphans.implode()))
        .filter(pl.int_range(pl.len()).over(side) < MAX_GUESSES)
        .with_columns(side=pl.lit(side))
    )


def _forecast_targets(result: LinkingResult, orphans: pl.Series) -> pl.DataFrame:
    """Return each orphan's `has_target`, with its `meaning` in words."""
    task = result.task
    forecast = Forecast.from_model(task.project, task.linked, result.fitted)
    rows = task.sources.indices(orphans)
    # An orphan may have links that do not count, such as a mention, so its text has to tell.
    probabilities = forecast.has_target_by_text[rows[rows >= 0]].round(DECIMALS)
    meanings = pl.Series(list(map(describe_has_target, probabilities)), dtype=pl.String)
    return pl.DataFrame(
        {"source": orphans.filter(rows >= 0), "has_target": probabilities, "meaning": meanings}
    )
