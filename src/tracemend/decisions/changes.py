"""Extend a decision on a commit to the rest of its change: its merged branch or pull request."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.options import SIDES
from tracemend.references.changes import MAX_BRANCH_COMMITS, find_change_ids
from tracemend.references.commit_links import DeclaredLinks

_Row: TypeAlias = dict[str, Any]

_IS_ON_MERGE = pl.col("through") == pl.col("change")


def list_members(commits: Artifacts, pull_requests: pl.DataFrame) -> pl.DataFrame:
    """List the commits of all changes that have several: `target`, `change` and `committed`.

    A pull request that was rebased has no merge, so there `change` names the request.
    """
    table = commits.table.select("committed", target="id", change=find_change_ids(commits))
    size, request = pl.len().over("change"), "pull request " + pl.col("request")
    return (
        table.join(pull_requests.select("target", "request"), "target", "left")
        .with_columns(change=pl.coalesce(pl.when(size == 1).then(request), "change"))
        .filter(size.is_between(2, MAX_BRANCH_COMMITS + 1))
        .drop("request")
    )


def extend_to_changes(
    decisions: pl.DataFrame, members: pl.DataFrame, declared: DeclaredLinks
) -> pl.DataFrame:
    """Return the latest of the `decisions` on each pair, with rows for the commits that they cover.

    They come oldest first. A covered commit's row has the decided one in `through`.
    """
    latest = decisions.unique(SIDES, keep="last")
    on_members = decisions.join(members.select("target", "change"), "target", maintain_order="left")
    if on_members.is_empty():
        return latest
    histories: dict[tuple[str | None, str], list[_Row]] = {}
    for row in on_members.iter_rows(named=True):
        histories.setdefault((row["source"], row["change"]), []).append(row)
    standing = pl.DataFrame(
        [row for history in histories.values() for row in _iter_standing(history)],
        on_members.schema,
    )
    covering = standing.unique(["source", "change"], keep="first").with_columns(through="target")
    covered = _find_covered(covering.drop("target"), members, declared).select(latest.columns)
    own = standing.select(latest.columns)
    # A new acceptance of the change also renews those that lapsed as the issue was edited.
    has_lapsed = pl.col("changed").eq_missing("source") & (pl.col("verdict") == "accept")
    renewed = covered.filter(pl.col("changed").is_null(), verdict="accept")
    others = latest.filter(
        ~pl.col("target").is_in(members["target"].implode()).fill_null(False)
        | (pl.col("verdict") == "withdraw")
    )
    by_precedence = [own.filter(~has_lapsed), renewed, own, covered, others]
    return pl.concat(by_precedence).unique(SIDES, keep="first")


def _iter_standing(history: list[_Row]) -> Iterator[_Row]:
    """Yield the decisions that stand on one source and change. The first covers the change.

    That is the one on the merge, or else the oldest, to which later ones are exceptions.
    """
    by_commit: dict[str, _Row] = {}

    def in_order() -> list[_Row]:
        return sorted(
            by_commit.values(),
            key=lambda row: (bool(row["changed"]), row["target"] != row["change"]),
        )

    for row in history:
        commit, verdict = row["target"], row["verdict"]
        if verdict == "reject" and commit == row["change"]:
            by_commit.clear()
        if verdict != "withdraw":
            by_commit[commit] = row
        elif commit in by_commit:
            del by_commit[commit]
        elif by_commit and row["source"]:
            del by_commit[in_order()[0]["target"]]
    yield from in_order()


def _find_covered(
    covering: pl.DataFrame, members: pl.DataFrame, declared: DeclaredLinks
) -> pl.DataFrame:
    """Pair each decision with the other commits for which it speaks."""
    written = declared.links.filter(~pl.col("inherited"))
    citing = pl.concat([written["target"], declared.dangling["target"]])
    links = declared.links.select(*SIDES, "inherited", declared_as=pl.col("relation").fill_null(""))
    is_undeclared, is_merge = pl.col("declared_as").is_null(), pl.col("target") == pl.col("change")
    is_for_another = is_undeclared & pl.col("target").is_in(citing.implode())
    is_covered = (
        pl.when(verdict="accept")
        .then(~is_for_another & (is_undeclared | (pl.col("declared_as") == "mentions")))
        # What a commit says itself takes a rejection of its own.
        .when(verdict="reject")
        .then(is_undeclared | (_IS_ON_MERGE & pl.col("inherited")))
        # That one commit needs no link says nothing of the others.
        .otherwise(_IS_ON_MERGE)
    )
    # Nobody has looked at the commits that a branch got after the decision.
    is_later = (pl.col("committed") > pl.col("at")).fill_null(False) & ~_IS_ON_MERGE & ~is_merge
    return (
        covering.join(members, "change")
        .join(links, SIDES, "left")
        .filter(is_covered, ~is_later, pl.col("target") != pl.col("through"))
    )
