"""Rows that were costly to compute, kept under a key made from their content.

The cache never changes a result. A shelf that is absent, damaged or unwritable only costs time.
"""

import hashlib
import io
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import platformdirs
import polars as pl

from tracemend.core.files import replacing


def cached_rows(
    shelf: str, wanted: pl.DataFrame, compute: Callable[[pl.DataFrame], pl.DataFrame]
) -> pl.DataFrame:
    """One computed row for each row of `wanted`, in order, matched by the column `key`.

    `compute` gets the rows of `wanted` that the shelf lacks, and returns a row for each, with its
    `key`. Rows that it marks `provisional` are used now and computed again next time.
    """
    path = _folder() / hashlib.sha256(os.fsencode(f"{pl.__version__} {shelf}")).hexdigest()[:32]
    rows = _load(path)
    lacking = wanted if rows is None else wanted.join(rows, "key", "anti", maintain_order="left")
    if rows is None or lacking.height:
        fresh = compute(lacking.unique("key", maintain_order=True))
        rows = fresh if rows is None else pl.concat([rows, fresh])
        settled = ~pl.col("provisional") if "provisional" in fresh.columns else pl.lit(True)
        if fresh.filter(settled).height:
            _store(path, rows.filter(settled))
    return wanted.select("key").join(rows, "key", "left", maintain_order="left")


def _folder() -> Path:
    return Path(os.environ.get("TRACEMEND_CACHE") or platformdirs.user_cache_dir("tracemend"))


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)


def _load(path: Path) -> pl.DataFrame | None:
    with suppress(OSError), path.open("rb") as file:
        checksum, data = file.read(4), file.read()
        if data and checksum == _checksum(data):
            return pl.read_ipc(io.BytesIO(data))
    return None


def _store(path: Path, rows: pl.DataFrame) -> None:
    data = rows.write_ipc(None, compression="lz4").getvalue()
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            os.chmod(file.name, 0o600)  # noqa: PTH101 - it holds the user's code
            file.write(_checksum(data))
            file.write(data)
