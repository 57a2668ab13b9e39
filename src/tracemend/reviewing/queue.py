"""Which artifacts a person is shown, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import polars as pl

from tracemend.core.options import ACROSS, SIDES, Per
from tracemend.reviewing.state import State

Show: TypeAlias = Literal[
    "open", "suggested", "suspect", "unlinked", "declared", "decided", "waived", "all"
]
Order: TypeAlias = Literal["likely", "teaching", "listed"]

AHEAD = 100  # rows beyond those that the page has shown

_FOUND = 20
_SHOWN = ("id", "label", "title", "is_merge", "state", "best", "links")
_FILTERS: dict[Show, pl.Expr] = {
    "open": pl.col("state").is_in(("suspect", "suggested", "unlinked")),
    "suggested": pl.col("suggested") > 0,
    "suspect": pl.col("state") == "suspect",
    "unlinked": (pl.col("links") == 0) & ~pl.col("waived") & pl.col("exemption").is_null(),
    "declared": pl.col("declared") > 0,
    "decided": (pl.col("accepted") + pl.col("rejected") > 0) | pl.col("lapsed").eq_missing(False),
    "waived": pl.col("waived"),
    "all": pl.lit(True),
}
_ORDERS: dict[Order, list[pl.Expr]] = {
    "likely": [pl.col("state") != "suspect", -pl.col("best")],
    # The model's doubt, summed over the open pairs: p(1 - p) is what a label tells about log-odds.
    "teaching": [-pl.col("doubt")],
    "listed": [],
}


@dataclass(frozen=True)
class Query:
    side: Per = "source"
    show: Show = "open"
    order: Order = "likely"
    search: str = ""

    def found(self, state: State, artifacts: pl.DataFrame) -> pl.DataFrame:
        """Those of `state.artifacts` that fit the search, whatever the filter."""
        matches = state.shelves[self.side].matches(self.search)
        return artifacts.filter("reported", matches.gather(artifacts["row"]) > 0)

    def chosen(self, found: pl.DataFrame) -> pl.DataFrame:
        return found.filter(_FILTERS[self.show]).sort(
            *_ORDERS[self.order], "place", nulls_last=True
        )


def queue(state: State, query: Query, seen: Sequence[str]) -> dict[str, Any]:
    """The rows that were `seen` stay as they stand, done or not. Only those after them move."""
    artifacts = state.artifacts(query.side)
    found = query.found(state, artifacts)
    chosen = query.chosen(found)
    kept = pl.DataFrame({"id": seen}, {"id": pl.String}).join(
        artifacts, "id", maintain_order="left"
    )
    ahead = chosen.join(kept, "id", "anti", maintain_order="left").head(AHEAD)
    rows = pl.concat([kept.select(_SHOWN), ahead.select(_SHOWN)])
    counts = found.select(**{name: keep.sum() for name, keep in _FILTERS.items()})
    return {
        "rows": rows.to_dicts(),
        "counts": counts.row(0, named=True) | {"all": found.height},
        "is_fresh": rows["id"].head(AHEAD).equals(chosen["id"].head(AHEAD)),
    }


def partners(state: State, side: Per, identifier: str, search: str) -> list[dict[str, Any]]:
    """What a person who links an artifact by hand may mean: the best matches, likeliest first."""
    own, other = state.shelves[side], state.shelves[ACROSS[side]]
    pairs = state.pairs_where(pl.col(side) == own.row(identifier))
    return (
        other.table.with_columns(match=other.matches(search))
        .filter(pl.col("match") > 0)
        .join(pairs, left_on="row", right_on=other.side, how="left")
        .sort("match", "score", "place", descending=[True, True, False], nulls_last=True)
        .select("id", "label", "title", "is_merge", "score", "status")
        .head(_FOUND)
        .to_dicts()
    )


def above(state: State, query: Query, least: float) -> dict[str, Any]:
    """The undecided pairs of the queue's artifacts that score `least` or more, weakest first.

    A suspect link is never among them: it is there because somebody has to look.
    """
    rows = query.chosen(query.found(state, state.artifacts(query.side)))["row"]
    pairs = state.pairs.filter(
        pl.col("status").is_in(("suggested", "candidate")),
        pl.col("score") >= least,
        pl.col(query.side).is_in(rows.implode()),
        ~state.is_waived,
    ).sort("score", *SIDES)
    ends = {side: state.shelves[side].table[pairs[side]] for side in SIDES}
    weakest = pairs.select("score").with_columns(
        **{side: ends[side].select("label", "title").to_struct() for side in SIDES}
    )
    return {
        "pairs": list(zip(ends["source"]["id"], ends["target"]["id"], strict=True)),
        "weakest": weakest.head(3).to_dicts(),
        "expected_wrong": (1 - pairs["score"]).sum(),
    }
