"""Commits by the hashes that a tracker has for them."""

import polars as pl

from tracemend.core.artifacts import SHORTEST_HASH, Artifacts, unqualified_ids


def with_targets(rows: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """The rows whose `hash` is one commit's, or the start of it, with that commit as `target`.

    Forks share commits, so a row comes once for each repository that has it.
    """
    known = commits.table.select(target="id", full=unqualified_ids().str.to_lowercase())
    written = pl.col("hash").str.to_lowercase()
    return (
        rows.join(
            known,
            left_on=written.str.head(SHORTEST_HASH),
            right_on=pl.col("full").str.head(SHORTEST_HASH),
            maintain_order="left",
        )
        .filter(pl.col("full").str.starts_with(written))
        .filter(pl.col("full").n_unique().over("hash") == 1)
        .drop("full")
    )


def listed_commits(issues: Artifacts, commits: Artifacts, kind: str) -> pl.DataFrame:
    """`id` and `target` for the column `commits` of one kind of artifact, in its order."""
    listed = issues.table.filter(kind=kind).select("id", hash="commits").explode("hash")
    return with_targets(listed.drop_nulls(), commits).select("id", "target")
