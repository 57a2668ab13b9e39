"""The limit on what Word files, workbooks and ReqIF archives unpack to."""

import io
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from tracemend.core.errors import InputError

LARGEST_UNPACKED_MB = 1000


def check_size(place: Path | str, size: int) -> None:
    if size > LARGEST_UNPACKED_MB * 10**6:
        raise InputError(
            f"{place}: over {LARGEST_UNPACKED_MB:,} MB when unpacked; save it in parts"
        )


def check_expansion(path: Path, data: bytes) -> None:
    """By the sizes that the archive lists. A damaged one is for its own reader to refuse."""
    size = 0
    with (
        suppress(BadZipFile, NotImplementedError, ValueError),
        ZipFile(io.BytesIO(data)) as archive,
    ):
        size = sum(member.file_size for member in archive.infolist())
    check_size(path, size)
