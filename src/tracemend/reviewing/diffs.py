"""Read commits' diffs for a person. The model's own have no file names and no context."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from itertools import islice
from typing import Any

from tracemend.core.errors import InputError
from tracemend.readers.git.repository import Repository, open_repository
from tracemend.readers.input import Input

_MAX_DIFF_LINES = 3000
_MAX_LINE_BYTES = 1000
_PATCH_OPTIONS = ("--stdin", "--patch", "--root", "--no-commit-id", "-M", "-l200", "-D")


class CommitDiffs:
    """Reads diffs from those of some inputs that are repositories."""

    def __init__(self, inputs: Sequence[Input], resources: ExitStack) -> None:
        self._repositories: list[tuple[Input, Repository]] = [
            (input, resources.enter_context(open_repository(input.path)))
            for input in inputs
            if input.is_repository
        ]

    def read(self, commit: dict[str, Any]) -> str | None:
        """Return git's diff if it has one, or else the lines that were read with the commit."""
        name = commit["collection"]
        commit_hash = commit["id"].removeprefix(f"{name}:") if name else commit["id"]
        for input, repository in self._repositories:
            if input.name == name and commit_hash in input.rows["id"]:
                with suppress(InputError):  # a partial clone lacks the contents
                    return _read_patch(
                        repository, input.rows.filter(id=commit_hash)["parents"][0], commit_hash
                    )
        return None if commit["diff"] is None else str(commit["diff"])


def _read_patch(repository: Repository, parents: Sequence[str], commit: str) -> str:
    # Only hashes that git itself gave reach it, and as its input, never as its arguments.
    against = " ".join([commit, *parents[:1]])
    records = repository.stream_git("diff-tree", *_PATCH_OPTIONS, lines=[against], separator=b"\n")
    lines = [
        line[:_MAX_LINE_BYTES].decode(errors="replace")
        + (" …" if len(line) > _MAX_LINE_BYTES else "")
        for line in islice(records, _MAX_DIFF_LINES + 1)
    ]
    if len(lines) > _MAX_DIFF_LINES:
        lines[-1] = f"@@ Only the first {_MAX_DIFF_LINES:,} lines are shown."
    return "\n".join(lines)
