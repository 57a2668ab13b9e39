"""Decide which tests each case of a report counts for."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import polars as pl

from tracemend.audit.verification.catalog import CodeFile, DeclaredTest, DeclaredTests, NameParts
from tracemend.audit.verification.index import CodeIndex, is_c_function
from tracemend.audit.verification.locations import FileLocator, find_project_folder, split_name
from tracemend.audit.verification.names import (
    names_a_suite,
    read_arguments,
    read_names,
    read_scopes,
    shorten_name,
)
from tracemend.audit.verification.namesakes import OUTSIDE_PREFIX, read_outside_tests
from tracemend.core.artifacts import is_whole_file, unqualified_ids
from tracemend.readers.project import LoadedInputs
from tracemend.readers.results.cases import ReportedCase

AMBIGUOUS = "ambiguous"  # the result of a pass that fits several tests

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_IDENTIFIER = re.compile(r"\w+")
_TITLE_WORD = re.compile(r"[^\W_]+")
_BRACKET = re.compile(r"[\[\]()]")
_MAX_ID_WORDS = 8
_FIRST_INVOCATION = ("[1] ", "repetition 1 of ")
_NUMBERED_INVOCATION = re.compile(r"\[\d+\] |repetition \d+ of ")
_SKIPS_ITSELF = re.compile(r"(?i)\b(?:TEST_IGNORE|skip)\w*\s*\(")


class Match(NamedTuple):
    """What one case says of one test. `test` is None for a case that fits none."""

    test: str | None
    case: ReportedCase
    result: str


class CaseMatcher:
    """Matches the cases of all reports to the tests of all relations."""

    def __init__(self, cases: Sequence[ReportedCase], all_loaded: Sequence[LoadedInputs]) -> None:
        self._cases = cases
        self._items = _ItemIndex(all_loaded)
        self._catalogs = [DeclaredTests(loaded) for loaded in all_loaded]
        # A level may be the targets of several relations. One that verifies knows it best.
        owners = {
            file.id: (file, catalog)
            for is_test in (False, True)
            for catalog in self._catalogs
            for file in catalog.files.values()
            if file.is_test == is_test
        }
        self._catalog_of = dict(owners.values())
        if all_loaded:
            outside = read_outside_tests(all_loaded[0], self._catalog_of)
            self._catalogs.append(outside)
            self._catalog_of |= dict.fromkeys(outside.files.values(), outside)
        self._locator = FileLocator(self._catalog_of)
        self._index = CodeIndex(self._locator)
        self._indexed: set[CodeFile] = set()
        self._find_project_folder = cache(find_project_folder)

    def match(self) -> Iterator[Match]:
        """Yield at least one match for each case."""
        for case, tests in zip(self._cases, self._narrow(self._find_tests()), strict=True):
            found = self._match_tests(case, tests) if tests else self._match_files(case)
            found = {id: found[id] for id in found if not id.startswith(OUTSIDE_PREFIX)}
            found |= dict.fromkeys(self._items.find(case), case.outcome)
            yield from (Match(test, case, result) for test, result in found.items())
            if not found:
                yield Match(None, case, case.outcome)
            if not tests:
                yield from self._match_generated(case, is_placed=bool(found))

    def _match_generated(self, case: ReportedCase, is_placed: bool) -> Iterator[Match]:
        """Match a case that the code does not declare, though it may generate it, to its file."""
        files = self._locate(case)
        name = shorten_name(case.name)[-1].rpartition("::")[2]
        for file in files:
            if file.id.startswith(OUTSIDE_PREFIX):
                continue
            if not is_placed and case.outcome != "passed":  # a link to the whole file needs it
                yield Match(file.id, case, case.outcome)
            if len({other.path for other in files}) == 1 and name in file.live_names:
                yield Match(file.name_generated_test(name), case, case.outcome)

    def _find_tests(self) -> list[list[DeclaredTest]]:
        """Find the tests that each case fits, parsing only the files that may hold one."""
        located = [self._locate(case) for case in self._cases]
        self._add_to_index(file for files in located for file in files)
        found = [
            self._index.find(case) if files else []
            for case, files in zip(self._cases, located, strict=True)
        ]
        # Many runners name no file, so look for the files that have the words of the other cases.
        others = [
            n for n, tests in enumerate(found) if not any(t.file in located[n] for t in tests)
        ]
        if words := {word for n in others for word in _search_words(self._cases[n])}:
            self._add_to_index(
                f for catalog in self._catalogs for f in catalog.files_holding(words)
            )
        for n in others:
            case = self._cases[n]
            found[n] = self._index.find(case)
            # CTest's name for a test program is not that of a function in another program.
            if case.classname == case.name and any(file.is_test for file in located[n]):
                found[n] = [t for t in found[n] if t.file in located[n] or not is_c_function(t)]
        return found

    def _add_to_index(self, files: Iterable[CodeFile]) -> None:
        new = [f for f in dict.fromkeys(files) if f in self._catalog_of and f not in self._indexed]
        self._indexed.update(new)
        for catalog in self._catalogs:
            self._index.add(catalog.in_files(f for f in new if self._catalog_of[f] is catalog))

    def _locate(self, case: ReportedCase) -> list[CodeFile]:
        """Return the files that a case names by its path, its module or its class."""
        if case.file:
            return self._locator.at_path(case.file)
        return next(filter(None, map(self._locator.at, _possible_locations(case))), [])

    def _narrow(self, found: list[list[DeclaredTest]]) -> Iterator[list[DeclaredTest]]:
        """Where a case fits several tests, keep those that the rest of its report leaves."""
        claimed = {
            (case.report, tests[0].place): case.classname
            for case, tests in zip(self._cases, found, strict=True)
            if _count_places(tests) == 1
        }
        for case, tests in zip(self._cases, found, strict=True):
            for keeps in self._tie_breakers(case, claimed) if _count_places(tests) > 1 else ():
                tests = list(filter(keeps, tests)) or tests
            yield list(dict.fromkeys(tests))

    def _tie_breakers(
        self, case: ReportedCase, claimed: dict[tuple[Path, tuple[Path, str]], str]
    ) -> Iterator[Callable[[DeclaredTest], bool]]:
        if case.file:
            yield lambda test: test.file in self._locator.at_path(case.file)
        yield lambda test: test.file in self._locator.at(split_name(case.suite))
        if folder := self._find_project_folder(case.report):
            yield lambda test: test.file.path.is_relative_to(folder)
        yield lambda test: _is_module_at(case, test.file, folder or Path.cwd().resolve())
        # A report calls a test's class by one name throughout.
        yield lambda test: claimed.get((case.report, test.place), case.classname) == case.classname
        if case.name.partition("(")[0].partition("{")[0].isidentifier():
            arguments = read_arguments(case)
            overloads = {"": arguments == "", arguments: True}
            yield lambda test: "(" in test.place[1] and overloads.get(_arguments_of(test), False)

    def _match_tests(self, case: ReportedCase, tests: list[DeclaredTest]) -> dict[str, str]:
        """Give a case's outcome to its tests. A pass that fits several counts for none."""
        is_sure = _count_places(tests) == 1 or self._has_run_all(case, tests)
        result = case.outcome if is_sure or case.outcome != "passed" else AMBIGUOUS
        files = (test.file.id for test in tests if test.is_plain_function)
        results = dict.fromkeys((*_ids_with_origins(tests), *files), result)
        if result == "passed":
            disabled = (test for test in tests if _is_disabled(test, case))
            results |= dict.fromkeys(_ids_with_origins(disabled), "skipped")
        return results

    def _has_run_all(self, case: ReportedCase, tests: list[DeclaredTest]) -> bool:
        """Whether the report has a case for each test that a case fits. They share the results.

        Jest leaves out the file, and Gradle names an invocation only by its number.
        """
        if all(test.file.language == "javascript" and ".each" not in test.text for test in tests):
            return self._repeats[case.report, case.label, case.file] == _count_places(tests)
        count = self._first_invocations[case.report, case.classname, case.name[:1]]
        return bool(_NUMBERED_INVOCATION.match(case.name)) and count >= _count_places(tests)

    @cached_property
    def _repeats(self) -> Counter[tuple[Path, str, str]]:
        return Counter((case.report, case.label, case.file) for case in self._cases)

    @cached_property
    def _first_invocations(self) -> Counter[tuple[Path, str, str]]:
        first = (case for case in self._cases if case.name.startswith(_FIRST_INVOCATION))
        return Counter((case.report, case.classname, case.name[0]) for case in first)

    def _match_files(self, case: ReportedCase) -> dict[str, str]:
        """Match a case that is no test in the code: a whole suite, or one in an unparsed file."""
        if case.outcome != "passed" and (tests := self._index.find_suite(case)):
            return dict.fromkeys(_ids_with_origins(tests), case.outcome)
        files = self._locate(case)
        is_ambiguous = case.outcome == "passed" and len({file.path for file in files}) > 1
        ids = (id for file in files for id in self._ids_in_file(case, file))
        return dict.fromkeys(ids, AMBIGUOUS if is_ambiguous else case.outcome)

    def _ids_in_file(self, case: ReportedCase, file: CodeFile) -> Iterator[str]:
        tests = self._index.by_file.get(file, [])
        is_whole = self._names_whole_file(case, file)
        if is_whole and case.outcome != "passed":
            if tests or file.is_test:
                yield from (file.id, *_ids_with_origins(tests))
        elif is_whole:
            # A test program that passed has run the functions that it calls. The cases of a
            # framework may have been filtered out or skipped.
            if file.is_test and all(t.is_plain_function or is_c_function(t) for t in tests):
                yield from (file.id, *(test.id for test in tests if _is_run_by_program(test)))
        elif file.is_test and all(test.is_plain_function for test in tests):
            name = shorten_name(case.name)[-1]
            if case.outcome == "skipped" or self._still_declares(file, name):
                yield file.id
                yield from _ids_named_by(case, tests)

    def _names_whole_file(self, case: ReportedCase, file: CodeFile) -> bool:
        if not names_a_suite(case):
            return False
        if case.outcome == "passed" or case.classname in ("", case.name):
            name = split_name(case.name or case.suite)
            return file in self._locator.at(name) or (not case.name and bool(case.file))
        return bool(case.file) or any(file in self._locator.at(s) for s in read_scopes(case))

    def _still_declares(self, file: CodeFile, name: str) -> bool:
        """Whether a file whose tests the parser cannot list still has a case's name in its code."""
        if self._catalog_of[file].defines(file, name):
            return False  # it is an ordinary function now
        # Of a title, which a runner puts together from several, only the end is surely there.
        words = _IDENTIFIER.findall(name)[-1:]
        if len(words) == 1 and name.isidentifier() and f"_{name}_" not in file.live_text:
            # Minitest makes `test_stops_at_once` of `test "stops at once"`.
            pattern = r"[\W_]+".join(map(re.escape, re.sub(r"^test_(\d+_)?", "", name).split("_")))
            return bool(re.search(rf"(?:\btest_|\b){pattern}\b", file.live_text))
        return all(word in file.live_text for word in words)


class _ItemIndex:
    """Finds the rows, headings and tools' items whose id a case has in its name or properties."""

    def __init__(self, all_loaded: Sequence[LoadedInputs]) -> None:
        self._by_words: dict[NameParts, set[str]] = defaultdict(set)
        for loaded in all_loaded:
            if loaded.relation_name in (None, "verifies"):
                items = loaded.targets.table.filter(pl.col("kind") == "document", ~is_whole_file())
                for id, own_id in items.select("id", own=unqualified_ids()).iter_rows():
                    self._by_words[_split_words(own_id)].add(id)
        self._by_words.pop((), None)

    def find(self, case: ReportedCase) -> set[str]:
        found: set[str] = set()
        if not self._by_words:
            return found
        for text in (*case.ids, case.name):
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


def _possible_locations(case: ReportedCase) -> Iterator[NameParts]:
    """Yield where a case may be, the surest first. Classes within a file follow its name."""
    # pytest names a file that it could not import in `name` alone.
    own = split_name(case.classname or case.name)
    if "::" in case.name:  # a Rust test, whose file is one of its modules
        scope = next((name.scope for name in read_names(case) if "::" not in name.name), own)
        yield from (scope[:end] for end in range(len(scope), 0, -1))
    for parts in (own, *read_scopes(case), split_name(case.suite)):
        if parts:
            yield parts
        while len(parts) > 1 and not parts[-1][0].islower():
            yield (parts := parts[:-1])


def _is_module_at(case: ReportedCase, file: CodeFile, root: Path) -> bool:
    """Whether a case spells out a file's whole path from the project's root, as pytest does."""
    module = split_name(str(file.path.with_suffix("")))
    return (*split_name(str(root)), *split_name(case.classname))[: len(module)] == module


def _search_words(case: ReportedCase) -> set[str]:
    """Return words of which at least one is in the file of a case's test."""
    names = shorten_name(case.name)
    texts = (names[0], names[-1], case.classname.rpartition(".")[2])
    ends = (words[n] for words in map(_IDENTIFIER.findall, texts) if words for n in (0, -1))
    return {word for word in ends if not word.isdecimal()}


def _ids_with_origins(tests: Iterable[DeclaredTest]) -> Iterator[str]:
    for test in tests:
        yield from (test.id, test.origin.id) if test.origin else (test.id,)


def _count_places(tests: Sequence[DeclaredTest]) -> int:
    return len(tests) if len(tests) < 2 else len({test.place for test in tests})


def _arguments_of(test: DeclaredTest) -> str:
    """Return the types of a test's parameters as runners print them, without type arguments."""
    return re.sub(r"<.*>|[\s()]", "", test.signature or "")


def _is_disabled(test: DeclaredTest, case: ReportedCase) -> bool:
    """Whether the code switches a test off. GoogleTest can be told to run it, under that name."""
    return test.is_disabled or ("DISABLED_" in test.place[1] and "DISABLED_" not in case.label)


def _ids_named_by(case: ReportedCase, tests: Iterable[DeclaredTest]) -> list[str]:
    """Find a case among the tests of an unparsed file. Its name may start with its suites'."""
    names = [tuple(_TITLE_WORD.findall(name)) for name in shorten_name(case.name)]
    fits = {
        test.id: len(own)
        for test in tests
        if (own := tuple(_TITLE_WORD.findall(test.own_name)))
        and any(name[-len(own) :] == own for name in names)
    }
    return [id for id, length in fits.items() if length == max(fits.values())]


def _is_run_by_program(test: DeclaredTest) -> bool:
    name = test.own_name
    # Neither its definition nor a prototype is a call.
    uses = len(re.findall(rf"(?<!void )\b{re.escape(name)}\b", test.file.live_text))
    uses += bool(re.search(rf"void {re.escape(name)}\b", test.file.live_text))
    is_called = uses > 1 or name == "main" or (uses == 1 and not test.text)
    return is_called and not _SKIPS_ITSELF.search(test.text)


def _split_words(text: str) -> NameParts:
    return tuple(word.lower() for word in _WORD.findall(text))
