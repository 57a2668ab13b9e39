"""Runs and relevance judgements, as trec_eval and ir-measures read them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import polars as pl

from tracemend.audit.coverage import IS_TRUSTED, IS_WORK, Trace
from tracemend.audit.scope import undone
from tracemend.core.artifacts import qualified, unqualified_ids
from tracemend.output.tables import writing
from tracemend.readers.input import Input
from tracemend.readers.remote.addresses import address_of, parse_address
from tracemend.references.commit_links import MOST_INHERITING_COMMITS
from tracemend.references.requirement_ids import IS_REVERT

# MERGED:
# Runs and relevance judgements, as trec_eval and ir-measures read them.


def write_run(rows: pl.DataFrame, path: Path) -> None:
    ends = map(_token, ("source", "target"))
    _write(rows.select(pl.format("{} Q0 {} {} {} tracemend\n", *ends, "rank", "score")), path)


def write_qrels(rows: pl.DataFrame, path: Path) -> None:
    _write(rows.select(pl.format("{} 0 {} 1\n", *map(_token, ("source", "target")))), path)


def _token(column: str) -> pl.Expr:
    """White space divides the fields, so within an id it is written as in a URL."""
    unsafe = ["%", *re.findall(r"\s", "".join(map(chr, range(0x3001))))]
    return pl.col(column).str.replace_many(unsafe, list(map(quote, unsafe)))


def _write(lines: pl.DataFrame, path: Path) -> None:
    with writing(path) as file:
        file.write("".join(lines.to_series()).encode())


# MERGED:
# The list of bug-fixing commits that PySZZ takes.


def entries(fixes: pl.DataFrame, inputs: Sequence[Input]) -> pl.DataFrame:
    """PySZZ reads the first three fields, and passes the others through to its result."""
    names = pl.concat(
        part.rows.select(
            qualified(part.name, pl.col("id")).alias("id"), repo_name=pl.lit(_repo_name(part))
        )
        for part in inputs
        if part.option == "commits"
    )
    return (
        fixes.rename({"target": "id"})
        .join(names, "id", maintain_order="left")
        .select(
            "repo_name",
            unqualified_ids().alias("fix_commit_hash"),
            pl.col("created").dt.to_string("%FT%T+00:00").alias("earliest_issue_date"),
            *("status", "score", "issues"),
        )
    )


def write_pyszz(rows: pl.DataFrame, path: Path) -> None:
    # In ASCII, as PySZZ opens the file in the locale's encoding.
    with writing(path) as file:
        file.write(json.dumps(rows.to_dicts(), indent=1).encode() + b"\n")


def _repo_name(part: Input) -> str:
    """PySZZ clones this from GitHub, or finds it under the folder that it is given."""
    if part.is_repository and (address := address_of(part.path)):
        return parse_address(address).project
    return part.name or (part.path.resolve().name if part.is_repository else part.path.stem)


# MERGED:
# The commits that an SZZ tool should start from.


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
