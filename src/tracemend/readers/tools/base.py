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
from tracemend.readers.documents.outline import Citation, Document
from tracemend.readers.files import ZIP_MAGIC

# MERGED:
# What every requirement tool holds: items with a type, attributes and links.

# In the place of a relation: the other end is a path, or whichever file holds this word.
CITES_FILE, CITES_KEYWORD = "file", "keyword"
# The attributes with a tool's internal ids, which links may use as well.
ALIAS_ATTRIBUTES = ("IDENTIFIER", "MID")
# The type of the items that stand for files in a tool that can only link items.
PLACEHOLDER_TYPE = "tracemend_artifact"

_RELATION_PATTERNS = {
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


def normalize_relation(link_type: str | None) -> str | None:
    """Our word for a tool's type of link, or None for plain coverage."""
    written = (link_type or "").lower()
    return next((ours for ours, words in _RELATION_PATTERNS.items() if words.search(written)), None)


def make_item(
    identifier: str,
    title: Any,
    body: Any,
    *,
    type: str,
    location: str,
    cites: Iterable[Citation],
    attributes: Iterable[tuple[str, Any]],
) -> Document:
    texts = ((to_text(name), to_text(value)) for name, value in attributes)
    return Document(
        to_text(identifier),
        " ".join(to_text(title).split()),
        to_text(body),
        line=None,
        location=location,
        type=to_text(type),
        cites=[
            Citation(to_text(cited), how) for cited, how in dict.fromkeys(cites) if to_text(cited)
        ],
        attributes=[(name, value) for name, value in texts if name and value],
    )


def to_text(value: Any) -> str:
    """A value of JSON or YAML as text. What nests deeper than a list is no attribute."""
    if isinstance(value, list):
        return ", ".join(to_text(part) for part in value if not isinstance(part, list | dict))
    if value is None or isinstance(value, dict):
        return ""
    return str(value).encode(errors="replace").decode().strip()  # half a surrogate pair


# MERGED:
# Which tool wrote a file. A tool's module is imported only when it is needed.

OFT_NAME = r"[^\W\d_][\w-]*(?:\.[\w-]+)*"
OFT_ID = rf"[A-Za-z]+~{OFT_NAME}~\d+"


@dataclass(frozen=True)
class ToolFormat:
    label: str
    module: str
    function: str
    is_certain: bool = True  # otherwise, a file in which it finds nothing is ordinary prose
    is_export: bool = False

    def read(self, file: ToolFile) -> list[Document]:
        module = import_module(f"tracemend.readers.tools.{self.module}")
        reader: Callable[[ToolFile], list[Document]] = getattr(module, self.function)
        with _translate_errors(file, self.label):
            return reader(file)


REQIF = ToolFormat("ReqIF", "reqif", "read_reqif", is_export=True)
SDOC = ToolFormat("StrictDoc", "strictdoc", "read_sdoc")
SDOC_JSON = ToolFormat("StrictDoc JSON", "strictdoc", "read_export", is_export=True)
SDOC_MARKDOWN = ToolFormat("StrictDoc Markdown", "strictdoc", "read_markdown", is_certain=False)
DOORSTOP = ToolFormat("Doorstop", "doorstop", "read_item")
NEEDS_JSON = ToolFormat("sphinx-needs", "sphinx_needs", "read_json", is_export=True)
NEEDS_REST = ToolFormat("sphinx-needs reST", "sphinx_needs", "read_directives", is_certain=False)
OPENFASTTRACE = ToolFormat("OpenFastTrace", "openfasttrace", "read_items", is_certain=False)

_REQIF_ROOT = re.compile(rb"(?:[^<]|<[?!])*+<(?:[\w-]+:)?REQ-IF[\s>]")
# Keys at the top of the file, in any order, with only plain values before them.
_JSON_SIGNATURES = {
    NEEDS_JSON: re.compile(rb'(?s)[^{]*\{[^{]*"versions":\s*\{.*"(?:needs|needs_amount)":'),
    SDOC_JSON: re.compile(rb'[^{]*\{[^{]*"DOCUMENTS":\s*\['),
}
_MARKDOWN, _REST = (".md", ".markdown"), (".rst", ".rest")
_PROSE_SIGNATURES = [
    (OPENFASTTRACE, _MARKDOWN + _REST, re.compile(rf"^`*{OFT_ID}", re.M)),
    (SDOC_MARKDOWN, _MARKDOWN, re.compile(r"^\*\*UID\*\*: ", re.M)),
    (NEEDS_REST, _REST, re.compile(r"^[ \t]+:id: ", re.M)),
]
_INCLUDE = re.compile(r"^\[DOCUMENT_FROM_FILE\]\s*\nFILE: (.*\.sdoc)[ \t]*$", re.M)
_DOORSTOP_KEY = re.compile(r"^(active|normative|reviewed|links|text|level|derived):", re.M)


def detect_tool_by_start(path: Path, start: bytes) -> ToolFormat | None:
    """The formats whose files may be large. A ReqIF in a `.zip` is found by its name there."""
    suffix, start = path.suffix.lower(), start[:2000]
    if suffix in (".reqif", ".reqifz") or (suffix == ".xml" and _REQIF_ROOT.match(start)):
        return REQIF
    if suffix == ".zip" and start.startswith(ZIP_MAGIC) and b".reqif" in start[:400]:
        return REQIF
    if suffix == ".sdoc":
        return SDOC
    if suffix == ".json":
        start = start.replace(b"\0", b"")  # UTF-16
        return next((found for found, sign in _JSON_SIGNATURES.items() if sign.match(start)), None)
    return None


def detect_tool_by_text(path: Path, text: str) -> ToolFormat | None:
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml") or (suffix == ".md" and text.startswith("---")):
        keys = set(_DOORSTOP_KEY.findall(text))
        if {"active", "normative"} <= keys or (keys and (path.parent / ".doorstop.yml").exists()):
            return DOORSTOP
    signs = (
        found for found, ends, sign in _PROSE_SIGNATURES if suffix in ends and sign.search(text)
    )
    return next(signs, None)


def included_files(tool: ToolFormat, text: str) -> list[str]:
    return _INCLUDE.findall(text) if tool is SDOC else []


@contextmanager
def _translate_errors(file: ToolFile, name: str) -> Iterator[None]:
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
