"""Read, decode and unpack files (text, gzip, zip, XML and TOML) within the size limits."""

import codecs
import gc
import gzip
import io
import math
import os
import re
import sys
import tomllib
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from tracemend.core import limits
from tracemend.core.errors import InputError, printable, quoted
from tracemend.core.limits import Limit

# The library judges an encoding by the passages that are not ASCII, since the ids, dates and
# English headers around them would outweigh them. UTF-16 cannot be cut in that way.
_CONTEXT = 12  # bytes
_PASSAGE = re.compile(rb"[\x80-\xff](?:[\0-\x7f]{0,%d}+[\x80-\xff])*+" % _CONTEXT)
_MAX_PASSAGES = 200
_MIN_SAMPLE_BYTES, _SAMPLE_BYTES = 256, 4096  # it overlooks a few odd letters, so those repeat
# Western text gets up to 0.4 from it, and Cyrillic, Greek or Chinese read as Western about 2.
_MAX_CHAOS = 0.5

ZIP_MAGIC = b"PK\x03\x04"
# zipfile has many ways to fail. A password is among those of `RuntimeError`.
_ZIP_ERRORS: tuple[type[Exception], ...] = (
    BadZipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
    OverflowError,
)

_CHUNK_BYTES = 1 << 20

_Stream = IO[bytes] | io.BufferedIOBase

BLOCK_BYTES = 4 * limits.MB

_BETWEEN_RECORDS = re.compile(rb'\}\r?\n(?=\{")')
_JSON_LINE = re.compile(rb'\{".*\}\r?\n')
_WORKBOOK_MAGIC = (ZIP_MAGIC, b"\xd0\xcf\x11\xe0")
_GZIP_MAGIC = b"\x1f\x8b"

XmlElement: TypeAlias = Any  # lxml has no types

# Without `huge_tree`, a text of 10 MB is too long.
XML_OPTIONS: dict[str, Any] = {"resolve_entities": False, "no_network": True, "huge_tree": True}

_XML_LIMIT_MESSAGES = {"Excessive depth": limits.NESTING, "entity amplification": limits.EXPANSION}

# The TOML parser's time and memory grow with the square of a key's parts.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{limits.NESTING.maximum}}}", re.MULTILINE)


def read_bytes(path: Path, limit: Limit) -> bytes:
    """Read a whole file. An `OSError` is left to the caller, who can word it better."""
    with path.open("rb") as file:
        return read_rest(path, file, limit)


def read_rest(path: Path, file: io.BufferedReader, limit: Limit) -> bytes:
    """Read an open file to its end."""
    if size := os.fstat(file.fileno()).st_size:
        limit.check(path, size)
        return file.read(size) + file.read()  # after a peek, one `read()` would copy it all
    # A pipe has no size to check beforehand.
    return _join_chunks(_iter_chunks(file, lambda so_far: limit.check(path, so_far)))


def read_content(
    path: Path, limit: Limit = limits.TABLE, encoding: str | None = None
) -> str | bytes:
    """Return a file's text, or the bytes of a workbook. The file may be gzipped."""
    with _refuse_unreadable(path):
        with path.open("rb") as file:
            is_workbook = file.peek().startswith(_WORKBOOK_MAGIC)
            data = read_rest(path, file, limits.DOCUMENT if is_workbook else limit)
        if data.startswith(_GZIP_MAGIC):
            with gzip.open(packed := io.BytesIO(data)) as stream:
                data = _join_chunks(UnpackLimiter(path, packed.tell, limit).iter_chunks(stream))
    return data if data.startswith(_WORKBOOK_MAGIC) else decode_file(path, data, encoding)


def read_text(path: Path, limit: Limit = limits.TABLE) -> str:
    if isinstance(text := read_content(path, limit), bytes):
        raise InputError(f"{path}: a workbook or an archive; save it as text")
    return text


def read_blocks(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str | bytes]]:
    """Yield a file's content in blocks, each with the number of its first line.

    Only a large file of JSON Lines has several. With one emoji in it, its whole text would take
    four times the file's size in memory.
    """
    with _refuse_unreadable(path):
        if path.is_file() and (size := path.stat().st_size) > BLOCK_BYTES:
            limits.TABLE.check(path, size)
            with path.open("rb") as file:
                stream: _Stream = gzip.open(file) if file.peek().startswith(_GZIP_MAGIC) else file  # noqa: SIM115
                if _JSON_LINE.fullmatch(stream.readline(BLOCK_BYTES)):
                    stream.seek(0)
                    limiter = UnpackLimiter(path, file.tell, limits.TABLE)
                    yield from _split_blocks(path, limiter.iter_chunks(stream), encoding)
                    return
    yield 1, read_content(path, encoding=encoding)


def read_toml(path: Path, remedy: str) -> dict[str, Any]:
    """Parse a TOML file. `remedy` ends the message if it is not valid."""
    if _DEEP_KEY.search(text := read_text(path, limits.CONFIG)):
        raise limits.NESTING.error(path)
    with guard_parsing(path):
        try:
            return tomllib.loads(text)
        except ValueError as error:
            raise InputError(f"{path}: {error}; {remedy}") from None


def decode(data: bytes, encoding: str | None = None, *, is_code: bool = False) -> str | None:
    """Decode UTF-8, UTF-16, or else `encoding` or Windows-1252. Return None for any other.

    Code is never refused: its names and tags are ASCII, whatever its comments are written in.
    """
    names = ["utf_8", "utf_16", _codec_name(encoding) if encoding else "cp1252"]
    with suppress(UnicodeDecodeError):
        return data.decode().removeprefix("\ufeff")
    from charset_normalizer import from_bytes  # slow to import

    names += ["latin_1"] * is_code
    is_judged = not (is_code or encoding)
    matches = from_bytes(
        _sample(data) if is_judged else data,
        steps=1,
        chunk_size=_SAMPLE_BYTES if is_judged else 0,
        threshold=math.inf,  # or it would take UTF-8 with odd symbols for Windows-1252
        cp_isolation=names,
        preemptive_behaviour=False,
    )
    # Of the encodings that fit, the first counts.
    best = min(matches, key=lambda match: names.index(match.encoding), default=None)
    if best is None or (is_judged and best.encoding == "cp1252" and best.chaos > _MAX_CHAOS):
        return None
    try:
        return data.decode(best.encoding).removeprefix("\ufeff")
    except UnicodeDecodeError:  # beyond the sample
        return None


def decode_file(path: Path, data: bytes, encoding: str | None = None) -> str:
    """Decode a file's bytes, or raise `InputError` if they are not text."""
    refuse_unsupported_format(path, data)
    if (text := decode(data, encoding)) is None:
        raise InputError(f"{path}: {encoding_problem(encoding)}")
    if "\0" in text[:2]:  # it passes for UTF-8 with a NUL beside each letter
        raise InputError(f"{path}: binary, or UTF-16 without a byte order mark; save it as UTF-8")
    return text


def encoding_problem(encoding: str | None) -> str:
    """Say why a file could not be decoded, and what to do."""
    if encoding:
        return f"not text in UTF-8 or {encoding}; save it as UTF-8, or name another --encoding"
    return (
        "not text in UTF-8 or Windows-1252; save it as UTF-8, or name its encoding, "
        "as in --encoding windows-1251 or --encoding gbk"
    )


def normalize_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def refuse_unsupported_format(path: Path, data: bytes) -> None:
    if data.startswith(b"PAR1") and data.endswith(b"PAR1"):
        raise InputError(f"{path}: Parquet is written but not read; give it as CSV or JSON Lines")
    if data.startswith(b"%PDF-"):
        raise InputError(f"{path}: a PDF, which is read only as --sources or --targets")


def parse_xml(location: Path | str, data: bytes, remedy: str) -> XmlElement:
    """Return the root element, without expanding entities or fetching anything."""
    from lxml import etree

    try:
        return etree.fromstring(data.lstrip(), etree.XMLParser(**XML_OPTIONS, strip_cdata=False))
    except etree.XMLSyntaxError as error:
        raise xml_error(location, error.msg or "it is empty", remedy) from None


def xml_error(location: Path | str, cause: str, remedy: str) -> InputError:
    """Turn the XML parser's message into an error for the user."""
    for words, limit in _XML_LIMIT_MESSAGES.items():
        if words in cause:
            return limit.error(location)
    return InputError(f"{location}: not valid XML ({printable(cause)}); {remedy}")


@contextmanager
def guard_parsing(path: Path) -> Iterator[None]:
    """Pause garbage collection, and report a `RecursionError` as a file that nests too deeply."""
    try:
        with gc_paused():
            yield
    except RecursionError:
        raise limits.NESTING.error(path) from None


@contextmanager
def gc_paused() -> Iterator[None]:
    """Pause garbage collection, which doubles the time of parsing and finds no cycles in rows."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class UnpackLimiter:
    """Counts the bytes unpacked from one file, and enforces the limits on size and expansion."""

    def __init__(self, path: Path, packed_size: Callable[[], int], limit: Limit) -> None:
        self._path, self._packed_size, self._limit, self._size = path, packed_size, limit, 0

    def iter_chunks(self, stream: _Stream) -> Iterator[bytes]:
        earlier = self._size
        for chunk in _iter_chunks(stream, lambda size: self.check(earlier + size)):
            self._size += len(chunk)
            yield chunk

    def check(self, size: int) -> None:
        self._limit.check(self._path, size)
        if size > limits.EXPANSION_EXEMPT_BYTES:
            limits.EXPANSION.check(self._path, size // self._packed_size())


def iter_zip_members(
    path: Path, data: bytes, ending: str = ""
) -> Iterator[tuple[str, Iterator[bytes]]]:
    """Yield each member's name and chunks, within the limits. Use it in `refuse_damaged_zip`."""
    limiter = UnpackLimiter(path, lambda: len(data), limits.UNPACKED)
    with ZipFile(io.BytesIO(data)) as archive:
        wanted = [
            member
            for member in archive.infolist()
            if member.filename.lower().endswith(ending)
            and not member.filename.startswith("__MACOSX/")
        ]
        limiter.check(sum(member.file_size for member in wanted))
        for member in wanted:
            # zipfile cannot unpack the other methods a piece at a time.
            if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
                raise BadZipFile
            member.file_size = sys.maxsize  # other readers do not stop at the listed size either
            with archive.open(member) as stream:
                yield member.filename, (unread := limiter.iter_chunks(stream))
                deque(unread, maxlen=0)


def check_zip_size(path: Path, data: bytes) -> None:
    """Check a zip file's real unpacked size, before a library unpacks it without a limit."""
    deque(iter_zip_members(path, data), maxlen=0)


@contextmanager
def refuse_damaged_zip(problem: str, *errors: type[Exception]) -> Iterator[None]:
    """Turn the errors of zipfile, and the other `errors`, into `InputError(problem)`."""
    try:
        yield
    except InputError:
        raise
    except _ZIP_ERRORS + errors:
        raise InputError(problem) from None


def _iter_chunks(stream: _Stream, check: Callable[[int], None]) -> Iterator[bytes]:
    """Yield a stream's chunks, and call `check` with the number of bytes so far."""
    size = 0
    while chunk := stream.read(_CHUNK_BYTES):
        check(size := size + len(chunk))
        yield chunk


@contextmanager
def _refuse_unreadable(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"{path}: cannot be read ({cause}); check the path and the file") from None


def _codec_name(encoding: str) -> str:
    """Return the library's name for an encoding."""
    from charset_normalizer.utils import iana_name

    try:
        "".encode(encoding)  # some codecs, such as base64, are not for text
        return iana_name(codecs.lookup(encoding).name)
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {quoted(encoding)}: not a known encoding; "
            "give one such as windows-1251, gbk or shift_jis"
        ) from None


def _sample(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data
    passages = islice(_PASSAGE.finditer(data), _MAX_PASSAGES)
    sample = b"".join(data[max(p.start() - _CONTEXT, 0) : p.end() + _CONTEXT] for p in passages)
    return (sample + b" ") * (1 + _MIN_SAMPLE_BYTES // (len(sample) + 1))


def _split_blocks(
    path: Path, chunks: Iterator[bytes], encoding: str | None
) -> Iterator[tuple[int, str]]:
    line, block = 1, bytearray()
    for chunk in chunks:
        if len(block) >= BLOCK_BYTES and (gap := _BETWEEN_RECORDS.search(chunk)):
            block += chunk[: (end := gap.end())]
            yield line, decode_file(path, bytes(block), encoding)
            line, block = line + block.count(b"\n"), bytearray(chunk[end:])
        else:
            block += chunk
    yield line, decode_file(path, bytes(block), encoding)


def _join_chunks(chunks: Iterator[bytes]) -> bytes:
    whole = io.BytesIO()  # `join` would hold everything twice
    whole.writelines(chunks)
    return whole.getvalue()
