"""Tables as files, written block by block and put in place whole."""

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
from tracemend.core.files import atomic_write, check_writable
from tracemend.decisions.sheets import DECISION_CHOICES

# MERGED:
# Tables as the sheets of an .xlsx workbook, in which text is never anything but text.

# Excel's own limits.
MAX_SHEET_ROWS = 1_048_575
MAX_CELL_LENGTH = 32_767
_TALLEST = 409  # points

_WIDEST = 66


def write_workbook(
    sheets: Mapping[str, pl.DataFrame],
    file: BinaryIO,
    *,
    choices: Mapping[str, Sequence[str]] | None = None,
    colours: Mapping[str, str] | None = None,
    for_reading: bool = False,
) -> None:
    """`choices` gives some columns a drop-down list, and `colours` a background to some words.

    A workbook `for_reading` wraps its text, and prints one page wide.
    """
    from xlsxwriter import Workbook

    if any(table.height > MAX_SHEET_ROWS for table in sheets.values()):
        raise InputError(f"a sheet holds {MAX_SHEET_ROWS:,} rows at most; write .csv or .parquet")
    options = {"in_memory": True, "remove_timezone": True, "nan_inf_to_errors": True}
    # The library hides a full disk behind an error of its own. In a `with`, it would also go on
    # to pack the whole workbook after Ctrl-C.
    book = Workbook(packed := io.BytesIO(), options)
    book.set_properties({"created": datetime(1980, 1, 1)})  # the same rows, the same bytes
    styles = _Styles(book, colours or {}, for_reading)
    for name, nested in sheets.items():
        sheet, table = book.add_worksheet(name), flatten_lists(nested)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, table.height, table.width - 1)
        if for_reading:
            _lay_out(sheet, table)
        for at, column in enumerate(table):
            _write_column(sheet, at, column, styles)
            if choices and column.name in choices and table.height:
                rule = {"validate": "list", "source": list(choices[column.name])}
                sheet.data_validation(1, at, table.height, at, rule)
    book.close()
    file.write(packed.getbuffer())


class _Styles:
    def __init__(self, book: Any, colours: Mapping[str, str], for_reading: bool) -> None:
        shape = {"text_wrap": True, "valign": "top", "bottom": 7} if for_reading else {}
        self.header = book.add_format(shape | {"bold": True, "bg_color": "#E8ECF1", "bottom": 1})
        # As text, `007` stays `007` when a person edits the cell.
        self.text = book.add_format(shape or {"num_format": "@"})
        self.number = book.add_format(shape)
        self.moment = book.add_format(shape | {"num_format": "yyyy-mm-dd hh:mm"})
        self.tints = {word: book.add_format(shape | {"bg_color": c}) for word, c in colours.items()}
        self.rules_empty_cells = for_reading


def _write_column(sheet: Any, at: int, column: pl.Series, styles: _Styles) -> None:
    sheet.set_column(at, at, _width(column), styles.text if column.dtype == pl.String else None)
    _write_text(sheet, 0, at, column.name, styles.header)
    style = styles.moment if column.dtype.is_temporal() else styles.number
    for row, value in enumerate(column, 1):
        if isinstance(value, str):
            _write_text(sheet, row, at, value, styles.tints.get(value, styles.text))
        elif value is not None or styles.rules_empty_cells:
            sheet.write(row, at, value, style)


def flatten_lists(table: pl.DataFrame) -> pl.DataFrame:
    """Lists become lines of text."""
    as_text = pl.concat_str(pl.element().struct.unnest(), separator=": ", ignore_nulls=True)
    flat = table.with_columns(selectors.list(selectors.struct()).list.eval(as_text))
    return flat.with_columns(selectors.list().list.join("\n"))


def _write_text(sheet: Any, row: int, column: int, text: str, style: Any) -> None:
    if len(text) > MAX_CELL_LENGTH:
        text = text[: MAX_CELL_LENGTH - 1] + "…"
    if text.startswith("<r>"):  # xlsxwriter would take it for its own markup, and not escape it
        sheet.write_rich_string(row, column, text[:1], text[1:2], text[2:], style)
    else:
        sheet.write_string(row, column, text, style)


def _lay_out(sheet: Any, table: pl.DataFrame) -> None:
    """LibreOffice does not fit rows to their wrapped text by itself."""
    sheet.set_landscape()
    sheet.fit_to_pages(1, 0)
    sheet.repeat_rows(0)
    sheet.set_header("&C&A")
    lines = table.select(pl.max_horizontal(1, *map(_lines, table.select(selectors.string()))))
    for row, count in enumerate(lines.to_series(), 1):
        sheet.set_row(row, min(15 * count + 2, _TALLEST))


def _lines(texts: pl.Series) -> pl.Series:
    each = (pl.element().str.len_chars() / (_width(texts) - 2)).ceil()
    return texts.str.split("\n").list.eval(each).list.sum()


def _width(column: pl.Series) -> int:
    lines = column.cast(pl.String).str.split("\n").list.eval(pl.element().str.len_chars())
    usual = 16 if column.dtype.is_temporal() else lines.list.max().quantile(0.9) or 0
    return min(max(int(usual), len(column.name) + 2, 10) + 2, _WIDEST)


# MERGED:
# Tables as files, written block by block and put in place whole.

_STANDARD_OUTPUT = Path("/dev/stdout")
_ROW_GROUP = 100_000  # left to polars, it would depend on the number of threads
_MOMENTS = selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%SZ")


def check_destination(
    path: Path, inputs: Iterable[Path], other_suffixes: Sequence[str] = ()
) -> None:
    """Refuse before the work, not after it. `also` has the suffixes that are not for tables."""
    suffixes = [*other_suffixes, *_WRITERS]
    is_stream = path == _STANDARD_OUTPUT or path.is_fifo() or path.is_char_device()
    if path.suffix.lower() not in suffixes and not is_stream:
        raise InputError(f"{path}: cannot write this format; end the name in {', '.join(suffixes)}")
    check_writable(path, inputs)


def write_table(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """In the format that the name ends in; to a stream, as CSV."""
    with open_output(path) as file:
        _WRITERS.get(path.suffix.lower(), _write_csv)(blocks, file)


@contextmanager
def open_output(path: Path) -> Iterator[BinaryIO]:
    """Any output file. It is written whole or not at all, and a failure gets one line."""
    try:
        with (
            nullcontext(sys.stdout.buffer)
            if path == _STANDARD_OUTPUT
            else atomic_write(path) as file
        ):
            yield file
            file.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot be written ({cause}); choose another place") from None


def sink_parquet(rows: pl.LazyFrame, file: BinaryIO) -> None:
    try:
        rows.sink_parquet(file, row_group_size=_ROW_GROUP)
    except pl.exceptions.ComputeError as error:  # its word for a full disk
        raise OSError(str(error).rpartition("IO error: ")[2]) from None


def _write_csv(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    # An apostrophe keeps text that starts like a formula from running.
    inert = selectors.string().str.replace(r"^\s*[=+\-@]", "'$0")
    for number, block in enumerate(blocks):
        table = flatten_lists(block.with_columns(_MOMENTS)).with_columns(inert)
        file.write(table.write_csv(include_header=not number).encode())


def _write_json_lines(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    for block in blocks:
        file.write(block.with_columns(_MOMENTS).write_ndjson().encode())


def _write_parquet(blocks: Iterable[pl.DataFrame], file: BinaryIO) -> None:
    """Polars cannot add to a Parquet file, so the blocks wait on the disk and not in memory."""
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
        if sum(map(len, parts)) > MAX_SHEET_ROWS:
            break  # it will be refused
    write_workbook({"rows": pl.concat(parts)}, file, choices={"decision": DECISION_CHOICES})


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}


# MERGED:
# A JSON object whose tables may be long.


def format_json_object(fields: Mapping[str, object]) -> str:
    """A line for each field, and for each row of a field that is a table."""
    members = (f' "{name}": {_value(value)}' for name, value in fields.items())
    return "{\n" + ",\n".join(members) + "\n}"


def _value(value: object) -> str:
    if not isinstance(value, pl.DataFrame) or value.is_empty():
        return json.dumps(value, default=_plain, ensure_ascii=False, allow_nan=False)
    rows = value.with_columns(selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.f%:z"))
    return "[\n  " + rows.write_ndjson().removesuffix("\n").replace("\n", ",\n  ") + "\n ]"


def _plain(value: Any) -> object:
    return value.to_dicts() if isinstance(value, pl.DataFrame) else vars(value)
