"""Read the files of a commit, without touching the work tree or the index."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tracemend.core.paths import decode_path
from tracemend.readers.git.repository import SUBMODULE_MODE, Repository

_LINK_MODE = "120000"
_BLOBS_AT_ONCE = 500
_LFS_POINTER = re.compile(rb"version https://git-lfs\S+\r?\noid sha256:([0-9a-f]{64})\r?\n")


class TreeEntry(NamedTuple):
    """A file, a symbolic link or a submodule in a commit."""

    mode: str
    id: str  # of its content, or of a submodule's commit

    @property
    def is_link(self) -> bool:
        return self.mode == _LINK_MODE

    @property
    def is_submodule(self) -> bool:
        return self.mode == SUBMODULE_MODE


@dataclass(frozen=True)
class FileVersion:
    """The content that a commit gave to a file."""

    path: str
    blob: str
    committed: int  # in seconds since 1970


def list_tree(repository: Repository, commit: str) -> dict[str, TreeEntry]:
    """Return all that a commit holds, by its path from the top of the clone."""
    entries = {}
    for line in repository.stream_git("ls-tree", "-rz", commit, lines=(), separator=b"\0"):
        fields, _, path = decode_path(line).partition("\t")
        mode, _, id = fields.split()
        # Git would not check out such a path either, as it leads out of the folder.
        if {"", "..", ".git"}.isdisjoint(path.lower().replace("\\", "/").split("/")):
            entries[path] = TreeEntry(mode, id)
    return entries


def read_contents(repository: Repository, blobs: Iterable[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each blob with its content. For Git LFS that is the file, if it was downloaded."""
    wanted = list(dict.fromkeys(blobs))
    for start in range(0, len(wanted), _BLOBS_AT_ONCE):
        for blob, content in repository.read_blobs(wanted[start : start + _BLOBS_AT_ONCE]).items():
            if pointer := _LFS_POINTER.match(content):
                id = pointer[1].decode()
                stored = repository.objects.parent / "lfs" / "objects" / id[:2] / id[2:4] / id
                with suppress(OSError):
                    content = stored.read_bytes()
            yield blob, content


def find_other_path(repository: Repository, path: str, known: str, other: str) -> str | None:
    """Return where a file or folder of the commit `known` lies in `other`, if git sees a move."""
    options = ("-r", "-z", "--find-renames=30%", "--diff-filter=R", "--name-status")
    fields = repository.stream_git("diff-tree", *options, known, other, lines=(), separator=b"\0")
    names = map(decode_path, fields)
    places: Counter[str] = Counter()
    for _, own, moved in zip(names, names, names, strict=False):
        if is_within(own, path) and f"/{moved}".endswith(rest := own.removeprefix(path)):
            places[f"/{moved}".removesuffix(rest).removeprefix("/")] += 1
    return max(places, key=places.__getitem__, default=None)


def list_versions(repository: Repository, paths: Iterable[str]) -> list[FileVersion]:
    """List the versions that these files have had up to HEAD, newest first."""
    options = ("-m", "--raw", "--no-abbrev", "--no-renames", "-z", "--format=%ct")
    request = [*(repository.resolve("HEAD") or ()), "--", *(p for p in paths if "\n" not in p)]
    command = ("--literal-pathspecs", "log", "--stdin", *options)
    fields = map(decode_path, repository.stream_git(*command, lines=request, separator=b"\0"))
    versions, committed = [], 0
    for field in fields:
        if not field.lstrip().startswith(":"):
            committed = int(field)
        elif (version := FileVersion(next(fields), field.split()[3], committed)).blob.strip("0"):
            versions.append(version)
    return versions


def is_within(path: str, top: str) -> bool:
    """Whether a path from the top of a clone is `top`, or lies below it. "" is the clone."""
    return not top or path == top or path.startswith(f"{top}/")
