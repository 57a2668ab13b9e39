"""List the files of a folder that are worth reading, honouring globs and .gitignore files."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

from tracemend.core.errors import InputError, quoted
from tracemend.core.paths import decode_path
from tracemend.readers.git.diffs import VENDORED_OR_GENERATED

# Build output, installed packages and editors' backups, which are rarely committed.
_BUILD_OR_BACKUP_NAME = re.compile(
    r"(?:__pycache__|__MACOSX|site-packages|node_modules|bower_components|\.yarn|.*\.egg-info)/"
    r"|~\$.*|.*~|#.*#"
)
_GENERATED_FOLDER_MARKERS = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")


@dataclass(frozen=True)
class _Glob:
    regex: re.Pattern[str]
    is_positive: bool  # False after a `!`
    folders_only: bool


@dataclass(frozen=True)
class _GlobSet:
    """The globs of one option or one .gitignore file."""

    folder: str  # what they are relative to: an absolute path that ends in `/`
    globs: Sequence[_Glob]

    def match(self, path: str) -> bool | None:
        """Return True if a glob matches, False if a `!` glob does, and None if none does.

        The path is absolute, and ends in `/` if it is a folder.
        """
        is_folder, relative = path.endswith("/"), path.removeprefix(self.folder).rstrip("/")
        for glob in reversed(self.globs):
            if (is_folder or not glob.folders_only) and glob.regex.fullmatch(relative):
                return glob.is_positive
        return None


class SkipReason(Enum):
    EXCLUDED = "excluded"
    NOT_INCLUDED = "files outside --include"
    HIDDEN = "hidden"
    IGNORED = "git-ignored"
    VENDORED = "vendored"
    GENERATED = "generated"
    UNREADABLE = "unreadable folders"
    LINK = "symbolic links"
    DEVICE = "pipes and devices"


@dataclass(frozen=True)
class Skipped:
    """A file that is not to be read, or a folder that was not entered."""

    path: str  # within the listed folder; a folder's ends in `/`
    reason: SkipReason
    is_included: bool  # whether `--include` leaves it in

    @property
    def label(self) -> str:
        """The words under which it is counted, such as `hidden folders`."""
        kind = "folders" if self.path.endswith("/") else "files"
        match self.reason:
            case SkipReason.VENDORED | SkipReason.GENERATED:
                return f"vendored or generated {kind}"
            case SkipReason.EXCLUDED | SkipReason.HIDDEN | SkipReason.IGNORED:
                return f"{self.reason.value} {kind}"
        return str(self.reason.value)


class Folder:
    """A folder, with the globs that choose among its files. Paths are relative to it."""

    def __init__(self, path: Path, include: Sequence[str], exclude: Sequence[str]) -> None:
        self.root = path.resolve()
        self._included = _parse_option_globs("include", include, self.root)
        self._excluded = _parse_option_globs("exclude", exclude, self.root)

    def list_files(self) -> tuple[list[str], list[Skipped]]:
        """Return the files to read, in order, and what is skipped."""
        gitignores = _read_parent_gitignores(self.root)
        entries = list(self._walk(self.root, gitignores, not self._included.globs))
        skipped = [entry for entry in entries if isinstance(entry, Skipped)]
        files = sorted(entry for entry in entries if isinstance(entry, str))
        return files, sorted(skipped, key=lambda entry: entry.path)

    def may_need(self, name: str) -> bool:
        """Whether `--include` leaves a file in, or the file says how its folder is read."""
        own_name = name.rpartition("/")[2]
        if own_name.startswith(".") or any(mark in name for mark in _GENERATED_FOLDER_MARKERS):
            return True
        path = self._included.folder + name
        while self._included.globs and path != self._included.folder:
            if (matched := self._included.match(path)) is not None:
                return matched
            path = path[: path.rindex("/", 0, -1) + 1]
        return not self._included.globs

    def files_within(self, skipped: Skipped) -> Iterator[str]:
        """Yield the files that would be read if a skipped file or folder were taken back."""
        path = self.root / skipped.path
        if skipped.path.endswith("/"):
            entries = self._walk(path, [], skipped.is_included, uses_gitignores=False)
            yield from (entry for entry in entries if isinstance(entry, str))
        elif skipped.is_included and os.path.isfile(path):  # noqa: PTH113 - it never raises
            yield skipped.path

    def _walk(
        self, top: Path, gitignores: list[_GlobSet], is_included: bool, uses_gitignores: bool = True
    ) -> Iterator[str | Skipped]:
        root_prefix = _as_folder_prefix(self.root)
        pending = [(top, gitignores, is_included)]
        while pending:
            here, above, is_here_included = pending.pop()
            prefix = _as_folder_prefix(here)
            gitignores = _read_gitignore(here) + above if uses_gitignores else []
            try:
                entries = sorted(os.scandir(here), key=lambda entry: entry.name)
            except OSError:
                yield Skipped(prefix.removeprefix(root_prefix), SkipReason.UNREADABLE, True)
                continue
            for entry in entries:
                if entry.name in (".git", ".gitignore"):
                    continue
                is_folder = entry.is_dir(follow_symlinks=False)
                path = prefix + entry.name + ("/" if is_folder else "")
                own = self._included.match(path)
                is_included = is_here_included if own is None else own
                reason = _reason_to_skip(entry, path, self._excluded, gitignores)
                if is_folder and not reason:
                    pending.append((here / entry.name, gitignores, is_included))
                elif reason := reason or _reason_to_skip_file(entry, is_included):
                    yield Skipped(path.removeprefix(root_prefix), reason, is_included)
                else:
                    yield path.removeprefix(root_prefix)


def _reason_to_skip(
    entry: os.DirEntry[str], path: str, excluded: _GlobSet, gitignores: Sequence[_GlobSet]
) -> SkipReason | None:
    if (matched := excluded.match(path)) is not None:
        return SkipReason.EXCLUDED if matched else None
    is_folder = path.endswith("/")
    name = f"{entry.name}/" if is_folder else entry.name
    if _BUILD_OR_BACKUP_NAME.fullmatch(name) or (
        is_folder and any(os.path.lexists(path + sign) for sign in _GENERATED_FOLDER_MARKERS)
    ):
        return SkipReason.GENERATED
    if entry.name.startswith("."):
        return SkipReason.HIDDEN
    if _is_ignored(path, gitignores):
        return SkipReason.IGNORED
    return SkipReason.VENDORED if VENDORED_OR_GENERATED.search(os.fsencode(name)) else None


def _reason_to_skip_file(entry: os.DirEntry[str], is_included: bool) -> SkipReason | None:
    if not is_included:
        return SkipReason.NOT_INCLUDED
    if entry.is_symlink():  # its target is outside the folder, or is read anyway
        return SkipReason.LINK
    return None if entry.is_file() else SkipReason.DEVICE


def _as_folder_prefix(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def _parse_option_globs(option: str, texts: Sequence[str], folder: Path) -> _GlobSet:
    globs = []
    for text in texts:
        # Shells complete paths with `./`, which git would never match.
        if not (glob := _parse_glob(re.sub(r"^(!?)\./", r"\1/", text))):
            raise InputError(f"--{option} {quoted(text)}: not a glob; write it as in .gitignore")
        globs.append(glob)
    return _GlobSet(_as_folder_prefix(folder), globs)


def _read_gitignore(folder: Path) -> list[_GlobSet]:
    """Return the folder's own .gitignore, if it has one. Like git, skip invalid lines."""
    file = folder / ".gitignore"
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            lines = decode_path(file.read_bytes()).removeprefix("\ufeff").splitlines()
            return [
                _GlobSet(_as_folder_prefix(folder), list(filter(None, map(_parse_glob, lines))))
            ]
    return []


def _read_parent_gitignores(folder: Path) -> list[_GlobSet]:
    """Return the .gitignore files of the parents within the repository, the nearest first."""
    repository = next(
        (at for at in (folder, *folder.parents) if os.path.lexists(at / ".git")), folder
    )
    found = [
        g for at in folder.parents if at.is_relative_to(repository) for g in _read_gitignore(at)
    ]
    # A folder that the user names is read even if it is ignored.
    ancestors = [
        _as_folder_prefix(at) for at in (folder, *folder.parents) if at.is_relative_to(repository)
    ]
    ignored = (_is_ignored(at, [g for g in found if len(g.folder) < len(at)]) for at in ancestors)
    return [] if any(ignored) else found


def _is_ignored(path: str, gitignores: Sequence[_GlobSet]) -> bool:
    """Whether git ignores a path. The nearest .gitignore that matches it decides."""
    matches = (globs.match(path) for globs in gitignores)
    return next((matched for matched in matches if matched is not None), False)


def _parse_glob(text: str) -> _Glob | None:
    """Compile a glob in the syntax of .gitignore, or return None if it is invalid.

    Git tests each folder and file alone, while a pathspec pattern also matches all that is below a
    match. With a `!` the two disagree, so the pattern is made to match whole paths only.
    """
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern  # slow to import

    text = re.sub(r"(?<!\\) +$", "", text)
    # A last `*` or `**` is spelled out, or the library's pattern would stop before it.
    spelled_out = re.sub(r"(^!?|/)\*\*$", r"\1**/*", text.removesuffix("/"))
    spelled_out = re.sub(r"(^!?|/)\*$", r"\1?*", spelled_out)
    with suppress(ValueError, re.error):
        pattern = GitIgnoreSpecPattern(spelled_out)
        if pattern.regex and pattern.include is not None:
            return _Glob(
                regex=pattern.regex, is_positive=pattern.include, folders_only=text.endswith("/")
            )
    return None
