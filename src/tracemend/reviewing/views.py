"""Build what the review page shows: the queue, an artifact's card, a pair and the grid."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from math import ceil
from typing import Any, Literal, TypeAlias

import numpy as np
import polars as pl

from tracemend.core.options import OTHER_SIDE, SIDES, Side
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import signature_with_reason
from tracemend.linking.ranking import explain_pairs
from tracemend.models.base import Project
from tracemend.reviewing.session import RelationReview
from tracemend.reviewing.state import IS_UNDECIDED, ArtifactIndex, ReviewState
from tracemend.text.tokens import COMPOUND_PREFIX, extract_terms, tokenise

QueueFilter: TypeAlias = Literal[
    "open", "suggested", "suspect", "unlinked", "declared", "decided", "waived", "all"
]
QueueOrder: TypeAlias = Literal["likely", "teaching", "listed"]

_PREFETCH_ROWS = 100  # rows beyond those that the page has shown

_MAX_SEARCH_RESULTS = 20
_NAME_COLUMNS = ("id", "label", "title", "is_merge")
_QUEUE_COLUMNS = (*_NAME_COLUMNS, "state", "best", "links")
_FILTERS: dict[QueueFilter, pl.Expr] = {
    "open": pl.col("state").is_in(("suspect", "suggested", "unlinked")),
    "suggested": pl.col("suggested") > 0,
    "suspect": pl.col("state") == "suspect",
    "unlinked": (pl.col("links") == 0) & ~pl.col("waived") & pl.col("exemption").is_null(),
    "declared": pl.col("declared") > 0,
    "decided": (pl.col("accepted") + pl.col("rejected") > 0) | pl.col("lapsed").eq_missing(False),
    "waived": pl.col("waived"),
    "all": pl.lit(True),
}
_ORDERS: dict[QueueOrder, list[pl.Expr]] = {
    "likely": [pl.col("state") != "suspect", -pl.col("best")],
    # p(1 - p), summed over the open pairs, is how much their labels would tell about the log-odds.
    "teaching": [-pl.col("uncertainty")],
    "listed": [],
}

_MAX_HIGHLIGHTED_TERMS = 15  # with more, nothing stands out

_MAX_TEXT_LENGTH = 300_000  # characters

# The columns that are shown, by what the page calls them.
_COMMIT_FACTS = {"author": "author", "committed": "committed"}
_OTHER_FACTS = {
    **{name: name for name in ("type", "status", "resolution", "assignee")},
    "reporter": "author",
    "opened": "created",
    "closed": "closed",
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
        return artifacts.filter("in_range", matches.gather(artifacts["row"]) > 0)

    def filter_and_sort(self, found: pl.DataFrame) -> pl.DataFrame:
        return found.filter(_FILTERS[self.show]).sort(
            *_ORDERS[self.order], "position", nulls_last=True
        )


def build_queue(state: ReviewState, query: QueueQuery, seen: Sequence[str]) -> dict[str, Any]:
    """Return the queue. The rows that were `seen` keep their places, and only later ones move."""
    artifacts = state.artifacts(query.side)
    found = query.apply_search(state, artifacts)
    chosen = query.filter_and_sort(found)
    kept = pl.DataFrame({"id": seen}, {"id": pl.String}).join(
        artifacts, "id", maintain_order="left"
    )
    ahead = chosen.join(kept, "id", "anti", maintain_order="left").head(_PREFETCH_ROWS)
    rows = pl.concat([kept.select(_QUEUE_COLUMNS), ahead.select(_QUEUE_COLUMNS)])
    counts = found.select(**{name: keep.sum() for name, keep in _FILTERS.items()})
    return {
        "rows": rows.to_dicts(),
        "counts": counts.row(0, named=True) | {"all": found.height},
        "is_fresh": rows["id"].head(_PREFETCH_ROWS).equals(chosen["id"].head(_PREFETCH_ROWS)),
    }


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
        .select(*_NAME_COLUMNS, "score", "status")
        .head(_MAX_SEARCH_RESULTS)
        .to_dicts()
    )


def find_pairs_above(state: ReviewState, query: QueueQuery, min_score: float) -> dict[str, Any]:
    """Return the undecided pairs of the queue's artifacts from a score up, weakest first.

    A suspect link is never among them, as somebody has to look at it.
    """
    rows = query.filter_and_sort(query.apply_search(state, state.artifacts(query.side)))["row"]
    pairs = state.pairs.filter(
        IS_UNDECIDED,
        pl.col("score") >= min_score,
        pl.col(query.side).is_in(rows.implode()),
        ~state.is_waived,
    ).sort("score", *SIDES)
    ends = {side: state.indexes[side].table[pairs[side]] for side in SIDES}
    weakest = pairs.select("score").with_columns(
        **{side: ends[side].select("label", "title").to_struct() for side in SIDES}
    )
    return {
        "pairs": list(zip(ends["source"]["id"], ends["target"]["id"], strict=True)),
        "weakest": weakest.head(3).to_dicts(),
        "expected_wrong": (1 - pairs["score"]).sum(),
    }


def build_card(
    state: ReviewState, side: Side, identifier: str, pinned: list[str], count: int
) -> dict[str, Any]:
    """Return an artifact with all pairs that are more than candidates, then others to `count`.

    The `pinned` partners come first and in that order, be they candidates or not.
    """
    own, other = state.indexes[side], state.indexes[OTHER_SIDE[side]]
    row = own.row(identifier)
    pairs = state.pairs_where(pl.col(side) == row)
    pins = pl.DataFrame({other.side: list(map(other.row, pinned))}, {other.side: pl.Int64})
    status = pl.col("status")
    order = ["pin", status == "rejected", status == "candidate", -pl.col("score"), other.side]
    ranked = (
        pairs.join(pins.with_row_index("pin"), other.side, "full", coalesce=True)
        .with_columns(status.fill_null("candidate"))
        .sort(order, nulls_last=True)
    )
    is_shown = (pl.int_range(pl.len()) < count) | (status != "candidate")
    shown = ranked.filter(is_shown | pl.col("pin").is_not_null())
    partners = other.table[shown[other.side]].select(_NAME_COLUMNS)
    note = signature_with_reason("waived")
    waiver = state.waivers(side).filter(row=row).select("is_suspect", note=note)
    return {
        **_describe_artifact(own, row),
        "waiver": next(waiver.iter_rows(named=True), None),
        "pairs": partners.hstack(shown.select("score", "status", "note")).to_dicts(),
        "more": ranked.height - shown.height,
    }


def build_comparison(
    review: RelationReview, side: Side, identifier: str, partner: str
) -> dict[str, Any]:
    """Return both ends of a pair in full, the model's reasons, and the words that both have."""
    state, other = review.state(), OTHER_SIDE[side]
    rows = {side: state.indexes[side].row(identifier), other: state.indexes[other].row(partner)}
    ends = {end: _describe_artifact(state.indexes[end], row) for end, row in rows.items()}
    ends["target"]["diff"] = review.diffs.read(
        state.indexes["target"].artifacts.table.row(rows["target"], named=True)
    )
    texts = [
        text
        for end in ends.values()
        for text in (end["heading"] or "", end["body"], end.get("diff") or "", *end["paths"])
    ]
    # A target that is not ranked has no reasons, and takes its words from those that it overlaps.
    task = state.guesses.task
    ranked = task.targets.overlaps(pl.DataFrame({"target": [ends["target"]["id"]]}))
    pairs = Pairs.grid(np.array([rows["source"]]), ranked["row"].to_numpy())
    is_ranked = "same" in ranked["extent"]
    reasons = explain_pairs(task, state.guesses.fitted, pairs)[0] if is_ranked else ""
    return {
        "ends": ends,
        "reasons": [reason for reason in reasons.split("; ") if reason],
        "words": _find_matching_words(task.project, pairs, texts),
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
    columns = artifacts[other].sort("position")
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
        "hidden_columns": columns.height - shown.height,
        "page": page,
        "pages": pages,
    }


def _find_matching_words(project: Project, pairs: Pairs, texts: list[str]) -> list[str]:
    """Return each spelling in the texts of the terms that add most to the pairs' similarity."""
    fields = project.fields
    shared = fields.vectors["source"][pairs.sources] * fields.vectors["target"][pairs.targets]
    terms_by_weight = fields.shared_terms[shared.indices[np.argsort(-shared.data)]]
    strongest = pl.Series(terms_by_weight).unique(maintain_order=True).to_numpy()
    words = fields.words.gather(strongest[~fields.is_compound[strongest]][:_MAX_HIGHLIGHTED_TERMS])
    tokens = pl.select(tokenise(pl.lit(pl.Series(texts))).explode().drop_nulls()).to_series()
    terms = extract_terms(pl.concat([words, tokens]).unique(), project.language)
    wanted = pl.col("term").filter(pl.col("token").is_in(words.implode()))
    matching = terms.filter(
        pl.col("term").is_in(wanted.implode()), ~pl.col("term").str.starts_with(COMPOUND_PREFIX)
    )
    return matching["word"].unique().sort().to_list()


def _describe_artifact(index: ArtifactIndex, row: int) -> dict[str, Any]:
    artifact = index.artifacts.table.row(row, named=True)
    columns = _COMMIT_FACTS if artifact["kind"] == "commit" else _OTHER_FACTS
    facts = {name: artifact[column] for name, column in columns.items()}
    facts |= {each["name"]: each["value"] for each in artifact["attributes"] or ()}
    if artifact["file"]:
        facts["in"] = artifact["file"]
        facts["lines"] = f"{artifact['first_line']}-{artifact['last_line']}"
    facts["needs no link:"] = index.table["exemption"][row]
    return {
        **index.table.select("id", "label", "heading", "is_code").row(row, named=True),
        **{name: artifact[name] for name in ("kind", "line")},
        "paths": artifact["paths"] or [],
        "facts": [[name, _format_fact(value)] for name, value in facts.items() if value],
        "body": artifact["body"][:_MAX_TEXT_LENGTH],
        "is_cut": len(artifact["body"]) > _MAX_TEXT_LENGTH,
    }


def _format_fact(value: str | datetime) -> str:
    return f"{value:%Y-%m-%d}" if isinstance(value, datetime) else value


def _count_coverage(state: ReviewState, side: Side, artifacts: pl.DataFrame) -> dict[str, Any]:
    """Count a side's artifacts by state. As in `check`, the exempt are left out."""
    is_linked = pl.col("links") > 0
    # A merge is exempt only while it has no link, and an open issue in any case.
    is_exempt = ~pl.col("by_rule") & (~is_linked | (side == "source"))
    share = (
        pl.when(is_exempt).then(None)
        .when(is_linked).then(pl.lit("linked"))
        .when("waived").then(pl.lit("waived"))
        .otherwise("state")
    )  # fmt: skip
    counted = artifacts.filter("in_range", "is_ranked")
    counts = counted.select(share).to_series().drop_nulls().value_counts()
    return {"name": state.indexes[side].name, "counts": dict(counts.rows())}
