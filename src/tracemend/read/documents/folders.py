"""Which files of a folder are worth opening."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from tracemend.read.documents.globs import (
    Globs,
    folder_path,
    gitignore,
    gitignores_above,
    is_ignored,
    option_globs,
)
from tracemend.read.git.changes import NOT_WRITTEN_HERE

# What tools leave beside the work, and git histories rarely hold.
_LEFTOVER = re.compile(r"(?:__pycache__|__MACOSX|site-packages|.*\.egg-info)/|~\$.*|.*~|#.*#")
_SIGNS_OF_A_TOOL = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG", "CMakeCache.txt")


def list_files(
    folder: Path, include: Sequence[str], exclude: Sequence[str], skipped: Counter[str]
) -> Iterator[str]:
    """Paths relative to the folder. A folder that is skipped is not entered, and counts once."""
    root = folder.resolve()
    included = option_globs("include", include, root)
    excluded = option_globs("exclude", exclude, root)
    pending = [(root, gitignores_above(root), not include)]
    while pending:
        here, above, is_here_included = pending.pop()
        prefix, gitignores = folder_path(here), gitignore(here) + above
        try:
            entries = sorted(os.scandir(here), key=lambda entry: entry.name)
        except OSError:
            skipped["unreadable folders"] += 1
            continue
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            path = prefix + entry.name + "/" * is_folder
            if entry.name in (".git", ".gitignore"):
                continue
            is_included = is_here_included if (own := included.verdict(path)) is None else own
            if why := _unwanted(entry, path, excluded, gitignores):
                skipped[f"{why} {'folders' if is_folder else 'files'}"] += 1
            elif is_folder:
                pending.append((here / entry.name, gitignores, is_included))
            elif not is_included:
                skipped["files outside --include"] += 1
            elif entry.is_symlink():  # its end is outside the folder, or is read under its own name
                skipped["symbolic links"] += 1
            elif not entry.is_file():
                skipped["pipes and devices"] += 1
            else:
                yield path.removeprefix(included.folder)


def _unwanted(
    entry: os.DirEntry[str], path: str, excluded: Globs, gitignores: Sequence[Globs]
) -> str | None:
    if (verdict := excluded.verdict(path)) is not None:
        return "excluded" if verdict else None
    if entry.name.startswith("."):
        return "hidden"
    if is_ignored(path, gitignores):
        return "git-ignored"
    is_folder = path.endswith("/")
    name = entry.name + "/" * is_folder
    if (
        NOT_WRITTEN_HERE.search(os.fsencode(name))
        or _LEFTOVER.fullmatch(name)
        or (is_folder and any(os.path.lexists(path + sign) for sign in _SIGNS_OF_A_TOOL))
    ):
        return "vendored or generated"
    return None
