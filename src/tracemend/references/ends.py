"""Find where in the targets a declared link ends, and what it means there.

An end is a file, an item, a commit, or a function, class or test case within a file.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.readers.code.index import FunctionIndex
from tracemend.readers.input import Input
from tracemend.readers.tools.cited_files import base_folder
from tracemend.references.requirement_ids import HAS_TEST_PATH, default_relation

TEST_FOLDER = re.compile(
    r"(?i)(?:(?:unit|integration|system|acceptance|android)[-_]?)?tests?|testing|e2e|__tests__"
    r"|tests?[-_](?:unit|integration|system|acceptance|e2e)"
)
_LINE_RANGE = re.compile(r"(\d{1,9})-(\d{1,9})")
_ARGUMENTS = re.compile(r"[(\[#].*")
_DECLARES = r"\b(?:struct|enum|union|trait|const|static|mod|type|define)\s+"


class Place(NamedTuple):
    """Where a tag stands. Without a line, it is about the whole artifact."""

    artifact: str
    line: int | None = None
    last_line: int | None = None  # of the range that it opens
    is_for_class: bool = False


class Tag(NamedTuple):
    """A source's id, written in a target."""

    source: str
    place: Place
    origin: str
    relation: str | None = None  # None if it follows from the end


class _Function(NamedTuple):
    id: str
    name: str
    kind: str
    parent: str | None
    first: int
    last: int


class LinkEnds:
    """Resolves places and names to ends. Without `functions`, every file stays whole.

    The `inputs` tell which files lie in a folder of tests, as their own paths start below it.
    """

    def __init__(
        self,
        targets: Artifacts,
        functions: FunctionIndex | None = None,
        inputs: Sequence[Input] = (),
    ) -> None:
        self._table, self._inputs = targets.table, inputs
        self._index = functions or FunctionIndex(targets.filter(pl.lit(False)))
        self._by_file: dict[str, dict[str, _Function]] = {}

    def to_links(self, tags: Sequence[Tag]) -> pl.DataFrame:
        """Return a link for each tag and each of its ends. A tag on disabled code is a mention."""
        rows = []
        for tag, ends in zip(tags, self.locate([tag.place for tag in tags]), strict=True):
            rows += [(tag.source, end, tag.relation, tag.origin, False) for end in ends]
            if not ends:
                rows.append((tag.source, tag.place.artifact, "mentions", tag.origin, False))
        return self.with_relations(pl.DataFrame(rows, DECLARED_SCHEMA, orient="row"))

    def locate(self, places: Sequence[Place]) -> list[list[str]]:
        """Return each place's ends: one, or several for a range, or none in commented-out code."""
        lines = [place.line for place in places]
        files = [place.artifact if place.line else "" for place in places]  # "" is not parsed
        self.load(files)
        located = self._index.locate(files, lines)
        return [
            self._ends(place, end) if place.line else [place.artifact]
            for place, end in zip(places, located, strict=True)
        ]

    def find(self, file: str, written: str) -> list[str]:
        """Return the ends that a function's name or a range of lines means, or none if it is gone.

        A name may be qualified more or less than ours. Without arguments it means all overloads.
        """
        self.load([file])
        functions = self._by_file[file].values()
        if exact := [function.id for function in functions if function.name == written]:
            return exact
        if lines := _LINE_RANGE.fullmatch(written):
            return self.locate([Place(file, int(lines[1]), int(lines[2]))])[0]
        name = _plain_name(written)
        similar = defaultdict(list)
        for function in functions:
            own = _plain_name(function.name)
            if f".{own}".endswith(f".{name}") or name.endswith(f".{own}"):
                similar[own].append(function.id)
        if name in similar or len(similar) == 1:
            return similar.get(name) or next(iter(similar.values()))
        # StrictDoc also names constants and types, and takes a regex between slashes.
        declaration = _DECLARES + pl.escape_regex(name.rpartition(".")[2]) + r"\b"
        is_declared = self._table.filter(id=file)["body"].str.contains(declaration).any()
        return [file] if is_declared or written.startswith("/") or not functions else []

    def load(self, files: Iterable[str]) -> None:
        """Parse some files together, which is faster than one by one."""
        if not (new := set(files) - set(self._by_file)):
            return
        self._by_file |= {file: {} for file in new}
        for file, *fields in self._index.in_files(new).select("file", *_Function._fields).rows():
            self._by_file[file][fields[0]] = _Function(*fields)

    def with_relations(self, links: pl.DataFrame) -> pl.DataFrame:
        """Give each link that states no relation the one that follows from its end."""
        ends = links.filter(pl.col("relation").is_null())["target"].unique()
        files = self._index.files_of(ends)
        is_in_test_folder = pl.col("id").is_in(self._in_test_folders.implode())
        defaults = self._table.filter(pl.col("id").is_in(files.implode())).select(
            "id",
            default_relation().alias("default"),
            is_test=(HAS_TEST_PATH | is_in_test_folder) & (pl.col("kind") != "commit"),
        )
        relations: dict[str, str] = {}
        for file, default, is_test_file in defaults.iter_rows():
            relations |= self._relations_in(file, default, is_test_file=is_test_file)
        inferred = pl.col("target").replace_strict(relations, default=None, return_dtype=pl.String)
        return links.with_columns(relation=pl.coalesce("relation", inferred))

    def _ends(self, place: Place, located: str | None) -> list[str]:
        if located is None:
            return []
        functions = self._by_file[place.artifact]
        around = list(_with_parents(functions, located))
        if place.is_for_class:
            return [next((found.id for found in around if found.kind == "class"), located)]
        if not (place.line and place.last_line):
            return [located]
        first, last = place.line, place.last_line
        # A range takes each function that it touches, and a class only if it holds all of it.
        taken = {
            found.id: found
            for found in functions.values()
            if (first <= found.first and found.last <= last)
            or (found.kind != "class" and first <= found.last and found.first <= last)
        }
        return [id for id, found in taken.items() if found.parent not in taken] or [located]

    def _relations_in(self, file: str, default: str, *, is_test_file: bool) -> dict[str, str]:
        """Return the relation for a file and for each of its functions.

        A helper among tests is test code too, and implements nothing.
        """
        functions = self._by_file.get(file, {})
        tests = [function for function in functions.values() if function.kind == "test"]
        if file.endswith(".rs"):  # whose unit tests lie in the file that they test
            self.load([file])
            default = "implements" if self._by_file[file] else default
        elif functions:
            has_many = 2 * len(tests) >= sum(found.kind != "class" for found in functions.values())
            default = "verifies" if tests and has_many else "implements"
        outside_tests = "verifies" if is_test_file else default
        suites = {test.parent for test in tests}
        relations = {file: outside_tests}
        for id, function in functions.items():
            is_in_suite = any(found.id in suites for found in _with_parents(functions, id))
            relations[id] = "verifies" if function.kind == "test" or is_in_suite else outside_tests
        return relations

    @cached_property
    def _in_test_folders(self) -> pl.Series:
        ids = (
            input.prefix + input.rows["id"]
            for input in self._inputs
            if input.option == "targets" and _is_in_test_folder(base_folder(input))
        )
        return pl.concat([pl.Series("id", [], pl.String), *ids])


def describe_origin(line: int | None, *, is_commit: bool) -> str:
    """Say where a tag is written. Without a line, that is the title."""
    if is_commit:
        return "message" if line else "subject"
    return f"line {line}" if line else "title"


def _with_parents(functions: dict[str, _Function], id: str | None) -> Iterator[_Function]:
    while id in functions:
        yield functions[id]
        id = functions[id].parent


def _plain_name(name: str) -> str:
    return _ARGUMENTS.sub("", name).replace("::", ".").strip()


def _is_in_test_folder(folder: Path) -> bool:
    """Whether a folder is one of tests, or lies in one. Folders above the project do not count."""
    chain = [folder, *folder.parents]
    top = next((at for at in chain if os.path.lexists(at / ".git")), Path.cwd())
    within = chain[: chain.index(top)] if top in chain else [folder]
    return any(TEST_FOLDER.fullmatch(at.name) for at in within)
