"""Read who opened and who approved a pull request, under names that can be compared."""

import re
from dataclasses import replace
from typing import Any

import polars as pl

from tracemend.readers.tables import Table


def read_people(table: Table, rows: pl.DataFrame) -> list[pl.Expr]:
    """Select `author`, `approvers` and `approver_names`.

    Where an export has user names, the first two hold those, since full names are not unique. The
    full names are kept in the same order, because git knows a commit's author only by those.
    """
    usernames = pl.lit(table.list_series("approver_usernames"))
    written = pl.lit(_split_approvers(table, rows["author"]))
    has_usernames = usernames.list.len() > 0
    is_one_name = (usernames.list.len() == 1) & (written.list.len() > 1)
    written = pl.when(is_one_name).then(pl.concat_list(written.list.join(", "))).otherwise(written)
    approvers = pl.when(has_usernames).then(usernames).otherwise(pl.coalesce(written, usernames))
    names = pl.when(has_usernames).then(written).otherwise(table.list_series("approver_names"))
    username = pl.when(has_usernames).then(pl.lit(table.series("author_username")))
    return [
        pl.coalesce(username, "author").alias("author"),
        approvers.alias("approvers"),
        pl.when(names.list.len() == approvers.list.len()).then(names).alias("approver_names"),
    ]


def _split_approvers(table: Table, authors: pl.Series) -> pl.Series:
    """Split the cells of approvers, but not at the comma in a name such as `Doe, Jane`."""
    if "approvers" not in table.cells or not authors.str.contains(",", literal=True).any():
        return table.list_series("approvers")
    cells = list(map(_split_names, table.cells["approvers"], authors))
    return replace(table, cells={"approvers": cells}).list_series("approvers")


def _split_names(cell: Any, author: str | None) -> Any:
    if type(cell) is not str or not author or "," not in author:
        return cell
    # The author's name is tried first, so that it stays whole.
    return re.findall(rf"\s*({re.escape(author)}(?=\s*(?:[;,\n]|$))|[^;,\n]+)", cell)
