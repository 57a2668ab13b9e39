"""Tables as the sheets of an .xlsx workbook, in which text is never anything but text."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, BinaryIO

import polars as pl
from polars import selectors

from tracemend.core.errors import InputError

# Excel's own limits.
MOST_ROWS = 1_048_575
LONGEST_TEXT = 32_767

_WIDEST = 60


def write_workbook(
    sheets: Mapping[str, pl.DataFrame],
    file: BinaryIO,
    *,
    choices: Mapping[str, Sequence[str]] | None = None,
    colours: Mapping[str, str] | None = None,
) -> None:
    """`choices` gives some columns a drop-down list, and `colours` a background to some words."""
    from xlsxwriter import Workbook

    if any(table.height > MOST_ROWS for table in sheets.values()):
        raise InputError(f"a sheet holds {MOST_ROWS:,} rows at most; write .csv or .parquet")
    options = {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    with Workbook(file, options | {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        book.set_properties({"created": datetime(1980, 1, 1)})  # the same rows, the same bytes
        bold = book.add_format({"bold": True, "bg_color": "#E8ECF1", "bottom": 1})
        # As text, `007` stays `007` when a person edits the cell.
        plain = book.add_format({"num_format": "@"})
        tints = {word: book.add_format({"bg_color": c}) for word, c in (colours or {}).items()}
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, table.height, table.width - 1)
            for at, column in enumerate(flattened(table)):
                is_text = column.dtype == pl.String
                sheet.set_column(at, at, _width(column), plain if is_text else None)
                _write_text(sheet, 0, at, column.name, bold)
                for row, value in enumerate(column, 1):
                    if isinstance(value, str):
                        _write_text(sheet, row, at, value, tints.get(value, plain))
                    elif value is not None:
                        sheet.write(row, at, value)
                if choices and column.name in choices and table.height:
                    rule = {"validate": "list", "source": list(choices[column.name])}
                    sheet.data_validation(1, at, table.height, at, rule)


def flattened(table: pl.DataFrame) -> pl.DataFrame:
    """Lists become lines of text."""
    as_text = pl.concat_str(pl.element().struct.unnest(), separator=": ", ignore_nulls=True)
    flat = table.with_columns(selectors.list(selectors.struct()).list.eval(as_text))
    return flat.with_columns(selectors.list().list.join("\n"))


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > LONGEST_TEXT:
        text = text[: LONGEST_TEXT - 1] + "…"
    if text.startswith("<r>"):  # xlsxwriter would take it for its own markup, and not escape it
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _width(column: pl.Series) -> int:
    usual = column.cast(pl.String).str.len_chars().quantile(0.9) or 0
    return min(max(int(usual), len(column.name) + 2, 10) + 2, _WIDEST)
