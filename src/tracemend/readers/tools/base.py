"""What every requirement tool holds: items with a type, attributes and links."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.readers.documents.outline import Cite, Document
from tracemend.readers.files import ZIP

# MERGED:
# What every requirement tool holds: items with a type, attributes and links.

# In the place of a relation: the other end is a path, or whichever file holds this word.
FILE, KEYWORD = "file", "keyword"
# The attributes with a tool's internal ids, which links may use as well.
ALIASES = ("IDENTIFIER", "MID")
# The type of the items that stand for files in a tool that can only link items.
STAND_IN = "tracemend_artifact"

_MEANINGS = {
    "verifies": re.compile(r"verif|validat|(?<![a-z])[isu]?test"),
    "implements": re.compile(r"^impl"),
    "mentions": re.compile(r"conflict|block|depend|relate|duplicat|see.?also|supersed|replac"),
}


@dataclass(frozen=True)
class ToolFile:
    """What a tool's reader is given."""

    path: Path
    name: str  # the id that it would have as a whole
    data: bytes = field(repr=False)
    text: str = field(repr=False)  # empty for a format that names its own encoding
    columns: Mapping[str, str]  # the attribute that the user chose for a field of ours
    skipped: Counter[str]

    def error(self, line: int | None, problem: str) -> InputError:
        return InputError(f"{self.path}{f', line {line}' if line else ''}: {problem}")


def meaning(link_type: str | None) -> str | None:
    """Our word for a tool's type of link, or None for plain coverage."""
    written = (link_type or "").lower()
    return next((ours for ours, words in _MEANINGS.items() if words.search(written)), None)


def item(
    identifier: str,
    title: Any,
    body: Any,
    *,
    type: str,
    place: str,
    cites: Iterable[Cite],
    attributes: Iterable[tuple[str, Any]],
) -> Document:
    texts = ((plain(name), plain(value)) for name, value in attributes)
    return Document(
        plain(identifier),
        " ".join(plain(title).split()),
        plain(body),
        line=None,
        place=place,
        type=plain(type),
        cites=[Cite(plain(cited), how) for cited, how in dict.fromkeys(cites) if plain(cited)],
        attributes=[(name, value) for name, value in texts if name and value],
    )


def plain(value: Any) -> str:
    """A value of JSON or YAML as text. What nests deeper than a list is no attribute."""
    if isinstance(value, list):
        return ", ".join(plain(part) for part in value if not isinstance(part, list | dict))
    if value is None or isinstance(value, dict):
        return ""
    return str(value).encode(errors="replace").decode().strip()  # half a surrogate pair


# MERGED:
# Which tool wrote a file. A tool's module is imported only when it is needed.

OFT_NAME = r"[^\W\d_][\w-]*(?:\.[\w-]+)*"
OFT_ID = rf"[A-Za-z]+~{OFT_NAME}~\d+"


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    function: str
    is_certain: bool = True  # otherwise, a file in which it finds nothing is ordinary prose
    is_export: bool = False

    def read(self, file: ToolFile) -> list[Document]:
        module = import_module(f"tracemend.readers.tools.{self.module}")
        reader: Callable[[ToolFile], list[Document]] = getattr(module, self.function)
        with _refusing_damage(file, self.name):
            return reader(file)


REQIF = Format("ReqIF", "reqif", "read_reqif", is_export=True)
SDOC = Format("StrictDoc", "strictdoc", "read_sdoc")
SDOC_JSON = Format("StrictDoc JSON", "strictdoc", "read_export", is_export=True)
SDOC_MARKDOWN = Format("StrictDoc Markdown", "strictdoc", "read_markdown", is_certain=False)
DOORSTOP = Format("Doorstop", "doorstop", "read_item")
NEEDS_JSON = Format("sphinx-needs", "sphinx_needs", "read_json", is_export=True)
NEEDS_REST = Format("sphinx-needs reST", "sphinx_needs", "read_directives", is_certain=False)
OPENFASTTRACE = Format("OpenFastTrace", "openfasttrace", "read_items", is_certain=False)

_REQIF_ROOT = re.compile(rb"(?:[^<]|<[?!])*+<(?:[\w-]+:)?REQ-IF[\s>]")
# Keys at the top of the file, in any order, with only plain values before them.
_JSON_SIGNS = {
    NEEDS_JSON: re.compile(rb'(?s)[^{]*\{[^{]*"versions":\s*\{.*"(?:needs|needs_amount)":'),
    SDOC_JSON: re.compile(rb'[^{]*\{[^{]*"DOCUMENTS":\s*\['),
}
_MARKDOWN, _REST = (".md", ".markdown"), (".rst", ".rest")
_PROSE_SIGNS = [
    (OPENFASTTRACE, _MARKDOWN + _REST, re.compile(rf"^`*{OFT_ID}", re.M)),
    (SDOC_MARKDOWN, _MARKDOWN, re.compile(r"^\*\*UID\*\*: ", re.M)),
    (NEEDS_REST, _REST, re.compile(r"^[ \t]+:id: ", re.M)),
]
_INCLUDE = re.compile(r"^\[DOCUMENT_FROM_FILE\]\s*\nFILE: (.*\.sdoc)[ \t]*$", re.M)
_DOORSTOP_KEY = re.compile(r"^(active|normative|reviewed|links|text|level|derived):", re.M)


def format_by_start(path: Path, start: bytes) -> Format | None:
    """The formats whose files may be large. A ReqIF in a `.zip` is found by its name there."""
    suffix, start = path.suffix.lower(), start[:2000]
    if suffix in (".reqif", ".reqifz") or (suffix == ".xml" and _REQIF_ROOT.match(start)):
        return REQIF
    if suffix == ".zip" and start.startswith(ZIP) and b".reqif" in start[:400]:
        return REQIF
    if suffix == ".sdoc":
        return SDOC
    if suffix == ".json":
        start = start.replace(b"\0", b"")  # UTF-16
        return next((found for found, sign in _JSON_SIGNS.items() if sign.match(start)), None)
    return None


def format_by_text(path: Path, text: str) -> Format | None:
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml") or (suffix == ".md" and text.startswith("---")):
        keys = set(_DOORSTOP_KEY.findall(text))
        if {"active", "normative"} <= keys or (keys and (path.parent / ".doorstop.yml").exists()):
            return DOORSTOP
    signs = (found for found, ends, sign in _PROSE_SIGNS if suffix in ends and sign.search(text))
    return next(signs, None)


def included(tool: Format, text: str) -> list[str]:
    return _INCLUDE.findall(text) if tool is SDOC else []


@contextmanager
def _refusing_damage(file: ToolFile, name: str) -> Iterator[None]:
    """JSON and YAML can hold a list or a number wherever the tool writes a mapping."""
    try:
        yield
    except json.JSONDecodeError as error:
        raise file.error(error.lineno, f"not valid JSON ({error.msg}); export it again") from None
    except RecursionError:
        raise limits.NESTING.error(file.path) from None
    except InputError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError):
        raise file.error(None, f"not laid out as {name} writes it; save it there again") from None
