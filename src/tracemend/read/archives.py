"""Unpack no more than the limits allow, whatever sizes a file claims."""

import io
import sys
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.core.limits import Limit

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
