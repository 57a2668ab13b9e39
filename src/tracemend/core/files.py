"""Write a file whole, or not at all."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

from tracemend.core.errors import InputError

# MERGED:
# Write a file whole, or not at all.


def check_writable(path: Path, inputs: Iterable[Path]) -> None:
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
    if path.is_file() and any(source.is_file() and path.samefile(source) for source in inputs):
        raise InputError(
            f"{path}: this is also an input and would be lost; give --out another name"
        )


@contextmanager
def atomic_write(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error.

    A durable one is on the disk before it does, and so outlasts a power cut.
    """
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_temp_files(path: Path) -> None:
    """Remove what killed writers of `path` left beside it. No other may be at work."""
    for draft in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        draft.unlink(missing_ok=True)


# MERGED:
# Where things are kept that are no cache.


def data_folder() -> Path:
    return Path(os.environ.get("TRACEMEND_DATA") or platformdirs.user_data_dir("tracemend"))
