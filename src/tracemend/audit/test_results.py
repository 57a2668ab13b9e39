"""Which test, as an artifact, each case of a test run belongs to."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import polars as pl

from tracemend.audit.coverage import Coverage
from tracemend.core.artifacts import qualify_ids
from tracemend.readers.junit import JUnitCase
from tracemend.readers.project import LoadedInputs
from tracemend.readers.tools.cited_files import base_folder
from tracemend.references.requirement_ids import default_relation

# MERGED:
# Which test, as an artifact, each case of a test run belongs to.

_NameParts = tuple[str, ...]

_SEPARATOR = re.compile(r"[/\\.$+:]+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_BRACKET = re.compile(r"[\[\]()]")
_MAX_ID_WORDS = 8  # words
# What lies beside a test under the same name.
_COMPANION_FILE = re.compile(
    r"\.(?:json|ya?ml|toml|xml|csv|txt|md|rst|html|snap|golden|out|h|hpp)$"
)


class _TestIndex:
    """A file is found by the case's path or class, and a heading or a row by its id."""

    def __init__(self, readings: Sequence[LoadedInputs]) -> None:
        self._by_path_end: dict[_NameParts, set[str]] = defaultdict(set)
        self._by_own_path: dict[_NameParts, set[str]] = defaultdict(set)
        self._by_words: dict[_NameParts, set[str]] = defaultdict(set)
        for reading in readings:
            for part in (part for part in reading.inputs if part.option == "targets"):
                rows = part.rows.select(
                    qualify_ids(part.name, pl.col("id")).alias("full"),
                    *("id", pl.col("paths").list.first()),
                )
                top = base_folder(part)
                for identifier, own, path in rows.iter_rows():
                    if own == path:
                        self._add_file(identifier, own, top)
                    else:
                        self._by_words[_split_words(own)].add(identifier)

    def find(self, case: JUnitCase) -> set[str]:
        """A case that fits several files equally passes none of them, but can fail them all."""
        files = next(filter(None, map(self._files_at, _possible_locations(case))), set())
        files = {file for file in files if not _COMPANION_FILE.search(file)} or files
        if len(files) > 1 and case.outcome == "passed":
            files = set()
        return files | self._ids_named_in(case)

    def _add_file(self, identifier: str, path: str, top: Path) -> None:
        """A path has the file's ending, and a class has not."""
        for divide in (_split_name, _split_without_suffix):
            whole = divide(f"{top}/{path}")
            # An ending alone names no file.
            for start in range(len(_split_without_suffix(f"{top}/{path}"))):
                self._by_path_end[whole[start:]].add(identifier)
            self._by_own_path[divide(f"{top.name}/{path}")].add(identifier)

    def _files_at(self, place: _NameParts) -> set[str]:
        """The place is the end of a file's path, or it was that path on another machine."""
        ends = (self._by_own_path.get(place[start:]) for start in range(len(place)))
        return self._by_path_end.get(place) or next(filter(None, ends), set())

    def _ids_named_in(self, case: JUnitCase) -> set[str]:
        if not self._by_words:
            return set()
        found = {
            i for text in (case.id, case.name) for i in self._by_words.get(_split_words(text), ())
        }
        # The 2 of `test_tc_1[2]` is a parameter, and no part of an id.
        for words in map(_split_words, (*_BRACKET.split(case.name), case.classname)):
            for start, first in enumerate(words):
                # The longest id counts, as TC-1 also starts TC-1.2. A lone number or word is luck.
                runs = (words[start : start + size] for size in range(_MAX_ID_WORDS, 1, -1))
                fits = (self._by_words.get(run) for run in runs if len(run) > 1)
                found |= set() if first.isdecimal() else next(filter(None, fits), set())
        return found


def match_cases(cases: Sequence[JUnitCase], readings: Sequence[LoadedInputs]) -> pl.DataFrame:
    """`test`, `case`, `result` and `report`. `test` is null for a case that fits none."""
    tests = _TestIndex(readings)
    rows = [
        (test, "::".join(filter(None, (case.classname, case.name))), case.outcome, str(case.report))
        for case in cases
        for test in sorted(tests.find(case)) or [None]  # type: ignore[list-item]
    ]
    schema = dict.fromkeys(("test", "case", "result", "report"), pl.String)
    return pl.DataFrame(rows, schema, orient="row").sort("test", "case", "report", nulls_last=True)


def _possible_locations(case: JUnitCase) -> Iterator[_NameParts]:
    """Where the case may stand, the surest first. Classes within a file follow its name."""
    if case.file:
        yield from (_split_name(case.file), _split_without_suffix(case.file))
        return
    # pytest names a file that it could not import in `name` alone.
    for name in (case.classname or case.name, case.suite):
        parts = _split_name(name)
        yield parts
        while len(parts) > 1 and parts[-1][0].isupper():
            yield (parts := parts[:-1])


def _split_without_suffix(path: str) -> _NameParts:
    return _split_name(path.removesuffix(PureWindowsPath(path).suffix))


def _split_name(name: str) -> _NameParts:
    return tuple(filter(None, _SEPARATOR.split(name)))


def _split_words(text: str) -> _NameParts:
    return tuple(word.lower() for word in _WORD.findall(text))


# MERGED:
# Whether the tests that verify each requirement have passed.

# From the worst. One result that is not a pass spoils a test, and one such test a requirement.
_RESULTS = pl.Enum(["failed", "skipped", "no result", "passed"])
_WORST_RESULT = pl.col("result").cast(_RESULTS).min().cast(pl.String)


def find_test_links(trace: Coverage, results: pl.DataFrame) -> pl.DataFrame:
    """`source`, `target` and `result`. A link to code is never one, whatever it calls itself."""
    links, meaning = trace.links.filter("covers"), trace.loaded.relation_name
    if trace.targets_are_commits or meaning not in (None, "verifies"):
        links = links.clear()
    elif meaning is None:
        linked = trace.loaded.targets.table.filter(pl.col("id").is_in(links["target"].implode()))
        tests = linked.filter(default_relation() == "verifies").select(target="id")
        links = links.join(tests, "target", "semi")
    by_test = results.group_by(target="test").agg(_WORST_RESULT)
    return (
        links.filter(pl.col("relation").fill_null("verifies") == "verifies")
        .join(by_test, "target", "left", maintain_order="left")
        .select("source", "target", pl.col("result").fill_null("no result"))
    )


def summarise_verification(trace: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """`id`, `title`, `result`, and in `note` the tests that did not pass, for each source."""
    unpassed = pl.format("{} ({})", "target", "result").filter(pl.col("result") != "passed")
    tested = links.group_by(id="source").agg(_WORST_RESULT, tests=unpassed.sort().str.join(", "))
    excused = pl.when(pl.col("state").is_in(["waived", "exempt"])).then("state")
    return (
        trace.states("source")
        .join(tested, "id", "left", maintain_order="left")
        .select(
            "id",
            "title",
            result=pl.coalesce("result", excused, pl.lit("no test")),
            note=pl.col("tests").replace("", None),
        )
    )
