"""Read the sheets of an Excel workbook, after checking that they fit in memory."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import fastexcel
import polars as pl

from tracemend.core import limits
from tracemend.readers.files import ZIP_MAGIC, UnpackLimiter, iter_zip_members, refuse_damaged_zip

# A cell that only has a style closes itself.
_FILLED_BEYOND_Z = re.compile(rb' r="([A-Z]{2,7})\d++"[^>]*+(?<!/)>')
_ROW = re.compile(rb' r="[A-Z]*(\d{1,12})"')
_LONGEST_CELL = 1000  # bytes from its address to its value's end, unless the value is inline text
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_SHARING_CELL = re.compile(rb"""t=["']s["'][^<>]*+>\s*+<[\w:]++>(\d{1,12})<""")

# The library would print warnings about charts and colours.
logging.getLogger("calamine").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class ExcelSheet:
    """One sheet's cells as text."""

    name: str
    rows: Sequence[Sequence[str]]  # from the sheet's first, with "" for an empty cell

    def text(self) -> str:
        return "\n".join("\t".join(row).rstrip() for row in self.rows if any(row))


def read_sheets(path: Path, data: bytes, skipped: Counter[str]) -> list[ExcelSheet]:
    """Return the visible sheets that are not empty, and count the hidden ones in `skipped`."""
    sheets, problem = [], f"{path}: a damaged workbook; open it and save it as .xlsx"
    with refuse_damaged_zip(problem, fastexcel.FastExcelError):
        if data.startswith(ZIP_MAGIC):
            _check_size(path, data)
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible != "visible":
                skipped["hidden sheets"] += 1
            elif sheet.width:
                cells = sheet.to_polars().select(pl.all().str.strip_chars().fill_null(""))
                sheets.append(ExcelSheet(name, cells.rows()))
    return [sheet for sheet in sheets if any(map(any, sheet.rows))]


def _check_size(path: Path, data: bytes) -> None:
    """Refuse too many cells or too much text. A shared text counts once for each use."""
    uses: Counter[bytes] = Counter()
    lengths: dict[int, int] = {}

    def counting(chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:  # the one cell across a chunk's end hardly matters
            uses.update(_SHARING_CELL.findall(chunk))
            yield chunk

    for name, chunks in iter_zip_members(path, data):
        if "worksheets/" in name:
            limits.CELLS.check(path, _count_spanned_cells(counting(chunks)))
        elif name.lower().endswith("sharedstrings.xml"):
            lengths = dict(enumerate(map(len, _SHARED_TEXT.split(b"".join(chunks))[1:])))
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
    return height * max(map(_column_number, columns))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**digit for digit, letter in enumerate(reversed(letters)))
