"""Ids as people type them."""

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

# MERGED:
# Ids as people type them.


class UnresolvedIdError(InputError):
    """An id that fits no artifact, or several."""


class IdResolver:
    """Case, an input's name and the end of a hash may be left out, if only one id fits."""

    def __init__(self, artifacts: Artifacts, side: str) -> None:
        self.artifacts, self._side, self._exact = artifacts, side, set(artifacts["id"])

    def resolve(self, *written: str | None) -> str:
        """The one id that fits. Of several ways to read what was written, the last is loosest."""
        for spelling in written:
            if spelling in self._exact:
                return str(spelling)
        text = str(written[-1])
        if len(fits := self.matches(text)) == 1:
            return fits[0]
        problem = (
            f"fits several ids; write it in full, like {quoted(fits[0])}"
            if fits
            else f"is not among the {self._side}s; {unknown_id_advice(text, [self])}"
        )
        raise UnresolvedIdError(f"the {self._side} {quoted(text)} {problem}")

    def matches(self, written: str) -> list[str]:
        """The ids that fit: none, one, or the first two."""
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


def unknown_id_advice(unknown: str, sides: Sequence[IdResolver]) -> str:
    """An id that is only near is never taken, as `tests/io.c` is not `src/io.c`."""
    known = pl.concat(side.artifacts.table.select("id", "kind", "paths") for side in sides)
    file, is_heading, _ = unknown.partition("#")
    parts = known.filter(pl.col("paths").list.first() == file, kind="document")["id"]
    if len(parts) and not parts.str.contains(file, literal=True).any():
        split = "heading" if is_heading else "file"
        return f"that file is divided; use an id like {quoted(parts[0])}, or pass --split {split}"
    ids = known.filter(pl.col("kind") != "commit")["id"]
    name = unknown.replace("\\", "/").rpartition("/")[2]
    namesakes = ids.filter(ids.str.replace(r"^.*[/:]", "") == name).to_list()
    # A number that is one digit off is just another issue.
    documents = known.filter(kind="document")["id"].to_list()
    if near := get_close_matches(unknown, namesakes or documents, 1, 0 if namesakes else 0.8):
        return f"did you mean {quoted(near[0])}?"
    branches = " (for other branches, --all-branches)" * ("commit" in known["kind"])
    return f"correct it, or add the input that has it{branches}"


# MERGED:
# A commit as git names it: `HEAD`, a branch or a tag.

# Git would take the mistyped issue 1234 for the start of a hash.
_HEXADECIMAL = re.compile(r"[0-9a-fA-F]+")


def resolve_revision(written: str, known: Iterable[IdResolver], inputs: Iterable[Input]) -> str:
    """The commit's id in the place of its name. An artifact's id wins."""
    if any(ids.matches(written) for ids in known):
        return written
    first, *others = sorted(_commits_named(written, inputs)) or [written]
    if others:
        raise UnresolvedIdError(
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
        if not (answer := run_git(part.path, *asked)).returncode:
            found.add(part.prefix + answer.stdout.decode().strip())
    return found


# MERGED:
# Known links from a table.

LINK_LAYOUT = Layout(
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


def read_links(path: Path, sources: Artifacts, targets: Artifacts) -> tuple[pl.DataFrame, Table]:
    """The file's links. Guesses of an earlier result, and pairs labelled false, are left out."""
    table = read_table(path, LINK_LAYOUT)
    table = table.filter(
        [str(status).lower() not in _UNCONFIRMED_STATUSES for status in table.text("status")]
    )
    table = table.filter(
        [str(label).lower() not in _FALSE_LABELS for label in table.text("linked")]
    )
    links = {
        "source": _resolve_column(table, "source", sources),
        "target": _resolve_column(table, "target", targets),
        "relation": [relation and relation.lower() for relation in table.text("relation")],
        "origin": [path.name] * len(table),
        "inherited": [False] * len(table),
    }
    return pl.DataFrame(links, schema=DECLARED_SCHEMA), table


def _resolve_column(table: Table, column: str, artifacts: Artifacts) -> list[str]:
    written = read_ids(table, column)
    if not len(artifacts):  # `inspect` with one side alone
        return written
    spellings, ids = IdResolver(artifacts, column), []
    for row, readings in enumerate(zip(table.text(column), written, strict=True)):
        try:
            ids.append(spellings.resolve(*readings))
        except UnresolvedIdError as error:
            raise table.error(row, str(error)) from None
    return ids
