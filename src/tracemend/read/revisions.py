"""A commit as git names it: `HEAD`, a branch or a tag."""

import re
from collections.abc import Iterable

from tracemend.core.errors import quoted
from tracemend.read.git.repository import ask
from tracemend.read.parts import Input
from tracemend.read.spellings import Spellings, Unresolved

# Git would take the mistyped issue 1234 for the start of a hash.
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]+")


def without_revision(written: str, known: Iterable[Spellings], inputs: Iterable[Input]) -> str:
    """The commit's id in the place of its name. An artifact's id wins."""
    if any(ids.fitting(written) for ids in known):
        return written
    first, *others = sorted(_commits_named(written, inputs)) or [written]
    if others:
        raise Unresolved(
            f"several repositories have {quoted(written)}; give the commit's hash, or put "
            "its repository's name and a colon before it"
        )
    return first


def _commits_named(written: str, inputs: Iterable[Input]) -> set[str]:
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
