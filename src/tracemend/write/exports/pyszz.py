"""The list of bug-fixing commits that PySZZ takes."""

import json
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import qualified, unqualified_ids
from tracemend.read.parts import Input
from tracemend.read.services.addresses import parse_address
from tracemend.read.services.remotes import address_of
from tracemend.write.tables import writing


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
