"""One artifact beside its candidates, and one pair in full."""

from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tracemend.core.options import ACROSS, Per
from tracemend.core.pairs import Pairs
from tracemend.decisions.established import signed
from tracemend.reviewing.board import Board
from tracemend.reviewing.shelf import Shelf
from tracemend.reviewing.state import State
from tracemend.reviewing.words import matching_words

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
