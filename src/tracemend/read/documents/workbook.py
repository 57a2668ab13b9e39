"""The sheets of an Excel workbook."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import fastexcel
import polars as pl

from tracemend.read.archives import ZIP, refusing_damage
from tracemend.read.documents.workbook_size import check_size

# It would print warnings about charts and colours.
logging.getLogger("calamine").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Sheet:
    name: str
    rows: Sequence[Sequence[str]]  # from the sheet's first, with "" for an empty cell

    def text(self) -> str:
        return "\n".join("\t".join(row).rstrip() for row in self.rows if any(row))


def read_sheets(path: Path, data: bytes, skipped: Counter[str]) -> list[Sheet]:
    """The visible sheets that have anything in them."""
    sheets, problem = [], f"{path}: a damaged workbook; open it and save it as .xlsx"
    with refusing_damage(problem, fastexcel.FastExcelError):
        if data.startswith(ZIP):
            check_size(path, data)
        book = fastexcel.read_excel(data)
        for name in book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible != "visible":
                skipped["hidden sheets"] += 1
            elif sheet.width:
                cells = sheet.to_polars().select(pl.all().str.strip_chars().fill_null(""))
                sheets.append(Sheet(name, cells.rows()))
    return [sheet for sheet in sheets if any(map(any, sheet.rows))]
