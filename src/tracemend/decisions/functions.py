"""Fingerprint functions, and find them again after moves, renames and edits."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.decisions.code_text import (
    estimate_similarity,
    hash_words,
    make_sketch,
    normalize_function,
)
from tracemend.decisions.store import Fingerprint, digest
from tracemend.readers.code.index import SEPARATOR, FunctionIndex
from tracemend.readers.id_lookup import without_overload

# How similar an edited function must be to its earlier text, to count as the same one.
_MIN_SIMILARITY = 0.5
_MIN_SIMILARITY_OF_NAMESAKES = 0.3
_MIN_DISTINCTIVE_TERMS = 10  # to be known by its text alone, under another name in another file
# A lookalike may be edited too, so those that are somewhat less similar are noted as well.
_LOOKALIKE_MARGIN = 0.15
_MAX_LOOKALIKES = 100
_LOOKALIKE_DIGITS = 4
_MAX_DECLARATION_PLACE = 5  # comments may use a function's name before its declaration does

_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class _Function:
    """A function, class or test case as it is today."""

    id: str
    file: str
    name: str  # qualified
    body: str
    signature: str | None
    is_class: bool

    @cached_property
    def parts(self) -> list[str]:
        return _name_parts(self.name)

    @cached_property
    def text(self) -> str:
        return normalize_function(self.body, self.file)

    @cached_property
    def hash(self) -> str:
        return digest(self.text)

    @cached_property
    def words(self) -> set[int]:
        return hash_words(self.text, ignored=self.parts[-1:])

    def key(self, parts: list[str], *, is_same_file: bool) -> str:
        """Hash the least that tells it from a function with this name, so renames rarely matter."""
        if self.parts[-1] != parts[-1]:
            difference = self.parts[-1]
        elif self.parts != parts:
            difference = ".".join(self.parts)
        elif is_same_file:
            difference = f"({self.signature})"
        else:
            difference = self.file.rpartition("/")[2].rpartition(":")[2]
        return digest(difference)[:_LOOKALIKE_DIGITS]


class FunctionMatcher:
    """Finds the function that a decision was about. It parses only the files that may hold it.

    A function that is gone must not pass its link to one that merely resembles it, as tests often
    do. So a fingerprint notes the lookalikes that were there already, and those are ruled out.
    """

    def __init__(self, index: FunctionIndex, artifacts: Artifacts) -> None:
        self._index, self._artifacts = index, artifacts
        self._by_file: dict[str, dict[str, _Function]] = {}

    def load(self, files: Iterable[str]) -> None:
        """Parse files together, which is faster than one by one."""
        if new := set(files) - self._by_file.keys():
            self._by_file |= {file: {} for file in new}
            entries = self._index.in_files(new).select(
                "id", "signature", is_class=pl.col("kind") == "class"
            )
            functions = self._index.artifacts(entries["id"]).table.join(
                entries, "id", maintain_order="left"
            )
            for row in functions.select("id", "file", "title", "body", *entries.columns[1:]).rows():
                function = _Function(*row)
                self._by_file[function.file][function.name] = function

    def get(self, identifier: str) -> _Function:
        file = self._index.file_of(identifier)
        self.load([file])
        return self._by_file[file][identifier.removeprefix(file + SEPARATOR)]

    def fingerprint(self, identifier: str) -> Fingerprint:
        function = self.get(identifier)
        file = function.file
        words = [word for word in _WORD.findall(function.text) if word not in function.parts]
        keyword, sketch = max(words, key=len, default=None), make_sketch(function.words)
        lookalikes = {
            other.key(function.parts, is_same_file=other.file == file)
            for other in self._candidates(file, function.parts, keyword)
            if other is not function
            and other.is_class == function.is_class
            and _excess_similarity(other, file, function.parts, sketch) >= -_LOOKALIKE_MARGIN
        }
        is_common = len(lookalikes) > _MAX_LOOKALIKES
        return Fingerprint(
            id=identifier,
            hash=function.hash,
            has_twin=is_common,
            sketch=sketch,
            keyword=keyword,
            lookalikes=None if is_common else " ".join(sorted(lookalikes)) or None,
            is_class=function.is_class,
        )

    def find(self, stored: Fingerprint, file: str | None, name: str) -> tuple[str, bool] | None:
        """Return a function's id and whether it changed, given where its file is today."""
        parts = _name_parts(name)
        if file:
            self.load([file])
            if namesake := self._by_file[file].get(name):
                return self._among_overloads(stored, namesake)
        if stored.has_twin:
            return None
        ruled_out = set((stored.lookalikes or "").split())
        scored = [
            (excess, function)
            for function in self._candidates(file, parts, stored.keyword)
            if function.is_class == stored.is_class
            and (excess := _excess_similarity(function, file, parts, stored.sketch or "")) >= 0
            and ruled_out.isdisjoint(
                function.key(parts, is_same_file=each) for each in (True, False)
            )
        ]
        # Of several copies, the one that kept its file or its name is the function itself.
        scored.sort(key=lambda pair: (pair[1].file != file, pair[1].parts != parts, -pair[0]))
        for _, function in scored:
            if stored.hash in map(digest, _texts_under_name(function, parts)):
                return function.id, False
        return (max(scored, key=lambda pair: pair[0])[1].id, True) if scored else None

    def _among_overloads(self, stored: Fingerprint, namesake: _Function) -> tuple[str, bool]:
        """Prefer the text to the id, since functions of one name are numbered in their order."""
        if namesake.hash == stored.hash:
            return namesake.id, False
        for other in self._by_file[namesake.file].values():
            if other.parts == namesake.parts and other.hash == stored.hash:
                return other.id, False
        return namesake.id, True

    def _candidates(
        self, file: str | None, parts: list[str], keyword: str | None
    ) -> Iterator[_Function]:
        """Yield the functions of a file, and those elsewhere that have this name or keyword."""
        clues = [parts[-1], *filter(None, [keyword])]
        has_clue = pl.col("body").str.contains_any(clues)
        files = {*self._artifacts.table.select(pl.col("id").filter(has_clue))["id"]}
        files |= {file} if file else set()
        self.load(files)
        for each in sorted(files):
            for function in self._by_file[each].values():
                has_keyword = keyword is not None and keyword in function.body
                if each == file or function.parts[-1] == parts[-1] or has_keyword:
                    yield function


def _name_parts(name: str) -> list[str]:
    return without_overload(name).split(".")


def _excess_similarity(
    function: _Function, file: str | None, parts: list[str], sketch: str
) -> float:
    """Return how much more similar a function is than it must be, to be the sketched one."""
    needed = _MIN_SIMILARITY
    if function.parts[-1] == parts[-1]:
        # Within its file, a function changes its id when it gains or loses an overload.
        is_overload = function.file == file and function.parts == parts
        needed = 0 if is_overload else _MIN_SIMILARITY_OF_NAMESAKES
    elif function.file != file and len(function.words) < _MIN_DISTINCTIVE_TERMS:
        return -1  # An empty constructor is like any other.
    return estimate_similarity(sketch, function.words) - needed


def _texts_under_name(function: _Function, parts: list[str]) -> Iterator[str]:
    """Yield the texts that a function may have had under an earlier name, if only that changed."""
    own, *outer = (
        (re.compile(rf"(?<!\w){re.escape(new)}(?!\w)"), old)
        for new, old in zip(reversed(function.parts), reversed(parts), strict=False)
    )
    requalified = function.text  # as in `Pump::stop`, or with a receiver in Go
    for pattern, old in outer:
        requalified = old.join(pattern.split(requalified))
    pattern, old = own
    for text in dict.fromkeys([function.text, requalified]):
        yield old.join(pattern.split(text))
        for found in list(pattern.finditer(text))[:_MAX_DECLARATION_PLACE]:
            yield text[: found.start()] + old + text[found.end() :]
