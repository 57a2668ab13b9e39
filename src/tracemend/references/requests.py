"""The pull or merge request with which each commit came in."""

from collections.abc import Sequence

import polars as pl

from tracemend.core.artifacts import SCHEMA, Artifacts
from tracemend.references.hashes import listed_commits

_ABOUT = ("title", "branch", "url", "author", "approvers", "merged")
_ENDS = {"target": pl.String(), "request": pl.String()}
REQUESTS = pl.Schema(
    _ENDS
    | {"lands": pl.Boolean()}  # it is the merge, the squash or the last of the rebased commits
    | {column: SCHEMA[column] for column in _ABOUT}
)

_REBASE_SECONDS = 5  # a forge writes all the commits of a rebase at once


def find_requests(
    issues: Artifacts, commits: Artifacts, named: Sequence[tuple[str, str]]
) -> pl.DataFrame:
    """At most one row a commit. `named` has commits with the request that their message lands."""
    requests = issues.table.filter(kind="pull-request").rename({"id": "request"})
    if requests.is_empty():
        return REQUESTS.to_frame()
    listed = listed_commits(issues, commits, "pull-request").rename({"id": "request"})
    first = requests.select("request", first=pl.col("commits").list.first().str.to_lowercase())
    listed = listed.join(first, "request", maintain_order="left").select(
        *_ENDS, lands=pl.col("target").str.contains(pl.col("first"), literal=True)
    )
    in_messages = pl.DataFrame(named, _ENDS, orient="row").with_columns(lands=True)
    # A release's request lists the commits of all those that came before it.
    found = (
        pl.concat([listed.with_columns(is_named=False), in_messages.with_columns(is_named=True)])
        .join(requests.select("request", "merged"), "request", maintain_order="left")
        .sort(~pl.col("lands"), "is_named", pl.when(~pl.col("lands")).then("merged"),
              nulls_last=True, maintain_order=True)
        .unique("target", keep="first", maintain_order=True)
        .select(*_ENDS, "lands")
    )  # fmt: skip
    found = _with_members(_with_rebased(found, requests, commits), commits)
    return found.join(requests.select("request", *_ABOUT), "request").sort("target")


def _with_members(found: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """What a request's merge brings in is that request's, unless it has one of its own."""
    members = commits.table.select("merged_by", target="id").drop_nulls()
    parts, latest = [found], found
    while latest.height:
        members = members.join(latest, "target", "anti")
        merges = latest.select("request", merged_by="target")
        latest = members.join(merges, "merged_by").select(*_ENDS, lands=False)
        parts.append(latest)
    return pl.concat(parts)


def _with_rebased(found: pl.DataFrame, requests: pl.DataFrame, commits: Artifacts) -> pl.DataFrame:
    """A rebase gives new hashes, of which the forge only tells the last."""
    lengths = requests.select("request", left=pl.col("commits").list.len().cast(pl.Int64) - 2)
    line = commits.table.filter(pl.col("parents").list.len() == 1).select(
        "committer", "committed", target="id", parent=pl.col("parents").list.first()
    )
    alone = found.filter("lands", pl.len().over("request") == 1)
    latest, parts = alone.join(lengths, "request").join(line, "target"), [found]
    free = line.join(found, "target", "anti")
    while (latest := latest.filter(pl.col("left") > 0)).height:
        latest = (
            latest.select(
                "request", "committer", left=pl.col("left") - 1, at="committed", target="parent"
            )
            .join(free, ["target", "committer"])
            .filter(
                (pl.col("at") - pl.col("committed")).dt.total_seconds().abs() <= _REBASE_SECONDS
            )
        )
        parts.append(latest.select(*_ENDS, lands=False))
    return pl.concat(parts).unique("target", keep="first", maintain_order=True)
