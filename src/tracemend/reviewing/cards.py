"""Build what the review page shows of one artifact, and of one pair."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
import polars as pl

from tracemend.core.options import OTHER_SIDE, Side
from tracemend.core.pairs import Pairs
from tracemend.linking.forecast import describe_has_target, name_artifacts
from tracemend.linking.ranking import explain_pairs
from tracemend.models.base import Project
from tracemend.reviewing.artifact_index import NAME_COLUMNS, ArtifactIndex
from tracemend.reviewing.differences import describe_differences
from tracemend.reviewing.relation import RelationReview
from tracemend.reviewing.state import TIME_FORMAT, ReviewState, order_ends
from tracemend.text.tokens import COMPOUND_PREFIX, extract_terms, tokenise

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

# Models give their reasons as text. The page shows whichever lines that text names.
_NAMED_LINES = re.compile(r"\blines? (\d+)(?:-(\d+))?")


def build_card(
    state: ReviewState, side: Side, identifier: str, pinned: Sequence[str], count: int
) -> dict[str, Any]:
    """Return an artifact with all pairs that are more than candidates, then others to `count`.

    The `pinned` partners come first and in that order, be they candidates or not.
    """
    own, other = state.indexes[side], state.indexes[OTHER_SIDE[side]]
    row = own.row(identifier)
    pairs = state.pairs_where(pl.col(side) == row)
    pinned_rows = [other.row(partner) for partner in pinned if partner in other]
    pins = pl.DataFrame({other.side: pinned_rows}, {other.side: pl.Int64})
    status = pl.col("status")
    by_status = [status != "suspect", status == "rejected", status == "candidate"]
    ranked = (
        pairs.join(pins.with_row_index("pin"), other.side, "full", coalesce=True)
        .with_columns(status.fill_null("candidate"))
        .sort("pin", *by_status, -pl.col("score"), other.side, nulls_last=True)
    )
    if side == "source" and state.guesses.task.project.kind == "history":
        ranked = _group_by_change(state, identifier, ranked)
    is_shown = (pl.int_range(pl.len()) < count) | (status != "candidate")
    shown = ranked.filter(is_shown | pl.col("pin").is_not_null())
    partners = other.table[shown[other.side]].select(*NAME_COLUMNS, "change_size")
    waiver = state.waivers(side).filter(row=row).select("is_suspect", "note")

    def describe_decisions(partner: str | None) -> list[str]:
        return state.describe_decisions(*order_ends(side, identifier, partner))

    return {
        **_describe_artifact(own, row),
        "waiver": next(waiver.iter_rows(named=True), None),
        "decided": describe_decisions(None),
        "diagnosis": _diagnose(state, side, row),
        "pairs": [
            pair | {"decided": describe_decisions(pair["id"])}
            for pair in partners.hstack(shown["score", "status", "note"]).to_dicts()
        ],
        "more": ranked.height - shown.height,
    }


def _diagnose(state: ReviewState, side: Side, row: int) -> dict[str, Any] | None:
    """Say whether an artifact without a link lacks the link or the work, and why it is hard.

    Nothing is known of one that is not ranked.
    """
    if state.diagnosis is None or row >= state.indexes[side].ranked:
        return None
    faults, forecast = state.diagnosis.describe_faults(side, row), state.diagnosis.forecast
    if side == "target":
        return {"outlook": None, "faults": faults}
    has_target = forecast.has_target_by_text[row]  # the known links may be newer than the forecast
    task = state.guesses.task
    relation = task.loaded.relation
    noun = (
        f"counterpart in {relation.target}" if relation else name_artifacts(task.project, "target")
    )
    return {"outlook": f"It {describe_has_target(has_target, noun)}", "faults": faults}


def _group_by_change(state: ReviewState, source: str, pairs: pl.DataFrame) -> pl.DataFrame:
    """Keep one line for the commits of a change that have the same standing, and any pinned.

    That is the commit which was decided on, since only a verdict on it reverses them all, or else
    a suggested one.
    """
    commits = state.indexes["target"].table[pairs["target"]]
    is_named = pl.Series(
        [(source, id) in state.named_pairs for id in commits["id"]], dtype=pl.Boolean
    )
    status = pl.col("status")
    group = pl.struct("change", status.replace("suggested", "candidate"))
    return (
        pairs.with_row_index("place")
        .with_columns(commits["change"], commits["is_merge"], is_named=is_named)
        .sort(
            ~pl.col("is_named"), status != "suggested", "pin", "is_merge", "place", nulls_last=True
        )
        .filter(group.is_first_distinct() | pl.col("pin").is_not_null())
        .sort("place")
    )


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
    for end, differences in describe_differences(review, ends).items():
        ends[end]["differences"] = differences
        if review.range:
            ends[end]["facts"] += review.range.list_facts(end, ends[end]["id"])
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
        "change": _list_change(state, rows["source"], rows["target"]),
        "reasons": [_describe_reason(reason) for reason in reasons.split("; ") if reason],
        "words": _find_matching_words(task.project, pairs, texts),
    }


def _list_change(state: ReviewState, source: int, target: int) -> list[dict[str, Any]]:
    """List the commits of a target's change, oldest first, or none if it stands alone."""
    table = state.indexes["target"].table
    if (commits := table.filter(change=table["change"][target])).height == 1:
        return []
    pairs = state.pairs_where(pl.col("source") == source)
    return (
        commits.join(pairs, left_on="row", right_on="target", how="left")
        .sort("is_merge", "position", descending=[False, True])
        .select(*NAME_COLUMNS, "score", pl.col("status").fill_null("candidate"))
        .to_dicts()
    )


def _describe_reason(text: str) -> dict[str, Any]:
    """Return a reason's `text`, and the first and last of the target's `lines` that it names."""
    named = _NAMED_LINES.search(text)
    return {"text": text, "lines": named and [int(named[1]), int(named[2] or named[1])]}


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
    time_format = "%Y-%m-%d" if artifact["date_only"] else TIME_FORMAT
    return {
        **index.table.select("id", "label", "heading", "is_code").row(row, named=True),
        **{name: artifact[name] for name in ("kind", "line")},
        "hash": index.hash_text(artifact["id"]),
        "differences": [],
        "paths": artifact["paths"] or [],
        "facts": [
            [name, f"{value:{time_format}}" if isinstance(value, datetime) else value]
            for name, value in facts.items()
            if value
        ],
        "body": artifact["body"][:_MAX_TEXT_LENGTH],
        "is_cut": len(artifact["body"]) > _MAX_TEXT_LENGTH,
    }
