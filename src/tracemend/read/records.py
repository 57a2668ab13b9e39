"""Issues and commits from tables."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import MOMENT
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import DateOrder
from tracemend.read.dates import read_dates
from tracemend.read.tables import Layout, Table, read_table

# Case, spaces and underscores do not count. Where an export has a key or a number, its `id` is
# a database row that nobody cites.
ISSUES = Layout(
    {
        "id": ["issue key", "key", "number", "iid", "id", "issue id", "issue number", "bug id"],
        "title": ["title", "summary", "subject"],
        "body": ["body", "description", "text"],
        "created": ["created", "created at", "created at (utc)", "created date", "opened"],
        "closed": ["closed", "closed at", "closed at (utc)", "closed date", "resolved",
                   "resolved at", "resolution date"],
        "author": ["reporter", "author", "user", "creator", "created by"],
        "assignee": ["assignee", "assigned to", "assignees"],
        "type": ["type", "issue type", "work item type"],
        "resolution": ["resolution", "state reason"],
        "kind": ["kind"],
        "pull_request": ["pull request"],
        "url": ["html url", "web url", "url"],
    },
    required=["id", "title"],
)  # fmt: skip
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
    },
    required=["id", "title"],
)

_TRACKER_URL = r"(?i)^https?://[^/]+/(?:api/v3/)?(?:repos/)?(.+?)(?:/-)?/(?:issues|pulls?)/\d+"


def read_issues(path: Path, order: DateOrder | None) -> tuple[pl.DataFrame, Table]:
    table, rows = _read(path, ISSUES, "issues")
    is_request = (
        pl.any_horizontal(pl.col("kind", "type").str.contains(r"(?i)^(pull.?request|pr)$"))
        | pl.col("url").str.contains(r"/pulls?/\d+$")
        | pl.Series(map(_is_set, table.cells.get("pull_request", [None] * len(table))))
    )
    rows = rows.with_columns(
        *_moments(table, {"created": time.min, "closed": time(23, 59, 59)}, order),
        kind=pl.when(is_request).then(pl.lit("pull-request")).otherwise(pl.lit("issue")),
        assignee=pl.when(pl.col("assignee").str.to_lowercase() != "unassigned").then("assignee"),
        projects=pl.concat_list(pl.col("url").str.extract(_TRACKER_URL).str.to_lowercase()),
    )
    # Rows that `inspect` wrote for commits may share the file.
    is_commit = pl.Series([kind == "commit" for kind in table.text("kind")])
    rows = rows.with_columns(pl.col("projects").list.drop_nulls()).filter(~is_commit)
    return rows.drop("pull_request", "url"), table


def read_commits(path: Path, order: DateOrder | None) -> tuple[pl.DataFrame, Table]:
    table, rows = _read(path, COMMITS, "commits")
    rows = rows.with_columns(
        *_moments(table, {"created": time(12), "committed": time(12)}, order),
        message=pl.concat_str("title", "body", separator="\n\n", ignore_nulls=True),
        parents=pl.col("parents").str.extract_all(r"\w+"),
        paths=pl.col("paths").str.extract_all(r"[^\s;,\[\]'\"][^\n;,'\"]*"),
    )
    return rows.with_columns(
        created=pl.coalesce("created", "committed"), committed=pl.coalesce("committed", "created")
    ).drop("title", "body"), table


def read_ids(table: Table, column: str) -> list[str]:
    """Ids without what spreadsheets add: `12.0`, `#12`, or the apostrophe before `=1+1`."""
    ids = []
    for row, text in enumerate(table.text(column)):
        if text is None:
            header = quoted(table.headers[column])
            raise table.error(row, f"the cell under {header} is empty; fill it or delete the row")
        ids.append(re.sub(r"^#?(\d+)(?:[.,]0+)?$|^'(?=[=+\-@])", r"\1", text))
    return ids


def _read(path: Path, layout: Layout, plural: str) -> tuple[Table, pl.DataFrame]:
    table = read_table(path, layout)
    if not len(table):
        raise InputError(f"{path}: a header but no {plural} below it; export it again")
    ids = read_ids(table, "id")
    first_rows: dict[str, int] = {}
    for row, identifier in enumerate(ids):
        if (first := first_rows.setdefault(identifier, row)) != row:
            raise table.error(
                row, f"the id {quoted(identifier)} is also on line {table.lines[first]}; keep one"
            )
    columns = {column: table.text(column) for column in layout.spellings} | {"id": ids}
    return table, pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))


def _moments(table: Table, hours: Mapping[str, time], order: DateOrder | None) -> list[pl.Series]:
    """Time columns and `date_only`. `hours` has the time that stands in for a missing one."""
    columns = read_dates(table, list(hours), order)
    date_only = [date in map(type, row) for row in zip(*columns.values(), strict=True)]
    return [pl.Series("date_only", date_only)] + [
        pl.Series(
            column,
            [datetime.combine(v, hours[column], UTC) if type(v) is date else v for v in values],
            MOMENT,
        )
        for column, values in columns.items()
    ]


def _is_set(cell: object) -> bool:
    return bool(cell) and str(cell).strip().lower() not in ("false", "no", "0", "null", "none")
