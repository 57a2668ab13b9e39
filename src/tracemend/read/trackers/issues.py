"""Issues and pull requests from a table."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.options import DateOrder
from tracemend.read.cells import as_lists
from tracemend.read.dates import is_true, read_dates, read_moments
from tracemend.read.records import own_ids, refuse_repeats, refuse_stray_text
from tracemend.read.tables import Table
from tracemend.read.trackers.columns import NOBODY, NOTHING

_TEXTS = ("title", "body", "author", "assignee", "type", "resolution", "status", "url", "branch")
_TRACKER_URL = (
    r"(?i)^https?://[^/]+/(?:api/v3/)?(?:repos/)?(.+?)(?:/-)?"
    r"/(?:issues|pulls?|work_items|merge_requests)/\d+"
)
_COMMENT_HEADING = r"^[^;\n]{0,30}\d:\d\d[^;\n]{0,12};[^;\n]*;"  # Jira's `date;author;`
_COUNT = r"^\d{1,6}(?:\.0)?$"  # where an export only says how many there are
_CHANGING = ("closed", "resolution", "assignee")  # an older copy must not fill these in


def issue_rows(table: Table, order: DateOrder | None) -> pl.DataFrame:
    """A row for each issue. Where pages or files overlap, there are fewer than in `table`."""
    rows = pl.DataFrame([own_ids(table), *map(table.series, _TEXTS)])
    refuse_stray_text(table, rows["id"])
    rows = rows.with_columns(_kinds(table, rows))
    # Only a request has a time of merging, whatever else a sheet may say under that header.
    if "merged" in table.cells:
        marks = zip(table.cells["merged"], rows["kind"] != "issue", strict=True)
        merged = [cell if is_request else None for cell, is_request in marks]
        table = replace(table, cells=table.cells | {"merged": merged})
    day = timedelta(days=1, seconds=-1)
    item = pl.element()
    rows = rows.with_columns(
        *read_moments(table, {"created": timedelta(), "closed": day, "merged": day}, order),
        _body(table),
        _unless("assignee", NOBODY),
        _unless("resolution", NOTHING),
        table.list_series("approvers"),
        table.list_series("projects").fill_null([]),
        _items(table, "versions", "[;,]", item.filter(~item.str.contains(NOTHING))),
        _items(table, "comments", None, _counted_out(item).str.replace(_COMMENT_HEADING, "")),
        _items(table, "commits", r"[;,\s]", _counted_out(item).unique(maintain_order=True)),
        attributes=_attributes(table),
        cites=_pairs(table, "cites"),
    )
    if rows["url"].count():
        project = pl.col("url").str.extract(_TRACKER_URL).str.to_lowercase()
        rows = rows.with_columns(
            pl.when(project.is_null() | pl.col("projects").list.contains(project))
            .then("projects")
            .otherwise(pl.concat_list("projects", project))
        )
    return _distinct(table, rows, order)


def _kinds(table: Table, rows: pl.DataFrame) -> list[pl.Expr]:
    """`kind`, and the id with the `!` by which GitLab tells a merge request from an issue."""
    # A tracker's "Pull request" column may also name the one that fixed the issue.
    stated, marks = table.series("kind"), table.series("pull_request")
    of_gitlab = (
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
        signs.append(pl.lit(pl.Series([type(mark) is dict for mark in table.raw("pull_request")])))
    is_request = pl.any_horizontal(of_gitlab, *signs)
    return [
        pl.when(is_request).then(pl.lit("pull-request")).otherwise(pl.lit("issue")).alias("kind"),
        pl.when(of_gitlab)
        .then("!" + pl.col("id").str.strip_prefix("!"))
        .otherwise("id")
        .alias("id"),
    ]


def _body(table: Table) -> pl.Expr:
    if "steps" not in table.cells:
        return pl.col("body")
    return pl.concat_str("body", pl.lit(table.series("steps")), separator="\n\n", ignore_nulls=True)


def _unless(column: str, pattern: str) -> pl.Expr:
    return pl.when(~pl.col(column).str.contains(pattern)).then(column)


def _counted_out(item: pl.Expr) -> pl.Expr:
    return item.filter(~item.str.contains(_COUNT))


def _items(table: Table, column: str, separator: str | None, kept: pl.Expr) -> pl.Series:
    items = table.list_series(column, separator)
    return items.list.eval(kept) if items.count() else items


def _attributes(table: Table) -> pl.Expr:
    """Labels, priority and components, unless `inspect` has written them already."""
    if "attributes" in table.cells:
        return _pairs(table, "attributes")
    values = {
        name: pl.lit(table.list_series(name)).list.join(", ").replace("", None)
        for name in ("labels", "priority", "components")
        if name in table.cells
    }
    if not values:
        return pl.lit(None, SCHEMA["attributes"])
    pairs = pl.concat_list(pl.struct(name=pl.lit(n), value=value) for n, value in values.items())
    return pairs.list.filter(pl.element().struct["value"].is_not_null())


def _pairs(table: Table, column: str) -> pl.Expr:
    """A list of two-field structs, which a sheet holds as lines of `name: value`."""
    dtype: Any = SCHEMA[column]
    if not any(cells := table.raw(column)):
        return pl.lit(None, dtype)
    lines = [
        [": ".join(map(str, pair.values())) if type(pair) is dict else pair for pair in cell]
        if type(cell) is list
        else cell and str(cell).split("\n")
        for cell in cells
    ]
    names = [field.name for field in dtype.inner.fields]
    pair = pl.element().str.splitn(": ", 2).struct.rename_fields(names)
    return pl.lit(as_lists([found or None for found in lines], None).list.eval(pair))


def _distinct(table: Table, rows: pl.DataFrame, order: DateOrder | None) -> pl.DataFrame:
    """Pages and files may overlap. The newest copy counts, and the others fill its gaps."""
    if rows["id"].n_unique() == rows.height:
        return rows

    def as_first(column: str) -> pl.Expr:
        return pl.col(column) == pl.col(column).first().over("id")

    is_paged = table.format.endswith(("JSON", "XML"))
    is_copy = (
        ((as_first("created") & ~pl.col("date_only")) | as_first("title")).fill_null(False)
        & pl.col("projects").list.first().drop_nulls().n_unique().over("id").le(1)
        & (is_paged | ~as_first("place"))
    )
    places = pl.Series("place", table.places)
    refuse_repeats(table, rows["id"], rows.with_columns(places).select(is_copy).to_series())
    updated = read_dates(table, ["updated"], order)["updated"]
    lists = [name for name, dtype in rows.schema.items() if isinstance(dtype, pl.List)]
    return (
        rows.sort(pl.lit(updated), descending=True, nulls_last=True, maintain_order=True)
        .group_by("id", maintain_order=True)
        .agg(
            pl.col(_CHANGING).first(),
            pl.col("kind").max(),
            *(pl.col(name).get(pl.col(name).list.len().arg_max().fill_null(0)) for name in lists),
            pl.exclude("kind", *_CHANGING, *lists).drop_nulls().first(),
        )
    )
