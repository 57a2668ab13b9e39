"""A column's cells, whatever a file held in them, as text or as lists of text."""

import re
from collections.abc import Sequence
from itertools import chain
from types import NoneType
from typing import Any

import numpy as np
import polars as pl

# Trackers nest a person, a category or a milestone.
_NAMES = ("displayName", "name", "login", "username", "title", "value")
_PRINTED_LIST = re.compile(r"\[(?:[\"'].*[\"'])?\]")  # as pandas writes one to CSV


def as_texts(cells: Sequence[Any], *, guarded: bool = False) -> pl.Series:
    """`guarded` cells have an apostrophe before what a spreadsheet would run."""
    if not set(map(type, cells)) <= {str, NoneType}:
        cells = list(map(_text, cells))
    try:
        texts = pl.Series("", cells, pl.String)
    except UnicodeEncodeError:  # JSON can hold half of a surrogate pair, which UTF-8 cannot
        texts = pl.Series("", [c and c.encode(errors="replace").decode() for c in cells], pl.String)
    text = pl.first()
    if guarded and texts.str.starts_with("'").any():
        is_quote = text.str.contains(r"^'[^\s']*'(?:\W|$)")  # such as '-v'
        text = pl.when(is_quote).then(text).otherwise(text.str.replace(r"^'([=+\-@])", "$1"))
    stripped = texts.to_frame().select(text.str.strip_chars())
    return stripped.select(pl.when(pl.first() != "").then(pl.first())).to_series()


def as_lists(cells: Sequence[Any], separator: str | None, *, guarded: bool = False) -> pl.Series:
    """Text is split at line breaks if it has any, else at `separator`; without one it is one item.

    An empty cell is an empty list, unless the whole column is empty. JSON's null beside lists
    stays null: it is not known.
    """
    if separator and any("\n" in cell.strip() for cell in cells if type(cell) is str):
        separator = "\n"
    lists = [cell if type(cell) is list else _split(cell, separator) for cell in cells]
    items = as_texts(list(chain.from_iterable(lists)), guarded=guarded)
    owners = np.repeat(np.arange(len(lists), dtype=np.uint32), list(map(len, lists)))
    grouped = pl.DataFrame({"row": owners, "items": items}).drop_nulls().group_by("row").all()
    has_lists = list in set(map(type, cells))
    is_known = [cell is not None for cell in cells] if has_lists else [any(lists)] * len(cells)
    return (
        pl.DataFrame({"is_known": is_known}, {"is_known": pl.Boolean})
        .with_row_index("row")
        .join(grouped, "row", "left", maintain_order="left")
        .select(pl.when("is_known").then(pl.col("items").fill_null([])))
        .to_series()
    )


def _split(cell: Any, separator: str | None) -> Sequence[str]:
    if not (text := cell and _text(cell)):
        return ()
    if text[0] == "[" and _PRINTED_LIST.fullmatch(text):
        return re.split(r"[\"'], ?[\"']", text[2:-2])
    return re.split(separator, text) if separator else (text,)


def _text(cell: Any) -> str | None:
    if cell is None or type(cell) is str:
        return cell
    if type(cell) is dict:
        for name in _NAMES:
            if cell.get(name):
                return _text(cell[name])
        return None
    return "\n".join(filter(None, map(_text, cell))) if type(cell) is list else str(cell)
