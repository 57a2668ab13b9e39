"""Give the readers an input's files as they were at one end of a range.

The files are copied from git's objects to a temporary folder, read there, and then count as the
input itself. So ids, the cache and today's config serve every revision alike.
"""

import logging
import os
from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

from tracemend.core.errors import EmptyInputError, InputError, printable
from tracemend.core.paths import relative_path
from tracemend.readers.documents.splitting import ParsedFiles
from tracemend.readers.git.copies import CloneCopy
from tracemend.readers.git.ranges import RangeEnds, Revision, find_range_ends
from tracemend.readers.git.repository import Repository, find_work_tree, open_repository, run_git
from tracemend.readers.input import FileFilter, FileVersions

log = logging.getLogger(__name__)

_Read = TypeVar("_Read")


class DocumentRange:
    """A range over the documents of one or more clones.

    `ranges` has the range of each clone, and under None that of all the others. Without that
    entry, and unless it `needs_git`, a document which is in none of those clones is read as it is
    today. `find_ends` reads a range as it was written, and messages name the `option` that gave it.
    """

    def __init__(
        self,
        ranges: Mapping[Path | None, str],
        find_ends: Callable[[Repository, str], RangeEnds] = find_range_ends,
        *,
        option: str = "--range",
        needs_git: bool = False,
    ) -> None:
        self._ranges, self._find_ends, self._option = ranges, find_ends, option
        self._needs_git = needs_git or None in ranges
        self._clones: dict[Path, CloneCopy] = {}
        self._resources = ExitStack()
        self._empty: set[tuple[Path, bool]] = set()  # each input that had nothing, and its end
        self._parsed = ParsedFiles()
        self.before: FileVersions = _RangeEnd(self, self._parsed, is_after=False)
        self.after: FileVersions = _RangeEnd(self, self._parsed, is_after=True)

    @property
    def ends(self) -> list[RangeEnds]:
        """What was compared in each clone that held an input."""
        return [clone.ends for clone in self._clones.values()]

    def warn_of_uncommitted(self) -> None:
        for file in (file for clone in self._clones.values() for file in clone.uncommitted):
            log.warning(
                "%s has changes that are not committed, and so lie outside the range; "
                "a revision alone, as in --range HEAD, is compared with the work tree",
                printable(relative_path(file)),
            )

    def close(self) -> None:
        self._resources.close()

    def read(
        self, path: Path, reader: Callable[[Path], _Read], is_wanted: FileFilter, *, is_after: bool
    ) -> _Read | None:
        """Read an input at one end of the range. The result is None if it had nothing there."""
        clone = self._open_clone(path)
        revision = clone and (clone.ends.after if is_after else clone.ends.before)
        if not (clone and revision):
            return reader(path)
        copy = clone.copy(path, revision, is_wanted)
        try:
            if copy.exists():
                return reader(copy)
            problem = f"{path}: nothing to read at either end of the range; check the revisions"
        except InputError as error:
            problem = printable(f"at {revision.name}: {error}".replace(str(copy), str(path)))
            if not isinstance(error, EmptyInputError):
                raise InputError(problem) from None
        if (path, not is_after) in self._empty:
            raise EmptyInputError(problem)
        self._empty.add((path, is_after))
        return None

    def include(self, path: Path) -> None:
        """Open the clone of a file that is no input, so that `read_file` finds it."""
        self._open_clone(path)

    def read_file(self, path: Path, *, is_after: bool) -> tuple[bytes, Revision] | None:
        """Return a file's content at one end, which may be empty. None stands for today's."""
        top = _find_clone(path, stop_at=self._ranges)
        clone = self._clones.get(top) if top else next(iter(self._clones.values()), None)
        if not (clone and (revision := clone.ends.after if is_after else clone.ends.before)):
            return None
        return (clone.read_file(path, revision) if top else b""), revision

    def _open_clone(self, path: Path) -> CloneCopy | None:
        top = _find_clone(path, stop_at=self._ranges)
        if top is None or not (written := self._ranges.get(top) or self._ranges.get(None)):
            if self._needs_git:
                raise InputError(
                    f"{path}: not in a git repository, so {self._option} has no revisions of it "
                    f"to compare; leave {self._option} out"
                )
            return None
        if top not in self._clones:
            repository = self._resources.enter_context(open_repository(top))
            ends = self._find_ends(repository, written)
            self._clones[top] = CloneCopy(repository, ends, self._resources, self._parsed.forget)
        if self._clones[top].has(path):
            return self._clones[top]
        if self._needs_git:
            remedy = (
                f"commit it, or leave {self._option} out" if path.exists() else "check the path"
            )
            raise InputError(f"{path}: not in git, so {self._option} cannot compare it; {remedy}")
        return None


def find_nearest_clone(path: Path) -> Path | None:
    """Return the innermost clone that holds a path, which need not exist today."""
    path = path.resolve()
    return find_work_tree(next(folder for folder in (path, *path.parents) if folder.is_dir()))


def _find_clone(path: Path, stop_at: Collection[Path | None]) -> Path | None:
    """Return the clone that holds a path. A submodule of this clone counts as a part of it."""
    top = find_nearest_clone(path)
    if top is None or top in stop_at or Path.cwd().resolve().is_relative_to(top):
        return top
    above = run_git(top, "rev-parse", "--show-superproject-working-tree").stdout.strip()
    return _find_clone(Path(os.fsdecode(above)), stop_at) if above else top


class _RangeEnd(FileVersions):
    def __init__(self, range: DocumentRange, parsed: ParsedFiles, *, is_after: bool) -> None:
        self.range, self.parsed, self.is_after = range, parsed, is_after

    def read(
        self, path: Path, reader: Callable[[Path], _Read], is_wanted: FileFilter = bool
    ) -> _Read | None:
        return self.range.read(path, reader, is_wanted, is_after=self.is_after)
