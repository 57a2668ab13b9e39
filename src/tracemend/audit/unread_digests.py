"""Record what each unread part of the requirements holds, so that two revisions can be compared."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from tracemend.readers.documents.outline import Unread, find_line
from tracemend.readers.documents.purpose import is_accessory
from tracemend.readers.input import FileFilter, FileVersions, Input

_Read = TypeVar("_Read")


class UnreadDigests:
    """A digest of each unread part, which stays the same when the part only moves.

    A part that cannot be opened, or that lies behind a symbolic link, has none.
    """

    def __init__(self) -> None:
        self.by_place: dict[tuple[str, str], str] = {}  # by its finding's `place` and `note`

    def record_from(self, versions: FileVersions) -> FileVersions:
        """Return the same version of the files, but record the digests as it is read."""
        return _RecordedVersions(versions, self)

    def add(self, input: Input, copy: Path) -> None:
        """Record the unread parts of an input whose files lie at `copy`."""
        folder, read = copy if copy.is_dir() else copy.parent, cache(_read_content)
        starts = set(input.rows.select("paths", "id_line").explode("paths").iter_rows())
        starts |= {(unread.path, find_line(unread.location)) for unread in input.unread}
        for unread in input.unread:
            with suppress(OSError):
                content = _select_content(unread, read(folder / unread.path), starts)
                digest = hashlib.sha256(content).hexdigest()
                self.by_place[input.place_of(unread), unread.reason] = digest


class _RecordedVersions(FileVersions):
    def __init__(self, versions: FileVersions, digests: UnreadDigests) -> None:
        self._versions, self._digests, self.parsed = versions, digests, versions.parsed

    def read(
        self, path: Path, reader: Callable[[Path], _Read], is_wanted: FileFilter = bool
    ) -> _Read | None:
        def read_and_record(copy: Path) -> _Read:
            found = reader(copy)
            if isinstance(found, Input) and found.holds_requirements and found.unread:
                self._digests.add(found, copy)
            return found

        return self._versions.read(path, read_and_record, is_wanted)


def _select_content(unread: Unread, content: bytes, starts: set[tuple[str, int | None]]) -> bytes:
    """Return what stands for an unread part: its id, its own lines, or else all of its file.

    `starts` has the file and the line of each requirement and each unread part.
    """
    if unread.id:
        return f"id {unread.id}".encode(errors="replace")
    if not (unread.is_passage and (first := find_line(unread.location))):
        return content
    lines = content.split(b"\n")
    own = takewhile(
        lambda at: at == first or (lines[at - 1].strip() and (unread.path, at) not in starts),
        range(first, len(lines) + 1),
    )
    return b" ".join(word for at in own for word in lines[at - 1].split()) or content


def _read_content(path: Path) -> bytes:
    """Return a file's bytes with git's line ends, or the digests of a folder's files."""
    if path.is_symlink():
        raise OSError("what a link leads to has no revisions")
    if not path.is_dir():
        return path.read_bytes().replace(b"\r\n", b"\n")
    files = (each for each in path.rglob("*") if each.is_file())
    wanted = (file for file in files if not is_accessory(file.relative_to(path).as_posix()))
    return b"".join(sorted(hashlib.sha256(_read_content(file)).digest() for file in wanted))
