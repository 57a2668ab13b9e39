"""Which commits were undone."""

from bisect import bisect_left

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids

_REVERTED_HASH = r"(?i)This reverts commit\s+([0-9a-f]{7,64})\b"


def undone(commits: Artifacts) -> pl.DataFrame:
    """`target` and `reverted_by`, as `git revert` words it. A revert may itself be undone."""
    table = commits.table.select(
        "id",
        "merged_by",
        "committed",
        hash=unqualified_ids(),
        reverted=pl.col("body").str.extract_all(_REVERTED_HASH),
    )
    reverts = table.filter(pl.col("reverted").list.len() > 0)
    hashes = table.select("hash", "id").sort("hash").rows() if reverts.height else []
    reverted_by: dict[str, str] = {}
    for revert, sentences in (
        reverts.sort("committed", descending=True).select("id", "reverted").iter_rows()
    ):
        for sentence in sentences if revert not in reverted_by else ():
            written = sentence.split()[-1].lower()
            at = bisect_left(hashes, (written,))
            if at < len(hashes) and hashes[at][0].startswith(written):
                reverted_by[hashes[at][1]] = revert
    # To revert a merge is to revert the commits that it brought in.
    by = pl.coalesce(
        pl.col("id", "merged_by").replace_strict(reverted_by, default=None, return_dtype=pl.String)
    )
    return table.select(target="id", reverted_by=by).drop_nulls()
