"""Which artifacts a person is shown, and in what order."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.options import ACROSS, SIDES, Per
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import signed
from tracemend.models.base import Project
from tracemend.reviewing.session import Board
from tracemend.reviewing.state import Shelf, State
from tracemend.text.tokens import WHOLE, terms_of, tokens_of

# MERGED:
# Which artifacts a person is shown, and in what order.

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


# MERGED:
# The words to highlight in a pair.

MOST_TERMS = 15  # with more, nothing stands out


def matching_words(project: Project, pair: Pairs, texts: list[str]) -> list[str]:
    """Each spelling that the texts have of the terms which count most towards their likeness."""
    views = project.views
    shared = views.vectors["source"][pair.sources] * views.vectors["target"][pair.targets]
    strongest = views.terms[shared.indices[np.argsort(-shared.data)]]
    usual = views.words.gather(strongest[~views.is_whole[strongest]][:MOST_TERMS])
    tokens = pl.select(tokens_of(pl.lit(pl.Series(texts))).explode().drop_nulls()).to_series()
    terms = terms_of(pl.concat([usual, tokens]).unique(), project.language)
    wanted = pl.col("term").filter(pl.col("token").is_in(usual.implode()))
    matching = terms.filter(
        pl.col("term").is_in(wanted.implode()), ~pl.col("term").str.starts_with(WHOLE)
    )
    return matching["word"].unique().sort().to_list()


# MERGED:
# One artifact beside its candidates, and one pair in full.

LONGEST_TEXT = 300_000  # characters

# The columns that are shown, by what the page calls them.
_OF_COMMITS = {"author": "author", "committed": "committed"}
_OF_OTHERS = {
    **{name: name for name in ("type", "status", "resolution", "assignee")},
    "reporter": "author",
    "opened": "created",
    "closed": "closed",
}


def card(state: State, side: Per, identifier: str, pinned: list[str], count: int) -> dict[str, Any]:
    """All of an artifact's pairs that are more than candidates, then candidates up to `count`.

    The `pinned` partners come first and in that order, be they candidates or not.
    """
    own, other = state.shelves[side], state.shelves[ACROSS[side]]
    row = own.row(identifier)
    pairs = state.pairs_where(pl.col(side) == row)
    pins = pl.DataFrame({other.side: list(map(other.row, pinned))}, {other.side: pl.Int64})
    status = pl.col("status")
    ranked = (
        pairs.join(pins.with_row_index("pin"), other.side, "full", coalesce=True)
        .with_columns(status.fill_null("candidate"))
        .sort("pin", status == "rejected", status == "candidate", -pl.col("score"),
              other.side, nulls_last=True)
    )  # fmt: skip
    is_shown = (pl.int_range(pl.len()) < count) | (status != "candidate")
    shown = ranked.filter(is_shown | pl.col("pin").is_not_null())
    partners = other.table[shown[other.side]].select("id", "label", "title", "is_merge")
    waiver = state.waivers(side).filter(row=row).select("is_suspect", note=signed("waived"))
    return {
        **described(own, row),
        "waiver": next(waiver.iter_rows(named=True), None),
        "pairs": partners.hstack(shown.select("score", "status", "note")).to_dicts(),
        "more": ranked.height - shown.height,
    }


def comparison(board: Board, side: Per, identifier: str, partner: str) -> dict[str, Any]:
    """The partner in full, what speaks for the pair, and the words that both ends have."""
    state, other = board.state(), ACROSS[side]
    rows = {side: state.shelves[side].row(identifier), other: state.shelves[other].row(partner)}
    pair = Pairs(np.array([rows["source"]]), np.array([rows["target"]]))
    ends = {end: described(state.shelves[end], row) for end, row in rows.items()}
    ends["target"]["diff"] = board.diffs.of(
        board.reading.targets.table.row(rows["target"], named=True)
    )
    texts = [
        text
        for end in ends.values()
        for text in (end["heading"] or "", end["body"], end.get("diff") or "", *end["paths"])
    ]
    reasons = state.guesses.fitted.model.reasons(pair)[0]
    return {
        "ends": ends,
        "reasons": [reason for reason in (reasons or "").split("; ") if reason],
        "words": matching_words(state.guesses.problem.project, pair, texts),
    }


def described(shelf: Shelf, row: int) -> dict[str, Any]:
    artifact = shelf.artifacts.table.row(row, named=True)
    columns = _OF_COMMITS if artifact["kind"] == "commit" else _OF_OTHERS
    facts = {name: artifact[column] for name, column in columns.items()}
    facts |= {each["name"]: each["value"] for each in artifact["attributes"] or ()}
    facts["needs no link:"] = shelf.table["exemption"][row]
    return {
        **shelf.table.select("id", "label", "heading", "is_code").row(row, named=True),
        **{name: artifact[name] for name in ("kind", "line")},
        "paths": artifact["paths"] or [],
        "facts": [[name, _text(value)] for name, value in facts.items() if value],
        "body": artifact["body"][:LONGEST_TEXT],
        "is_cut": len(artifact["body"]) > LONGEST_TEXT,
    }


def _text(value: str | datetime) -> str:
    return f"{value:%Y-%m-%d}" if isinstance(value, datetime) else value


# MERGED:
# Coverage, and the links of one page of the queue as a grid.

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
