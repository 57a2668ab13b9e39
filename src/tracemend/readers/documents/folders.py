"""List the files of a folder that are worth reading, honouring globs and .gitignore files."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

from tracemend.core.errors import InputError, quoted
from tracemend.readers.git.diffs import VENDORED_OR_GENERATED

# Build output and editors' backups, which are rarely committed.
_BUILD_OR_BACKUP_NAME = re.compile(
    r"(?:__pycache__|__MACOSX|site-packages|.*\.egg-info)/|~\$.*|.*~|#.*#"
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


def list_files(
    folder: Path, include: Sequence[str], exclude: Sequence[str], skipped: Counter[str]
) -> Iterator[str]:
    """Yield paths relative to the folder. A skipped folder is not entered, and counts once."""
    root = folder.resolve()
    included = _parse_option_globs("include", include, root)
    excluded = _parse_option_globs("exclude", exclude, root)
    pending = [(root, _read_parent_gitignores(root), not include)]
    while pending:
        here, above, is_here_included = pending.pop()
        prefix, gitignores = _as_folder_prefix(here), _read_gitignore(here) + above
        try:
            entries = sorted(os.scandir(here), key=lambda entry: entry.name)
        except OSError:
            skipped["unreadable folders"] += 1
            continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = prefix + entry.name + ("/" if is_folder else "")
            if entry.name in (".git", ".gitignore"):
                continue
            is_included = is_here_included if (own := included.match(path)) is None else own
            if reason := _reason_to_skip(entry, path, excluded, gitignores):
                skipped[f"{reason} {'folders' if is_folder else 'files'}"] += 1
            elif is_folder:
                pending.append((here / entry.name, gitignores, is_included))
            elif not is_included:
                skipped["files outside --include"] += 1
            elif entry.is_symlink():  # its target is outside the folder, or is read anyway
                skipped["symbolic links"] += 1
            elif not entry.is_file():
                skipped["pipes and devices"] += 1
            else:
                yield path.removeprefix(included.folder)


def _reason_to_skip(
    entry: os.DirEntry[str], path: str, excluded: _GlobSet, gitignores: Sequence[_GlobSet]
) -> str | None:
    if (matched := excluded.match(path)) is not None:
        return "excluded" if matched else None
    if entry.name.startswith("."):
        return "hidden"
    if _is_ignored(path, gitignores):
        return "git-ignored"
    is_folder = path.endswith("/")
    name = f"{entry.name}/" if is_folder else entry.name
    if (
        VENDORED_OR_GENERATED.search(os.fsencode(name))
        or _BUILD_OR_BACKUP_NAME.fullmatch(name)
        or (is_folder and any(os.path.lexists(path + sign) for sign in _GENERATED_FOLDER_MARKERS))
    ):
        return "vendored or generated"
    return None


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
            lines = os.fsdecode(file.read_bytes()).removeprefix("\ufeff").splitlines()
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
