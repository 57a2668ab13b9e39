"""CSV and JSON Lines files, as named columns of text that remember their lines."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from tracemend.core.errors import InputError, quoted
from tracemend.read.decoding import decode

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 20


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file may have, each with its spellings, the best first."""

    spellings: Mapping[str, Sequence[str]]
    required: Sequence[str]

    def match(self, headers: Sequence[str]) -> dict[str, int]:
        """The position of each of our columns that is among `headers`."""
        plain = [_plain(header) for header in headers]
        found = {
            column: [plain.index(name) for name in map(_plain, names) if name in plain]
            for column, names in self.spellings.items()
        }
        return {column: positions[0] for column, positions in found.items() if positions}


@dataclass(frozen=True)
class Table:
    path: Path
    format: str
    headers: dict[str, str]  # the file's own name for each column
    ignored: list[str]
    cells: dict[str, list[Any]]  # by column; text, or whatever JSON held
    lines: list[int]

    def __len__(self) -> int:
        return len(self.lines)

    def text(self, column: str) -> list[str | None]:
        """A column as stripped text, with None for what is empty or absent."""
        return [_text(cell) for cell in self.cells.get(column, [None] * len(self))]

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")


def read_table(path: Path, layout: Layout) -> Table:
    """Read a file in either format, told apart by its content."""
    text = _decode(path)
    start = text.lstrip()[:200]
    if not start:
        raise InputError(f"{path}: the file is empty; export it again")
    if re.match(r"\[\s*[{\]]|<[?!a-z]|PK\x03", start):
        raise InputError(f"{path}: neither CSV nor JSON Lines; save it as one of the two")
    is_json = start.startswith("{")
    headers, rows, lines = _json_rows(path, text) if is_json else _csv_rows(path, text, layout)
    found = layout.match(headers)
    for column in layout.required:
        if column not in found:
            raise InputError(
                f"{path}, header: no {column} column among {quoted(', '.join(headers), 100)}; "
                f"name it {quoted(layout.spellings[column][0])}"
            )
    return Table(
        path,
        "JSON Lines" if is_json else "CSV",
        headers={column: headers[at] for column, at in found.items()},
        ignored=[name for at, name in enumerate(headers) if name and at not in found.values()],
        cells={column: [row[at] for row in rows] for column, at in found.items()},
        lines=lines,
    )


_Rows = tuple[list[str], list[list[Any]], list[int]]


def _decode(path: Path) -> str:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}); check the path and the file") from None
    if (text := decode(data)) is None:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")
    return text


def _json_rows(path: Path, text: str) -> _Rows:
    records, lines = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.isspace():
            continue
        try:
            record = json.loads(line, strict=False)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(
                f"{path}, line {number}: not a JSON object; JSON Lines has one whole object a line"
            )
        records.append(record)
        lines.append(number)
    headers = list(dict.fromkeys(key for record in records for key in record))
    return headers, [[record.get(key) for key in headers] for record in records], lines


def _csv_rows(path: Path, text: str, layout: Layout) -> _Rows:
    """The header is the first row that names the most columns, whichever delimiter that takes."""
    csv.field_size_limit(2**31 - 1)
    start = text[:1_000_000]
    _, _, delimiter, skip = max(
        (len(layout.match(row)), -at, delimiter, at)
        for delimiter in reversed(DELIMITERS)
        for at, row in enumerate(islice(_split(start, delimiter), ROWS_ABOVE_HEADER))
    )
    reader = _split(text, delimiter, strict=True)
    rows, lines, line = [], [], 1
    try:
        headers = [header.strip() for header in next(islice(reader, skip, None))]
        line = reader.line_num + 1
        for row in reader:
            if any(cell.strip() for cell in row[len(headers) :]):
                raise csv.Error(f"{len(row)} cells under {len(headers)} headers")
            if any(cell.strip() for cell in row):
                rows.append(row + [""] * (len(headers) - len(row)))
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: not valid CSV ({error}); put text that holds {delimiter!r} or "
            "quotes between quotes, with its own quotes doubled"
        ) from None
    return headers, rows, lines


def _split(text: str, delimiter: str, *, strict: bool = False) -> Any:
    lines: Iterator[str] = io.StringIO(text, newline=None)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _plain(header: str) -> str:
    return re.sub(r"[\s_.\-\ufeff]", "", header).casefold()


def _text(cell: Any) -> str | None:
    if isinstance(cell, dict):  # a person or a category, as trackers nest them
        cell = next((cell[key] for key in ("displayName", "name", "login") if cell.get(key)), None)
    if isinstance(cell, list):
        cell = "\n".join(filter(None, map(_text, cell)))
    # JSON can hold half of a surrogate pair, which UTF-8 cannot.
    return None if cell is None else str(cell).encode(errors="replace").decode().strip() or None
