"""T-BERT's layout (Lin et al., 2021): a file each of issues, commits and links."""

import re
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError, quoted
from tracemend.read.datasets.dataset import DataSet, title_and_body
from tracemend.read.dates import read_dates
from tracemend.read.layout import Layout
from tracemend.read.links import read_links
from tracemend.read.parts import Input, described
from tracemend.read.records import read_ids
from tracemend.read.tables import Table, read_table

FILE = re.compile(r"(clean_|)(?:issue|commit|link)\.csv")

_ISSUES = Layout(
    {
        "id": ["issue_id"],
        "comments": ["issue_comments"],  # they start with the title
        "description": ["issue_desc"],
        "created": ["created_at"],
        "closed": ["closed_at"],
    },
    required=["id", "comments", "description"],
)
_COMMITS = Layout(
    {
        "id": ["commit_id"],
        "title": ["summary"],
        "diff": ["diff"],
        "paths": ["files"],
        "committed": ["commit_time"],
    },
    required=["id", "title", "diff"],
)
_LONGEST_TITLE = 256  # GitHub's limit


def read(folder: Path, prefix: str) -> DataSet:
    issues, commits = (
        read_issues(folder / f"{prefix}issue.csv"),
        _read_commits(folder / f"{prefix}commit.csv"),
    )
    links = read_links(
        folder / f"{prefix}link.csv", *(Artifacts.of(i.rows) for i in (issues, commits))
    )
    return DataSet.of([issues, commits, described("links", None, *links)])


def read_issues(path: Path) -> Input:
    table = read_table(path, _ISSUES)
    times = pl.col("created", "closed")
    rows = _rows(table, ["comments", "description"], ["created", "closed"])
    rows = rows.with_columns(title_and_body(pl.col("comments"), _LONGEST_TITLE)).select(
        *("id", "title"),
        kind=pl.lit("issue"),
        body=pl.concat_str(
            "description", "body", separator="\n", ignore_nulls=True
        ).str.strip_chars(),
        # Some sets have the two times swapped.
        created=pl.min_horizontal(times),
        closed=pl.when(pl.all_horizontal(times.is_not_null())).then(pl.max_horizontal(times)),
    )
    return described("issues", None, rows, table)


def _read_commits(path: Path) -> Input:
    table = read_table(path, _COMMITS)
    rows = _rows(table, ["title", "diff"], ["committed"]).with_columns(
        kind=pl.lit("commit"),
        created="committed",
        paths=table.list_series("paths"),
    )
    return described("commits", None, rows, table)


def _rows(table: Table, texts: list[str], times: list[str]) -> pl.DataFrame:
    ids = pl.Series("id", read_ids(table, "id"), pl.String)
    if not len(ids):
        raise InputError(f"{table.path}: nothing below the header; get the file again")
    if len(repeated := (~ids.is_first_distinct()).arg_true()):
        raise table.error(repeated[0], f"the id {quoted(ids[repeated[0]])} is repeated; keep one")
    return pl.DataFrame(
        [
            ids,
            *(_rejoined(table.series(name)) for name in texts),
            *read_dates(table, times, None).values(),
        ]
    )


def _rejoined(texts: pl.Series) -> pl.Series:
    """The authors' tokeniser split references, such as `# 12`, which would then escape the mask."""
    return texts.str.replace_all(r"# (\d)", "#$1").str.replace_all(r"(https?) : //", "$1://")
