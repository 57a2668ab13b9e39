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

_MAX_UNUSED_SECONDS = 30 * DAY
_SMALL_BYTES = 100_000
_MAX_SMALL_FILES = 8  # any more are merged into one
_CACHE_FILE = re.compile(r"\.?[0-9a-f]{32}-[0-9a-f]{16}\.rows(\.[0-9a-f]{8}\.tmp)?")


def cached_rows(
    namespace: str, wanted: pl.DataFrame, compute: Callable[[pl.DataFrame], Iterable[pl.DataFrame]]
) -> pl.DataFrame:
    """Return a computed row for each row of `wanted`, in order, matched by the column `key`.

    `compute` gets the rows of `wanted` that the namespace lacks. It yields a row for each, with its
    `key`, in one or more blocks. Rows that it marks `provisional` are computed again next time.
    """
    prefix = hashlib.sha256(os.fsencode(f"{pl.__version__} {namespace}")).hexdigest()[:32]
    folder = Path(os.environ.get("TRACEMEND_CACHE") or platformdirs.user_cache_dir("tracemend"))
    keys = wanted.select("key")
    files = _read_files_with(keys, folder, prefix)
    blocks = list(files.values())
    positions = _find_keys(keys, blocks)
    if not blocks or positions.has_nulls():
        for block in compute(wanted.filter(positions.is_null()).unique("key", maintain_order=True)):
            blocks.append(block)
            _store(folder, prefix, block.remove("provisional") if "provisional" in block else block)
        positions = _find_keys(keys, blocks)
        _merge_small_files(folder, prefix, files)
        _clean_up_at_exit(folder.absolute())
    return pl.concat(blocks)[positions]


def _find_keys(keys: pl.DataFrame, blocks: list[pl.DataFrame]) -> pl.Series:
    """Return each key's position in the blocks, or null. Concurrent runs may store a key twice."""
    stored = pl.concat([keys.clear(), *(block.select("key") for block in blocks)])
    stored = stored.with_row_index().unique("key")
    return keys.join(stored, "key", "left", maintain_order="left")["index"]


def _read_files_with(keys: pl.DataFrame, folder: Path, prefix: str) -> dict[Path, pl.DataFrame]:
    """Read the namespace's files that hold any of the keys, and mark them as used now."""
    paths = []
    with suppress(OSError):
        paths = list(folder.glob(f"{prefix}-*.rows")) if keys.height else []
    contents = thread_map(_read_verified, paths)
    files = [(path, data) for path, data in zip(paths, contents, strict=True) if data]
    stored = thread_map(lambda file: pl.read_ipc(file[1], columns=["key"]), files)
    ends = np.cumsum([rows.height for rows in stored])
    positions = _find_keys(keys, stored).drop_nulls().to_numpy()
    used = [files[at] for at in np.unique(np.searchsorted(ends, positions, "right"))]
    for path, _ in used:
        with suppress(OSError):
            os.utime(path)
    return dict(thread_map(lambda file: (file[0], pl.read_ipc(file[1])), used))


def _read_verified(path: Path) -> bytes:
    """Return a file's content. A damaged file is deleted, and gives no bytes."""
    with suppress(OSError):
        with path.open("rb") as file:
            checksum, data = file.read(4), file.read()
        if data and checksum == _checksum(data):
            return data
        path.unlink()
    return b""


def _store(folder: Path, prefix: str, rows: pl.DataFrame) -> bool:
    with suppress(OSError):
        if rows.height:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            data = rows.write_ipc(None, compression="lz4").getvalue()
            with atomic_write(folder / f"{prefix}-{secrets.token_hex(8)}.rows") as file:
                os.chmod(file.name, 0o600)  # noqa: PTH101 - it holds the user's code
                file.write(_checksum(data))
                file.write(data)
        return True
    return False


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _merge_small_files(folder: Path, prefix: str, files: dict[Path, pl.DataFrame]) -> None:
    small = {path: rows for path, rows in files.items() if rows.estimated_size() < _SMALL_BYTES}
    if len(small) > _MAX_SMALL_FILES and _store(folder, prefix, pl.concat(small.values())):
        for path in small:
            with suppress(OSError):
                path.unlink()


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
