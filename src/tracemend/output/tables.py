"""Write tables as CSV, JSON Lines, Parquet, Excel or JSON. Text never becomes a formula."""

import io
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl
from polars import selectors

from tracemend.core.errors import InputError
from tracemend.core.files import STANDARD_OUTPUT, atomic_write, check_writable
from tracemend.decisions.sheets import DECISION_CHOICES

# Excel's own limits.
_MAX_SHEET_ROWS = 1_048_575
_MAX_CELL_LENGTH = 32_767
_MAX_ROW_HEIGHT = 409  # points

_MAX_COLUMN_WIDTH = 66

_ROW_GROUP_SIZE = 100_000  # left to polars, it would depend on the number of threads
_JSON_ROWS_AT_ONCE = 10_000
_TIMES_AS_TEXT = selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%SZ")


def check_destination(
    path: Path, inputs: Iterable[Path], other_suffixes: Sequence[str] = ()
) -> None:
    """Refuse an unusable output path before any work. `other_suffixes` are allowed too."""
    suffixes = [*other_suffixes, *_WRITERS]
    is_stream = path == STANDARD_OUTPUT or path.is_fifo() or path.is_char_device()
    if path.suffix.lower() not in suffixes and not is_stream:
        raise InputError(f"{path}: cannot write this format; end the name in {', '.join(suffixes)}")
    check_writable(path, inputs)


def write_table(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """Write blocks of rows in the format that the suffix names, or as CSV to a stream."""
    with open_output(path) as file:
        _WRITERS.get(path.suffix.lower(), _write_csv)(blocks, file)


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Open an output file that is written whole or not at all. A failure is an `InputError`."""
    try:
        with (
            nullcontext(sys.stdout.buffer)
            if path == STANDARD_OUTPUT
            else atomic_write(path) as file
        ):
            yield file
            file.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot be written ({cause}); choose another place") from None


def write_workbook(
    sheets: Mapping[str, pl.DataFrame],
    file: BinaryIO,
    *,
    choices: Mapping[str, Sequence[str]] | None = None,
    colours: Mapping[str, str] | None = None,
    for_reading: bool = False,
) -> None:
    """Write each table as a sheet of an .xlsx workbook.

    `choices` gives some columns a drop-down list, and `colours` a background to some words. A
    workbook `for_reading` wraps its text, and prints one page wide.
    """
    from xlsxwriter import Workbook  # slow to import

    if any(table.height > _MAX_SHEET_ROWS for table in sheets.values()):
        raise InputError(f"a sheet holds {_MAX_SHEET_ROWS:,} rows at most; write .csv or .parquet")
    options = {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    # The library hides a full disk behind an error of its own. In a `with`, it would also go on
    # to pack the whole workbook after Ctrl-C.
    book = Workbook(packed := io.BytesIO(), options)
    book.set_properties({"created": datetime(1980, 1, 1)})  # the same rows, the same bytes
    styles = _CellStyles(book, colours or {}, for_reading)
    for name, nested in sheets.items():
        sheet, table = book.add_worksheet(name), _flatten_lists(nested)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.height, table.width - 1)
        if for_reading:
            _set_page_layout(sheet, table)
        for at, column in enumerate(table):
            _write_column(sheet, at, column, styles)
            if choices and column.name in choices and table.height:
                rule = {"validate": "list", "source": list(choices[column.name])}
                sheet.data_validation(1, at, table.height, at, rule)
    book.close()
    file.write(packed.getbuffer())


def sink_parquet(rows: pl.LazyFrame, file: BinaryIO) -> None:
    """Stream rows into a Parquet file."""
    try:
        rows.sink_parquet(file, row_group_size=_ROW_GROUP_SIZE)
    except pl.exceptions.ComputeError as error:
        # polars may call a full disk a "transport error". Writing again raises the real cause.
        file.write(bytes(1 << 16))
        raise OSError(str(error).rpartition("IO error: ")[2]) from None


def format_json_object(fields: Mapping[str, object]) -> str:
    """Format a JSON object with a line for each field, and for each row of a table."""
    return b"".join(iter_json_object(fields)).decode()


def iter_json_object(fields: Mapping[str, object]) -> Iterator[bytes]:
    """Yield `format_json_object` as UTF-8, in pieces, so that no large table is held as text."""
    yield b"{\n"
    for number, (name, value) in enumerate(fields.items()):
        yield b'%b "%b": ' % (b",\n" if number else b"", name.encode())
        yield from _iter_json_value(value)
    yield b"\n}"


def _write_csv(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    # An apostrophe keeps text that starts like a formula from running.
    escaped = selectors.string().str.replace(r"^\s*[=+\-@]", "'$0")
    for number, block in enumerate(blocks):
        table = _flatten_lists(block.with_columns(_TIMES_AS_TEXT)).with_columns(escaped)
        file.write(table.write_csv(include_header=number == 0).encode())


def _write_json_lines(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for block in blocks:
        file.write(block.with_columns(_TIMES_AS_TEXT).write_ndjson().encode())


def _write_parquet(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Collect the blocks on disk and then write them, since polars cannot append to Parquet."""
    with TemporaryDirectory(prefix="tracemend-") as folder:
        parts = []
        for number, block in enumerate(blocks):
            parts.append(Path(folder, str(number)))
            block.write_ipc(parts[-1], compression="lz4")
        sink_parquet(pl.scan_ipc(parts, glob=False), file)


def _write_sheet(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    parts: list[pl.DataFrame] = []
    for block in blocks:
        parts.append(block)
        if sum(map(len, parts)) > _MAX_SHEET_ROWS:
            break  # it will be refused
    write_workbook({"rows": pl.concat(parts)}, file, choices={"decision": DECISION_CHOICES})


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}


class _CellStyles:
    def __init__(self, book: Any, colours: Mapping[str, str], for_reading: bool) -> None:
        shape = {"text_wrap": True, "valign": "top", "bottom": 7} if for_reading else {}
        self.header = book.add_format(shape | {"bold": True, "bg_color": "#E8ECF1", "bottom": 1})
        # As text, `007` stays `007` when a person edits the cell.
        self.text = book.add_format(shape or {"num_format": "@"})
        self.number = book.add_format(shape)
        self.timestamp = book.add_format(shape | {"num_format": "yyyy-mm-dd hh:mm"})
        self.coloured = {
            word: book.add_format(shape | {"bg_color": c}) for word, c in colours.items()
        }
        self.borders_empty_cells = for_reading


def _write_column(sheet: Any, at: int, column: pl.Series, styles: _CellStyles) -> None:
    sheet.set_column(
        at, at, _column_width(column), styles.text if column.dtype == pl.String else None
    )
    _write_text(sheet, 0, at, column.name, styles.header)
    style = styles.timestamp if column.dtype.is_temporal() else styles.number
    for row, value in enumerate(column, 1):
        if isinstance(value, str):
            _write_text(sheet, row, at, value, styles.coloured.get(value, styles.text))
        elif value is not None or styles.borders_empty_cells:
            sheet.write(row, at, value, style)


def _flatten_lists(table: pl.DataFrame) -> pl.DataFrame:
    """Turn each list into lines of text."""
    as_text = pl.concat_str(pl.element().struct.unnest(), separator=": ", ignore_nulls=True)
    flat = table.with_columns(selectors.list(selectors.struct()).list.eval(as_text))
    return flat.with_columns(selectors.list().list.join("\n"))


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > _MAX_CELL_LENGTH:
        text = text[: _MAX_CELL_LENGTH - 1] + "…"
    if text.startswith("<r>"):  # xlsxwriter would take it for its own markup, and not escape it
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _set_page_layout(sheet: Any, table: pl.DataFrame) -> None:
    """Set up printing and row heights. LibreOffice does not fit rows to wrapped text by itself."""
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    sheet.set_header("&C&A")
    lines = table.select(
        pl.max_horizontal(1, *map(_count_wrapped_lines, table.select(selectors.string())))
    )
    for row, count in enumerate(lines.to_series(), 1):
        sheet.set_row(row, min(15 * count + 2, _MAX_ROW_HEIGHT))


def _count_wrapped_lines(texts: pl.Series) -> pl.Series:
    each = (pl.element().str.len_chars() / (_column_width(texts) - 2)).ceil()
    return texts.str.split("\n").list.eval(each).list.sum()


def _column_width(column: pl.Series) -> int:
    lines = column.cast(pl.String).str.split("\n").list.eval(pl.element().str.len_chars())
    usual = 16 if column.dtype.is_temporal() else lines.list.max().quantile(0.9) or 0
    return min(max(int(usual), len(column.name) + 2, 10) + 2, _MAX_COLUMN_WIDTH)


def _iter_json_value(value: object) -> Iterator[bytes]:
    if not isinstance(value, pl.DataFrame) or value.is_empty():
        text = json.dumps(value, default=_to_serialisable, ensure_ascii=False, allow_nan=False)
        yield text.encode(errors="replace")
        return
    rows = value.with_columns(selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"))
    for number, block in enumerate(rows.iter_slices(_JSON_ROWS_AT_ONCE)):
        block.write_ndjson(lines := io.BytesIO())
        yield b",\n  " if number else b"[\n  "
        yield lines.getvalue()[:-1].replace(b"\n", b",\n  ")
    yield b"\n ]"


def _to_serialisable(value: Any) -> object:
    return value.to_dicts() if isinstance(value, pl.DataFrame) else vars(value)
