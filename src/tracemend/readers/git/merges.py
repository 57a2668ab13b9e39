"""Find the merges that hold changes of their own, beyond what their parents give.

`git show --remerge-diff` would need git 2.36, and merges every file anew. Here the changes that a
merge brought to its first parent are compared with those of the merged branch. Only a file for
which the two differ is read.
"""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, pairwise
from pathlib import Path
from posixpath import basename, dirname
from typing import NamedTuple, TypeAlias

import polars as pl

from tracemend.core.arrays import slices
from tracemend.core.artifacts import STRING_LIST
from tracemend.core.cache import cached_rows
from tracemend.core.errors import InputError
from tracemend.core.parallel import thread_imap
from tracemend.readers.git.diffs import LIST_FILES, MAX_PATHS
from tracemend.readers.git.repository import (
    CONFLICT_MARKER_LENGTH,
    SUBMODULE_MODE,
    Repository,
    commit_batches,
    open_repository,
)

log = logging.getLogger(__name__)

_SCHEMA = pl.Schema({"key": pl.String(), "paths": STRING_LIST, "provisional": pl.Boolean()})
_MAX_ARGUMENTS = 200  # Windows limits the length of a command line
_MERGES_IN_MEMORY = 50  # whose contested files are held at once
_MIN_SHARED_LINES = 0.4  # of a renamed file; git asks for half of its bytes
_CONFLICT = re.compile(rb"(?ms)^<{%d} .*?^>{%d} [^\n]*" % ((CONFLICT_MARKER_LENGTH,) * 2))


class _File(NamedTuple):
    """One version of a file."""

    mode: str
    blob: str


class _Versions(NamedTuple):
    """A path's file in the merge base, the first parent, the other parent and the merge."""

    base: _File | None
    ours: _File | None
    theirs: _File | None
    merged: _File | None

    @property
    def is_changed_by_both(self) -> bool:
        return len({self.base, self.ours, self.theirs}) == 3

    @property
    def expected(self) -> _File | None:
        """The file that the merge should have, unless both sides changed it."""
        return self.theirs if self.ours == self.base else self.ours


# For each changed path, the file before and after. None stands for no file.
_Diff: TypeAlias = dict[bytes, tuple[_File | None, _File | None]]
_Contested: TypeAlias = dict[bytes, _Versions]
_Span: TypeAlias = tuple[str | None, str]  # an old commit, or None for no files, and a new one


def find_own_changes(path: Path, merges: Sequence[str]) -> dict[str, list[str]]:
    """Return the merges that change something themselves, each with the paths at which it does.

    An added file, an edit outside a conflict and a dropped change all count. Whatever resolves a
    conflict does not.
    """
    if not len(merges):
        return {}
    with open_repository(path) as repository:

        def read(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
            batches = (new["key"][rows].to_list() for rows in commit_batches(new.height))
            return thread_imap(lambda batch: _read_batch(repository, batch), batches)

        wanted = pl.DataFrame({"key": list(merges)})
        found = cached_rows(f"own changes 2 {repository.namespace}", wanted, read)
    if gaps := found["provisional"].sum():
        log.warning(
            "%s lacks some file contents, so %d of its merges could not be searched in full for "
            "changes of their own; clone it without --filter",
            path,
            gaps,
        )
    return {merge: paths for merge, paths, _ in found.iter_rows() if paths}


def _read_batch(repository: Repository, merges: list[str]) -> pl.DataFrame:
    try:
        contested = _find_contested(repository, merges)
    except InputError:  # Git stops at a missing tree, so bisect to find its merges.
        if half := len(merges) // 2:
            return pl.concat(_read_batch(repository, m) for m in (merges[:half], merges[half:]))
        return pl.DataFrame([(merges[0], [], True)], _SCHEMA, orient="row")
    rows: list[tuple[str, list[str], bool]] = []
    rows += [(merge, [], False) for merge in merges if merge not in contested]
    remaining = list(contested.items())
    for part in slices(len(remaining), _MERGES_IN_MEMORY):
        needed = {merge: _blobs_to_read(by_base) for merge, by_base in remaining[part]}
        contents = repository.read_blobs(set(chain(*needed.values())))
        judge = _MergeJudge(repository, contents)
        for merge, by_base in remaining[part]:
            # After merges in both directions there are several bases, and any may explain a file.
            own = sorted(set.intersection(*map(judge.own_paths, by_base)))
            paths = [path.decode(errors="replace") for path in own[:MAX_PATHS]]
            rows.append((merge, paths, not needed[merge] <= contents.keys()))
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _find_contested(repository: Repository, merges: list[str]) -> dict[str, list[_Contested]]:
    """Return, by merge and base, the files that the merge did not simply take from a parent."""
    arguments = ("rev-list", "--stdin", "--no-walk", "--parents")
    listed = repository.stream_git(*arguments, lines=merges, separator=b"\n")
    rows = (line.decode().split() for line in listed)
    parents = {merge: found for merge, *found in rows if len(found) > 1}
    pairs = [(first, other) for first, *others in parents.values() for other in others]
    bases = _find_bases(repository, pairs)
    wanted: list[_Span] = [(found[0], merge) for merge, found in parents.items()]
    wanted += [(base, pair[1]) for pair in pairs for base in bases[pair]]
    diffs = _read_diffs(repository, wanted)

    # Most merges bring in just what their branch changed, and need no further look.
    unequal = {
        merge: (first, others)
        for merge, (first, *others) in parents.items()
        if len(others) > 1
        or all(diffs[first, merge] != diffs[base, others[0]] for base in bases[first, others[0]])
    }
    wanted = [(base, first) for first, rest in unequal.values() for base in bases[first, rest[0]]]
    diffs |= _read_diffs(repository, wanted)

    contested: dict[str, list[_Contested]] = {}
    for merge, (first, (second, *further)) in unequal.items():
        contested[merge] = []
        for base in bases[first, second]:
            files = _list_versions(diffs[base, first], diffs[base, second], diffs[first, merge])
            for other in further:  # Git merges several branches at once only without conflicts.
                for path in diffs[bases[first, other][0], other]:
                    files.pop(path, None)
            if base is None and repository.shallow:  # The base may just not have been fetched.
                files = {p: v for p, v in files.items() if v.merged not in (v.ours, v.theirs)}
            contested[merge].append(files)
    return contested


def _find_bases(
    repository: Repository, pairs: list[tuple[str, str]]
) -> dict[tuple[str, str], Sequence[str | None]]:
    """Return the merge bases of each pair of commits, or `[None]` for unrelated histories."""
    bases: dict[tuple[str, str], Sequence[str | None]] = {}
    for part in slices(len(pairs), _MAX_ARGUMENTS):
        # For each `A...B`, git prints B, A and then each base after a `^`.
        arguments = ["...".join(pair) for pair in pairs[part]]
        printed = b" ".join(
            repository.stream_git("rev-parse", *arguments, lines=(), separator=b"\n")
        )
        found = re.findall(r"\w+ \w+((?: \^\w+)*)", printed.decode())
        for pair, text in zip(pairs[part], found, strict=True):
            bases[pair] = text.replace("^", "").split() or [None]
    return bases


def _read_diffs(repository: Repository, spans: Iterable[_Span]) -> dict[_Span, _Diff]:
    """Read which files differ between each old and new commit."""
    diffs: dict[_Span, _Diff] = {span: {} for span in spans}
    related = [(old, new) for old, new in diffs if old]
    lines = (f"{new} {old}" for old, new in related)
    fields = repository.stream_git(*LIST_FILES, lines=lines, separator=b"\0")
    upcoming = iter(related)
    for entry in fields:
        if not entry.startswith(b":"):
            diff = diffs[next(upcoming)]
            continue
        old_mode, new_mode, old, new, status = entry[1:].decode().split()
        diff[next(fields)] = (
            None if status == "A" else _File(old_mode, old),
            None if status == "D" else _File(new_mode, new),
        )
    for span in diffs.keys() - related:
        for entry in repository.stream_git("ls-tree", "-rz", span[1], lines=(), separator=b"\0"):
            details, _, path = entry.partition(b"\t")
            mode, _, blob = details.decode().split()
            diffs[span][path] = (None, _File(mode, blob))
    return diffs


def _list_versions(ours: _Diff, theirs: _Diff, brought: _Diff) -> _Contested:
    """Combine each side's changes since the base with those that the merge brought to ours."""
    contested = {}
    for path in theirs.keys() | brought.keys():
        base = (theirs.get(path) or ours.get(path) or brought[path])[0]
        our_file, their_file = (diff.get(path, (base, base))[1] for diff in (ours, theirs))
        files = _Versions(base, our_file, their_file, brought.get(path, (base, our_file))[1])
        if files.is_changed_by_both or files.merged != files.expected:
            contested[path] = files
    for path in _moved_with_their_folder(contested, [ours, theirs]):
        del contested[path]
    return contested


def _moved_with_their_folder(contested: _Contested, sides: Iterable[_Diff]) -> set[bytes]:
    """Return both paths of each new file that git put into a folder that the other side renamed."""
    emptied = tuple(
        {dirname(path) + b"/" for side in sides for path, (_, new) in side.items() if not new}
    )
    lost, gained = {}, {}
    for path, files in contested.items():
        if files.expected and not (files.base or files.merged) and path.startswith(emptied):
            lost[path] = (basename(path), files.expected)
        elif files.merged and not files.expected:
            gained[path] = (basename(path), files.merged)
    moved = set(lost.values()) & set(gained.values())
    return {path for path, file in (lost | gained).items() if file in moved}


def _blobs_to_read(by_base: Iterable[_Contested]) -> set[str]:
    """List the contents that are compared. Without a file that both sides changed, none is."""
    return {
        file.blob
        for contested in by_base
        if any(files.is_changed_by_both for files in contested.values())
        for file in chain(*contested.values())
        if file and file.mode != SUBMODULE_MODE
    }


class _MergeJudge:
    """Tells which contested files a merge of the parents' contents explains."""

    def __init__(self, repository: Repository, contents: Mapping[str, bytes]) -> None:
        self._repository, self._contents = repository, contents

    def own_paths(self, contested: _Contested) -> set[bytes]:
        # A file that one side edited and the other deleted is a conflict, or else was renamed.
        deleted = [
            files
            for files in contested.values()
            if files.is_changed_by_both and not (files.ours and files.theirs)
        ]
        return {
            path
            for path, files in contested.items()
            if not (
                self._is_merged(files)
                if files.is_changed_by_both
                else self._is_merged_after_rename(files, deleted)
            )
        }

    def _is_merged(self, files: _Versions) -> bool:
        """Whether a file has both sides' changes, and others only where those conflict."""
        if not (files.ours and files.theirs):
            return True
        texts = [self._contents.get(file.blob) if file else b"" for file in files]
        readable = [text for text in texts if text is not None]
        # Submodules and binary files always conflict.
        if len(readable) < len(texts) or any(b"\0" in text[:8000] for text in readable[:3]):
            return True
        base, ours, theirs, merged = map(_significant_lines, readable)
        # This spares most runs of git. Pairs of lines are counted, so that a moved line shows.
        if _count_neighbours(merged, base) == _count_neighbours(ours, theirs):
            return True
        automatic = self._repository.merge_texts(*readable[:3])
        return _has_in_order(merged, list(map(_significant_lines, _CONFLICT.split(automatic))))

    def _is_merged_after_rename(self, files: _Versions, deleted: Sequence[_Versions]) -> bool:
        """Whether a file that one side added has the edits of the other at its former path."""
        if files.base or not (renamed := files.expected):
            return False
        for former in deleted:
            edited = former.theirs if files.ours else former.ours
            together = _Versions(former.base, renamed, edited, files.merged)
            if edited and self._is_similar(former.base, renamed) and self._is_merged(together):
                return True
        return False

    def _is_similar(self, old: _File | None, new: _File) -> bool:
        if old is None or not self._contents.keys() >= {old.blob, new.blob}:
            return True
        before, after = (set(self._contents[file.blob].splitlines()) for file in (old, new))
        return len(before & after) >= _MIN_SHARED_LINES * max(len(before), len(after))


def _significant_lines(text: bytes) -> list[bytes]:
    """Drop blank lines and line ends, which editors change while a conflict is resolved."""
    return [line for line in map(bytes.rstrip, text.splitlines()) if line]


def _count_neighbours(*texts: list[bytes]) -> Counter[tuple[bytes, bytes]]:
    return Counter(chain.from_iterable(pairwise([b"", *lines, b""]) for lines in texts))


def _has_in_order(lines: list[bytes], parts: list[list[bytes]]) -> bool:
    """Whether the lines are these parts, with anything between each and the next."""
    if len(parts) == 1:
        return lines == parts[0]
    text, first, *middle, last = (b"\n".join([b"", *each, b""]) for each in (lines, *parts))
    if not text.startswith(first):
        return False
    at = len(first) - 1  # The line end after one part may be the one before the next.
    for part in middle:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part) - 1
    return text[at:].endswith(last)
