"""List a project's files, tell what each folder is for, and write globs that choose files."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cache, cached_property
from pathlib import Path

from tracemend.core import limits
from tracemend.core.formats import SIGNATURE_LENGTH, is_own_output
from tracemend.readers.documents.folders import Folder, Skipped
from tracemend.references.ends import TEST_FOLDER

_EXAMPLES = re.compile(r"(?i)(?:.*[-_])?(?:example|sample|demo)s?")
_BORROWED = re.compile(r"(?i)deps|extern(?:als?)?|3rd[-_]?party|_?vendor(?:ed)?|submodules|pods")
_RETIRED = re.compile(r"(?i)_?(?:archived?|attic|obsolete|old)")
_FIXTURES = re.compile(r"(?i)_*(?:.*[-_])?(?:fixtures?|test[-_]?data|snapshots)_*")
# These names mean test data only within a folder of tests.
_DATA = re.compile(
    r"(?i)(?:(?:test|expected)[-_]?)?(?:data|resources|files|inputs?|outputs?)|golden"
)
# Deeper down, such a name is as often a part of the product.
_TOP_TESTS = re.compile(r"(?i)tests[-_].*|.*[-_.]tests?|test[-_]?(?:case|suite)s?")
# Below these, folders are packages with any name, as in `src/main/java/com/example`.
_PACKAGE_ROOTS = ("java", "kotlin", "scala", "groovy")

_SPECIAL_IN_GLOB = re.compile(r"[\\*?\[\]]| $")
# TOML cannot hold the bytes of a name that are not UTF-8, nor a glob a line break.
_UNWRITABLE = re.compile(r"[\ud800-\udfff\n\r]")


class Aside(Enum):
    """A kind of folder whose files are not the project's own requirements, code or tests."""

    EXAMPLES = "examples"
    BORROWED = "other projects' files"
    RETIRED = "archived files"
    FIXTURES = "test data"


@dataclass(frozen=True)
class Place:
    """What the folders above a file say about it."""

    test_folder: str = ""  # the outermost folder of tests
    aside: Aside | None = None
    aside_folder: str = ""


class Tree:
    """The files of a project that the readers would not skip. Paths are relative to its folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.folder = Folder(root, (), ())
        self._listing = self.folder.list_files()
        self._place_of_folder = cache(self._classify)

    @property
    def files(self) -> list[str]:
        return self._listing[0]

    @property
    def skipped(self) -> list[Skipped]:
        return self._listing[1]

    @cached_property
    def own_files(self) -> list[str]:
        """The files outside examples, test data and other projects' folders."""
        return [path for path in self.files if not self.place(path).aside]

    def place(self, path: str) -> Place:
        return self._place_of_folder(folder_of(path))

    def read_start(self, path: str, size: int = limits.TEXT_IN_FOLDER) -> bytes:
        """Return the first bytes of a file, or none if it cannot be opened."""
        try:
            with (self.root / path).open("rb") as file:
                return file.read(size)
        except OSError:
            return b""

    def read_rough_text(self, path: str, size: int = limits.TEXT_IN_FOLDER) -> str:
        """Return a text that is good enough to search for ASCII words, whatever its encoding."""
        return self.read_start(path, size).replace(b"\0", b"").decode(errors="replace")

    def is_own_output(self, path: str) -> bool:
        """Whether tracemend wrote a file. Its results name every id, and are no input."""
        return is_own_output(self.read_rough_text(path, SIGNATURE_LENGTH).removeprefix("\ufeff"))

    def _classify(self, folder: str) -> Place:
        if not folder:
            return Place()
        parent, _, name = folder.rpartition("/")
        above = self._place_of_folder(parent)
        is_package = any(part in _PACKAGE_ROOTS for part in parent.split("/"))
        if above.aside:
            return above
        if not is_package and (aside := self._find_aside(folder, name, above)):
            return Place(above.test_folder, aside, folder)
        is_tests = TEST_FOLDER.fullmatch(name) or (not parent and _TOP_TESTS.fullmatch(name))
        return Place(folder) if is_tests and not above.test_folder else above

    def _find_aside(self, folder: str, name: str, above: Place) -> Aside | None:
        if _BORROWED.fullmatch(name) or (self.root / folder / ".git").exists():
            return Aside.BORROWED
        if _FIXTURES.fullmatch(name) or (above.test_folder and _DATA.fullmatch(name)):
            return Aside.FIXTURES
        if above.test_folder:  # `tests/examples` holds the tests of the examples
            return None
        if _EXAMPLES.fullmatch(name):
            return Aside.EXAMPLES
        return Aside.RETIRED if _RETIRED.fullmatch(name) else None


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def suffix_of(path: str) -> str:
    """Return a file's extension with its dot, or nothing."""
    stem, dot, extension = name_of(path).rpartition(".")
    return dot + extension if stem else ""


def is_within(path: str, folder: str) -> bool:
    """Whether a path is a folder or lies below it. The empty folder is the project's."""
    return not folder or f"{path}/".startswith(f"{folder}/")


def common_folder(paths: Iterable[str]) -> str:
    """Return the deepest folder that holds all these files."""
    first, *others = map(folder_of, paths)
    for other in others:
        while not is_within(other, first):
            first = folder_of(first)
    return first


def is_writable(path: str) -> bool:
    """Whether a config can name a path as it is."""
    return not _UNWRITABLE.search(path)


def escape_glob(text: str) -> str:
    """Write a name so that a glob in the syntax of .gitignore takes it literally."""
    return _UNWRITABLE.sub("?", _SPECIAL_IN_GLOB.sub(r"\\\g<0>", text))
