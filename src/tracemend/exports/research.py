"""Write the formats of research tools: TREC runs and qrels, and PySZZ's fixing commits."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import polars as pl

from tracemend.audit.coverage import IS_TRUSTED, IS_WORK, Coverage
from tracemend.audit.scope import find_reverted
from tracemend.core.artifacts import qualify_ids, unqualified_ids
from tracemend.output.tables import open_output
from tracemend.readers.input import Input
from tracemend.readers.remote.addresses import address_from_clone, parse_address
from tracemend.references.changes import MAX_BRANCH_COMMITS, Housekeeping, classify_housekeeping
from tracemend.references.requirement_ids import IS_REVERT


def write_trec_run(rows: pl.DataFrame, path: Path) -> None:
    ends = map(_escape_id, ("source", "target"))
    _write_lines(rows.select(pl.format("{} Q0 {} {} {} tracemend\n", *ends, "rank", "score")), path)


def write_trec_qrels(rows: pl.DataFrame, path: Path) -> None:
    ends = map(_escape_id, ("source", "target"))
    _write_lines(rows.select(pl.format("{} 0 {} 1\n", *ends)), path)


def build_pyszz_entries(coverage: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """List the fixing commits. PySZZ reads three fields, and passes the others through."""
    names = pl.concat(
        input.rows.select(
            qualify_ids(input.name, pl.col("id")).alias("id"), repo_name=pl.lit(_repo_name(input))
        )
        for input in coverage.loaded.inputs
        if input.option == "commits"
    )
    return (
        _find_fixing_commits(coverage, links)
        .rename({"target": "id"})
        .join(names, "id", maintain_order="left")
        .select(
            "repo_name",
            unqualified_ids().alias("fix_commit_hash"),
            pl.col("created").dt.to_string("%FT%T+00:00").alias("earliest_issue_date"),
            pl.col("status", "score", "issues"),
        )
    )


def write_pyszz(rows: pl.DataFrame, path: Path) -> None:
    # In ASCII, as PySZZ opens the file in the locale's encoding.
    with open_output(path) as file:
        file.write(json.dumps(rows.to_dicts(), indent=1).encode() + b"\n")


def _escape_id(column: str) -> pl.Expr:
    """Percent-encode the white space in an id, as it would divide the fields."""
    unsafe = ["%", *re.findall(r"\s", "".join(map(chr, range(0x3001))))]
    return pl.col(column).str.replace_many(unsafe, list(map(quote, unsafe)))


def _write_lines(lines: pl.DataFrame, path: Path) -> None:
    with open_output(path) as file:
        file.write("".join(lines.to_series()).encode())


def _repo_name(input: Input) -> str:
    """Return the name by which PySZZ clones a repository from GitHub, or finds it in a folder."""
    if input.is_repository and (address := address_from_clone(input.path)):
        return parse_address(address).project
    return input.name or (input.path.resolve().name if input.is_repository else input.path.stem)


def _find_fixing_commits(coverage: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """List the commits that an SZZ tool should start from, oldest first, with their issues."""
    commits = coverage.loaded.targets.table.select(
        pl.col("collection", "title", "change", "committed", "merged_by"),
        target="id",
        housekeeping=classify_housekeeping(coverage.loaded.targets),
        is_merge=pl.col("parents").list.len().fill_null(0) > 1,
    )
    unreverted = commits.join(find_reverted(coverage.loaded.targets), "target", "anti")
    links = links.filter(IS_WORK).select("source", "target", "status", "score")
    rows = (
        pl.concat([links, _inherit_from_merges(links, commits, coverage)])
        .join(unreverted.filter(~pl.col("is_merge"), ~IS_REVERT), "target")
        .join(coverage.known.rejected, ["source", "target"], "anti")
        # Of one change's copies, the original has the history that SZZ blames.
        .sort(~IS_TRUSTED, "committed", "target", -pl.col("score"), nulls_last=True)
        .unique(["source", pl.coalesce("change", "target").alias("copy")], keep="first")
    )
    opened = coverage.artifacts("source").table.select("created", source="id")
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
    links: pl.DataFrame, commits: pl.DataFrame, coverage: Coverage
) -> pl.DataFrame:
    """Give a merge's links to the commits that it brought in, as it has no lines to blame.

    A commit with a ticket of its own inherits none, even if the export lacks that ticket. Nor does
    a changelog entry, and a long branch is no single fix.
    """
    members = (
        commits.filter(pl.len().over("merged_by") <= MAX_BRANCH_COMMITS)
        .filter(pl.col("housekeeping").ne_missing(Housekeeping.CHANGELOG.value))
        .join(coverage.all_links, "target", "anti")
        .join(coverage.known.declared.dangling, "target", "anti")
        .select(member="target", target="merged_by")
    )
    return links.join(members, "target").with_columns(target="member").select(links.columns)
