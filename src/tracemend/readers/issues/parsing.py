"""Turn a table of issues and pull requests into rows of artifacts."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.options import DateOrder
from tracemend.readers.dates import is_true, read_dates, read_timestamps
from tracemend.readers.issues.columns import UNASSIGNED, UNRESOLVED
from tracemend.readers.issues.json_records import marks_pull_request
from tracemend.readers.issues.people import read_people
from tracemend.readers.records import read_unqualified_ids, refuse_duplicate_ids, refuse_stray_text
from tracemend.readers.table_parsing import TableFormat, as_lists
from tracemend.readers.tables import Table

_TEXT_COLUMNS = (
    "title",
    "body",
    "author",
    "assignee",
    "type",
    "resolution",
    "status",
    "url",
    "branch",
)
_TRACKER_URL = (
    r"(?i)^https?://[^/]+/(?:api/v3/)?(?:repos/)?(.+?)(?:/-)?"
    r"/(?:issues|pulls?|work_items|merge_requests)/\d+"
)
_COMMENT_HEADING = r"^[^;\n]{0,30}\d:\d\d[^;\n]{0,12};[^;\n]*;"  # Jira's `date;author;`
_COUNT = r"^\d{1,6}(?:\.0)?$"  # where an export only says how many there are
_CLEARABLE_COLUMNS = ("closed", "resolution", "assignee")  # an older copy must not fill these in


def parse_issues(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    """Return a row for each issue. Where pages or files overlap, the copies are merged."""
    rows = pl.DataFrame([read_unqualified_ids(table), *map(table.series, _TEXT_COLUMNS)])
    refuse_stray_text(table, rows["id"])
    rows = rows.with_columns(_kind_and_id(table, rows))
    table = _with_cancellations(table)
    # Only a pull request has a time of merging, whatever else a sheet may say under that header.
    if "merged" in table.cells:
        marks = zip(table.cells["merged"], rows["kind"] != "issue", strict=True)
        merged = [cell if is_pull_request else None for cell, is_pull_request in marks]
        table = replace(table, cells=table.cells | {"merged": merged})
    end_of_day = timedelta(days=1, seconds=-1)
    item = pl.element()
    rows = rows.with_columns(
        *read_timestamps(
            table, {"created": timedelta(), "closed": end_of_day, "merged": end_of_day}, date_order
        ),
        _body(table),
        _null_if_matches("assignee", UNASSIGNED),
        _null_if_matches("resolution", UNRESOLVED),
        *read_people(table, rows),
        table.list_series("projects").fill_null([]),
        _list_column(table, "versions", "[;,]", item.filter(~item.str.contains(UNRESOLVED))),
        _list_column(table, "comments", None, _drop_counts(item).str.replace(_COMMENT_HEADING, "")),
        _list_column(table, "commits", r"[;,\s]", _drop_counts(item).unique(maintain_order=True)),
        attributes=_attributes(table),
        cites=_pair_column(table, "cites"),
    )
    if rows["url"].count():
        project = pl.col("url").str.extract(_TRACKER_URL).str.to_lowercase()
        rows = rows.with_columns(
            pl.when(project.is_null() | pl.col("projects").list.contains(project))
            .then("projects")
            .otherwise(pl.concat_list("projects", project))
        )
    return _merge_duplicates(table, rows, date_order)


def _kind_and_id(table: Table, rows: pl.DataFrame) -> list[pl.Expr]:
    """Compute `kind`, and the id with the `!` by which GitLab marks a merge request."""
    # A tracker's "Pull request" column may also name the one that fixed the issue.
    stated, marks = table.series("kind"), table.series("pull_request")
    is_gitlab = (
        pl.col("url").str.contains(r"/merge_requests/\d+$")
        | pl.col("id").str.contains(r"^!\d+$")
        | is_true(table.series("is_merge_request"))
    ).fill_null(False)
    signs = [
        *(
            kind.str.contains(r"(?i)^(pull.?request|pr)$")
            for kind in (pl.lit(stated), pl.col("type"))
        ),
        pl.col("url").str.contains(r"/pulls?/\d+$"),
        pl.lit(is_true(marks)),
        pl.lit(marks).str.extract(r"/pulls?/(\d+)") == pl.col("id"),
    ]
    if "pull_request" in table.cells:
        signs.append(pl.lit(pl.Series(list(map(marks_pull_request, table.raw("pull_request"))))))
    is_pull_request = pl.any_horizontal(is_gitlab, *signs)
    return [
        pl.when(is_pull_request)
        .then(pl.lit("pull-request"))
        .otherwise(pl.lit("issue"))
        .alias("kind"),
        pl.when(is_gitlab)
        .then("!" + pl.col("id").str.strip_prefix("!"))
        .otherwise("id")
        .alias("id"),
    ]


def _with_cancellations(table: Table) -> Table:
    """Take the time at which an issue was cancelled for its closing, as Linear keeps them apart."""
    if "canceled" not in table.cells:
        return table
    times = zip(table.raw("closed"), table.raw("canceled"), strict=True)
    closed = [completed or canceled for completed, canceled in times]
    headers = {"closed": table.headers["canceled"]} | table.headers
    return replace(table, cells=table.cells | {"closed": closed}, headers=headers)


def _body(table: Table) -> pl.Expr:
    if "steps" not in table.cells:
        return pl.col("body")
    return pl.concat_str("body", pl.lit(table.series("steps")), separator="\n\n", ignore_nulls=True)


def _null_if_matches(column: str, pattern: str) -> pl.Expr:
    return pl.when(~pl.col(column).str.contains(pattern)).then(column)


def _drop_counts(item: pl.Expr) -> pl.Expr:
    return item.filter(~item.str.contains(_COUNT))


def _list_column(table: Table, column: str, separator: str | None, kept: pl.Expr) -> pl.Series:
    items = table.list_series(column, separator)
    return items.list.eval(kept) if items.count() else items


def _attributes(table: Table) -> pl.Expr:
    """Collect labels, priority and components, unless `inspect` has written them already."""
    if "attributes" in table.cells:
        return _pair_column(table, "attributes")
    values = {
        name: pl.lit(table.list_series(name)).list.join(", ").replace("", None)
        for name in ("labels", "priority", "components")
        if name in table.cells
    }
    if not values:
        return pl.lit(None, SCHEMA["attributes"])
    pairs = pl.concat_list(pl.struct(name=pl.lit(n), value=value) for n, value in values.items())
    return pairs.list.filter(pl.element().struct["value"].is_not_null())


def _pair_column(table: Table, column: str) -> pl.Expr:
    """Read lists of two-field structs, which a sheet holds as lines of `name: value`."""
    dtype: Any = SCHEMA[column]
    if not any(cells := table.raw(column)):
        return pl.lit(None, dtype)
    names = [field.name for field in dtype.inner.fields]
    pair = pl.element().str.splitn(": ", 2).struct.rename_fields(names)
    return pl.lit(as_lists(list(map(_pair_lines, cells)), None).list.eval(pair))


def _pair_lines(cell: Any) -> list[Any] | None:
    if not cell:
        return None
    if type(cell) is not list:
        return str(cell).split("\n")
    return [": ".join(map(str, pair.values())) if type(pair) is dict else pair for pair in cell]


def _merge_duplicates(
    table: Table, rows: pl.DataFrame, date_order: DateOrder | None
) -> pl.DataFrame:
    """Merge the copies of each issue. The newest counts, and the others fill its gaps."""
    if rows["id"].n_unique() == rows.height:
        return rows

    def same_as_first(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(column).first().over("id")

    # The pages that were joined in one JSON or XML file may overlap too.
    paged = (TableFormat.JSON, TableFormat.XML)
    is_paged = pl.col("file").is_in([p for p, f in table.format_by_prefix.items() if f in paged])
    is_copy = (
        ((same_as_first("created") & ~pl.col("date_only")) | same_as_first("title")).fill_null(
            False
        )
        & pl.col("projects").list.first().drop_nulls().n_unique().over("id").le(1)
        & (is_paged | pl.col("file").is_first_distinct().over("id"))
    )
    files = pl.Series("file", table.location_prefixes)
    refuse_duplicate_ids(table, rows["id"], rows.with_columns(files).select(is_copy).to_series())
    updated = read_dates(table, ["updated"], date_order)["updated"]
    lists = [name for name, dtype in rows.schema.items() if isinstance(dtype, pl.List)]
    return (
        rows.sort(pl.lit(updated), descending=True, nulls_last=True, maintain_order=True)
        .group_by("id", maintain_order=True)
        .agg(
            pl.col(_CLEARABLE_COLUMNS).first(),
            pl.col("kind").max(),
            *(pl.col(name).get(pl.col(name).list.len().arg_max().fill_null(0)) for name in lists),
            pl.exclude("kind", *_CLEARABLE_COLUMNS, *lists).drop_nulls().first(),
        )
    )
