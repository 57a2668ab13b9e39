"""Runs and relevance judgements, as trec_eval and ir-measures read them."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

import polars as pl

from tracemend.audit.coverage import IS_TRUSTED, IS_WORK, Coverage
from tracemend.audit.scope import find_reverted
from tracemend.core.artifacts import qualify_ids, unqualified_ids
from tracemend.output.tables import open_output
from tracemend.readers.input import Input
from tracemend.readers.remote.addresses import address_from_clone, parse_address
from tracemend.references.commit_links import MAX_INHERITING_COMMITS
from tracemend.references.requirement_ids import IS_REVERT

# MERGED:
# Runs and relevance judgements, as trec_eval and ir-measures read them.


def write_trec_run(rows: pl.DataFrame, path: Path) -> None:
    ends = map(_escape_id, ("source", "target"))
    _write_lines(rows.select(pl.format("{} Q0 {} {} {} tracemend\n", *ends, "rank", "score")), path)


def write_trec_qrels(rows: pl.DataFrame, path: Path) -> None:
    _write_lines(
        rows.select(pl.format("{} 0 {} 1\n", *map(_escape_id, ("source", "target")))), path
    )


def _escape_id(column: str) -> pl.Expr:
    """White space divides the fields, so within an id it is written as in a URL."""
    unsafe = ["%", *re.findall(r"\s", "".join(map(chr, range(0x3001))))]
    return pl.col(column).str.replace_many(unsafe, list(map(quote, unsafe)))


def _write_lines(lines: pl.DataFrame, path: Path) -> None:
    with open_output(path) as file:
        file.write("".join(lines.to_series()).encode())


# MERGED:
# The list of bug-fixing commits that PySZZ takes.


def build_pyszz_entries(fixes: pl.DataFrame, inputs: Sequence[Input]) -> pl.DataFrame:
    """PySZZ reads the first three fields, and passes the others through to its result."""
    names = pl.concat(
        part.rows.select(
            qualify_ids(part.name, pl.col("id")).alias("id"), repo_name=pl.lit(_repo_name(part))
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
    with open_output(path) as file:
        file.write(json.dumps(rows.to_dicts(), indent=1).encode() + b"\n")


def _repo_name(part: Input) -> str:
    """PySZZ clones this from GitHub, or finds it under the folder that it is given."""
    if part.is_repository and (address := address_from_clone(part.path)):
        return parse_address(address).project
    return part.name or (part.path.resolve().name if part.is_repository else part.path.stem)


# MERGED:
# The commits that an SZZ tool should start from.


def find_fixing_commits(trace: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """A row for each fixing commit, oldest first, from `source`, `target`, `status` and `score`."""
    commits = trace.loaded.targets.table.select(
        *("collection", "title", "change", "committed", "merged_by"),
        target="id",
        is_merge=pl.col("parents").list.len().fill_null(0) > 1,
    )
    standing = commits.join(find_reverted(trace.loaded.targets), "target", "anti")
    claims = links.filter(IS_WORK).select("source", "target", "status", "score")
    rows = (
        pl.concat([claims, _inherit_from_merges(claims, commits, trace)])
        .join(standing.filter(~pl.col("is_merge"), ~IS_REVERT), "target")
        .join(trace.known.rejected, ["source", "target"], "anti")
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


def _inherit_from_merges(
    claims: pl.DataFrame, commits: pl.DataFrame, trace: Coverage
) -> pl.DataFrame:
    """A merge has no lines to blame, so the commits that it brought in take its place.

    Those with a link of their own keep to that, and a long branch is no single fix.
    """
    members = (
        commits.filter(pl.len().over("merged_by") <= MAX_INHERITING_COMMITS)
        .join(trace.all_links, "target", "anti")
        .select(member="target", target="merged_by")
    )
    return claims.join(members, "target").with_columns(target="member").select(claims.columns)
