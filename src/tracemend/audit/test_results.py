"""Match the cases of a test run to tests, and find which requirements those tests verify."""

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

_NameParts = tuple[str, ...]

_SEPARATOR = re.compile(r"[/\\.$+:]+")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_BRACKET = re.compile(r"[\[\]()]")
_MAX_ID_WORDS = 8
# Data files and headers, which often lie beside a test under the same name.
_COMPANION_FILE = re.compile(
    r"\.(?:json|ya?ml|toml|xml|csv|txt|md|rst|html|snap|golden|out|h|hpp)$"
)

# From the worst. A test has the worst result of its cases, and a requirement of its tests.
_RESULTS = pl.Enum(["failed", "skipped", "no result", "passed"])
_WORST_RESULT = pl.col("result").cast(_RESULTS).min().cast(pl.String)


def match_cases(cases: Sequence[JUnitCase], loaded_inputs: Sequence[LoadedInputs]) -> pl.DataFrame:
    """List `test`, `case`, `result` and `report`. `test` is null for a case that fits none."""
    tests = _TestIndex(loaded_inputs)
    rows = [
        (test, "::".join(filter(None, (case.classname, case.name))), case.outcome, str(case.report))
        for case in cases
        for test in sorted(tests.find(case)) or [None]  # type: ignore[list-item]
    ]
    schema = dict.fromkeys(("test", "case", "result", "report"), pl.String)
    return pl.DataFrame(rows, schema, orient="row").sort("test", "case", "report", nulls_last=True)


def find_test_links(coverage: Coverage, results: pl.DataFrame) -> pl.DataFrame:
    """List the links to tests, each with its `result`. Code is no test, whatever its link says."""
    links, relation_name = coverage.links.filter("covers"), coverage.loaded.relation_name
    if coverage.targets_are_commits or relation_name not in (None, "verifies"):
        links = links.clear()
    elif relation_name is None:
        linked = coverage.loaded.targets.table.filter(pl.col("id").is_in(links["target"].implode()))
        tests = linked.filter(default_relation() == "verifies").select(target="id")
        links = links.join(tests, "target", "semi")
    by_test = results.group_by(target="test").agg(_WORST_RESULT)
    return (
        links.filter(pl.col("relation").fill_null("verifies") == "verifies")
        .join(by_test, "target", "left", maintain_order="left")
        .select("source", "target", pl.col("result").fill_null("no result"))
    )


def summarise_verification(coverage: Coverage, links: pl.DataFrame) -> pl.DataFrame:
    """List each source with its `result`, and in `note` the tests that did not pass."""
    not_passed = pl.format("{} ({})", "target", "result").filter(pl.col("result") != "passed")
    tested = links.group_by(id="source").agg(_WORST_RESULT, tests=not_passed.sort().str.join(", "))
    excused = pl.when(pl.col("state").is_in(["waived", "exempt"])).then("state")
    return (
        coverage.states("source")
        .join(tested, "id", "left", maintain_order="left")
        .select(
            "id",
            "title",
            result=pl.coalesce("result", excused, pl.lit("no test")),
            note=pl.col("tests").replace("", None),
        )
    )


class _TestIndex:
    """Finds a case's tests: a file by the case's path or class, and a heading or row by its id."""

    def __init__(self, loaded_inputs: Sequence[LoadedInputs]) -> None:
        self._by_path_end: dict[_NameParts, set[str]] = defaultdict(set)
        self._by_own_path: dict[_NameParts, set[str]] = defaultdict(set)
        self._by_words: dict[_NameParts, set[str]] = defaultdict(set)
        for loaded in loaded_inputs:
            for input in (input for input in loaded.inputs if input.option == "targets"):
                rows = input.rows.select(
                    qualify_ids(input.name, pl.col("id")).alias("full"),
                    "id",
                    pl.col("paths").list.first(),
                )
                folder = base_folder(input)
                for identifier, own_id, path in rows.iter_rows():
                    if own_id == path:
                        self._add_file(identifier, own_id, folder)
                    else:
                        self._by_words[_split_words(own_id)].add(identifier)

    def find(self, case: JUnitCase) -> set[str]:
        """Return the ids of the case's tests. A pass that fits several files counts for none."""
        files = next(filter(None, map(self._files_at, _possible_locations(case))), set())
        files = {file for file in files if not _COMPANION_FILE.search(file)} or files
        if len(files) > 1 and case.outcome == "passed":
            files = set()
        return files | self._ids_named_in(case)

    def _add_file(self, identifier: str, path: str, folder: Path) -> None:
        """Index a file with its ending, as in a path, and without, as in a class name."""
        for split in (_split_name, _split_without_suffix):
            whole = split(f"{folder}/{path}")
            # An ending alone names no file.
            for start in range(len(_split_without_suffix(f"{folder}/{path}"))):
                self._by_path_end[whole[start:]].add(identifier)
            self._by_own_path[split(f"{folder.name}/{path}")].add(identifier)

    def _files_at(self, location: _NameParts) -> set[str]:
        """Return the files whose path ends in the location, or was it on another machine."""
        ends = (self._by_own_path.get(location[start:]) for start in range(len(location)))
        return self._by_path_end.get(location) or next(filter(None, ends), set())

    def _ids_named_in(self, case: JUnitCase) -> set[str]:
        if not self._by_words:
            return set()
        found: set[str] = set()
        for text in (case.id, case.name):
            found.update(self._by_words.get(_split_words(text), ()))
        # The 2 of `test_tc_1[2]` is a parameter, and no part of an id.
        for words in map(_split_words, (*_BRACKET.split(case.name), case.classname)):
            for start, first in enumerate(words):
                if first.isdecimal():
                    continue
                # The longest id counts, as TC-1 also starts TC-1.2. One word may fit by chance.
                runs = (words[start : start + size] for size in range(_MAX_ID_WORDS, 1, -1))
                fits = (self._by_words.get(run) for run in runs if len(run) > 1)
                found |= next(filter(None, fits), set())
        return found


def _possible_locations(case: JUnitCase) -> Iterator[_NameParts]:
    """Yield where the case may be, the surest first. Classes within a file follow its name."""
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
