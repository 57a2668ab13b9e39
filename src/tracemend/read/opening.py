"""A file's bytes or text, within the limits."""

import gc
import gzip
import io
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.core.limits import Limit
from tracemend.read.archives import ZIP, Stream, Unpacking, chunks
from tracemend.read.decoding import decode

RUN = 4 * limits.MB

_JSON_LINE = re.compile(rb'\{".*\}\r?\n')
_WORKBOOK = (ZIP, b"\xd0\xcf\x11\xe0")
_GZIP = b"\x1f\x8b"


def read_bytes(path: Path, limit: Limit) -> bytes:
    """An `OSError` is for the caller, who knows what the file was meant to be."""
    with path.open("rb") as file:
        return read_rest(path, file, limit)


def read_content(path: Path, limit: Limit = limits.TABLE) -> str | bytes:
    """A file's text, or the bytes of a workbook. It may be gzipped."""
    with _refusing_unreadable(path):
        with path.open("rb") as file:
            is_workbook = file.peek().startswith(_WORKBOOK)
            data = read_rest(path, file, limits.DOCUMENT if is_workbook else limit)
        if data.startswith(_GZIP):
            with gzip.open(packed := io.BytesIO(data)) as stream:
                data = _joined(Unpacking(path, packed.tell, limit).chunks(stream))
    return data if data.startswith(_WORKBOOK) else text_of(path, data)


def read_runs(path: Path) -> Iterator[tuple[int, str | bytes]]:
    """A file's content with its first line's number. A large file of JSON Lines comes in runs,
    since with one emoji in it the whole text would take four times the file's size."""
    with _refusing_unreadable(path):
        if path.is_file() and (size := path.stat().st_size) > RUN:
            limits.TABLE.check(path, size)
            with path.open("rb") as file:
                stream: Stream = gzip.open(file) if file.peek().startswith(_GZIP) else file  # noqa: SIM115
                if _JSON_LINE.fullmatch(stream.readline(RUN)):
                    stream.seek(0)
                    yield from _runs(path, Unpacking(path, file.tell, limits.TABLE).chunks(stream))
                    return
    yield 1, read_content(path)


def read_text(path: Path, limit: Limit = limits.TABLE) -> str:
    if isinstance(text := read_content(path, limit), bytes):
        raise InputError(f"{path}: a workbook or an archive; save it as text")
    return text


def text_of(path: Path, data: bytes) -> str:
    refuse_foreign(path, data)
    # UTF-16 without its mark passes for UTF-8 with a NUL beside each letter.
    if (text := decode(data)) is None or "\0" in text[:2]:
        raise InputError(f"{path}: not text in a known encoding; save it as UTF-8")
    return text


def refuse_foreign(path: Path, data: bytes) -> None:
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        raise InputError(f"{path}: Parquet is written but not read; give it as CSV or JSON Lines")
    if data.startswith(b"%PDF-"):
        raise InputError(f"{path}: a PDF, which is not read; save it as .docx or as text")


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


@contextmanager
def _refusing_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}); check the path and the file") from None


def _runs(path: Path, parts: Iterator[bytes]) -> Iterator[tuple[int, str]]:
    line, run = 1, bytearray()
    for part in parts:
        if len(run) >= RUN and (end := part.find(b"\n{") + 1):
            run += part[:end]
            yield line, text_of(path, bytes(run))
            line, run = line + run.count(b"\n"), bytearray(part[end:])
        else:
            run += part
    yield line, text_of(path, bytes(run))


def _joined(parts: Iterator[bytes]) -> bytes:
    """`join` would hold everything twice."""
    whole = io.BytesIO()
    whole.writelines(parts)
    return whole.getvalue()
