"""Globs in the syntax of .gitignore."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pathspec import GitIgnoreSpec

from tracemend.core.errors import InputError, quoted


@dataclass(frozen=True)
class Globs:
    """The globs of one option or one .gitignore file."""

    folder: str  # what they are relative to: an absolute path that ends in `/`
    spec: GitIgnoreSpec

    def verdict(self, path: str) -> bool | None:
        """True if a glob takes the path, False if a `!` gives it back, None if none names it.

        The path is absolute, and ends in `/` if it is a folder.
        """
        return self.spec.check_file(path.removeprefix(self.folder)).include


def folder_path(folder: Path) -> str:
    return folder.as_posix().rstrip("/") + "/"


def option_globs(option: str, globs: Sequence[str], folder: Path) -> Globs:
    patterns = []
    for glob in globs:
        try:  # shells complete paths with `./`, which git would never match
            patterns += GitIgnoreSpec.from_lines([glob.removeprefix("./")]).patterns
        except ValueError:
            raise InputError(
                f"--{option} {quoted(glob)}: not a valid glob; write it as in .gitignore"
            ) from None
    return Globs(folder_path(folder), GitIgnoreSpec(patterns))


def gitignore(folder: Path) -> list[Globs]:
    """The folder's own .gitignore, if it has one. Like git, pass over what makes no sense."""
    file, patterns = folder / ".gitignore", []
    with suppress(OSError):
        if file.is_file() and not file.is_symlink():
            for line in file.read_bytes().splitlines():
                with suppress(ValueError):
                    glob = os.fsdecode(line).removeprefix("\ufeff")
                    patterns += GitIgnoreSpec.from_lines([glob]).patterns
    return [Globs(folder_path(folder), GitIgnoreSpec(patterns))] if patterns else []


def gitignores_above(folder: Path) -> list[Globs]:
    """Those of the parents within the repository, the nearest first."""
    top = next((at for at in (folder, *folder.parents) if os.path.lexists(at / ".git")), folder)
    found = [g for at in folder.parents if at.is_relative_to(top) for g in gitignore(at)]
    # Whoever names an ignored folder wants it read.
    return [] if is_ignored(folder_path(folder), found) else found


def is_ignored(path: str, gitignores: Sequence[Globs]) -> bool:
    """The nearest .gitignore that names the path decides."""
    verdicts = (globs.verdict(path) for globs in gitignores)
    return next((verdict for verdict in verdicts if verdict is not None), False)
