"""Handle file names in the ways that differ between Linux, macOS and Windows."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from tracemend.core.errors import InputError

# A part of a path with a forbidden character, a final dot or space, or the name of a device.
_INVALID_ON_WINDOWS = re.compile(
    r'[\0-\x1f<>:"|?*\\]|[. ](?:/|$)'
    r"|(?:^|/)(?:con|prn|aux|nul|com[1-9]|lpt[1-9]|conin\$|conout\$) *(?:[./]|$)",
    re.IGNORECASE,
)


def decode_path(data: bytes) -> str:
    """Decode file names that git or a file gives. `os.fsdecode` fails on Windows for non-UTF-8."""
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def is_valid_path(path: str) -> bool:
    """Whether this system can create a file at a relative path, which is written with `/`."""
    return sys.platform != "win32" or not _INVALID_ON_WINDOWS.search(path)


def relative_path(path: Path | str, start: Path = Path()) -> str:
    """Return a path from a folder, with `/`. One on another Windows drive stays absolute."""
    try:
        return Path(os.path.relpath(path, start)).as_posix()
    except ValueError:
        return Path(path).absolute().as_posix()


def common_path(paths: Iterable[Path]) -> Path:
    """Return the longest path that all of these absolute paths start with."""
    try:
        return Path(os.path.commonpath(list(paths)))
    except ValueError:
        raise InputError("the files are on several drives; export one drive at a time") from None
