"""Read CSV, JSON and Excel files as tables with our column names."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress
from pathlib import Path
from typing import Any, Self

import polars as pl

from tracemend.core import limits
from tracemend.core.errors import InputError, quoted
from tracemend.readers.files import guard_parsing, read_blocks
from tracemend.readers.filetypes import office_format
from tracemend.readers.frames import Frame
from tracemend.readers.table_parsing import (
    Grid,
    HeaderScorer,
    JsonParser,
    Layout,
    TableFormat,
    as_lists,
    as_texts,
    is_json,
    parse_csv,
    parse_sheet,
)

MARKUP = re.compile(r"\s*(?:This XML file[^<]*)?(?=<[?!a-z])")  # a browser puts that line on top


@dataclass(frozen=True)
class Table:
    """A file's cells under our column names, with each row's location for error messages."""

    path: Path
    description: str  # its formats as shown to the user: `Jira CSV, JSON`
    headers: dict[str, str]  # the file's own name for each column
    ignored: list[str]
    cells: dict[str, list[Any]]  # by column; text, or whatever JSON held
    lines: list[int]
    location_prefixes: list[str]  # for each row, what stands before its number in a message
    format_by_prefix: dict[str, TableFormat]

    @classmethod
    def from_grid(cls, path: Path, grid: Grid, layout: Layout) -> Self:
        """Pick a layout's columns from a grid, and refuse one that lacks a required column."""
        limits.COLUMNS.check(path, len(grid.headers))
        for column in layout.missing_columns(grid.headers):
            names = layout.spellings[column]
            name = column if column in names else names[0]
            option = f", or add --column '{column}=HEADER'" if layout.has_column_option else ""
            raise InputError(
                f"{path}, header: no {column} column among {quoted(', '.join(grid.headers), 100)}; "
                f"name it {quoted(name)}{option}"
            )
        ranked = layout.ranked_positions(grid.headers)
        found = {column: spellings[0] for column, spellings in ranked.items()}
        if "id" in ranked:  # a second id column may number the rows differently
            ranked["id"] = ranked["id"][:1]
        used = set(chain.from_iterable(found.values()))
        unused = (name for at, name in enumerate(grid.headers) if name and at not in used)
        return cls(
            path=path,
            description=grid.format.value,
            headers={column: grid.headers[positions[0]] for column, positions in found.items()},
            ignored=list(dict.fromkeys(unused)),
            cells={c: grid.cells(ranked[c], gather=c in layout.repeatable) for c in ranked},
            lines=list(grid.row_numbers),
            location_prefixes=[grid.location_prefix] * len(grid.rows),
            format_by_prefix={grid.location_prefix: grid.format},
        )

    @classmethod
    def concat(cls, path: Path, tables: Sequence[Self]) -> Self:
        """Join the rows of several files or sheets."""
        if len(tables) == 1:
            return replace(tables[0], path=path)
        headers = {c: header for table in reversed(tables) for c, header in table.headers.items()}
        columns = dict.fromkeys(column for table in tables for column in table.cells)
        return cls(
            path=path,
            description=", ".join(sorted({table.description for table in tables})),
            headers=headers,
            ignored=list(dict.fromkeys(chain.from_iterable(table.ignored for table in tables))),
            cells={c: [cell for table in tables for cell in table.raw(c)] for c in columns},
            lines=[line for table in tables for line in table.lines],
            location_prefixes=[prefix for table in tables for prefix in table.location_prefixes],
            format_by_prefix={p: f for table in tables for p, f in table.format_by_prefix.items()},
        )

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def formats(self) -> set[TableFormat]:
        """One format, unless files of several were concatenated."""
        return set(self.format_by_prefix.values())

    @property
    def has_json(self) -> bool:
        """Whether cells may be null, numbers, lists or objects, as those of a frame may too."""
        return bool(self.formats & {TableFormat.JSON, TableFormat.JSON_LINES, TableFormat.FRAME})

    def raw(self, column: str) -> list[Any]:
        """Return a column as it was parsed, or all None if the file lacks it."""
        return self.cells.get(column) or [None] * len(self)

    def series(self, column: str) -> pl.Series:
        """Return a column as stripped text, with null for what is empty or absent."""
        if column not in self.cells:
            return pl.Series(column, dtype=pl.String).clear(len(self))
        with guard_parsing(self.path):
            texts = as_texts(self.cells[column], unescape_formulas=TableFormat.CSV in self.formats)
        self._check_lengths(texts.str.len_bytes())
        return texts.alias(column)

    def text(self, column: str) -> list[str | None]:
        return self.series(column).to_list()

    def list_series(self, column: str, separator: str | None = "[;,]") -> pl.Series:
        """Return a column as lists. Text is split at line breaks, or else at `separator`."""
        if column not in self.cells:
            return pl.Series(column, dtype=pl.List(pl.String)).clear(len(self))
        with guard_parsing(self.path):
            lists = as_lists(
                self.cells[column], separator, unescape_formulas=TableFormat.CSV in self.formats
            )
        self._check_lengths(lists.list.eval(pl.element().str.len_bytes()).list.max())
        return lists.alias(column)

    def filter(self, keep: Sequence[bool]) -> Self:
        if all(keep):
            return self
        return replace(
            self,
            cells={column: list(compress(values, keep)) for column, values in self.cells.items()},
            lines=list(compress(self.lines, keep)),
            location_prefixes=list(compress(self.location_prefixes, keep)),
        )

    def location(self, row: int, *, beside: int | None = None) -> str:
        """Return `a.csv, line 3`, or only `line 3` if the row `beside` is in the same file."""
        prefix = self.location_prefixes[row]
        if beside is not None and self.location_prefixes[beside] == prefix:
            prefix = prefix.rpartition(" ")[2]
        return f"{prefix} {self.lines[row]}"

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.location(row)}: {problem}")

    def _check_lengths(self, lengths: pl.Series) -> None:
        if (row := lengths.arg_max()) is not None:
            limits.TEXT.check(self.location(row), lengths[row] or 0)


def read_table(source: Path | Frame, layout: Layout, encoding: str | None = None) -> Table:
    """Read a frame, or a file in any of the formats, told apart by its content."""
    with guard_parsing(Path(source)):
        return Table.concat(Path(source), list(iter_tables(source, layout, encoding)))


def iter_tables(
    source: Path | Frame, layout: Layout, encoding: str | None = None
) -> Iterator[Table]:
    """Yield one table, or one for each block of a large file of JSON Lines."""
    path = Path(source)
    if isinstance(source, Frame):
        yield Table.from_grid(path, source.to_grid(), layout)
        return
    earlier: list[str] = []
    for line, content in read_blocks(path, encoding):
        grids = parse_grids(path, content, layout.count_matches, Counter(), line)
        del content  # it may be a whole large file
        if earlier:  # a key need not occur in every block
            grids = [replace(g, headers=list(dict.fromkeys(earlier + g.headers))) for g in grids]
        earlier = grids[0].headers
        grids = _select_grids(grids, layout)
        yield Table.concat(path, [Table.from_grid(path, grid, layout) for grid in grids])


def parse_grids(
    path: Path,
    content: str | bytes,
    score_header: HeaderScorer,
    skipped: Counter[str],
    first_line: int = 1,
    *,
    keeps_struck: bool = False,
) -> list[Grid]:
    """Parse a file's content as one grid, or one for each visible sheet of a workbook."""
    if isinstance(content, bytes):
        from tracemend.readers.excel import read_sheets

        if office_format(content) == "Word":
            raise InputError(f"{path}: a Word file, not a table; give it as --sources")
        sheets = read_sheets(path, content, keeps_struck=keeps_struck)
        skipped["hidden sheets"] += sum(sheet.is_hidden for sheet in sheets)
        if sheets := [sheet for sheet in sheets if not sheet.is_hidden]:
            return [
                parse_sheet(f"{path}, sheet {quoted(s.name)}, row", s.rows, score_header)
                for s in sheets
            ]
    elif is_json(content):
        numbered = list(objects := JsonParser(path, content, first_line))
        lines, records = [line for line, _ in numbered], [record for _, record in numbered]
        return [Grid.from_records(path, objects.format, records, lines)]
    elif MARKUP.match(content):
        raise InputError(f"{path}: XML or HTML, not a table; save it as CSV, JSON or .xlsx")
    elif content and not content.isspace():
        return [parse_csv(path, content, score_header)]
    raise InputError(f"{path}: the file is empty; export it again")


def _select_grids(grids: Sequence[Grid], layout: Layout) -> list[Grid]:
    """Keep the sheets that have the required columns, or else the one that matches best."""
    complete = [grid for grid in grids if not layout.missing_columns(grid.headers)]
    if layout.required and complete:
        return complete
    return [max(grids, key=lambda grid: layout.count_matches(grid.headers))]
