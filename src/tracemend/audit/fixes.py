"""The commits that an SZZ tool should start from."""

import polars as pl

from tracemend.audit.reverts import undone
from tracemend.audit.trace import IS_TRUSTED, IS_WORK, Trace
from tracemend.references.declared import MOST_INHERITING_COMMITS
from tracemend.references.roles import IS_REVERT


def fixes(trace: Trace, links: pl.DataFrame) -> pl.DataFrame:
    """A row for each fixing commit, oldest first, from `source`, `target`, `status` and `score`."""
    commits = trace.reading.targets.table.select(
        *("collection", "title", "change", "committed", "merged_by"),
        target="id",
        is_merge=pl.col("parents").list.len().fill_null(0) > 1,
    )
    standing = commits.join(undone(trace.reading.targets), "target", "anti")
    claims = links.filter(IS_WORK).select("source", "target", "status", "score")
    rows = (
        pl.concat([claims, _passed_down(claims, commits, trace)])
        .join(standing.filter(~pl.col("is_merge"), ~IS_REVERT), "target")
        .join(trace.established.rejected, ["source", "target"], "anti")
        # Of one change's copies, the original has the history that SZZ blames.
        .sort(~IS_TRUSTED, "committed", "target", -pl.col("score"), nulls_last=True)
        .unique(["source", pl.coalesce("change", "target").alias("copy")], keep="first")
    )
    opened = trace.artifacts("source").table.select("created", source="id")
    return (
        rows.join(opened, "source")
        .sort(-pl.col("score"), "source")
        .group_by("target")
        .agg(
            pl.col("collection", "committed", "status", "score").first(),
            pl.col("created").min(),
            issues=pl.struct(pl.col("source").alias("id"), "status", "score"),
        )
        .sort("committed", "target")
    )


def _passed_down(claims: pl.DataFrame, commits: pl.DataFrame, trace: Trace) -> pl.DataFrame:
    """A merge has no lines to blame, so the commits that it brought in take its place.

    Those with a link of their own keep to that, and a long branch is no single fix.
    """
    members = (
        commits.filter(pl.len().over("merged_by") <= MOST_INHERITING_COMMITS)
        .join(trace.all_links, "target", "anti")
        .select(member="target", target="merged_by")
    )
    return claims.join(members, "target").with_columns(target="member").select(claims.columns)
