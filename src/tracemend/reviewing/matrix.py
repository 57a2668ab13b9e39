"""Coverage, and the links of one page of the queue as a grid."""

from typing import Any

import polars as pl

from tracemend.core.options import ACROSS, SIDES, Per
from tracemend.reviewing.queue import Query
from tracemend.reviewing.state import State

ROWS = 50
MOST_COLUMNS = 300

_FEW_COLUMNS = 60  # so few are all shown, the empty ones too
_HEADING = ("id", "label", "title", "state", "links")


def matrix(state: State, query: Query, page: int) -> dict[str, Any]:
    side, other = query.side, ACROSS[query.side]
    artifacts = {end: state.artifacts(end) for end in SIDES}
    chosen = query.chosen(query.found(state, artifacts[side]))
    pages = max(-(-chosen.height // ROWS), 1)
    page = min(page, pages - 1)
    rows = chosen.slice(page * ROWS, ROWS).with_row_index("y")
    cells = state.pairs.filter(pl.col("status") != "candidate").join(
        rows.select("y", **{side: "row"}), side
    )
    columns = artifacts[other].sort("place")
    if columns.height > _FEW_COLUMNS:
        # In the order of their first rows, so that the links run along the diagonal.
        first = cells.group_by(row=other).agg(pl.col("y").min())
        columns = columns.join(first, "row").sort("y", "place")
    shown = columns.head(MOST_COLUMNS).with_row_index("x")
    cells = cells.join(shown.select("x", **{other: "row"}), other)
    return {
        "coverage": [_coverage(state, end, artifacts[end]) for end in SIDES],
        "rows": rows.select(_HEADING).to_dicts(),
        "columns": shown.select(_HEADING).to_dicts(),
        "cells": cells.select("x", "y", "status", "score").to_dicts(),
        "hidden_columns": columns.height - shown.height,
        "page": page,
        "pages": pages,
    }


def _coverage(state: State, side: Per, artifacts: pl.DataFrame) -> dict[str, Any]:
    """As in `check`, a guess or a mere mention covers nothing, and the exempt are left out."""
    is_linked = pl.col("links") > 0
    # A merge is exempt only while it has no link, and an open issue in any case.
    is_exempt = ~pl.col("by_rule") & (~is_linked | (side == "source"))
    share = (
        pl.when(is_exempt).then(None)
        .when(is_linked).then(pl.lit("linked"))
        .when("waived").then(pl.lit("waived"))
        .otherwise("state")
    )  # fmt: skip
    counts = artifacts.filter("reported").select(share).to_series().drop_nulls().value_counts()
    return {"name": state.shelves[side].name, "counts": dict(counts.rows())}
