"""A file's bytes or text, within the limits."""

import gc
import gzip
import io
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.core.limits import Limit
from tracemend.read.archives import ZIP, Unpacking, chunks
from tracemend.read.decoding import decode

_WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"


def read_bytes(path: Path, limit: Limit) -> bytes:
    """An `OSError` is for the caller, who knows what the file was meant to be."""
    with path.open("rb") as file:
        return read_rest(path, file, limit)


def read_content(path: Path, limit: Limit = limits.TABLE) -> str | bytes:
    """A file's text, or the bytes of a workbook. It may be gzipped."""
    try:
        with path.open("rb") as file:
            is_workbook = file.peek().startswith(_WORKBOOK)
            data = read_rest(path, file, limits.DOCUMENT if is_workbook else limit)
        if data.startswith(_GZIP):
            with gzip.open(io.BytesIO(data)) as packed:
                data = _joined(Unpacking(path, len(data), limit).chunks(packed))
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}); check the path and the file") from None
    return data if data.startswith(_WORKBOOK) else text_of(path, data)


def read_text(path: Path, limit: Limit = limits.TABLE) -> str:
    if isinstance(text := read_content(path, limit), bytes):
        raise InputError(f"{path}: a workbook or an archive; save it as text")
    return text


def text_of(path: Path, data: bytes) -> str:
    refuse_parquet(path, data)
    # UTF-16 without its mark passes for UTF-8 with a NUL beside each letter.
    if (text := decode(data)) is None or "\0" in text[:2]:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")
    return text


def refuse_parquet(path: Path, data: bytes) -> None:
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        raise InputError(f"{path}: Parquet is written but not read; give it as CSV or JSON Lines")


@contextmanager
def parsing(path: Path) -> Iterator[None]:
    """For the work on what a file holds, which may nest deeper than Python can follow."""
    try:
        with collection_paused():
            yield
    except RecursionError:
        raise limits.NESTING.error(path) from None


@contextmanager
def collection_paused() -> Iterator[None]:
    """Parsed rows hold no cycles, and searching them for some takes as long as the parsing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def read_rest(path: Path, file: io.BufferedReader, limit: Limit) -> bytes:
    if size := os.fstat(file.fileno()).st_size:
        limit.check(path, size)
        return file.read(size) + file.read()  # after a peek, one `read()` would copy it all
    return _joined(chunks(file, lambda so_far: limit.check(path, so_far)))  # such as a pipe


def _joined(parts: Iterator[bytes]) -> bytes:
    """`join` would hold everything twice."""
    whole = io.BytesIO()
    whole.writelines(parts)
    return whole.getvalue()
