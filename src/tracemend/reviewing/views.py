"""Build the lists of the review page: the queue, search results, a bulk offer and the grid."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, Literal, TypeAlias

import polars as pl

from tracemend.core.options import OTHER_SIDE, SIDES, Side
from tracemend.reviewing.artifact_index import EXACT_MATCH, NAME_COLUMNS
from tracemend.reviewing.bulk import BulkOffer
from tracemend.reviewing.state import ReviewState

QueueFilter: TypeAlias = Literal[
    "open", "suggested", "suspect", "unlinked", "declared", "decided", "waived", "all"
]
QueueOrder: TypeAlias = Literal["likely", "teaching", "listed"]

_PREFETCH_ROWS = 100  # rows beyond those that the page has shown

_MAX_SEARCH_RESULTS = 20
_QUEUE_COLUMNS = (*NAME_COLUMNS, "state", "best", "links", "change_size")
_FILTERS: dict[QueueFilter, pl.Expr] = {
    "open": pl.col("state").is_in(("suspect", "suggested", "unlinked")),
    "suggested": pl.col("suggested") > 0,
    "suspect": pl.col("state") == "suspect",
    "unlinked": (pl.col("links") == 0) & ~pl.col("waived") & pl.col("exemption").is_null(),
    "declared": pl.col("declared") > 0,
    "decided": (pl.col("accepted") + pl.col("rejected") > 0) | pl.col("lapsed").eq_missing(False),
    "waived": pl.col("waived"),
    "all": pl.col("id").is_not_null(),
}
_ORDERS: dict[QueueOrder, list[pl.Expr]] = {
    "likely": [pl.col("state") != "suspect", -pl.col("best")],
    # p(1 - p), summed over the open pairs, is how much their labels would tell about the log-odds.
    "teaching": [-pl.col("uncertainty")],
    "listed": [],
}

_GRID_ROWS = 50
_MAX_GRID_COLUMNS = 300

_FEW_COLUMNS = 60  # so few are all shown, the empty ones too
_GRID_HEADING_COLUMNS = ("id", "label", "title", "state", "links")


@dataclass(frozen=True)
class QueueQuery:
    """Which artifacts the queue shows, and in what order."""

    side: Side = "source"
    show: QueueFilter = "open"
    order: QueueOrder = "likely"
    search: str = ""

    def apply_search(self, state: ReviewState, artifacts: pl.DataFrame) -> pl.DataFrame:
        """Return those of `state.artifacts` that fit the search, whatever the filter."""
        matches = state.indexes[self.side].match_scores(self.search)
        found = artifacts.with_columns(match=matches.gather(artifacts["row"]))
        return found.filter("in_range", pl.col("match") > 0)

    def filter_and_sort(self, found: pl.DataFrame) -> pl.DataFrame:
        return found.filter(_FILTERS[self.show]).sort(
            pl.col("match") < EXACT_MATCH, *_ORDERS[self.order], "position", nulls_last=True
        )

    def find_offer(self, state: ReviewState, min_score: float) -> BulkOffer:
        """Return the pairs of the queue's artifacts that a bulk accept would take."""
        rows = self.filter_and_sort(self.apply_search(state, state.artifacts(self.side)))["row"]
        return BulkOffer.from_rows(state, self.side, rows, min_score)


def build_queue(state: ReviewState, query: QueueQuery, seen: Sequence[str]) -> dict[str, Any]:
    """Return the queue. The rows that were `seen` keep their places, and only later ones move."""
    artifacts = state.artifacts(query.side)
    found = query.apply_search(state, artifacts)
    chosen = query.filter_and_sort(found).unique("group", keep="first", maintain_order=True)
    kept = pl.DataFrame({"id": seen}, {"id": pl.String}).join(
        artifacts, "id", maintain_order="left"
    )
    ahead = chosen.join(kept, "group", "anti", maintain_order="left").head(_PREFETCH_ROWS)
    rows = pl.concat([kept.select(_QUEUE_COLUMNS), ahead.select(_QUEUE_COLUMNS)])
    return {
        "rows": rows.to_dicts(),
        "counts": _count_groups(found, _FILTERS),
        "is_fresh": rows["id"].head(_PREFETCH_ROWS).equals(chosen["id"].head(_PREFETCH_ROWS)),
    }


def count_work(state: ReviewState, side: Side) -> dict[str, Any]:
    """Count the artifacts of a side that are `open`, and the `suspect` among them."""
    return _count_groups(state.artifacts(side).filter("in_range"), ["open", "suspect"])


def _count_groups(artifacts: pl.DataFrame, filters: Iterable[QueueFilter]) -> dict[str, Any]:
    """Count the lines that the queue would have under each filter."""
    counts = {name: pl.col("group").filter(_FILTERS[name]).n_unique() for name in filters}
    return artifacts.select(**counts).row(0, named=True)


def search_partners(
    state: ReviewState, side: Side, identifier: str, search: str
) -> list[dict[str, Any]]:
    """Search the other side for a person who links by hand: best matches, then likeliest first."""
    own, other = state.indexes[side], state.indexes[OTHER_SIDE[side]]
    pairs = state.pairs_where(pl.col(side) == own.row(identifier))
    return (
        other.table.with_columns(match=other.match_scores(search))
        .filter(pl.col("match") > 0)
        .join(pairs, left_on="row", right_on=other.side, how="left")
        .sort("match", "score", "position", descending=[True, True, False], nulls_last=True)
        .select(*NAME_COLUMNS, "score", "status")
        .head(_MAX_SEARCH_RESULTS)
        .to_dicts()
    )


def find_pairs_above(state: ReviewState, query: QueueQuery, min_score: float) -> dict[str, Any]:
    """Return the offer of a bulk accept for the queue's artifacts, with its weakest pairs."""
    offer = query.find_offer(state, min_score)
    weakest = offer.pairs.head(3)
    ends = {side: state.indexes[side].table[weakest[side]][NAME_COLUMNS] for side in SIDES}
    return {
        "pairs": offer.ids,
        "weakest": weakest.select("score", *(ends[s].to_struct(s) for s in SIDES)).to_dicts(),
        "expected_wrong": offer.estimate_errors(),
    }


def build_grid(state: ReviewState, query: QueueQuery, page: int) -> dict[str, Any]:
    """Return each side's coverage, and the links of one page of the queue as a grid."""
    side, other = query.side, OTHER_SIDE[query.side]
    artifacts = {end: state.artifacts(end) for end in SIDES}
    chosen = query.filter_and_sort(query.apply_search(state, artifacts[side]))
    pages = max(ceil(chosen.height / _GRID_ROWS), 1)
    page = min(page, pages - 1)
    rows = chosen.slice(page * _GRID_ROWS, _GRID_ROWS).with_row_index("y")
    cells = state.pairs.filter(pl.col("status") != "candidate").join(
        rows.select("y", **{side: "row"}), side
    )
    is_used = pl.col("row").is_in(cells[other].implode())
    columns = everything = artifacts[other].filter(pl.col("in_range") | is_used).sort("position")
    if columns.height > _FEW_COLUMNS:
        # In the order of their first rows, so that the links run along the diagonal.
        first = cells.group_by(row=other).agg(pl.col("y").min())
        columns = columns.join(first, "row").sort("y", "position")
    shown = columns.head(_MAX_GRID_COLUMNS).with_row_index("x")
    cells = cells.join(shown.select("x", **{other: "row"}), other)
    return {
        "coverage": [_count_coverage(state, end, artifacts[end]) for end in SIDES],
        "rows": rows.select(_GRID_HEADING_COLUMNS).to_dicts(),
        "columns": shown.select(_GRID_HEADING_COLUMNS).to_dicts(),
        "cells": cells.select("x", "y", "status", "score").to_dicts(),
        "empty_columns": everything.height - columns.height,
        "hidden_columns": columns.height - shown.height,
        "page": page,
        "pages": pages,
    }


def _count_coverage(state: ReviewState, side: Side, artifacts: pl.DataFrame) -> dict[str, Any]:
    """Count a side's artifacts by state. As in `check`, the exempt are left out."""
    is_linked = pl.col("links") > 0
    # A merge is exempt only while it has no link, and an open issue in any case.
    is_exempt = ~pl.col("by_rule") & (~is_linked | pl.col("even_if_linked"))
    share = (
        pl.when(is_exempt).then(None)
        .when(is_linked).then(pl.lit("linked"))
        .when("waived").then(pl.lit("waived"))
        .otherwise("state")
    )  # fmt: skip
    counted = artifacts.filter("in_range", "is_ranked")
    counts = counted.select(share).to_series().drop_nulls().value_counts()
    return {"name": state.indexes[side].name, "counts": dict(counts.rows())}
