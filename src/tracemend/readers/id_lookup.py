"""Resolve the ids that people type, on the command line or in a file of links."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, MIN_HASH_LENGTH, Artifacts, unqualified_ids
from tracemend.core.errors import InputError, quoted
from tracemend.readers.git.repository import run_git
from tracemend.readers.input import Input
from tracemend.readers.records import read_ids
from tracemend.readers.table_parsing import Layout
from tracemend.readers.tables import Table, read_table

# Git would take the mistyped issue 1234 for the start of a hash.
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]+")

_LINK_LAYOUT = Layout(
    {
        "source": ["source", "source id", "issue", "issue id", "issue key"],
        "target": ["target", "target id", "commit", "commit id", "sha", "hash"],
        "relation": ["relation"],
        "status": ["status"],
        "linked": ["linked", "label"],
    },
    required=["source", "target"],
)
_UNCONFIRMED_STATUSES = ("suggested", "candidate", "rejected", "suspect", "waived")
_FALSE_LABELS = ("0", "0.0", "no", "false")


class UnresolvedIdError(InputError):
    """An id that matches no artifact, or several."""


class IdResolver:
    """Finds an artifact by an id in any case, without its input's name, or by a short hash."""

    def __init__(self, artifacts: Artifacts, side: str) -> None:
        self.artifacts, self._side, self._exact = artifacts, side, set(artifacts["id"])

    def resolve(self, *written: str | None) -> str:
        """Return the one id that matches. Only the last spelling given may match inexactly."""
        for spelling in written:
            if spelling in self._exact:
                return str(spelling)
        text = str(written[-1])
        if len(matches := self.matches(text)) == 1:
            return matches[0]
        problem = (
            f"fits several ids; write it in full, like {quoted(matches[0])}"
            if matches
            else f"is not among the {self._side}s; {unknown_id_advice(text, [self])}"
        )
        raise UnresolvedIdError(f"the {self._side} {quoted(text)} {problem}")

    def matches(self, written: str) -> list[str]:
        """Return the ids that match: none, one, or the first two."""
        if written in self._exact:
            return [written]
        text = written.lower()
        typed = text.replace("\\", "/").removeprefix("./").removeprefix("#")
        return self._search(text) or self._search(typed)

    def _search(self, text: str) -> list[str]:
        at = bisect_left(self._sorted_spellings, (text,))
        return sorted(
            {
                identifier
                for spelling, identifier, is_commit in self._sorted_spellings[at : at + 2]
                if spelling == text
                or (is_commit and len(text) >= MIN_HASH_LENGTH and spelling.startswith(text))
            }
        )

    @cached_property
    def _sorted_spellings(self) -> list[tuple[str, str, bool]]:
        rows = self.artifacts.table.select(
            "id", unqualified_ids().alias("short"), pl.col("kind") == "commit"
        )
        return sorted(
            {
                (spelling.lower(), identifier, is_commit)
                for identifier, short, is_commit in rows.iter_rows()
                for spelling in (identifier, short)
            }
        )


def read_links(path: Path, sources: Artifacts, targets: Artifacts) -> tuple[pl.DataFrame, Table]:
    """Read a file of links, leaving out unconfirmed suggestions and pairs labelled false."""
    table = read_table(path, _LINK_LAYOUT)
    table = table.filter(
        [str(status).lower() not in _UNCONFIRMED_STATUSES for status in table.text("status")]
    )
    table = table.filter(
        [str(label).lower() not in _FALSE_LABELS for label in table.text("linked")]
    )
    links = {
        "source": _resolve_column(table, "source", sources),
        "target": _resolve_column(table, "target", targets),
        "relation": [relation.lower() if relation else None for relation in table.text("relation")],
        "origin": [path.name] * len(table),
        "inherited": [False] * len(table),
    }
    return pl.DataFrame(links, schema=DECLARED_SCHEMA), table


def resolve_revision(written: str, resolvers: Iterable[IdResolver], inputs: Iterable[Input]) -> str:
    """Replace `HEAD`, a branch or a tag by the commit's id, unless it is an artifact's id."""
    if any(resolver.matches(written) for resolver in resolvers):
        return written
    first, *others = sorted(_commits_named(written, inputs)) or [written]
    if others:
        raise UnresolvedIdError(
            f"several repositories have {quoted(written)}; give the commit's hash, or put "
            "its repository's name and a colon before it"
        )
    return first


def unknown_id_advice(unknown: str, resolvers: Sequence[IdResolver]) -> str:
    """Suggest what was meant. A similar id is never just taken: `tests/io.c` is not `src/io.c`."""
    known = pl.concat(
        resolver.artifacts.table.select("id", "kind", "paths") for resolver in resolvers
    )
    file, is_heading, _ = unknown.partition("#")
    parts = known.filter(pl.col("paths").list.first() == file, kind="document")["id"]
    if len(parts) and not parts.str.contains(file, literal=True).any():
        split = "heading" if is_heading else "file"
        return f"that file is divided; use an id like {quoted(parts[0])}, or pass --split {split}"
    ids = known.filter(pl.col("kind") != "commit")["id"]
    name = unknown.replace("\\", "/").rpartition("/")[2]
    same_name = ids.filter(ids.str.replace(r"^.*[/:]", "") == name).to_list()
    # A number that is one digit off is just another issue.
    documents = known.filter(kind="document")["id"].to_list()
    if near := get_close_matches(unknown, same_name or documents, 1, 0 if same_name else 0.8):
        return f"did you mean {quoted(near[0])}?"
    branches = " (for other branches, --all-branches)" if "commit" in known["kind"] else ""
    return f"correct it, or add the input that has it{branches}"


def _commits_named(written: str, inputs: Iterable[Input]) -> set[str]:
    """Return a revision's id in each repository that has it. `api:HEAD` asks only `api`."""
    found = set()
    for input in inputs:
        if not input.is_repository:
            continue
        revision = written.removeprefix(input.prefix)
        if not revision.isprintable() or _HEXADECIMAL.fullmatch(revision):
            continue
        arguments = (
            "rev-parse",
            "--verify",
            "--quiet",
            "--end-of-options",
            f"{revision}^{{commit}}",
        )
        if not (result := run_git(input.path, *arguments)).returncode:
            found.add(input.prefix + result.stdout.decode().strip())
    return found


def _resolve_column(table: Table, column: str, artifacts: Artifacts) -> list[str]:
    written = read_ids(table, column)
    if not len(artifacts):  # `inspect` with one side alone
        return written
    resolver, ids = IdResolver(artifacts, column), []
    for row, spellings in enumerate(zip(table.text(column), written, strict=True)):
        try:
            ids.append(resolver.resolve(*spellings))
        except UnresolvedIdError as error:
            raise table.error(row, str(error)) from None
    return ids
