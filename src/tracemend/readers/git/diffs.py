"""Read what each commit changed: its paths and, within limits, its changed lines."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from tracemend.core.artifacts import STRING_LIST
from tracemend.core.cache import cached_rows
from tracemend.core.errors import InputError
from tracemend.core.parallel import thread_imap
from tracemend.core.progress import progress
from tracemend.readers.git.repository import Repository, commit_batches

MAX_PATHS = 200
_MAX_DIFFED_FILES = 50
DIFF_BYTES = 8000
DIFF_BYTES_PER_FILE = 3000

_LONG_HISTORY = 1 << 16  # commits
_SCHEMA = pl.Schema(
    {
        "key": pl.String(),
        "paths": STRING_LIST,
        "diff": pl.String(),
        "change": pl.String(),
        "blobs": pl.String(),
        "provisional": pl.Boolean(),  # something was missing that a later fetch may bring
    }
)
VENDORED_OR_GENERATED = re.compile(
    rb"(?:^|/)(?:node_modules|bower_components|vendor|third[_-]?party|\.yarn)/"
    rb"|(?:\.min\.(?:js|css)|\.map|\.lock|-lock\.(?:json|yaml)|go\.sum)\"?$"
)
_HUNK_POSITION = re.compile(rb"\n@@ [^@]*@@")
_NEW_BLOB = re.compile(rb"\nindex \w+\.\.(\w+)")
_HUNK_HEADER = re.compile(rb"\n@@ .*")
_DIFF_TREE = ("diff-tree", "--stdin", "-r", "--root", "--always")
LIST_FILES = (*_DIFF_TREE, "--raw", "-z", "--no-renames", "--no-abbrev")


def read_changes(
    repository: Repository, commits: pl.DataFrame, needs_diff: pl.Expr
) -> pl.DataFrame:
    """Return the paths and the diff of each commit, or nulls unless `needs_diff` selects it.

    `commits` are those of `read_log`. Results are cached. A merge is compared with its first
    parent, so that it stands for the commits it brings in.
    """
    is_needed = commits.with_columns(is_needed=needs_diff)["is_needed"].fill_null(False)
    parent = pl.col("parents").list.first()
    wanted = commits.filter(is_needed).select(
        "position",
        "tree",
        parent=parent,
        key=pl.concat_str("id", parent, separator=" ", ignore_nulls=True),
    )
    max_bytes = max_diff_bytes(commits.height)

    def read(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        yield _SCHEMA.to_frame()
        if new.is_empty():
            return
        trees = commits.select(parent="id", parent_tree="tree")
        new = (
            new.join(trees, "parent", "left").sort("position").select("tree", "parent_tree", "key")
        )
        with progress("Reading commits", new.height) as advance:
            yield from thread_imap(
                lambda rows: _read_batch(repository, new[rows], max_bytes, advance),
                commit_batches(new.height),
            )

    limits = (MAX_PATHS, _MAX_DIFFED_FILES, max_bytes, DIFF_BYTES_PER_FILE)
    namespace = f"changes 3 {limits} {repository.namespace}"
    changes = cached_rows(namespace, wanted, read).drop("key")
    if wanted.height == commits.height:
        return changes
    return changes[pl.select(pl.when(is_needed).then(is_needed.cum_sum() - 1)).to_series()]


def max_diff_bytes(commits: int) -> int:
    """Return how many bytes of each diff are kept in a history of this length.

    Past a long history it halves as that doubles, so all diffs never exceed half a gigabyte.
    """
    return DIFF_BYTES >> (max(commits - 1, 0) // _LONG_HISTORY).bit_length()


@dataclass
class _Change:
    """What has been read so far of one commit's changes."""

    key: str  # the commit, then its first parent if it has one
    paths: list[bytes] = field(default_factory=list)
    blobs: dict[bytes, list[str]] = field(default_factory=dict)  # by path, for the files to diff
    added: set[str] = field(default_factory=set)  # the blobs of all files after the commit
    removed: set[str] = field(default_factory=set)  # and those before it
    diff: bytes | None = None
    identity: str | None = None  # equal for a commit and its cherry-picks
    trimmed: bool = False  # some files must be kept out of the diff
    incomplete: bool = False

    def set_diff(self, files: list[tuple[str, bytes]], max_bytes: int) -> None:
        """Keep the start of each file's hunks, without their positions."""
        hunks = [own for _, own in files]
        self.added.difference_update(blob for blob, _ in files)
        share = min(DIFF_BYTES_PER_FILE, max_bytes // max(len(hunks), 1))
        kept = b"".join(file[:share].rstrip() for file in hunks)
        self.diff = _HUNK_POSITION.sub(b"\n@@", kept).lstrip()
        if hunks:
            # Hash the uncut lines, because where the cut falls depends on the positions.
            lines = [_HUNK_HEADER.sub(b"", file).rstrip() for file in hunks]
            whole = b"\n".join([*self.paths, *lines])
            self.identity = hashlib.sha1(whole, usedforsecurity=False).hexdigest()

    def hash_undiffed(self) -> str | None:
        """Hash the new contents that `identity` leaves out, such as those of binary files."""
        blobs = sorted(self.added - self.removed)  # a moved file has no new content
        if self.incomplete or not (blobs or (self.paths and not self.identity)):
            return None
        whole = b"\n".join([*self.paths, *map(str.encode, blobs)])
        return hashlib.sha1(whole, usedforsecurity=False).hexdigest()


def _read_batch(
    repository: Repository, commits: pl.DataFrame, max_bytes: int, advance: Callable[[int], None]
) -> pl.DataFrame:
    absent = repository.missing_objects({*commits["tree"], *commits["parent_tree"].drop_nulls()})
    changes = [
        # A shallow clone's oldest commit would seem to add every file.
        _Change(key, incomplete=key in repository.shallow or not absent.isdisjoint(trees))
        for *trees, key in commits.iter_rows()
    ]
    listed = _list_readable(repository, [change for change in changes if not change.incomplete])
    _drop_missing_blobs(repository, listed)

    whole = [change for change in listed if not change.trimmed]
    for change, hunks in zip(whole, _read_hunks(repository, whole), strict=True):
        change.set_diff(hunks, max_bytes)
        advance(1)
    for change in listed:
        if change.trimmed and change.blobs:
            (hunks,) = _read_hunks(repository, [change], only=change.blobs)
            change.set_diff(hunks, max_bytes)
    advance(len(changes) - len(whole))
    rows = pl.DataFrame(
        map(_to_row, changes), schema=_SCHEMA | {"paths": pl.String()}, orient="row"
    )
    return rows.with_columns(pl.col("paths").str.extract_all(r"[^\x00]+"))


def _list_readable(repository: Repository, changes: list[_Change]) -> list[_Change]:
    """List the changed files. Git stops at a missing subtree, so bisect to find its commits."""
    try:
        _list_files(repository, changes)
    except InputError:
        for change in changes:
            change.paths, change.blobs, change.trimmed = [], {}, False
        if half := len(changes) // 2:
            parts = changes[:half], changes[half:]
            return [change for part in parts for change in _list_readable(repository, part)]
        for change in changes:
            change.incomplete = True
        return []
    return changes


def _list_files(repository: Repository, changes: list[_Change]) -> None:
    fields = repository.stream_git(*LIST_FILES, lines=(c.key for c in changes), separator=b"\0")
    upcoming = iter(changes)
    for entry in fields:
        if not entry.startswith(b":"):
            change = next(upcoming)
            continue
        path = next(fields)
        if len(change.paths) < MAX_PATHS:
            change.paths.append(path)
        old_mode, new_mode, old, new, status = entry[1:].decode().split()
        change.removed.add(old)
        if status != "D":
            change.added.add(new)
        if len(change.blobs) == _MAX_DIFFED_FILES or VENDORED_OR_GENERATED.search(path):
            change.trimmed = True
            continue
        sides = ((old_mode, old), (new_mode, new))
        change.blobs[path] = [blob for mode, blob in sides if mode not in ("000000", "160000")]


def _drop_missing_blobs(repository: Repository, changes: list[_Change]) -> None:
    """Leave out the files whose contents are missing, since git stops at the first of them."""
    needed = {blob for change in changes for blobs in change.blobs.values() for blob in blobs}
    if absent := repository.missing_objects(needed):
        for change in changes:
            present = {path: ids for path, ids in change.blobs.items() if absent.isdisjoint(ids)}
            if len(present) < len(change.blobs):
                change.blobs, change.trimmed, change.incomplete = present, True, True


def _read_hunks(
    repository: Repository, changes: list[_Change], only: Iterable[bytes] = ()
) -> Iterator[list[tuple[str, bytes]]]:
    """Yield each change's files as their new blob and hunks. Moved and deleted ones have none."""
    options = ("--format=%x00%H", "-U0", "-M100%", "-D", "--full-index")
    patches = repository.stream_git(
        *("--literal-pathspecs", *_DIFF_TREE, *options, "--"),
        *map(os.fsdecode, only),
        lines=(change.key for change in changes),
        separator=b"\n\0",  # a NUL within a changed line comes after that line's + or -
    )
    for patch in patches:
        files = patch.split(b"\ndiff --git ")
        starts = ((file, file.find(b"\n@@ ")) for file in islice(files, 1, None))
        yield [(_new_blob(file[:start]), file[start:]) for file, start in starts if start >= 0]


def _new_blob(header: bytes) -> str:
    found = _NEW_BLOB.search(header)
    return found[1].decode() if found else ""


def _to_row(change: _Change) -> tuple[str, str, str | None, str | None, str | None, bool]:
    paths = b"\0".join(change.paths).decode(errors="replace")  # lists are slow to hand to polars
    diff = None if change.diff is None else change.diff.decode(errors="replace")
    return change.key, paths, diff, change.identity, change.hash_undiffed(), change.incomplete
