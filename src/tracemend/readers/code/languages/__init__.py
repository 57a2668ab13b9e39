"""The languages that are parsed. To add one, declare a `Grammar` and list its extensions here."""

from collections.abc import Callable
from functools import partial

from tracemend.readers.code.languages.c import CPP, C
from tracemend.readers.code.languages.csharp import CSHARP
from tracemend.readers.code.languages.go import GO
from tracemend.readers.code.languages.javascript import JAVASCRIPT, TSX, TYPESCRIPT
from tracemend.readers.code.languages.jvm import JAVA, KOTLIN
from tracemend.readers.code.languages.php import PHP
from tracemend.readers.code.languages.python import PYTHON
from tracemend.readers.code.languages.robot import scan_robot
from tracemend.readers.code.languages.rust import RUST
from tracemend.readers.code.syntax import Scan
from tracemend.readers.code.trees import scan_tree

_EXTENSIONS = {
    C: "c",
    CPP: "cc cpp cxx c++ h hh hpp hxx h++ inl ipp tpp ino",  # a `.h` may be in either language
    CSHARP: "cs",
    GO: "go",
    JAVA: "java",
    JAVASCRIPT: "js jsx mjs cjs",
    KOTLIN: "kt kts",
    PHP: "php",
    PYTHON: "py pyw",
    RUST: "rs",
    TSX: "tsx",
    TYPESCRIPT: "ts mts cts",
}

# By extension. A scanner is given a file's bytes, and whether its path is that of a test.
SCANNERS: dict[str, Callable[[bytes, bool], Scan]] = {
    extension: partial(scan_tree, grammar)
    for grammar, extensions in _EXTENSIONS.items()
    for extension in extensions.split()
} | {"robot": scan_robot, "resource": scan_robot}

DISTRIBUTIONS = sorted({"tree_sitter", *(g.loader.partition(".")[0] for g in _EXTENSIONS)})
