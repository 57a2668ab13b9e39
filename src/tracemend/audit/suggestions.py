"""The model's guesses. They never count, and only a run that asks for them imports this."""

from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from tracemend.audit.checks import Gate
from tracemend.audit.coverage import IS_GUESS, Trace
from tracemend.audit.scope import Filters
from tracemend.core.options import LEAST_SCORE, MOST_LIKELY, Per, Place, Representation, Settings
from tracemend.linking.pipeline import pose, solve
from tracemend.linking.ranking import COLUMNS
from tracemend.models.registry import Unbound, find_model


@dataclass(frozen=True)
class Guesser:
    bind: Unbound
    settings: Settings

    @classmethod
    def of(cls, model: Place | None, options: Representation, settings: Settings) -> Self:
        return cls(find_model(model or "evidence", options, settings.seed), settings)

    def ranking(self, trace: Trace) -> pl.DataFrame:
        """The rows of `link` that are in scope."""
        outcome = solve(pose(trace.reading, trace.established), self.bind, self.settings)
        return pl.concat([COLUMNS.to_frame(), *map(trace.within_scope, outcome.blocks())])

    def likely(self, gate: Gate) -> pl.DataFrame:
        """For the orphans that need a link: `link`'s best rows for them, with their `side`."""
        found = [COLUMNS.to_frame().with_columns(side=pl.lit(""))]
        for check in gate.checks:
            if check.side and check.limit is not None and check.findings.height:
                found.append(self._best(gate.trace, check.side, check.findings[check.side]))
        return pl.concat(found)

    def _best(self, trace: Trace, side: Per, orphans: pl.Series) -> pl.DataFrame:
        # An orphan's ticket may well lie outside the filters.
        reading = replace(trace.reading, in_range=orphans) if side == "target" else trace.reading
        unfiltered = replace(trace, reading=reading, filters=Filters())
        return (
            replace(self, settings=replace(self.settings, per=side))
            .ranking(unfiltered)
            .filter(IS_GUESS, pl.col(side).is_in(orphans.implode()), pl.col("score") >= LEAST_SCORE)
            .filter(pl.int_range(pl.len()).over(side) < MOST_LIKELY)
            .with_columns(side=pl.lit(side))
        )
