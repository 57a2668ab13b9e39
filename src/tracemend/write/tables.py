"""Tables as files, written block by block and put in place whole."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import polars as pl
from polars import selectors

from tracemend.core.errors import InputError
from tracemend.core.files import check_writable, replacing
from tracemend.decisions.sheets import CHOICES
from tracemend.write.workbooks import MOST_ROWS, flattened, write_workbook

_STANDARD_OUTPUT = Path("/dev/stdout")
_ROW_GROUP = 100_000  # left to polars, it would depend on the number of threads
_MOMENTS = selectors.datetime().dt.to_string("%Y-%m-%dT%H:%M:%SZ")


def check_destination(path: Path, inputs: Iterable[Path], also: Sequence[str] = ()) -> None:
    """Refuse before the work, not after it. `also` has the suffixes that are not for tables."""
    suffixes = [*also, *_WRITERS]
    is_stream = path == _STANDARD_OUTPUT or path.is_fifo() or path.is_char_device()
    if path.suffix.lower() not in suffixes and not is_stream:
        raise InputError(f"{path}: cannot write this format; end the name in {', '.join(suffixes)}")
    check_writable(path, inputs)


def write_table(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    """In the format that the name ends in; to a stream, as CSV."""
    with writing(path) as file:
        _WRITERS.get(path.suffix.lower(), _write_csv)(blocks, file)


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """Any output file. It is written whole or not at all, and a failure gets one line."""
    try:
        with (
            nullcontext(sys.stdout.buffer) if path == _STANDARD_OUTPUT else replacing(path) as file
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
        table = flattened(block.with_columns(_MOMENTS)).with_columns(inert)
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
        if sum(map(len, parts)) > MOST_ROWS:
            break  # it will be refused
    write_workbook({"rows": pl.concat(parts)}, file, choices={"decision": CHOICES})


_WRITERS: dict[str, Callable[[Iterable[pl.DataFrame], BinaryIO], None]] = {
    ".csv": _write_csv,
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".xlsx": _write_sheet,
}
