"""Tables as CSV or JSON Lines, written block by block and put in place whole."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

import polars as pl
from polars import selectors

from tracemend.core.errors import InputError
from tracemend.core.files import check_writable, replacing

SUFFIXES = (".csv", ".jsonl")

_STANDARD_OUTPUT = Path("/dev/stdout")
_MOMENT = "%Y-%m-%dT%H:%M:%SZ"


def check_destination(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse before the work, not after it."""
    is_stream = path == _STANDARD_OUTPUT or path.is_fifo() or path.is_char_device()
    if path.suffix.lower() not in SUFFIXES and not is_stream:
        raise InputError(
            f"{path}: cannot write this format; end the name in {' or '.join(SUFFIXES)}"
        )
    check_writable(path, inputs)


def write_table(blocks: Iterable[pl.DataFrame], path: Path) -> None:
    try:
        with (
            nullcontext(sys.stdout.buffer) if path == _STANDARD_OUTPUT else replacing(path) as file
        ):
            for number, block in enumerate(blocks):
                block = block.with_columns(selectors.datetime().dt.to_string(_MOMENT))
                if path.suffix.lower() == ".jsonl":
                    text = block.write_ndjson()
                else:
                    text = _for_spreadsheets(block).write_csv(include_header=not number)
                file.write(text.encode())
            file.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        cause = error.strerror or error
        raise InputError(f"{path}: cannot be written ({cause}); choose another place") from None


def _for_spreadsheets(table: pl.DataFrame) -> pl.DataFrame:
    """Lists become lines, and an apostrophe keeps text that starts like a formula from running."""
    as_text = pl.concat_str(pl.element().struct.unnest(), separator=": ", ignore_nulls=True)
    flat = table.with_columns(selectors.list(selectors.struct()).list.eval(as_text))
    flat = flat.with_columns(selectors.list().list.join("\n"))
    return flat.with_columns(selectors.string().str.replace(r"^\s*[=+\-@]", "'$0"))
