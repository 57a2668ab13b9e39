"""Look up tests by the names that a report gives."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from tracemend.audit.verification.catalog import CodeFile, DeclaredTest, NameParts
from tracemend.audit.verification.locations import FileLocator, split_class_name
from tracemend.audit.verification.names import (
    CaseName,
    NamePattern,
    find_name_pattern,
    join_titles,
    names_a_suite,
    read_hook_owner,
    read_names,
    read_scopes,
    read_titles,
    spell_names,
)
from tracemend.readers.results.cases import ReportedCase

_Tests: TypeAlias = list[DeclaredTest]

_ANY_NAME = "\0"  # the key of the tests whose cases are named by a pattern


class CodeIndex:
    """Finds the tests in code that a case's name fits. Tests can be added at any time."""

    def __init__(self, locator: FileLocator) -> None:
        self._locator = locator
        self.by_file: dict[CodeFile, _Tests] = defaultdict(list)
        self._by_name_end: dict[NameParts, _Tests] = defaultdict(list)
        self._in_file: dict[tuple[CodeFile, str], list[tuple[NameParts, DeclaredTest]]] = (
            defaultdict(list)
        )
        self._in_any_program: dict[CaseName, _Tests] = defaultdict(list)
        self._by_class: dict[NameParts, _Tests] = defaultdict(list)
        self._patterns: dict[DeclaredTest, NamePattern] = {}
        self._titles = _TitleIndex()

    def add(self, tests: Iterable[DeclaredTest]) -> None:
        for test in tests:
            self.by_file[test.file].append(test)
            if test.file.language == "javascript":
                self._titles.add(test)
                continue
            names = list(spell_names(test))
            if pattern := find_name_pattern(test):
                self._patterns[test] = pattern
                names += [CaseName(scope, _ANY_NAME) for scope, _ in names]
            for name in dict.fromkeys(names):
                self._add_name(test, name)

    def find(self, case: ReportedCase) -> _Tests:
        """Return the tests that a case may be."""
        files = self._locator.at_path(case.file) if case.file else None
        for name in read_names(case):
            if found := self._find_name(name, case, files):
                return found
        for scope in read_scopes(case):
            found = self._find_name(CaseName(scope, _ANY_NAME), case, files) if scope else []
            if found := _best_fits(((self._patterns[test], test) for test in found), case.name):
                return found
        named = self._files_as_class(case)
        for title in read_titles(case, has_path_as_class=bool(named)):
            if found := self._titles.find(title, files if case.file else named or None):
                return found
        return []

    def find_suite(self, case: ReportedCase) -> _Tests:
        """Return the tests of the class or block that a case stands for, if it is no test."""
        files = self._locator.at_path(case.file) if case.file else None
        for title in read_titles(case, has_path_as_class=False):
            if (owner := read_hook_owner(title)) is not None:
                return _within(self._titles.by_suite.get(owner, []), files)
        if not names_a_suite(case):
            return []
        scope = split_class_name(case.classname or case.name or case.suite)
        found = self._by_class.get(scope) or [
            test
            for end in range(1, len(scope))
            for test in _within(self._by_class.get(scope[end:], []), self._files_at(scope[:end]))
        ]
        return _within(found, files)

    def _add_name(self, test: DeclaredTest, name: CaseName) -> None:
        scope, own = name
        self._in_file[test.file, own].append((scope, test))
        for start in range(len(scope) + 1):
            self._by_name_end[(*scope[start:], own)].append(test)
        for end in range(1, len(scope) + 1):
            for start in range(end):
                self._by_class[scope[start:end]].append(test)
        # GoogleTest and Catch2 put the name of an instance or of the program first.
        if test.file.language == "c" and (scope or not is_c_function(test)):
            self._in_any_program[name].append(test)

    def _find_name(
        self, name: CaseName, case: ReportedCase, files: Sequence[CodeFile] | None
    ) -> _Tests:
        scope, own = name
        in_files = [pair for file in files or () for pair in self._in_file.get((file, own), ())]
        for fits in (_has_same_class, _needs_no_class):
            if found := [test for classes, test in in_files if fits(scope, classes, test)]:
                return found
        found = next(filter(None, self._fits_of_scope(name)), [])
        if not scope and case.classname:  # only CTest has tests without any scope
            found = [test for test in found if test.file.language == "c"]
        if "::bin/" in case.classname:  # nextest's name for a program, which is not the library
            found = [test for test in found if test.file.path.name != "lib.rs"]
        return [test for test in found if files is None or _may_be_at(test, case, files)]

    def _fits_of_scope(self, name: CaseName) -> Iterator[_Tests]:
        """Yield the tests that fit if the scope is only classes, or has a file or program first."""
        scope, own = name
        yield self._by_name_end.get((*scope, own), [])
        yield [
            test
            for end in range(1, len(scope) + 1)
            for file in self._files_at(scope[:end], may_be_package=end < len(scope))
            for classes, test in self._in_file.get((file, own), ())
            if classes == scope[end:]
        ]
        for start in range(len(scope) + 1):
            yield self._in_any_program.get(CaseName(scope[start:], own), [])

    def _files_at(self, location: NameParts, may_be_package: bool = True) -> list[CodeFile]:
        in_package = self._locator.in_package(location) if may_be_package else []
        return self._locator.at(location) + in_package

    def _files_as_class(self, case: ReportedCase) -> list[CodeFile]:
        """Return the file whose path is the class, as Vitest and Playwright report it."""
        files = self._locator.at_path(case.classname) if "." in case.classname else []
        return [file for file in files if file.language == "javascript"]


class _TitleIndex:
    """Finds JavaScript tests, which runners name by joining the titles of their blocks."""

    def __init__(self) -> None:
        self.by_suite: dict[str, _Tests] = defaultdict(list)
        self._by_title: dict[str, _Tests] = defaultdict(list)
        self._by_first_word: dict[str, list[tuple[NamePattern, DeclaredTest]]] = defaultdict(list)

    def add(self, test: DeclaredTest) -> None:
        for name in test.names:
            title = join_titles(*name)
            self._by_title[title].append(test)
            for end in range(len(name)):
                self.by_suite[join_titles(*name[:end])].append(test)
            if len((pattern := NamePattern.from_title(title)).pieces) > 1:
                word, space, _ = pattern.pieces[0].partition(" ")
                self._by_first_word[word if space else ""].append((pattern, test))

    def find(self, title: str, files: Sequence[CodeFile] | None) -> _Tests:
        if found := _within(self._by_title.get(title, []), files):
            return found
        patterns = (
            (pattern, test)
            for word in {title.partition(" ")[0], ""}
            for pattern, test in self._by_first_word.get(word, ())
            # A title that is wholly computed would fit every case of every runner.
            if (pattern.fixed_length if files is None else test.file in files)
        )
        return _best_fits(patterns, title)


def is_c_function(test: DeclaredTest) -> bool:
    """Whether a test is an ordinary function of C or C++, and not one that a macro declares."""
    return test.file.language == "c" and any(
        len(name) == 1 and f'"{name[0]}"' not in test.text and name[0].isidentifier()
        for name in test.names
    )


def _best_fits(patterns: Iterable[tuple[NamePattern, DeclaredTest]], name: str) -> _Tests:
    """Return the tests whose pattern fits a name and spells out the most of it."""
    fits = [(pattern.fixed_length, test) for pattern, test in patterns if pattern.fits(name)]
    longest = max((length for length, _ in fits), default=0)
    return [test for length, test in fits if length == longest]


def _within(tests: _Tests, files: Sequence[CodeFile] | None) -> _Tests:
    return [test for test in tests if files is None or test.file in files]


def _has_same_class(scope: NameParts, classes: NameParts, _: DeclaredTest) -> bool:
    return bool(classes) and scope[-len(classes) :] == classes[-len(scope) :]


def _needs_no_class(scope: NameParts, classes: NameParts, test: DeclaredTest) -> bool:
    """Whether a test in the case's own file fits, though the case does not name its class."""
    if not scope or test.file.language == "rust":
        return True
    return not classes and not (test.file.language == "python" and scope[-1][0].isupper())


def _may_be_at(test: DeclaredTest, case: ReportedCase, files: Sequence[CodeFile]) -> bool:
    """Whether a test fits a path that does not declare it, such as that of its base class."""
    if test.origin and test.origin.file in files:
        return True
    # pytest may give the file of a decorator. The class's name then still has the module.
    path = test.file.path
    is_in_module = test.file.language == "python" and path.stem in case.classname.split(".")
    return is_in_module and not case.file.endswith(path.name)
