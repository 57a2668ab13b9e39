"""Commits from a table."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl

from tracemend.core.options import DateOrder
from tracemend.read.dates import read_moments
from tracemend.read.git.changes import DIFF_BYTES, diff_bytes
from tracemend.read.layout import Layout
from tracemend.read.opening import parsing
from tracemend.read.records import (
    INSPECTED,
    not_empty,
    own_ids,
    refuse_repeats,
    refuse_stray_text,
    without_kinds,
)
from tracemend.read.tables import Table, tables_in

COMMITS = Layout(
    {
        "id": ["sha", "hash", "commit", "commit id", "commit hash", "id"],
        "title": ["message", "commit message", "title", "subject", "summary"],
        "body": ["body"],
        "created": ["created", "authored", "author date", "authored date"],
        "committed": ["committed", "commit date", "committer date", "commit time", "date", "time"],
        "author": ["author", "author name"],
        "email": ["email", "author email"],
        "committer": ["committer", "committer name"],
        "parents": ["parents"],
        "paths": ["paths", "files"],
        "diff": ["diff", "patch"],
        "change": ["change"],
        **INSPECTED,
    },
    required=["id", "title"],
)

_JUDGED_WHOLE = ("id", "collection", "created", "committed", "date_only")


def read_commits(
    path: Path, order: DateOrder | None, chosen: Mapping[str, str] | None = None
) -> tuple[pl.DataFrame, Table]:
    """The table keeps only the cells that are judged over the whole file, to spare memory."""
    parts, contents = [], []
    with parsing(path):
        for part in tables_in(path, COMMITS.choosing(chosen or {})):
            part = without_kinds(part, "issue", "pull-request")
            if len(part):
                refuse_stray_text(part, own_ids(part))
                contents.append(_contents(part))
            cells = {column: part.cells[column] for column in part.cells if column in _JUDGED_WHOLE}
            parts.append(replace(part, cells=cells))
    table = not_empty(Table.joined(path, parts), "commits")
    refuse_repeats(table, ids := own_ids(table))
    noon = timedelta(hours=12)
    moments = read_moments(table, {"created": noon, "committed": noon}, order)
    rows = pl.concat(contents, rechunk=False).with_columns(ids, *moments)
    if (longest := diff_bytes(rows.height)) < DIFF_BYTES:  # as in a repository of that length
        rows = rows.with_columns(pl.col("diff").str.head(longest))
    return rows.with_columns(
        created=pl.coalesce("created", "committed"), committed=pl.coalesce("committed", "created")
    ), table


def _contents(table: Table) -> pl.DataFrame:
    texts = ("title", "body", "author", "email", "committer", "diff", "change")
    is_empty = pl.Series([cell == "" for cell in table.raw("diff")])
    parents = table.list_series("parents").list.join(" ").str.replace_all(r"\S+:", "")
    rows = pl.DataFrame(list(map(table.series, texts))).with_columns(
        table.list_series("paths"),
        table.list_series("projects").fill_null([]),
        parents.str.extract_all(r"\S+"),
        message=pl.concat_str("title", "body", separator="\n\n", ignore_nulls=True),
        # Only JSON can tell a diff that is empty from one that is unknown.
        diff=pl.when(is_empty & ("JSON" in table.format)).then(pl.lit("")).otherwise("diff"),
    )
    return rows.drop("title", "body")
