"""Which commits were undone."""

import polars as pl

from tracemend.core.artifacts import SHORTEST_HASH, Artifacts, unqualified_ids

_REVERTED_HASH = rf"(?i)This reverts commit\s+[0-9a-f]{{{SHORTEST_HASH},64}}\b"
_DEEPEST = 20  # reverts of reverts


def undone(commits: Artifacts) -> pl.DataFrame:
    """`target` and `reverted_by`, as `git revert` words it. A revert may itself be undone."""
    table = commits.table.filter(kind="commit").select(
        *("id", "merged_by", "committed", "body"),
        pl.col("collection").fill_null(""),
        hash=unqualified_ids(),
        subject=pl.col("title").str.replace_all(r" \(#\d+\)", ""),
    )
    by_hash = _by_hash(table)
    reverts = sorted(by_hash.rows() + _by_subject(table, by_hash["revert"]).rows())
    reverted_by: dict[str, str] = {}
    for _ in range(_DEEPEST):
        reverted_by = {commit: revert for revert, commit in reverts if revert not in reverted_by}
    # To revert a merge is to revert the commits that it brought in.
    by = pl.col("id", "merged_by").replace_strict(reverted_by, default=None, return_dtype=pl.String)
    return table.select(target="id", reverted_by=pl.coalesce(by)).drop_nulls()


def _by_hash(table: pl.DataFrame) -> pl.DataFrame:
    written = pl.col("body").str.extract_all(_REVERTED_HASH)
    named = (
        table.select("collection", revert="id", hash=written)
        .explode("hash", empty_as_null=False)
        .with_columns(pl.col("hash").str.extract(r"(\w+)$").str.to_lowercase())
    )
    return (
        named.join(table, ["collection", pl.col("hash").str.head(SHORTEST_HASH)])
        .filter(pl.col("hash_right").str.starts_with(pl.col("hash")))
        .select("revert", "id")
    )


def _by_subject(table: pl.DataFrame, resolved: pl.Series) -> pl.DataFrame:
    """After a squash or a rebase the hash is gone, and only the quoted subject is left."""
    quoting = table.filter(~pl.col("id").is_in(resolved.implode())).select(
        "collection",
        revert="id",
        reverted_at="committed",
        subject=pl.col("subject").str.extract(r'^Revert "(.+)"$'),
    )
    return (
        quoting.join(table, ["collection", "subject"])
        .filter(pl.col("committed") <= pl.col("reverted_at"))
        .group_by("revert")
        .agg(pl.col("id").sort_by("committed", "id").last())
    )
