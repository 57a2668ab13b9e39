"""A commit's diff for a person to read. The model's own has no file names and no context."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any

from tracemend.core.errors import InputError
from tracemend.read.git.repository import Repository, open_repository
from tracemend.read.parts import Input

MOST_LINES = 3000
_LONGEST_LINE = 1000  # bytes
_PATCH = ("diff-tree", "--stdin", "--patch", "--root", "--no-commit-id", "-M", "-l200", "-D")


class Diffs:
    def __init__(self, inputs: Sequence[Input], resources: ExitStack) -> None:
        self._repositories: list[tuple[Input, Repository]] = [
            (part, resources.enter_context(open_repository(part.path)))
            for part in inputs
            if part.is_repository
        ]

    def of(self, commit: dict[str, Any]) -> str | None:
        """From git if it can tell, or else the lines that were read with the commit."""
        name = commit["collection"]
        own = commit["id"].removeprefix(f"{name}:") if name else commit["id"]
        for part, repository in self._repositories:
            if part.name == name and own in part.rows["id"]:
                with suppress(InputError):  # a partial clone lacks the contents
                    return _patch(repository, part.rows.filter(id=own)["parents"][0], own)
        return commit["diff"] and str(commit["diff"])


def _patch(repository: Repository, parents: Sequence[str], commit: str) -> str:
    # Only hashes that git itself gave reach it, and as its input, never as its arguments.
    against = " ".join([commit, *parents[:1]])
    records = repository.records(*_PATCH, lines=[against], separator=b"\n")
    lines = [
        line[:_LONGEST_LINE].decode(errors="replace") + " …" * (len(line) > _LONGEST_LINE)
        for line in islice(records, MOST_LINES + 1)
    ]
    if len(lines) > MOST_LINES:
        lines[-1] = f"@@ Only the first {MOST_LINES:,} lines are shown."
    return "\n".join(lines)
