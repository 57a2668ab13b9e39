"""Rows under a header, before it is known what the columns mean."""

import csv
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, repeat
from operator import itemgetter
from pathlib import Path
from typing import Any, Self, TypeAlias

from tracemend.core import limits
from tracemend.core.errors import InputError

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 20

Record: TypeAlias = dict[str, Any]
Fit: TypeAlias = Callable[[Sequence[str]], int]  # how many known columns a row names


@dataclass(frozen=True)
class Grid:
    format: str
    headers: list[str]
    rows: Sequence[Any]  # each a sequence of texts, or a record
    place: str  # what messages put before a row's number: `a.csv, line`
    numbers: Sequence[int]

    @classmethod
    def of_records(
        cls, path: Path, format: str, records: Sequence[Record], lines: Sequence[int]
    ) -> Self:
        """Records that share a line are counted instead."""
        headers = list(dict.fromkeys(chain.from_iterable(records)))
        if len(set(lines)) < len(records):
            return cls(format, headers, records, f"{path}, record", range(1, len(records) + 1))
        return cls(format, headers, records, f"{path}, line", lines)

    @property
    def _has_records(self) -> bool:
        return bool(self.rows) and isinstance(self.rows[0], dict)

    def column(self, at: int) -> list[Any]:
        if self._has_records:
            return list(map(dict.get, self.rows, repeat(self.headers[at])))
        return list(map(itemgetter(at), self.rows))

    def cells(self, spellings: Sequence[Sequence[int]], *, gather: bool) -> list[Any]:
        """What stands under the first spelling. A record that lacks it may use a later one."""
        first, *others = spellings
        cells = _merged([self.column(at) for at in first], gather=gather)
        if others and self._has_records:
            lacking = [
                row for row, record in enumerate(self.rows) if self.headers[first[0]] not in record
            ]
            rest = replace(self, rows=[self.rows[row] for row in lacking])
            for row, cell in zip(lacking, rest.cells(others, gather=gather), strict=True):
                cells[row] = cells[row] or cell
        return cells


def csv_grid(path: Path, text: str, fit: Fit) -> Grid:
    """The header is the first row that names the most columns, whichever delimiter that takes."""
    csv.field_size_limit(limits.TEXT.most)
    data = text.encode()  # StringIO would take four bytes a letter
    start = text[:1_000_000].encode()
    *_, delimiter, skip = max(
        (fit(row), -at, len(row), delimiter, at)
        for delimiter in reversed(DELIMITERS)
        for at, row in enumerate(islice(_split(start, delimiter), ROWS_ABOVE_HEADER))
    )
    reader = _split(data, delimiter, strict=True)
    rows, lines, line = [], [], 1
    try:
        written = next(islice(reader, skip, None))
        width, line = len(written), reader.line_num + 1
        limits.COLUMNS.check(path, width)
        for row in reader:
            if len(row) != width:
                row = _padded(row, width)
            # The header comes again where the pages of an export were joined.
            if any(map(str.strip, row)) and (row[-1] != written[-1] or _is_data(row, written)):
                rows.append(row)
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.TEXT.error(f"{path}, line {line}") from None
        raise InputError(
            f"{path}, line {line}: not valid CSV ({error}); put text that holds {delimiter!r}, "
            "line breaks or quotes between quotes, with its own quotes doubled"
        ) from None
    return Grid("CSV", [header.strip() for header in written], rows, f"{path}, line", lines)


def sheet_grid(place: str, rows: Sequence[Sequence[str]], fit: Fit) -> Grid:
    header = max(range(min(len(rows), ROWS_ABOVE_HEADER)), key=lambda at: fit(rows[at]))
    filled = [at for at in range(header + 1, len(rows)) if any(rows[at])]
    numbers = [at + 1 for at in filled]
    return Grid("Excel", list(rows[header]), [rows[at] for at in filled], place, numbers)


def _merged(columns: list[list[Any]], *, gather: bool) -> list[Any]:
    """Under a repeated header: all that is filled in, or the first of it."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(*columns, strict=True)
    if not gather:
        return [next((cell for cell in row if cell not in (None, "")), None) for row in rows]
    return [
        [item for cell in filter(None, row) for item in (cell if type(cell) is list else [cell])]
        for row in rows
    ]


def _padded(row: list[str], width: int) -> list[str]:
    if any(map(str.strip, row[width:])):
        raise csv.Error(f"{len(row)} cells under {width} headers")
    return [""] * width if row == ["```"] else row[:width] + [""] * (width - len(row))


def _is_data(row: list[str], header: list[str]) -> bool:
    return row[1:] != header[1:] or row[0].strip('\ufeff"') != header[0]


def _split(data: bytes, delimiter: str, *, strict: bool = False) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
