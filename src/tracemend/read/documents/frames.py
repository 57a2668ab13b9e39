"""Documents, as the columns of the schema."""

from collections.abc import Sequence

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.read.documents.outline import Document

_FLAT = pl.Schema({name: SCHEMA[name] for name in ("id", "title", "body", "line", "type")})


def frame_of(documents: Sequence[tuple[str, Document]]) -> pl.DataFrame:
    """From each document with the name of its file."""
    flat = [(d.id, d.title, d.body, d.line, d.type) for _, d in documents]
    return pl.DataFrame(flat, _FLAT, orient="row").select(
        *("id", pl.lit("document").alias("kind"), "title", "body"),
        pl.concat_list(pl.Series([name for name, _ in documents], dtype=pl.String)).alias("paths"),
        *("line", "type"),
        _nested("cites", ["id", "relation"], [d.cites for _, d in documents]),
        _nested("attributes", ["name", "value"], [d.attributes for _, d in documents]),
    )


def _nested(
    column: str, fields: Sequence[str], lists: Sequence[Sequence[tuple[str, str | None]]]
) -> pl.Series:
    """Grouping flat rows is many times faster than making a series of lists of dictionaries."""
    flat = [(row, *pair) for row, pairs in enumerate(lists) for pair in pairs]
    schema = {"row": pl.Int64} | dict.fromkeys(fields, pl.String)
    groups = (
        pl.DataFrame(flat, schema, orient="row")
        .group_by("row")
        .agg(pl.struct(fields).alias(column))
    )
    rows = pl.select(row=pl.int_range(len(lists)))
    return rows.join(groups, "row", "left", maintain_order="left")[column]
