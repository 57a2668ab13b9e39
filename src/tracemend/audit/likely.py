"""The model's guesses. They never count, and only a run that asks for them imports this."""

from dataclasses import replace

import polars as pl

from tracemend.audit.gate import Gate
from tracemend.audit.options import LEAST_SCORE, MOST_LIKELY
from tracemend.audit.scope import Filters
from tracemend.audit.trace import IS_GUESS, Trace
from tracemend.core.options import SIDES, Per, Place, Representation, Settings
from tracemend.linking.pipeline import pose, solve
from tracemend.linking.ranking import COLUMNS
from tracemend.models.catalogue import find_model


def ranking(trace: Trace, model: Place | None, settings: Settings) -> pl.DataFrame:
    """The rows of `link` that are in scope."""
    bind = find_model(model or "evidence", Representation(), settings.seed)
    outcome = solve(pose(trace.reading, trace.established), bind, settings)
    return pl.concat([COLUMNS.to_frame(), *map(trace.within_scope, outcome.blocks())])


def likely(gate: Gate, model: Place | None, settings: Settings) -> pl.DataFrame:
    """For the orphans that need a link: `link`'s best rows for them, with their `side`."""
    found = [COLUMNS.to_frame().with_columns(side=pl.lit(""))]
    for side in SIDES:
        check = gate.coverage(side)
        if check.limit is not None and check.findings.height:
            found.append(_best(gate.trace, side, check.findings[side], model, settings))
    return pl.concat(found)


def _best(
    trace: Trace, side: Per, orphans: pl.Series, model: Place | None, settings: Settings
) -> pl.DataFrame:
    # An orphan's ticket may well lie outside the filters.
    reading = replace(trace.reading, in_range=orphans) if side == "target" else trace.reading
    unfiltered = replace(trace, reading=reading, filters=Filters())
    return (
        ranking(unfiltered, model, replace(settings, per=side))
        .filter(IS_GUESS, pl.col(side).is_in(orphans.implode()), pl.col("score") >= LEAST_SCORE)
        .filter(pl.int_range(pl.len()).over(side) < MOST_LIKELY)
        .with_columns(side=pl.lit(side))
    )
