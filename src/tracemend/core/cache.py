"""Rows that were costly to compute, kept under a key made from their content.

The cache never changes a result. A file that is absent, damaged or unwritable only costs time.
A shelf grows by new files, so a few new rows cost little, and an interrupted run keeps its work.
"""

import atexit
import hashlib
import os
import re
import secrets
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
import polars as pl

from tracemend.core.artifacts import DAY
from tracemend.core.files import atomic_write
from tracemend.core.parallel import thread_map

MAX_UNUSED_SECONDS = 30 * DAY

_SMALL_FILE, _MOST_SMALL_FILES = 100_000, 8  # more of so few bytes are joined into one
_OURS = re.compile(r"\.?[0-9a-f]{32}-[0-9a-f]{16}\.rows(\.[0-9a-f]{8}\.tmp)?")


def cached_rows(
    namespace: str, wanted: pl.DataFrame, compute: Callable[[pl.DataFrame], Iterable[pl.DataFrame]]
) -> pl.DataFrame:
    """One computed row for each row of `wanted`, in order, matched by the column `key`.

    `compute` gets the rows of `wanted` that the shelf lacks. It yields a row for each, with its
    `key`, in one or more blocks. Rows that it marks `provisional` are computed again next time.
    """
    name = hashlib.sha256(os.fsencode(f"{pl.__version__} {namespace}")).hexdigest()[:32]
    folder = Path(os.environ.get("TRACEMEND_CACHE") or platformdirs.user_cache_dir("tracemend"))
    keys = wanted.select("key")
    files = _files_with(keys, folder, name)
    blocks = list(files.values())
    places = _places(keys, blocks)
    if not blocks or places.has_nulls():
        for block in compute(wanted.filter(places.is_null()).unique("key", maintain_order=True)):
            blocks.append(block)
            _store(folder, name, block.remove("provisional") if "provisional" in block else block)
        places = _places(keys, blocks)
        _join_small(folder, name, files)
        _tidy_at_exit(folder.absolute())
    return pl.concat(blocks)[places]


def _places(keys: pl.DataFrame, blocks: list[pl.DataFrame]) -> pl.Series:
    """Where each key stands in the blocks, or null. Two runs at once may both have stored it."""
    held = pl.concat([keys.clear(), *(block.select("key") for block in blocks)])
    held = held.with_row_index().unique("key")
    return keys.join(held, "key", "left", maintain_order="left")["index"]


def _files_with(keys: pl.DataFrame, folder: Path, name: str) -> dict[Path, pl.DataFrame]:
    """The shelf's files that hold any of the keys. They count as used today."""
    paths = []
    with suppress(OSError):
        paths = list(folder.glob(f"{name}-*.rows")) if keys.height else []
    files = [file for file in zip(paths, thread_map(_checked, paths), strict=True) if file[1]]
    held = thread_map(lambda file: pl.read_ipc(file[1], columns=["key"]), files)
    ends, places = np.cumsum([rows.height for rows in held]), _places(keys, held).drop_nulls()
    used = [files[at] for at in np.unique(np.searchsorted(ends, places.to_numpy(), "right"))]
    for path, _ in used:
        with suppress(OSError):
            os.utime(path)
    return dict(thread_map(lambda file: (file[0], pl.read_ipc(file[1])), used))


def _checked(path: Path) -> bytes:
    """A file's content, or nothing if it is damaged."""
    with suppress(OSError):
        with path.open("rb") as file:
            checksum, data = file.read(4), file.read()
        if data and checksum == _checksum(data):
            return data
        path.unlink()
    return b""


def _store(folder: Path, name: str, rows: pl.DataFrame) -> bool:
    with suppress(OSError):
        if rows.height:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            data = rows.write_ipc(None, compression="lz4").getvalue()
            with atomic_write(folder / f"{name}-{secrets.token_hex(8)}.rows") as file:
                os.chmod(file.name, 0o600)  # noqa: PTH101 - it holds the user's code
                file.write(_checksum(data))
                file.write(data)
        return True
    return False


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _join_small(folder: Path, name: str, files: dict[Path, pl.DataFrame]) -> None:
    small = {path: rows for path, rows in files.items() if rows.estimated_size() < _SMALL_FILE}
    if len(small) > _MOST_SMALL_FILES and _store(folder, name, pl.concat(small.values())):
        for path in small:
            with suppress(OSError):
                path.unlink()


@cache  # once in a process is enough
def _tidy_at_exit(folder: Path) -> None:
    """Any sooner, it could remove what this run has yet to read."""
    atexit.register(_remove_unused, folder)


def _remove_unused(folder: Path) -> None:
    """Only our files and their drafts, since the folder may hold others."""
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                if (
                    _OURS.fullmatch(path.name)
                    and path.stat().st_mtime < time.time() - MAX_UNUSED_SECONDS
                ):
                    path.unlink()
