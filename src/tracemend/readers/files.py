"""A file's bytes or text, within the limits."""

import gc
import gzip
import io
import os
import re
import sys
import tomllib
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, TypeAlias
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from charset_normalizer import from_bytes
from lxml import etree

from tracemend.core import limits
from tracemend.core.errors import InputError, printable
from tracemend.core.limits import Limit

# MERGED:
# Bytes to text.

ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def decode(data: bytes) -> str | None:
    """The text, or None if it is in none of the encodings that people's tools save."""
    # Given a sample to judge, the library takes UTF-8 with odd symbols for Windows-1252.
    # Given none, it takes the first encoding that fits.
    best = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=ENCODINGS, preemptive_behaviour=False
    ).best()
    return None if best is None else str(best)


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


# MERGED:
# Unpack no more than the limits allow, whatever sizes a file claims.

ZIP = b"PK\x03\x04"
# zipfile has many ways to fail. A password is among those of `RuntimeError`.
_DAMAGE: tuple[type[Exception], ...] = (
    BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
)

_CHUNK = 1 << 20

Stream = IO[bytes] | io.BufferedIOBase


def chunks(stream: Stream, check: Callable[[int], None]) -> Iterator[bytes]:
    """`check` is told how many bytes there have been so far."""
    size = 0
    while chunk := stream.read(_CHUNK):
        check(size := size + len(chunk))
        yield chunk


class Unpacking:
    """It counts what comes out of one file. `packed` tells how many bytes that came from."""

    def __init__(self, path: Path, packed: Callable[[], int], limit: Limit) -> None:
        self._path, self._packed, self._limit, self._size = path, packed, limit, 0

    def chunks(self, stream: Stream) -> Iterator[bytes]:
        earlier = self._size
        for chunk in chunks(stream, lambda size: self.check(earlier + size)):
            self._size += len(chunk)
            yield chunk

    def check(self, size: int) -> None:
        self._limit.check(self._path, size)
        if size > limits.ALWAYS_UNPACKED:
            limits.EXPANSION.check(self._path, size // self._packed())


def members(path: Path, data: bytes, ending: str = "") -> Iterator[tuple[str, Iterator[bytes]]]:
    """The name and the chunks of each member of a zip file. See `refusing_damage`."""
    unpacking = Unpacking(path, lambda: len(data), limits.UNPACKED)
    with ZipFile(io.BytesIO(data)) as archive:
        wanted = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(ending)
            and not member.filename.startswith("__MACOSX/")
        ]
        unpacking.check(sum(member.file_size for member in wanted))
        for member in wanted:
            # zipfile cannot unpack the other methods a piece at a time.
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadZipFile
            member.file_size = sys.maxsize  # other readers do not stop at the listed size either
            with archive.open(member) as stream:
                yield member.filename, (unread := unpacking.chunks(stream))
                deque(unread, maxlen=0)


def check_expansion(path: Path, data: bytes) -> None:
    """Before a library unpacks a zip file without limit."""
    deque(members(path, data), maxlen=0)


@contextmanager
def refusing_damage(problem: str, *errors: type[Exception]) -> Iterator[None]:
    """`errors` are those of the library that reads the members."""
    try:
        yield
    except InputError:
        raise
    except _DAMAGE + errors:
        raise InputError(problem) from None


# MERGED:
# A file's bytes or text, within the limits.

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


# MERGED:
# XML, with no entity expanded and nothing fetched.

Element: TypeAlias = Any  # lxml has no types

# Without `huge_tree`, a text of 10 MB is too long.
OPTIONS: dict[str, Any] = {"resolve_entities": False, "no_network": True, "huge_tree": True}

_PASSED_LIMITS = {"Excessive depth": limits.NESTING, "entity amplification": limits.EXPANSION}


def xml_root(place: Path | str, data: bytes, remedy: str) -> Element:
    try:
        return etree.fromstring(data.lstrip(), etree.XMLParser(**OPTIONS, strip_cdata=False))
    except etree.XMLSyntaxError as error:
        raise xml_error(place, error.msg or "it is empty", remedy) from None


def xml_error(place: Path | str, cause: str, remedy: str) -> InputError:
    for words, limit in _PASSED_LIMITS.items():
        if words in cause:
            return limit.error(place)
    return InputError(f"{place}: not valid XML ({printable(cause)}); {remedy}")


# MERGED:
# The values of a TOML file, within the limits.

# The parser's time and memory grow with the square of a key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{limits.NESTING.most}}}", re.MULTILINE)


def read_toml(path: Path, remedy: str) -> dict[str, Any]:
    if _DEEP_KEY.search(text := read_text(path, limits.CONFIG)):
        raise limits.NESTING.error(path)
    with parsing(path):
        try:
            return tomllib.loads(text)
        except ValueError as error:
            raise InputError(f"{path}: {error}; {remedy}") from None
