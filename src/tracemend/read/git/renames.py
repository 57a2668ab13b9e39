"""Where git says that files have gone."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.read.git.repository import ask, open_repository, top_of

_RENAMES = ("--find-renames", "--diff-filter=R", "--name-status", "-z")


def renames_in(folder: Path) -> dict[str, str]:
    """For each earlier path of a file in the folder, its present one. Staged moves count too."""
    if (top := top_of(folder)) is None:
        return {}
    inside = folder.resolve().relative_to(top)
    limits = (*_RENAMES, *([f"--relative={inside.as_posix()}/"] if inside.parts else []))
    staged = ask(top, "diff-index", "--cached", *limits, "HEAD").stdout.split(b"\0")
    present = dict(_moves(staged))
    try:
        with open_repository(top) as repository:
            head = repository.resolve("HEAD") or []
            log = ("log", "--stdin", "--topo-order", "--format=", *limits)
            for old, new in _moves(repository.records(*log, lines=head, separator=b"\0")):
                present.setdefault(old, present.get(new, new))  # the newest come first
    except InputError:  # a partial clone lacks the contents to compare
        pass
    return present


def _moves(fields: Iterable[bytes]) -> Iterator[tuple[str, str]]:
    names = map(os.fsdecode, filter(None, fields))
    return ((old, new) for _, old, new in zip(names, names, names, strict=False))
