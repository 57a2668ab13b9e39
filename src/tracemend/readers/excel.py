"""Read the sheets of an Excel workbook, after checking that they fit in memory."""

import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import ZipFile

import fastexcel
import polars as pl

from tracemend.core import limits
from tracemend.readers.excel_styles import (
    Address,
    WorkbookStyles,
    column_number,
    hidden_rows,
    merged_ranges,
    split_shared_texts,
)
from tracemend.readers.files import ZIP_MAGIC, UnpackLimiter, iter_zip_members, refuse_damaged_zip

# A cell that only has a style closes itself.
_FILLED_BEYOND_Z = re.compile(rb' r="([A-Z]{2,7})\d++"[^>]*+(?<!/)>')
_ROW = re.compile(rb' r="[A-Z]*(\d{1,12})"')
_LONGEST_CELL = 1000  # bytes from its address to its value's end, unless the value is inline text
_SHARING_CELL = re.compile(rb"""t=["']s["'][^<>]*+>\s*+<[\w:]++>(\d{1,12})<""")

# The library would print warnings about charts and colours.
logging.getLogger("calamine").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class ExcelSheet:
    """One sheet's cells as text."""

    name: str
    rows: Sequence[Sequence[str]]  # from the sheet's first, with "" for an empty cell
    is_hidden: bool
    hidden_rows: Collection[int] = ()  # from 0
    merged_upwards: Collection[Address] = ()  # these cells repeat the one above

    def text(self) -> str:
        return "\n".join("\t".join(row).rstrip() for row in self.rows if any(row))


def read_sheets(
    path: Path, data: bytes, *, keeps_struck: bool = False, formats_dates: bool = False
) -> list[ExcelSheet]:
    """Return the sheets that are not empty, with their cells as they are shown.

    Dates are in ISO 8601, unless `formats_dates` is set.
    """
    sheets, problem = [], f"{path}: a damaged workbook; open it and save it as .xlsx"
    with refuse_damaged_zip(problem, fastexcel.FastExcelError, KeyError):
        styles = None
        if data.startswith(ZIP_MAGIC):
            _check_size(path, data)
            if "xl/workbook.xml" in (archive := ZipFile(io.BytesIO(data))).namelist():
                styles = WorkbookStyles(path, archive, keeps_struck, formats_dates)
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            loaded = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if loaded.width:
                cells = loaded.to_polars().select(pl.all().str.strip_chars().fill_null(""))
                sheet = ExcelSheet(name, cells.rows(), is_hidden=loaded.visible != "visible")
                # The library leaves out the empty columns on the left.
                margin = loaded.selected_columns[0].absolute_index
                sheets.append(_apply_styles(sheet, styles, margin) if styles else sheet)
    return [sheet for sheet in sheets if any(map(any, sheet.rows))]


def _apply_styles(sheet: ExcelSheet, styles: WorkbookStyles, margin: int) -> ExcelSheet:
    xml, rows = styles.sheet_xml(sheet.name), list(map(list, sheet.rows))
    columns = range(margin, margin + len(rows[0]))
    for cell in styles.styled_cells(xml):
        row, column = cell.address
        if 0 <= row < len(rows) and column in columns and (value := rows[row][column - margin]):
            rows[row][column - margin] = styles.show(cell, value).strip()
    merged = set()
    for (first, column), last in merged_ranges(xml):
        for row in range(first + 1, min(last + 1, len(rows))):
            if column not in columns or (row, column - margin) in merged:
                break
            rows[row][column - margin] = rows[first][column - margin]
            merged.add((row, column - margin))
    return replace(sheet, rows=rows, hidden_rows=hidden_rows(xml), merged_upwards=merged)


def _check_size(path: Path, data: bytes) -> None:
    """Refuse too many cells or too much text. A shared text counts once for each use."""
    uses: Counter[bytes] = Counter()
    lengths: dict[int, int] = {}

    def counting(chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:  # the one cell across a chunk's end hardly matters
            uses.update(_SHARING_CELL.findall(chunk))
            yield chunk

    for name, chunks in iter_zip_members(path, data):
        if name.lower().endswith("sharedstrings.xml"):
            lengths = dict(enumerate(map(len, split_shared_texts(b"".join(chunks)))))
        elif "sheet" in name.lower():
            limits.CELLS.check(path, _count_spanned_cells(counting(chunks)))
    expanded_bytes = sum(count * lengths.get(int(number), 0) for number, count in uses.items())
    UnpackLimiter(path, lambda: len(data), limits.UNPACKED).check(expanded_bytes)


def _count_spanned_cells(chunks: Iterable[bytes]) -> int:
    """Count the cells that a sheet's XML spans, taking it as at least 26 columns wide.

    The library allocates all of them, and ends the process if memory runs out.
    """
    height, columns, text = 0, {b"Z"}, b""
    for chunk in chunks:
        text = text[-_LONGEST_CELL:] + chunk
        columns.update(_FILLED_BEYOND_Z.findall(text))
        last_value = max(text.rfind(b"v>"), text.rfind(b"is>"), 0)
        if found := _ROW.match(text, max(text.rfind(b' r="', 0, last_value), 0)):
            height = max(height, int(found[1]))
    return height * max(map(column_number, columns))
