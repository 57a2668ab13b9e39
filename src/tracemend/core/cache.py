"""A disk cache of rows that are costly to compute, keyed by their content.

The cache never changes a result. A file that is absent, damaged or unwritable only costs time. New
rows go into new files, so adding a few costs little and an interrupted run keeps its work.
"""

import atexit
import hashlib
import os
import re
import secrets
import time
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import compress
from pathlib import Path
from typing import TypeAlias

import numpy as np
import platformdirs
import polars as pl

from tracemend.core.artifacts import DAY
from tracemend.core.files import atomic_write
from tracemend.core.parallel import thread_map

_MAX_UNUSED_SECONDS = 30 * DAY
_SMALL_BYTES = 100_000
_MAX_SMALL_FILES = 8  # any more are merged into one
_CACHE_FILE = re.compile(r"\.?[0-9a-f]{32}-[0-9a-f]{16}\.rows(\.[0-9a-f]{8}\.tmp)?")

_Compute: TypeAlias = Callable[[pl.DataFrame], Iterable[pl.DataFrame]]


def cached_rows(namespace: str, wanted: pl.DataFrame, compute: _Compute) -> pl.DataFrame:
    """Return a computed row for each row of `wanted`, in order, matched by the column `key`.

    `compute` gets the rows of `wanted` that the namespace lacks. It yields a row for each, with its
    `key`, in one or more blocks. Rows that it marks `provisional` are computed again next time.
    """
    return RowCache(namespace).get(wanted, compute)


class RowCache:
    """The rows of one namespace. Its files are read once, when they are first needed."""

    def __init__(self, namespace: str) -> None:
        self._prefix = hashlib.sha256(os.fsencode(f"{pl.__version__} {namespace}")).hexdigest()[:32]
        folder = os.environ.get("TRACEMEND_CACHE") or platformdirs.user_cache_dir("tracemend")
        self._folder = Path(folder)

    def read_columns(self, *names: str) -> pl.DataFrame | None:
        """Return `key` and other columns of all stored rows, or None if there are none."""
        blocks = self._read_blocks(names)
        if not blocks:
            return None
        return pl.concat(blocks).filter(pl.col("key").is_first_distinct())

    def get(self, wanted: pl.DataFrame, compute: _Compute) -> pl.DataFrame:
        """Return a row for each row of `wanted`, as `cached_rows` does."""
        keys = wanted.select("key")
        files, positions = self._read_files_with(keys)
        blocks = list(files.values())
        if not blocks or positions.has_nulls():
            is_new, stored = positions.is_null(), len(blocks)
            for block in compute(wanted.filter(is_new).unique("key", maintain_order=True)):
                blocks.append(block)
                self._store(block.remove("provisional") if "provisional" in block else block)
            found = _find_keys(keys.filter(is_new), blocks[stored:])
            positions.scatter(is_new.arg_true(), found + sum(map(len, blocks[:stored])))
            self._merge_small_files(files)
            _clean_up_at_exit(self._folder.absolute())
        rows = pl.concat(blocks).rechunk()  # rows are taken ten times as fast from one chunk
        del blocks, files
        return rows[positions]

    @cached_property
    def _contents(self) -> dict[Path, bytes]:
        paths = []
        with suppress(OSError):
            paths = list(self._folder.glob(f"{self._prefix}-*.rows"))
        contents = zip(paths, thread_map(_read_verified, paths), strict=True)
        return {path: data for path, data in contents if data}

    def _read_blocks(self, columns: Sequence[str]) -> list[pl.DataFrame]:
        return thread_map(partial(pl.read_ipc, columns=list(columns)), self._contents.values())

    def _read_files_with(self, keys: pl.DataFrame) -> tuple[dict[Path, pl.DataFrame], pl.Series]:
        """Read the files that hold any of the keys, and find each key's position in their rows."""
        stored = self._read_blocks(["key"]) if keys.height else []
        positions = _find_keys(keys, stored)
        if not stored:
            return {}, positions
        sizes = np.array(list(map(len, stored)))
        file_of_row = np.arange(len(sizes)).repeat(sizes)
        hits = np.bincount(file_of_row[positions.drop_nulls().to_numpy()], minlength=len(sizes))
        used = list(compress(self._contents, hits))
        for path in used:
            with suppress(OSError):
                os.utime(path)  # so that it is not removed as unused
        blocks = thread_map(pl.read_ipc, map(self._contents.__getitem__, used))
        del self._contents
        dropped_before = pl.Series(np.cumsum(hits[file_of_row] == 0), dtype=positions.dtype)
        positions -= dropped_before.gather(positions)
        return dict(zip(used, blocks, strict=True)), positions

    def _store(self, rows: pl.DataFrame) -> bool:
        with suppress(OSError):
            if rows.height:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                data = rows.write_ipc(None, compression="lz4").getvalue()
                path = self._folder / f"{self._prefix}-{secrets.token_hex(8)}.rows"
                with atomic_write(path) as file:
                    os.chmod(file.name, 0o600)  # noqa: PTH101 - it holds the user's code
                    file.write(_checksum(data))
                    file.write(data)
            return True
        return False

    def _merge_small_files(self, files: dict[Path, pl.DataFrame]) -> None:
        small = {path: rows for path, rows in files.items() if rows.estimated_size() < _SMALL_BYTES}
        if len(small) > _MAX_SMALL_FILES and self._store(pl.concat(small.values())):
            for path in small:
                with suppress(OSError):
                    path.unlink()


def _find_keys(keys: pl.DataFrame, blocks: list[pl.DataFrame]) -> pl.Series:
    """Return each key's position in the blocks, or null. Concurrent runs may store a key twice."""
    stored = pl.concat([keys.clear(), *(block.select("key") for block in blocks)]).with_row_index()
    found = keys.join(stored, "key", "left", maintain_order="left")
    if found.height > keys.height:
        found = keys.join(stored.unique("key", keep="first"), "key", "left", maintain_order="left")
    return found["index"]


def _read_verified(path: Path) -> bytes:
    """Return a file's content. A damaged file is deleted, and gives no bytes."""
    with suppress(OSError):
        with path.open("rb") as file:
            checksum, data = file.read(4), file.read()
        if data and checksum == _checksum(data):
            return data
        path.unlink()
    return b""


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


@cache  # once in a process is enough
def _clean_up_at_exit(folder: Path) -> None:
    """Schedule the clean-up. Any sooner, it could remove what this run has yet to read."""
    atexit.register(_remove_unused, folder)


def _remove_unused(folder: Path) -> None:
    """Remove our long unused files, temporary ones too. The folder may hold other files."""
    cutoff = time.time() - _MAX_UNUSED_SECONDS
    with suppress(OSError):
        for path in folder.iterdir():
            with suppress(OSError):
                if _CACHE_FILE.fullmatch(path.name) and path.stat().st_mtime < cutoff:
                    path.unlink()
