"""Take apart the names that runners give to cases, and put together those of a test."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

from tracemend.audit.verification.catalog import DeclaredTest, NameParts
from tracemend.audit.verification.locations import split_class_name, split_name
from tracemend.readers.results.cases import ReportedCase

# What follows a test's name: its parameters, a subtest or section, a type, or its xdist group.
_AFTER_NAME = re.compile(r"(?<=\S)[\[({</@]| - | with data set ")
_AFTER_METHOD = re.compile(r"(\w+) [\[(].*[=\]].*", re.DOTALL)  # a subtest of unittest
_MAX_CUTS = 8
_UNITY_FIXTURE = re.compile(r"(?:IGNORE_)?TEST\((\w+), ?(\w+)\)")
_INSTANCE_NUMBER = re.compile(r"/\d+$")  # of a typed suite in GoogleTest
_RUST_BINARY = re.compile(r"::bin/[^:]+$")
_ARGUMENT_LIST = re.compile(r"[^({]*[({]([^)}]*)")

# The names under which runners report a failure of a whole class, file or package.
_SUITE_FAILURE = re.compile(
    r"|initializationError|executionError|classMethod|TestMain|\[(?:build|setup) failed\]|Failure"
)
_HOOK = re.compile(r'"(?:before|after) (?:all|each)" hook.*', re.DOTALL)

_TITLE_SEPARATOR = re.compile(r"\s+(?:[>›»]\s+)?")  # noqa: RUF001
_TITLE_PLACEHOLDER = re.compile(r"%[psdifjoO#$]|\$\{[^}]*\}|\$[A-Za-z_#\d][\w.]*")

_JUNIT_TEMPLATE = re.compile(
    r'@(?:[\w.]+\.)?(Parameterized|Repeated)Test\b(?:\([^()"]*name\s*=\s*"((?:[^"\\]|\\.)*)")?'
)
_JUNIT_DEFAULTS = {"Parameterized": "[{index}] {arguments}", "Repeated": "repetition {n} of {all}"}
_JUNIT_PLACEHOLDER = re.compile(r"\{[^}]*\}")
_PYTHON_EXPANSION = re.compile(r"@(?:\w+\.)*(?:expand|i?data|file_data|(?:named_)?parameters)\(")


class CaseName(NamedTuple):
    """One way to read a case's name."""

    scope: NameParts  # the file, module or package, and then the classes
    name: str


@dataclass(frozen=True)
class NamePattern:
    """A name with gaps that a runner fills in, such as `gives %i ml`."""

    pieces: tuple[str, ...]  # the text around the gaps

    @classmethod
    def from_title(cls, title: str) -> Self:
        return cls(tuple(piece.replace("%%", "%") for piece in _TITLE_PLACEHOLDER.split(title)))

    @property
    def fixed_length(self) -> int:
        return len("".join("".join(self.pieces).split()))

    def fits(self, name: str) -> bool:
        first, *middle, last = self.pieces
        if not name.startswith(first):
            return False
        position = len(first)
        for piece in middle:
            if (position := name.find(piece, position)) < 0:
                return False
            position += len(piece)
        return name[position:].endswith(last) or name[position:].endswith(last.rstrip() or last)


def read_scopes(case: ReportedCase) -> list[NameParts]:
    """List the ways to read where a case is, the likeliest first."""
    if case.classname == case.name:  # CTest and Jest repeat the name
        return [()]
    if not case.classname:
        return list(dict.fromkeys((split_name(case.suite), ())))
    classname = _INSTANCE_NUMBER.sub("", case.classname)
    scopes = split_name(case.classname), split_class_name(_RUST_BINARY.sub("", classname))
    return list(dict.fromkeys(scopes))


def read_names(case: ReportedCase) -> Iterator[CaseName]:
    """Yield the ways to read a case as a test's name, from the whole name to the shortest."""
    if fixture := _UNITY_FIXTURE.fullmatch(case.name):
        yield CaseName((fixture[1],), fixture[2])
    scopes = read_scopes(case)
    if case.name.startswith("Test") and "/" in case.name:  # perhaps a method of a testify suite
        yield CaseName(scopes[0], f"/{case.name.split('/')[1]}")
    for name in shorten_name(case.name):
        for scope in scopes:
            yield CaseName(scope, name)
            # A Rust macro may turn a test into a module of cases.
            modules = name.split("::")
            for end in reversed(range(len(modules) if len(modules) > 1 else 0)):
                yield CaseName((*scope, *modules[:end]), modules[end])
        owner, _, own = name.rpartition(".")
        if owner and (() in scopes or owner.endswith(case.classname)):
            yield CaseName(split_class_name(_INSTANCE_NUMBER.sub("", owner)), own)


def shorten_name(name: str) -> list[str]:
    """List a name, and what is left of it as more and more of its additions are cut off."""
    name = name.strip()
    cuts = [found.start() for found in _AFTER_NAME.finditer(name)][:_MAX_CUTS]
    method = _AFTER_METHOD.fullmatch(name)
    return [name, *(name[:cut] for cut in reversed(cuts)), *([method[1]] if method else [])]


def read_titles(case: ReportedCase, has_path_as_class: bool) -> list[str]:
    """List the ways to read a case as the titles of a JavaScript test and of its suites."""
    name, classname = join_titles(case.name), join_titles(case.classname)
    titles = [join_titles(*case.suites[start:], name) for start in range(len(case.suites))]
    if has_path_as_class or not classname:
        return [name, *titles]
    if name.startswith(classname) or name.endswith(classname):
        return [name, join_titles(classname, name)]
    if classname.endswith(name):
        return [join_titles(classname, name), classname]
    # Jasmine joins suites with dots, and Node's own runner has them only as nested suites.
    titles = [*titles, name] if classname == "test" else []
    return [join_titles(classname, name), join_titles(*classname.split("."), name), *titles]


def join_titles(*titles: str) -> str:
    return _TITLE_SEPARATOR.sub(" ", " ".join(titles)).strip()


def read_arguments(case: ReportedCase) -> str:
    """Return the list of types with which a runner tells overloads apart, without spaces."""
    found = _ARGUMENT_LIST.match(case.name)
    return "".join(found[1].split()) if found else ""


def names_a_suite(case: ReportedCase) -> bool:
    """Whether a case may stand for a whole class, file or package."""
    is_repeated = case.classname in ("", case.name) or case.classname.endswith(f".{case.name}")
    return is_repeated or bool(_SUITE_FAILURE.fullmatch(case.name))


def read_hook_owner(title: str) -> str | None:
    """Return the titles of the suites whose hook a Mocha case is, or None if it is no hook."""
    hook = _HOOK.search(title)
    return title[: hook.start()].strip() if hook else None


def spell_names(test: DeclaredTest) -> Iterator[CaseName]:
    """Yield a test's names. Runners mix the names of classes with display names of methods."""
    scopes = dict.fromkeys(split_name(".".join(name[:-1])) for name in test.names)
    for name in dict.fromkeys(name[-1].strip() for name in test.names):
        for scope in scopes:
            if test.file.language == "go" and scope:
                yield CaseName((), f"/{name}")
                continue
            yield CaseName(scope, name)
            if test.file.language == "java" and "_" in name:  # JUnit's `ReplaceUnderscores`
                yield CaseName(scope, name.replace("_", " "))
            enabled = [part.removeprefix("DISABLED_") for part in (*scope, name)]
            if enabled != [*scope, name]:  # as CTest lists it
                yield CaseName(tuple(enabled[:-1]), enabled[-1])


def find_name_pattern(test: DeclaredTest) -> NamePattern | None:
    """Return the pattern of a test's cases, if a runner may leave out or extend its own name."""
    if not test.names:
        return None
    if template := _JUNIT_TEMPLATE.search(test.text):
        pattern = (template[2] or _JUNIT_DEFAULTS[template[1]]).replace("''", "'")
        declared, shown = test.names[0][-1], test.names[-1][-1]
        pattern = pattern.replace("{displayName}", f"{shown}({{}}" if shown == declared else shown)
        return NamePattern((*_JUNIT_PLACEHOLDER.split(pattern.replace('\\"', '"') + "{}"),))
    if test.file.language == "python" and _PYTHON_EXPANSION.search(test.text):
        return NamePattern((f"{test.names[0][-1]}_", ""))
    return None
