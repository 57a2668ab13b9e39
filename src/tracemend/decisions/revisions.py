"""A commit as git names it: `HEAD`, a branch or a tag."""

import re
from collections.abc import Iterable

from tracemend.read.git.repository import ask
from tracemend.read.parts import Input

# Git would take the mistyped issue 1234 for the start of a hash.
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]+")


def commits_named(written: str, inputs: Iterable[Input]) -> set[str]:
    """Its id in each repository that knows it. `api:HEAD` asks the one of that name."""
    found = set()
    for part in inputs:
        if not part.is_repository:
            continue
        revision = written.removeprefix(part.prefix)
        if not revision.isprintable() or _HEXADECIMAL.fullmatch(revision):
            continue
        asked = ("rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
        if not (answer := ask(part.path, *asked)).returncode:
            found.add(part.prefix + answer.stdout.decode().strip())
    return found
