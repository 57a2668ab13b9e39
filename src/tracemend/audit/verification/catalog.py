"""List the tests that the targets' code declares, with those that classes inherit."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl

from tracemend.core.artifacts import is_whole_file
from tracemend.readers.code.index import SEPARATOR
from tracemend.readers.code.languages import SCANNERS
from tracemend.readers.project import LoadedInputs
from tracemend.readers.tools.cited_files import base_folder
from tracemend.references.requirement_ids import default_relation

NameParts: TypeAlias = tuple[str, ...]

_Definition: TypeAlias = dict[str, Any]  # a row of `FunctionIndex.in_files`

# The parsed languages, grouped where their runners name tests alike.
_EXTENSIONS = {
    "c": "c cc cpp cxx c++ h hh hpp hxx h++ inl ipp tpp ino",
    "java": "java kt kts cs php",
    "javascript": "js jsx mjs cjs ts tsx mts cts",
    "python": "py pyw",
    "rust": "rs",
}
LANGUAGES = {extension: extension for extension in SCANNERS} | {
    extension: name for name, extensions in _EXTENSIONS.items() for extension in extensions.split()
}
# Here, a framework that the parser does not know may run any function as a test.
_ANY_FUNCTION_MAY_RUN = ("c", "python")

_INLINE_TESTS = r"#\[[\w:]*test|@\w*Test|\[(?:Test|Fact|Theory)|\bTEST\w*\(|\b(?:it|test)[(.]"
_UNPARSED_TEST = re.compile(r"\b(?:function|func|def|sub)\s+(test\w*)")
_UNPARSED_TITLE = re.compile(  # as in RSpec, Bats and Gherkin
    r"""(?m)^[ \t]*(?:(?:x?it|@?test|specify)[ (](["'])([^"'#$\n]+)\1|Scenario: *(\S.*))"""
)
_COMMENT = re.compile(
    r"(?ms)^[ \t]*(?:/\*.*?(?:\*/|\Z)|#if 0.*?(?:#endif|\Z)|(?://|#|--|;)[^\n]*)"
    r"|(?<=;)[ \t]*(?://[^\n]*|/\*[^\n]*?\*/)"
)
# What switches a test or a class off on every platform. Rust can be told to run ignored tests.
_DISABLED = re.compile(
    r"(?m)^[ \t]*(?:@(?:[\w.]+\.)?(?:skip|Disabled|Ignore)(?:\(|\s|$)|@Test +@(?:Disabled|Ignore)\b"
    r'|\[(?:\w+, *)?Ignore\b|\[(?:Fact|Theory)\(Skip *= *"[^"]*"\)'
    r"|(?:x(?:it|test|describe)|(?:it|test|describe)\.skip)[(.])"
)
# In these files, nothing but its name and its class makes a method a test.
_TESTS_GO_BY_NAME = (".py", ".pyw", ".php")
_TEST_CLASS = re.compile(r"Test|Case|Suite|Spec|Describe")
_FAKE_CLASS = re.compile(r"Fake|Mock|Stub|Dummy|Spy")
_CHECK = re.compile(r"assert|raises\(|expect")
_TEST_FILE_NAME = re.compile(r"(?i:test|spec)|IT\.")
_HELPER_FILE_NAME = re.compile(
    r"(?i)(?:tests?_?)?(?:util(?:s|ities)?|helpers?|support|common|fixtures?|conftest|readme)(?:\.|$)"
)
_DATA_SUFFIXES = (".json", ".yaml", ".yml", ".toml", ".xml", ".ini", ".snap", ".golden", ".out")


@dataclass(frozen=True, eq=False)
class CodeFile:
    """A target that is a whole file."""

    id: str
    folder: Path  # the one that was given as an input
    relative_path: str
    language: str | None  # None if it is not parsed
    is_test: bool  # by its level, its path or its content
    text: str

    @cached_property
    def path(self) -> Path:
        return self.folder / self.relative_path

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def live_text(self) -> str:
        """The text without the code that is commented out."""
        return _COMMENT.sub("", self.text)

    @cached_property
    def live_names(self) -> set[str]:
        return set(re.findall(r"\w+", self.live_text))

    def name_generated_test(self, name: str) -> str:
        """Name a test that this file generates. It has no id, and must not take a function's."""
        return f"{name} in {self.id}"

    @property
    def is_helper(self) -> bool:
        """Whether a file without known tests is a helper or data, and no other kind of test."""
        name = self.path.name
        if _HELPER_FILE_NAME.match(name):
            return True
        if _TEST_FILE_NAME.search(name):
            return False
        if self.language == "python":  # whose scripts need no `main`
            return not re.search(r"__main__|\bassert", self.text)
        return name.endswith(_DATA_SUFFIXES)


@dataclass(frozen=True, eq=False)
class DeclaredTest:
    """A test case in the code, or a function that a runner may report as one."""

    id: str
    file: CodeFile
    names: tuple[NameParts, ...] = ()  # as runners may print them, with the classes around it
    classes: tuple[str, ...] = ()  # the ids of those classes
    signature: str | None = None
    text: str = ""
    first_line: int = 0
    is_expected: bool = True  # False for a function that is a test only if a report says so
    is_plain_function: bool = False  # the parser saw no test in it
    is_disabled: bool = False  # so a pass can only be from before it was
    origin: "DeclaredTest | None" = None  # the method that it inherits

    @property
    def own_name(self) -> str:
        return self.id.removeprefix(self.file.id + SEPARATOR)

    @property
    def place(self) -> tuple[Path, str]:
        """Where it is. One test has two ids if two levels read its file."""
        return self.file.path, self.id.removeprefix(self.file.id)


class DeclaredTests:
    """The tests among one relation's targets. A file is parsed when it is first asked for."""

    def __init__(self, loaded: LoadedInputs) -> None:
        self._loaded = loaded
        self._definitions: dict[str, dict[str, _Definition]] = {}  # by file and id
        self._members: dict[str | None, list[_Definition]] = defaultdict(list)  # by class
        self._classes: dict[tuple[str, str], list[_Definition]] = defaultdict(list)  # by file, name
        self._tests: dict[str, list[DeclaredTest]] = {}
        self._class_files: dict[str, list[CodeFile]] = {}

    @cached_property
    def files(self) -> dict[str, CodeFile]:
        """The files that are tests, or in which the parser could find some."""
        rows = self._table.filter(pl.col("is_test") | pl.col("language").is_not_null())
        folders = {folder: Path(folder) for folder in rows["folder"].unique()}
        return {id: CodeFile(id, folders[folder], *rest) for id, folder, *rest in rows.iter_rows()}

    @cached_property
    def item_ids(self) -> set[str]:
        """The ids of the rows, headings and tools' items that describe tests."""
        items = self._loaded.targets.table.filter(~is_whole_file())
        return set(items.filter(self._is_test(default_relation() == "verifies"))["id"])

    def files_holding(self, words: Iterable[str]) -> list[CodeFile]:
        """Find, without parsing, the files that seem to have tests and hold any of the words."""
        holds_word = pl.col("body").str.contains_any(list(words))
        return self._files_of(self._likely_tests.filter(holds_word))

    def in_files(self, files: Iterable[CodeFile]) -> Iterator[DeclaredTest]:
        """Yield the tests of some files."""
        files = list(files)
        new = [file for file in files if file.id not in self._tests]
        self._parse_with_bases(new)
        for file in new:
            self._tests[file.id] = list(self._list_tests(file))
        return (test for file in files for test in self._tests[file.id])

    def find_first_line(self, file: CodeFile, id: str) -> int:
        """Return the line on which a definition in a parsed file starts, or 0 for the file."""
        return int(self._definitions[file.id].get(id, {"first": 0})["first"])

    def defines(self, file: CodeFile, name: str) -> bool:
        """Whether a file that was parsed has a function or method of this name."""
        return any(_own_name(found) == name for found in self._definitions[file.id].values())

    @cached_property
    def _table(self) -> pl.DataFrame:
        """The fields of `CodeFile`, for each target that is a whole file."""
        path = pl.col("paths").list.first()
        folders = [
            input.rows.select(
                id=input.prefix + pl.col("id"), folder=pl.lit(str(base_folder(input)))
            )
            for input in self._loaded.inputs
            if input.option == "targets"
        ]
        empty = pl.DataFrame(schema={"id": pl.String, "folder": pl.String})
        files = self._loaded.targets.table.filter(is_whole_file()).join(
            pl.concat([empty, *folders]), "id", maintain_order="left"
        )
        # The folder's own name counts too, as in `--targets tests`.
        folder_name = pl.col("folder").str.extract(r"([^/\\]*)$")
        is_root = pl.col("folder") == str(Path.cwd().resolve())
        named = pl.when(is_root).then(path).otherwise(folder_name + "/" + path)
        extension = pl.col("path").str.extract(r"\.([\w+]+)$").str.to_lowercase()
        return files.with_columns(path=path, paths=pl.concat_list(named)).select(
            "id",
            "folder",
            "path",
            language=extension.replace_strict(LANGUAGES, default=None, return_dtype=pl.String),
            is_test=self._is_test(default_relation() == "verifies"),
            body="body",
        )

    @cached_property
    def _likely_tests(self) -> pl.DataFrame:
        """The rows of `_table` in which the parser is likely to find tests."""
        parsed = self._table.filter(pl.col("language").is_not_null())
        return parsed.filter(pl.col("is_test") | pl.col("body").str.contains(_INLINE_TESTS))

    def _is_test(self, by_default: pl.Expr) -> pl.Expr:
        name = self._loaded.relation_name
        return by_default if name is None else pl.lit(name == "verifies")

    def _files_of(self, rows: pl.DataFrame) -> list[CodeFile]:
        return [self.files[id] for id in rows["id"]]

    def _parse_with_bases(self, files: list[CodeFile]) -> None:
        """Parse the files, and those that declare the bases of their test classes."""
        while files := [file for file in files if file.id not in self._definitions]:
            self._definitions |= {file.id: {} for file in files}
            for found in self._loaded.functions.in_files(f.id for f in files).iter_rows(named=True):
                self._definitions[found["file"]][found["id"]] = found
                self._members[found["parent"]].append(found)
                if found["kind"] == "class":
                    self._classes[found["file"], _own_name(found)].append(found)
            bases = {name for file in files if file.is_test for name in self._outside_bases(file)}
            files = self._find_class_files(bases - self._class_files.keys())

    def _outside_bases(self, file: CodeFile) -> set[str]:
        classes = [found for found in self._definitions[file.id].values() if found["bases"]]
        return {
            name
            for found in classes
            for name in found["bases"]
            if not self._classes_named(name, file, but=found)
        }

    def _classes_named(self, name: str, file: CodeFile, but: _Definition) -> list[_Definition]:
        return [found for found in self._classes[file.id, name] if found is not but]

    def _find_class_files(self, names: set[str]) -> list[CodeFile]:
        if not names:
            return []
        self._class_files |= {name: [] for name in names}
        found = self._classes_by_text.filter(pl.col("name").is_in(list(names)))
        for id, name in found.iter_rows():
            self._class_files[name].append(self.files[id])
        return self._files_of(found.unique("id", maintain_order=True))

    @cached_property
    def _classes_by_text(self) -> pl.DataFrame:
        """The `name` of each class that a file with tests seems to declare."""
        declarations = pl.col("body").str.extract_all(r"\b(?:class|interface|trait)\s+\w+")
        names = self._likely_tests.select("id", name=declarations).explode(
            "name", empty_as_null=False
        )
        return names.with_columns(pl.col("name").str.extract(r"(\w+)$")).unique(maintain_order=True)

    def _list_tests(self, file: CodeFile) -> Iterator[DeclaredTest]:
        definitions = self._definitions[file.id].values()
        tests = [self._describe(found) for found in definitions if found["kind"] == "test"]
        for found in definitions:
            if found["bases"]:
                tests += self._inherited_tests(found)
        yield from tests
        if tests or not file.is_test:
            return
        if not definitions:
            names = _UNPARSED_TEST.findall(file.text)
            names += [(a or b).strip() for _, a, b in _UNPARSED_TITLE.findall(file.live_text)]
            for name in dict.fromkeys(names):
                yield DeclaredTest(f"{file.id}{SEPARATOR}{name}", file, is_plain_function=True)
        elif file.language in _ANY_FUNCTION_MAY_RUN:
            for found in definitions:
                if found["kind"] == "function":
                    yield replace(
                        self._describe(found),
                        names=((*found["name"].partition("(")[0].split("."),),),
                        is_expected=file.language == "c" and found["name"].startswith("test"),
                        is_plain_function=True,
                    )

    def _describe(self, found: _Definition) -> DeclaredTest:
        file = self.files[found["file"]]
        classes = self._classes_around(found)
        owners = (found, *(self._definitions[file.id][id] for id in classes))
        heads = ("\n".join(file.lines[own["start"] - 1 : own["first"]]) for own in owners)
        return DeclaredTest(
            id=found["id"],
            file=file,
            names=tuple(map(tuple, found["report_names"] or ())),
            classes=classes,
            is_disabled=any(map(_DISABLED.search, heads)),
            is_expected=self._is_collected(found),
            signature=found["signature"],
            first_line=found["first"],
            text=self._read_text(found),
        )

    def _read_text(self, found: _Definition) -> str:
        return "\n".join(self.files[found["file"]].lines[found["start"] - 1 : found["last"]])

    def _is_collected(self, method: _Definition) -> bool:
        """Tell a test from a method such as `test_connection` of a fake or a helper."""
        owner = self._definitions[method["file"]].get(method["parent"])
        if not owner or self.files[method["file"]].path.suffix not in _TESTS_GO_BY_NAME:
            return True
        is_fake = _FAKE_CLASS.search(_own_name(owner))
        is_checking = not is_fake and _CHECK.search(self._read_text(method))
        return bool(is_checking) or self._is_test_class(owner)

    def _is_test_class(self, found: _Definition) -> bool:
        lineage = (found, *self._ancestors(found, {found["id"]}))
        names = (name for own in lineage for name in (_own_name(own), *own["bases"]))
        return any(map(_TEST_CLASS.search, names))

    def _classes_around(self, found: _Definition) -> tuple[str, ...]:
        parent = self._definitions[found["file"]].get(found["parent"])
        if not parent and found["kind"] == "test":
            # GoogleTest's fixtures and testify's suites have their tests outside them.
            named = self._classes[found["file"], found["name"].rpartition(".")[0]]
            parent = named[0] if len(named) == 1 else None
        return (*self._classes_around(parent), parent["id"]) if parent else ()

    def _inherited_tests(self, subclass: _Definition) -> Iterator[DeclaredTest]:
        """Yield the test methods of a class's bases that it does not override."""
        file = self.files[subclass["file"]]
        scopes = subclass["report_names"]
        taken = {_own_name(member) for member in self._members[subclass["id"]]}
        for base in self._ancestors(subclass, {subclass["id"]}):
            members = [m for m in self._members[base["id"]] if _own_name(m) not in taken]
            taken.update(map(_own_name, members))
            for origin in (self._describe(m) for m in members if m["kind"] == "test"):
                yield replace(
                    origin,
                    id=subclass["id"] + origin.id.removeprefix(base["id"]),
                    file=file,
                    names=tuple((*scope, name[-1]) for scope in scopes for name in origin.names),
                    classes=(*self._classes_around(subclass), subclass["id"]),
                    is_expected=origin.is_expected or self._is_test_class(subclass),
                    origin=origin,
                )

    def _ancestors(self, subclass: _Definition, seen: set[str]) -> Iterator[_Definition]:
        for name in subclass["bases"] or ():
            if (base := self._find_base(subclass, name)) and base["id"] not in seen:
                seen.add(base["id"])
                yield base
                yield from self._ancestors(base, seen)

    def _find_base(self, subclass: _Definition, name: str) -> _Definition | None:
        """Find a class by its bare name: in the same file, or else in the likeliest other one."""
        own = self.files[subclass["file"]]
        best = self._classes_named(name, own, but=subclass)
        if not best:
            others = [file for file in self._class_files.get(name, ()) if _may_import(own, file)]
            beside = [file for file in others if file.path.parent == own.path.parent]
            best = [c for f in beside or others for c in self._classes_named(name, f, but=subclass)]
        return best[0] if len(best) == 1 else None


def _own_name(found: _Definition) -> str:
    return str(found["name"]).partition("(")[0].rpartition(".")[2]


def _may_import(importer: CodeFile, file: CodeFile) -> bool:
    """Whether a file can use another's classes. In Python, it must name the module or a package."""
    if file is importer or file.language != importer.language:
        return False
    names = file.path.stem, file.path.parent.name
    return importer.language != "python" or any(name in importer.text for name in names)
