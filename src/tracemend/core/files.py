"""Write files atomically, and locate the data folder."""

import glob
import os
import secrets
import shutil
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from tracemend.core.errors import InputError

STANDARD_OUTPUT = Path("/dev/stdout")  # on Windows too, which has no such file

_REPLACE_PAUSES = (0.01, 0.05, 0.2, 0.5) if sys.platform == "win32" else ()  # in seconds


def check_writable(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output path that is a folder, lies in none, or is one of the inputs."""
    if path.is_dir() or not (path.parent.is_dir() or path == STANDARD_OUTPUT):
        raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
    if path.is_file() and any(source.is_file() and path.samefile(source) for source in inputs):
        raise InputError(
            f"{path}: this is also an input and would be lost; give --out another name"
        )


@contextmanager
def atomic_write(path: Path, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block ends without an error.

    A `durable` file is flushed to the disk first, so that it survives a power cut.
    """
    if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
        with path.open("wb") as file:
            yield file
        return
    path = Path(os.path.realpath(path))
    temp_file = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with temp_file.open("xb") as file:
            if path.exists():
                shutil.copymode(path, temp_file)
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        _replace(temp_file, path)
    finally:
        temp_file.unlink(missing_ok=True)


def _replace(new: Path, old: Path) -> None:
    """Replace a file. Windows refuses while a reader, such as a virus scanner, has it open."""
    for pause in _REPLACE_PAUSES:
        with suppress(PermissionError):
            new.replace(old)
            return
        time.sleep(pause)
    new.replace(old)


def remove_temp_files(path: Path) -> None:
    """Remove the temporary files that killed writers of `path` left. No writer may be active."""
    for temp_file in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
        temp_file.unlink(missing_ok=True)


def data_folder() -> Path:
    """Return the folder for data that, unlike the cache, must be kept."""
    return Path(os.environ.get("TRACEMEND_DATA") or platformdirs.user_data_dir("tracemend"))
