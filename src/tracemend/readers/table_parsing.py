"""Parse CSV, sheets and JSON into rows, match their headers, and convert their cells to text."""

import csv
import io
import json
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property, lru_cache
from itertools import chain, compress, islice, repeat
from operator import itemgetter
from pathlib import Path
from types import NoneType
from typing import Any, Self, TypeAlias

import numpy as np
import polars as pl

from tracemend.core import limits
from tracemend.core.errors import InputError

DELIMITERS = ",;\t|"
ROWS_ABOVE_HEADER = 20

JsonObject: TypeAlias = dict[str, Any]
HeaderScorer: TypeAlias = Callable[[Sequence[str]], int]  # how many known columns a row names

# The keys that hold the name of a nested person, category or milestone.
_NAME_KEYS = ("displayName", "name", "login", "username", "title", "value")
_PRINTED_LIST = re.compile(r"\[(?:[\"'].*[\"'])?\]")  # as pandas writes one to CSV
# What Jira and other tools write under an exported table.
_FOOTER = re.compile(r"(?i)(?:report )?(?:generated|exported|printed)(?::| at| on| by| from| with)")

# Translations mix in Latin letters that look the same, as Jira's Russian header for a summary does.
_CYRILLIC = re.compile("[\u0400-\u04ff]")
_LATIN_TO_CYRILLIC = str.maketrans("ABCEHKMOPTXaceopxy", "АВСЕНКМОРТХасеорху")  # noqa: RUF001

# Comments, and the fence around what was pasted from a chat.
_COMMENTS = r"\s*+(?:(?://|#|```)[^\r\n]*+\s*+)*+"
_JSON_START = re.compile(
    rf"{_COMMENTS}(?:\{{\s*[\"'}}/]|\{{\s*\w+\s*:|\[[\s\[]*+(?:\]|\{{\s*[\"'}}]))"
)
_JSON_GAP = re.compile(rf"{_COMMENTS}(?:,{_COMMENTS})?")
_DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)  # NaN is an absent value


class TableFormat(Enum):
    """The kind of file that a table was read from. Each value is the name shown to the user."""

    CSV = "CSV"
    EXCEL = "Excel"
    FRAME = "data frame"
    JSON = "JSON"
    JSON_LINES = "JSON Lines"
    WORD = "Word"
    XML = "XML"


@dataclass(frozen=True)
class Grid:
    """Rows under a header, before it is known what the columns mean."""

    format: TableFormat
    headers: list[str]
    rows: Sequence[Any]  # each a sequence of texts, or a record
    location_prefix: str  # what messages put before a row's number: `a.csv, line`
    row_numbers: Sequence[int]

    @classmethod
    def from_records(
        cls, path: Path, format: TableFormat, records: Sequence[JsonObject], lines: Sequence[int]
    ) -> Self:
        """Build a grid from JSON objects. If some share a line, they are numbered instead."""
        headers = list(dict.fromkeys(chain.from_iterable(records)))
        prefix = f"{path}, line"
        if len(set(lines)) < len(records):
            prefix, lines = f"{path}, record", range(1, len(records) + 1)
        return cls(format, headers=headers, rows=records, location_prefix=prefix, row_numbers=lines)

    @property
    def _has_records(self) -> bool:
        return bool(self.rows) and isinstance(self.rows[0], dict)

    def column(self, at: int) -> list[Any]:
        if self._has_records:
            return list(map(dict.get, self.rows, repeat(self.headers[at])))
        return list(map(itemgetter(at), self.rows))

    def filter(self, keep: Sequence[bool]) -> Self:
        rows, numbers = compress(self.rows, keep), compress(self.row_numbers, keep)
        return replace(self, rows=list(rows), row_numbers=list(numbers))

    def cells(self, spellings: Sequence[Sequence[int]], *, gather: bool) -> list[Any]:
        """Return the cells under a column's best spelling, or a later one where a record lacks it.

        `spellings` holds the header positions of each. `gather` lists the cells of a repeated
        header.
        """
        first, *others = spellings
        cells = _merge_columns([self.column(at) for at in first], gather=gather)
        if others and self._has_records:
            missing = [
                row for row, record in enumerate(self.rows) if self.headers[first[0]] not in record
            ]
            rest = replace(self, rows=[self.rows[row] for row in missing])
            for row, cell in zip(missing, rest.cells(others, gather=gather), strict=True):
                cells[row] = cells[row] or cell
        return cells


@dataclass(frozen=True)
class Layout:
    """The columns that a kind of file may have, each with its spellings, the best first."""

    spellings: Mapping[str, Sequence[str]]
    required: Sequence[str]
    repeatable: Collection[str] = ()  # those whose header may repeat, also as `Comment.1`
    has_column_option: bool = False  # whether --column applies

    def match(self, headers: Sequence[str]) -> dict[str, int]:
        """Return the position of each of our columns that is among `headers`."""
        return {column: found[0] for column, found in self.positions(headers).items()}

    def count_matches(self, headers: Sequence[str]) -> int:
        return len(self.positions(headers))

    def missing_columns(self, headers: Sequence[str]) -> list[str]:
        found = self.positions(headers)
        return [column for column in self.required if column not in found]

    def positions(self, headers: Sequence[str]) -> dict[str, list[int]]:
        """Return, for each column, the positions of the headers with its best spelling."""
        return {column: ranked[0] for column, ranked in self.ranked_positions(headers).items()}

    def ranked_positions(self, headers: Sequence[str]) -> dict[str, list[list[int]]]:
        """Return, for each column, the header positions of each spelling, the best first."""
        found: dict[str, dict[int, list[int]]] = {}
        for at, header in enumerate(map(normalize_header, headers)):
            matches = self._columns_by_spelling.get(header) or [
                match
                for match in self._columns_by_spelling.get(header.rstrip("0123456789"), ())
                if match[0] in self.repeatable
            ]
            for column, rank in matches:
                found.setdefault(column, {}).setdefault(rank, []).append(at)
        return {c: [found[c][r] for r in sorted(found[c])] for c in self.spellings if c in found}

    def with_chosen_headers(self, chosen: Mapping[str, str]) -> Self:
        """Prefer the headers that --column names. It may name a column by any spelling."""
        own = {
            column: header
            for name, header in chosen.items()
            for column in ([name] if name in self.spellings else self.match([name]))
        }
        taken = set(map(normalize_header, own.values()))
        spellings = {
            column: [own[column], f"custom field ({own[column]})", *names]
            if column in own
            else [name for name in names if normalize_header(name) not in taken]
            for column, names in self.spellings.items()
        }
        return replace(self, spellings=spellings, has_column_option=True)

    @cached_property
    def _columns_by_spelling(self) -> dict[str, list[tuple[str, int]]]:
        matches = defaultdict(list)
        for column, names in self.spellings.items():
            for rank, name in enumerate(dict.fromkeys(map(normalize_header, names))):
                matches[name].append((column, rank))
        return dict(matches)


class JsonParser:
    """Yields the objects in JSON Lines or in joined arrays one by one, each with its first line."""

    def __init__(self, path: Path, text: str, first_line: int = 1) -> None:
        self._path, self._text, self._first_line = path, text, first_line
        self.format = TableFormat.JSON_LINES  # until the reading shows otherwise

    def __iter__(self) -> Iterator[tuple[int, JsonObject]]:
        text, at, counted, line, depth = self._text, 0, 0, self._first_line, 0
        while (at := _skip_gap(text, at)) < len(text):
            line += text.count("\n", counted, at)
            counted = at
            if text[at] == "{":
                try:
                    record, at = _DECODER.raw_decode(text, at)
                except RecursionError:
                    raise limits.NESTING.error(f"{self._path}, line {line}") from None
                except ValueError as error:
                    raise self._syntax_error(line, error) from None
                yield line, record
            elif text[at] == "[" or (text[at] == "]" and depth):
                self.format = TableFormat.JSON
                depth += 1 if text[at] == "[" else -1
                at += 1
            else:
                raise self._syntax_error(line, None)
        if depth:
            raise InputError(f"{self._path}: the file ends inside an array; export it again")
        if line == 1 and "\n" in text.strip():
            self.format = TableFormat.JSON

    def _syntax_error(self, line: int, error: Exception | None) -> InputError:
        cause = None
        if isinstance(error, json.JSONDecodeError):
            is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
            error_line = error.lineno + self._first_line - 1
            detail = f"{error.msg.lower()} at line {error_line}, column {error.colno}"
            cause = "the file ends inside it" if is_cut else detail
        return InputError(
            f"{self._path}, line {line}: not a JSON object{f' ({cause})' if cause else ''}; "
            "mend it, or export the file again"
        )


def is_json(text: str) -> bool:
    return bool(_JSON_START.match(text))


def parse_csv(path: Path, text: str, score_header: HeaderScorer) -> Grid:
    """Parse CSV, choosing the delimiter and the header row that give the most known columns."""
    csv.field_size_limit(limits.TEXT.maximum)
    data = text.encode()  # StringIO would take four bytes a letter
    start = text[:1_000_000].encode()
    *_, delimiter, skip = max(
        (score_header(row), -at, len(row), delimiter, at)
        for delimiter in reversed(DELIMITERS)
        for at, row in enumerate(islice(_csv_reader(start, delimiter), ROWS_ABOVE_HEADER))
    )
    reader = _csv_reader(data, delimiter, strict=True)
    rows, lines, line = [], [], 1
    try:
        header = next(islice(reader, skip, None))
        width, line = len(header), reader.line_num + 1
        limits.COLUMNS.check(path, width)
        for row in reader:
            if len(row) != width:
                row = _pad_row(row, width)
            # The header comes again where the pages of an export were joined.
            if any(map(str.strip, row)) and (row[-1] != header[-1] or _is_data(row, header)):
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
    if rows and _is_footer(rows[-1]):
        del rows[-1], lines[-1]
    return Grid(
        TableFormat.CSV,
        headers=[name.strip() for name in header],
        rows=rows,
        location_prefix=f"{path}, line",
        row_numbers=lines,
    )


def parse_sheet(
    location_prefix: str, rows: Sequence[Sequence[str]], score_header: HeaderScorer
) -> Grid:
    """Make a grid of a sheet's rows. The header is the top row with the most known columns."""
    header = max(range(min(len(rows), ROWS_ABOVE_HEADER)), key=lambda at: score_header(rows[at]))
    filled = [at for at in range(header + 1, len(rows)) if any(rows[at])]
    filled = [at for at in filled if at < filled[-1] - 2 or not _is_footer(rows[at])]
    return Grid(
        TableFormat.EXCEL,
        headers=list(rows[header]),
        rows=[rows[at] for at in filled],
        location_prefix=location_prefix,
        row_numbers=[at + 1 for at in filled],
    )


@lru_cache(4096)
def normalize_header(header: str) -> str:
    """Remove case, spaces and the punctuation between words. `Req #` is `Req no`."""
    header = unicodedata.normalize("NFKC", header[:200])
    if _CYRILLIC.search(header):
        header = header.translate(_LATIN_TO_CYRILLIC)
    header = re.sub(r"(?i)#(?=\s*\w)|(?<=id)\s*#", "", header).replace("#", "no")
    return re.sub(r"[\s_.:*\-\ufeff\u200b]", "", header).casefold()


def as_texts(cells: Sequence[Any], *, unescape_formulas: bool = False) -> pl.Series:
    """Convert cells to stripped text, with null for empty ones.

    `unescape_formulas` removes the apostrophe that keeps a spreadsheet from running a cell.
    """
    if not set(map(type, cells)) <= {str, NoneType}:
        cells = list(map(_cell_text, cells))
    try:
        texts = pl.Series("", cells, pl.String)
    except UnicodeEncodeError:  # JSON can hold half of a surrogate pair, which UTF-8 cannot
        cells = [cell.encode(errors="replace").decode() if cell else None for cell in cells]
        texts = pl.Series("", cells, pl.String)
    text = pl.first()
    if unescape_formulas and texts.str.starts_with("'").any():
        is_quote = text.str.contains(r"^'[^\s']*'(?:\W|$)")  # such as '-v'
        text = pl.when(is_quote).then(text).otherwise(text.str.replace(r"^'([=+\-@])", "$1"))
    stripped = texts.to_frame().select(text.str.strip_chars())
    return stripped.select(pl.when(pl.first() != "").then(pl.first())).to_series()


def as_lists(
    cells: Sequence[Any], separator: str | None, *, unescape_formulas: bool = False
) -> pl.Series:
    """Convert cells to lists of text.

    With a `separator`, text is split at line breaks if it has any, and else at the separator. An
    empty cell is an empty list, unless the whole column is empty. JSON's null beside lists stays
    null, as it means unknown.
    """
    if separator and any("\n" in cell.strip() for cell in cells if type(cell) is str):
        separator = "\n"
    lists = [cell if type(cell) is list else _split_cell(cell, separator) for cell in cells]
    items = as_texts(list(chain.from_iterable(lists)), unescape_formulas=unescape_formulas)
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


def _merge_columns(columns: list[list[Any]], *, gather: bool) -> list[Any]:
    """Merge the columns of a repeated header into lists, or into the first filled cell."""
    if len(columns) == 1:
        return columns[0]
    rows = zip(*columns, strict=True)
    if not gather:
        return [next((cell for cell in row if cell not in (None, "")), None) for row in rows]
    return [
        [item for cell in filter(None, row) for item in (cell if type(cell) is list else [cell])]
        for row in rows
    ]


def _pad_row(row: list[str], width: int) -> list[str]:
    if any(map(str.strip, row[width:])):
        raise csv.Error(f"{len(row)} cells under {width} headers")
    return [""] * width if row == ["```"] else row[:width] + [""] * (width - len(row))


def _is_footer(row: Sequence[str]) -> bool:
    filled = [cell for cell in row if cell.strip()]
    return len(filled) == 1 < len(row) and bool(_FOOTER.match(filled[0]))


def _is_data(row: list[str], header: list[str]) -> bool:
    return row[1:] != header[1:] or row[0].strip('\ufeff"') != header[0]


def _csv_reader(data: bytes, delimiter: str, *, strict: bool = False) -> Any:
    lines = io.TextIOWrapper(io.BytesIO(data), "utf-8")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _split_cell(cell: Any, separator: str | None) -> Sequence[str]:
    if not cell or not (text := _cell_text(cell)):
        return ()
    if text[0] == "[" and _PRINTED_LIST.fullmatch(text):
        return re.split(r"[\"'], ?[\"']", text[2:-2])
    return re.split(separator, text) if separator else (text,)


def _cell_text(cell: Any) -> str | None:
    if cell is None or type(cell) is str:
        return cell
    if type(cell) is dict:
        for name in _NAME_KEYS:
            if cell.get(name):
                return _cell_text(cell[name])
        return None
    return "\n".join(filter(None, map(_cell_text, cell))) if type(cell) is list else str(cell)


def _skip_gap(text: str, at: int) -> int:
    if text.startswith("\n{", at):
        return at + 1
    gap = _JSON_GAP.match(text, at)
    return gap.end() if gap else at
