"""CSV and JSON Lines files, as named columns of text that remember their lines."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress, islice
from pathlib import Path
from typing import Any, Self

from tracemend.core.errors import InputError, quoted
from tracemend.read.decoding import decode

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 20

_OTHER_FORMAT = re.compile(r"\[\s*[{\]]|<[?!a-z]")  # a JSON array, XML or HTML
_REMARK = ("//", "#", "```")  # comments, and the fence around what was pasted from a chat
_WORKBOOK = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
# Exports put an apostrophe before what a spreadsheet would run. A quoted '-v' is not that.
_FORMULA_GUARD = re.compile(r"\A'(?=[=+\-@])(?![^\s']*'(?!\w))")
_JSON = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # NaN is an absent value
_PRINTED_LIST = re.compile(r"\[(?:[\"'].*[\"'])?\]")  # as pandas writes one to CSV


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

    def lists(self, column: str) -> list[list[str] | None]:
        """A column of JSON lists, or of text with an item a line or between commas.

        An empty cell is an empty list, unless the whole column is empty.
        """
        texts = self.text(column)
        separator = "\n" if any("\n" in text for text in texts if text) else "[;,]"
        absent: list[str] | None = [] if any(texts) else None

        def items(cell: Any, text: str | None) -> list[str] | None:
            if not isinstance(cell, list):
                if text is None:
                    return absent
                if _PRINTED_LIST.fullmatch(text):
                    cell = re.split(r"[\"'], ?[\"']", text[2:-2])
                else:
                    cell = re.split(separator, text)
            return list(filter(None, map(_text, cell)))

        return list(map(items, self.cells.get(column, texts), texts))

    def where(self, keep: Sequence[bool]) -> Self:
        cells = {column: list(compress(values, keep)) for column, values in self.cells.items()}
        return replace(self, cells=cells, lines=list(compress(self.lines, keep)))

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")


def read_table(path: Path, layout: Layout) -> Table:
    """Read a file in either format, told apart by its content."""
    text = read_text(path)
    start = text.lstrip()[:2000]
    if not start:
        raise InputError(f"{path}: the file is empty; export it again")
    if _OTHER_FORMAT.match(start):
        raise InputError(f"{path}: neither CSV nor JSON Lines; save it as one of the two")
    records = (line for line in start.splitlines() if line and not line.startswith(_REMARK))
    is_json = next(records, "").startswith("{")
    headers, rows, lines = _json_rows(path, text) if is_json else _csv_rows(path, text, layout)
    found = layout.match(headers)
    for column in layout.required:
        if column not in found:
            names = layout.spellings[column]
            raise InputError(
                f"{path}, header: no {column} column among {quoted(', '.join(headers), 100)}; "
                f"name it {quoted(column if column in names else names[0])}"
            )
    return Table(
        path,
        "JSON Lines" if is_json else "CSV",
        headers={column: headers[at] for column, at in found.items()},
        ignored=[name for at, name in enumerate(headers) if name and at not in found.values()],
        cells={column: [row[at] for row in rows] for column, at in found.items()},
        lines=lines,
    )


def read_text(path: Path) -> str:
    try:
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}); check the path and the file") from None
    if data.startswith(_WORKBOOK):
        raise InputError(f"{path}: a workbook or an archive; save the sheet as CSV")
    # UTF-16 without its mark passes for UTF-8 with a NUL beside each letter.
    if (text := decode(data)) is None or "\0" in text[:2]:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")
    return text


_Rows = tuple[list[str], list[list[Any]], list[int]]


def _json_rows(path: Path, text: str) -> _Rows:
    records, lines = [], []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if line.isspace() or line.startswith(_REMARK):
            continue
        try:
            record = _JSON.decode(line)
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
            # The header comes again where the pages of an export were joined.
            if any(cell.strip() for cell in row) and row not in (headers, ["```"]):
                cells = [_FORMULA_GUARD.sub("", c) if c.startswith("'") else c for c in row]
                rows.append(cells + [""] * (len(headers) - len(row)))
                lines.append(line)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {line}: not valid CSV ({error}); put text that holds {delimiter!r}, "
            "line breaks or quotes between quotes, with its own quotes doubled"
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
