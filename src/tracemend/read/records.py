"""Issues and commits from tables."""

import re
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import MOMENT, TEXTS
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import DateOrder
from tracemend.read.dates import read_dates
from tracemend.read.tables import Layout, Table, read_table

# Columns that `inspect` writes, so that its output can be read again.
_INSPECTED = {column: [column] for column in ("kind", "collection", "projects", "date_only")}

# Case, spaces and underscores do not count. Where an export has a key or a number, its `id` is
# a database row that nobody cites.
ISSUES = Layout(
    {
        "id": ["issue key", "key", "number", "iid", "id", "issue id", "issue number", "bug id"],
        "title": ["title", "summary", "subject"],
        "body": ["body", "description", "text"],
        "created": ["created", "created at", "created at (utc)", "created date", "opened"],
        "closed": ["closed at", "closed at (utc)", "closed date", "resolved at", "resolution date",
                   "closed", "resolved"],
        "author": ["reporter", "author", "user", "creator", "created by"],
        "assignee": ["assignee", "assigned to", "assignees"],
        "type": ["type", "issue type", "work item type"],
        "resolution": ["resolution", "state reason"],
        "pull_request": ["pull request", "is pull request"],
        "url": ["html url", "web url", "url"],
        **_INSPECTED,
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
        **_INSPECTED,
    },
    required=["id", "title"],
)

_NUMBER = re.compile(r"#?(\d{1,3}(?:[,\s]\d{3})+|\d+)(?:[.,]00?)?")
_SECTION = re.compile(r"\d+(?:\.\d+)*\.[1-9]\d?")
_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d+")
_TRACKER_URL = (
    r"(?i)^https?://[^/]+/(?:api/v3/)?(?:repos/)?(.+?)(?:/-)?/(?:issues|pulls?|work_items)/\d+"
)


def read_issues(path: Path, order: DateOrder | None) -> tuple[pl.DataFrame, Table]:
    table, rows = _read(path, ISSUES, "issues", other_kinds={"commit"})
    # A tracker's "Pull request" column may also name the one that fixed the issue.
    marks = table.cells.get("pull_request", [None] * len(table))
    is_request = (
        pl.any_horizontal(pl.col("kind", "type").str.contains(r"(?i)^(pull.?request|pr)$"))
        | pl.col("url").str.contains(r"/pulls?/\d+$")
        | pl.Series([isinstance(mark, dict) or _is_true(mark) for mark in marks])
        | (pl.col("pull_request").str.extract(r"/pulls?/(\d+)") == pl.col("id"))
    )
    project = pl.col("url").str.extract(_TRACKER_URL).str.to_lowercase()
    rows = rows.with_columns(
        *_moments(table, {"created": time.min, "closed": time(23, 59, 59)}, order),
        kind=pl.when(is_request).then(pl.lit("pull-request")).otherwise(pl.lit("issue")),
        assignee=pl.when(pl.col("assignee").str.to_lowercase() != "unassigned").then("assignee"),
        projects=pl.concat_list("projects", project).list.drop_nulls(),
    )
    return rows.drop("pull_request", "url"), table


def read_commits(path: Path, order: DateOrder | None) -> tuple[pl.DataFrame, Table]:
    table, rows = _read(path, COMMITS, "commits", other_kinds={"issue", "pull-request"})
    parents = pl.Series(table.lists("parents"), dtype=TEXTS).list.join(" ")
    is_empty = pl.Series([cell == "" for cell in table.cells.get("diff", [None] * len(table))])
    rows = rows.with_columns(
        *_moments(table, {"created": time(12), "committed": time(12)}, order),
        message=pl.concat_str("title", "body", separator="\n\n", ignore_nulls=True),
        parents=parents.str.replace_all(r"\S+:", "").str.extract_all(r"\S+"),
        paths=pl.Series(table.lists("paths"), dtype=TEXTS),
        # Only JSON can tell a diff that is empty from one that is unknown.
        diff=pl.when(is_empty & (table.format != "CSV")).then(pl.lit("")).otherwise("diff"),
    )
    return rows.with_columns(
        created=pl.coalesce("created", "committed"), committed=pl.coalesce("committed", "created")
    ).drop("title", "body"), table


def read_ids(table: Table, column: str) -> list[str]:
    """Ids without what spreadsheets and people add: `12.0`, `1,193`, `#12`."""
    ids, texts = [], table.text(column)
    is_outline = any(text and _SECTION.fullmatch(text) for text in texts)  # 2.0 beside 2.1 stays
    for row, text in enumerate(texts):
        if text is None:
            header = quoted(table.headers[column])
            raise table.error(row, f"the cell under {header} is empty; fill it or delete the row")
        if _ROUNDED.fullmatch(text):
            raise table.error(
                row, f"a spreadsheet made {quoted(text)} of an id; format that column as text"
            )
        number = None if is_outline else _NUMBER.fullmatch(text)
        ids.append(re.sub(r"\D", "", number[1]) if number else text)
    return ids


def _read(
    path: Path, layout: Layout, plural: str, other_kinds: set[str]
) -> tuple[Table, pl.DataFrame]:
    """The rows of one side, since `inspect` writes both to one file."""
    table = read_table(path, layout)
    table = table.where([kind not in other_kinds for kind in table.text("kind")])
    if not len(table):
        raise InputError(f"{path}: no {plural} below the header; export them again")
    columns = {column: table.text(column) for column in layout.spellings} | {"id": _own_ids(table)}
    rows = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
    if table.format == "CSV":
        _refuse_stray_text(table, rows)
    projects = pl.Series([found or [] for found in table.lists("projects")], dtype=TEXTS)
    return table, rows.with_columns(projects=projects).drop("collection")


def _refuse_stray_text(table: Table, rows: pl.DataFrame) -> None:
    """A footer, or the rest of a text whose line break was not quoted, would pass for an id."""
    is_alone = pl.all_horizontal(pl.exclude("id").is_null())
    is_stray = rows.select(is_alone & ~pl.col("id").str.contains(r"^\S*\d\S*$")).to_series()
    if is_stray.any():
        row = is_stray.arg_true()[0]
        raise table.error(
            row,
            f"{quoted(rows['id'][row])} stands alone; delete the line, or put the text that it "
            "belongs to between quotes",
        )


def _own_ids(table: Table) -> list[str]:
    """Distinct ids, without the name of the input from which `inspect` had them."""
    written = read_ids(table, "id")
    ids = [
        identifier.removeprefix(f"{name}:") if name else identifier
        for identifier, name in zip(written, table.text("collection"), strict=True)
    ]
    first_rows: dict[str, int] = {}
    for row, identifier in enumerate(ids):
        if (first := first_rows.setdefault(identifier, row)) != row:
            remedy = (
                "keep one" if written[first] == written[row] else "give each input its own file"
            )
            raise table.error(
                row, f"the id {quoted(identifier)} is also on line {table.lines[first]}; {remedy}"
            )
    return ids


def _moments(table: Table, hours: Mapping[str, time], order: DateOrder | None) -> list[pl.Series]:
    """Time columns and `date_only`. `hours` has the time that stands in for a missing one."""
    columns = read_dates(table, list(hours), order)
    date_only = [
        _is_true(stated) or date in map(type, row)
        for stated, *row in zip(table.text("date_only"), *columns.values(), strict=True)
    ]
    return [pl.Series("date_only", date_only)] + [
        pl.Series(
            column,
            [datetime.combine(v, hours[column], UTC) if type(v) is date else v for v in values],
            MOMENT,
        )
        for column, values in columns.items()
    ]


def _is_true(cell: object) -> bool:
    return str(cell).strip().lower() in ("true", "yes", "1")
