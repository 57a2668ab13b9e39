"""Detect which requirement tool wrote a file, and build the items that all tools share."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Any

from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.readers.documents.outline import Citation, Document, Unread
from tracemend.readers.files import ZIP_MAGIC

# Values of `Citation.relation`: the id is a path, or a word that the cited file contains.
CITES_FILE, CITES_KEYWORD = "file", "keyword"
CITES_MISSING_FILE = "missing file"  # a path to where the other side's files are, but to no file
CITES_CHILD = "child"  # plain coverage, written in the parent instead of the child
# The attributes with a tool's internal ids, which links may use as well.
ALIAS_ATTRIBUTES = ("IDENTIFIER", "MID")
# The type of the items that stand for files in a tool that can only link items.
PLACEHOLDER_TYPE = "tracemend_artifact"

_RELATION_PATTERNS = {
    "verifies": re.compile(r"verif|validat|(?<![a-z])[isu]?test"),
    "implements": re.compile(r"^impl"),
    "mentions": re.compile(r"conflict|block|depend|relate|duplicat|see.?also|supersed|replac"),
}
_NAMES_CHILDREN = re.compile(r"(?i)child|(?:impl|satisf|refin|cover|fulfil|realiz)[a-z]*[ _-]?by$")

# A function's name may have spaces, and commas between brackets. Other ids have neither.
_ID_IN_CELL = re.compile(
    r"""
      (?P<function> [^\s,;|\[\]"':]++ (?::[^\s,;|:]++)? ::
        (?: \([^()\n]*\) | \[[^\[\]\n]*\] | [^\s,;|\]] | [ ](?![^\s,;|:]*\.\w+::) )++ )
    | [^\s,;|\[\]"']+  # also in a list as pandas prints it
    """,
    re.VERBOSE,
)
RANGE_SIGN = r"(?: ?(?:\.{2,3}|[\u2026\u2013\u2014\u301c\uff5e~]) ?| (?:-|to|through|thru) )"
_RANGE_IN_CELL = re.compile(rf"(?<=\d){RANGE_SIGN}(?=[\w.-]{{0,80}}\d(?![^\s,;|]))")
_FENCE = re.compile(r" *(`{3,}(?!.*`)|~{3,})(.*)")

OFT_NAME = r"[^\W\d_][\w-]*(?:\.[\w-]+)*"
OFT_ID = rf"[A-Za-z]+~{OFT_NAME}~\d+"


class ToolFormat(Enum):
    """A requirement tool's file format: its display name, and the function that reads it."""

    REQIF = "ReqIF", "reqif", "read_reqif"
    SDOC = "StrictDoc", "strictdoc", "read_sdoc"
    SDOC_JSON = "StrictDoc JSON", "strictdoc", "read_export"
    SDOC_MARKDOWN = "StrictDoc Markdown", "strictdoc", "read_markdown"
    SDOC_GRAMMAR = "StrictDoc grammar", "base", "skip_definitions"
    DOORSTOP = "Doorstop", "doorstop", "read_item"
    NEEDS_JSON = "sphinx-needs", "sphinx_needs", "read_json"
    NEEDS_REST = "sphinx-needs reST", "sphinx_needs", "read_directives"
    NEEDS_MYST = "sphinx-needs MyST", "sphinx_needs", "read_myst"
    OPENFASTTRACE = "OpenFastTrace", "openfasttrace", "read_items"
    TRLC = "TRLC", "trlc", "read_records"
    TRLC_TYPES = "TRLC types", "base", "skip_definitions"

    def __init__(self, label: str, module: str, function: str) -> None:
        self.label, self._module, self._function = label, module, function

    @property
    def is_export(self) -> bool:
        """Whether a tool generates such files, so that people edit the items elsewhere."""
        return self in (ToolFormat.REQIF, ToolFormat.SDOC_JSON, ToolFormat.NEEDS_JSON)

    @property
    def may_be_prose(self) -> bool:
        """Whether a file in which the reader finds no item is ordinary prose."""
        return self in (
            ToolFormat.SDOC_MARKDOWN,
            ToolFormat.NEEDS_REST,
            ToolFormat.NEEDS_MYST,
            ToolFormat.OPENFASTTRACE,
        )

    def read(self, file: "ToolFile") -> list[Document]:
        """Read a file's items. The tool's module is imported only now, as some are heavy."""
        module = import_module(f"tracemend.readers.tools.{self._module}")
        reader: Callable[[ToolFile], list[Document]] = getattr(module, self._function)
        with _translate_errors(file, self.label):
            return reader(file)


_FORMATS_BY_SUFFIX = {
    ".sdoc": ToolFormat.SDOC,
    ".sgra": ToolFormat.SDOC_GRAMMAR,
    ".trlc": ToolFormat.TRLC,
}
_REQIF_ROOT = re.compile(rb"(?:[^<]|<[?!])*+<(?:[\w-]+:)?REQ-IF[\s>]")
# Keys at the top of the file, in any order, with only plain values before them.
_JSON_SIGNATURES = {
    ToolFormat.NEEDS_JSON: re.compile(
        rb'(?s)[^{]*\{[^{]*"versions":\s*\{.*"(?:needs|needs_amount)":'
    ),
    ToolFormat.SDOC_JSON: re.compile(rb'[^{]*\{[^{]*"DOCUMENTS":\s*\['),
}
_MARKDOWN, _REST = (".md", ".markdown"), (".rst", ".rest")
_TEXT_SIGNATURES = [
    (ToolFormat.OPENFASTTRACE, _MARKDOWN + _REST, re.compile(rf"^`*{OFT_ID}", re.M)),
    (ToolFormat.SDOC_MARKDOWN, _MARKDOWN, re.compile(r"^\*\*UID\*\*: ", re.M)),
    (ToolFormat.NEEDS_REST, _REST, re.compile(r"^[ \t]+:id: |^\.\. (?:req|spec|need)::", re.M)),
    (ToolFormat.NEEDS_MYST, _MARKDOWN, re.compile(r"^[`:]{3,}\{.*\n(?::\w.*\n)*:id: ", re.M)),
    # Its only items may lack their revision.
    (ToolFormat.OPENFASTTRACE, _MARKDOWN + _REST, re.compile(rf"^`+[a-z]+~{OFT_NAME}`+ *$", re.M)),
    (ToolFormat.TRLC_TYPES, (".rsl",), re.compile(r"^[ \t]*package\s+\w", re.M)),
]
_INCLUDE = re.compile(r"^\[DOCUMENT_FROM_FILE\]\s*\nFILE: (.*\.sdoc)[ \t]*$", re.M)
_DOORSTOP_KEY = re.compile(r"^(active|normative|reviewed|links|text|level|derived):", re.M)


@dataclass(frozen=True)
class ToolFile:
    """A file as a tool's reader receives it."""

    path: Path
    name: str  # its id if it were read as one document
    data: bytes = field(repr=False)
    text: str = field(repr=False)  # empty for a format that names its own encoding
    columns: Mapping[str, str]  # the attribute that the user chose for a field of ours
    skipped: Counter[str]
    unread: list[Unread] = field(default_factory=list)

    def error(self, line: int | None, problem: str) -> InputError:
        location = f"{self.path}, line {line}" if line else self.path
        return InputError(f"{location}: {problem}")

    def note_unread(self, line: int, reason: str, id: str | None = None) -> None:
        self.unread.append(Unread(self.name, reason, f"line {line}", id))


def detect_tool_by_start(path: Path, start: bytes) -> ToolFormat | None:
    """Detect the formats whose files may be large, from the file's name and first bytes."""
    suffix, start = path.suffix.lower(), start[:2000]
    if suffix in (".reqif", ".reqifz") or (suffix == ".xml" and _REQIF_ROOT.match(start)):
        return ToolFormat.REQIF
    if suffix == ".zip" and start.startswith(ZIP_MAGIC) and b".reqif" in start[:400]:
        return ToolFormat.REQIF
    if suffix in _FORMATS_BY_SUFFIX:
        return _FORMATS_BY_SUFFIX[suffix]
    if suffix == ".json":
        start = start.replace(b"\0", b"")  # UTF-16
        return next((tool for tool, regex in _JSON_SIGNATURES.items() if regex.match(start)), None)
    return None


def detect_tool_by_text(path: Path, text: str) -> ToolFormat | None:
    """Detect the formats that are stored in ordinary YAML, Markdown or reST files."""
    suffix = path.suffix.lower()
    if suffix in (".yml", ".yaml") or (suffix == ".md" and text.startswith("---")):
        keys = set(_DOORSTOP_KEY.findall(text))
        if {"active", "normative"} <= keys or (keys and (path.parent / ".doorstop.yml").exists()):
            return ToolFormat.DOORSTOP
    for tool, suffixes, signature in _TEXT_SIGNATURES:
        if suffix in suffixes and signature.search(text):
            return tool
    return None


def included_files(tool: ToolFormat, text: str) -> list[str]:
    """Return the paths of the files that a StrictDoc document includes."""
    return _INCLUDE.findall(text) if tool is ToolFormat.SDOC else []


def skip_definitions(file: ToolFile) -> list[Document]:
    """Count a file that defines the types of a tool's items, and holds none itself."""
    file.skipped["files that only define a tool's types"] += 1
    return []


def make_item(
    identifier: str,
    *,
    title: Any,
    body: Any,
    type: str,
    location: str,
    cites: Iterable[Citation],
    attributes: Iterable[tuple[str, Any]],
    headings: Sequence[str] = (),
) -> Document:
    """Build a tool's item from raw values, dropping empty citations and attributes."""
    texts = ((to_text(name), to_text(value)) for name, value in attributes)
    citations = (Citation(to_text(cited), relation) for cited, relation in dict.fromkeys(cites))
    return Document(
        id=to_text(identifier),
        title=" ".join(to_text(title).split()),
        body=to_text(body),
        line=None,
        location=location,
        type=to_text(type),
        cites=[citation for citation in citations if citation.id],
        attributes=[(name, value) for name, value in texts if name and value],
        headings=headings,
    )


def normalize_relation(link_type: str | None) -> str | None:
    """Map a tool's link type to one of our relations, or to None for plain coverage."""
    written = (link_type or "").lower()
    return next((ours for ours, words in _RELATION_PATTERNS.items() if words.search(written)), None)


def citation_relation(link_type: str | None) -> str | None:
    """Return the `Citation.relation` for a type of link, which may point down: `refined_by`."""
    relation = normalize_relation(link_type)
    is_coverage = relation in (None, "implements")
    return CITES_CHILD if is_coverage and _NAMES_CHILDREN.search(link_type or "") else relation


def parse_citations(header: str, cell: str) -> Iterator[Citation]:
    """Yield the ids in a cell of a sheet's link column. A range stays one: `REQ-1..REQ-3`."""
    relation = citation_relation(header)
    for found in _ID_IN_CELL.finditer(cell if "::" in cell else _RANGE_IN_CELL.sub("..", cell)):
        if function := found["function"]:
            yield Citation(function.strip(" .\"'"), relation)
        else:  # Doorstop puts a link's fingerprint after a colon.
            yield Citation(found[0].partition(":")[0].rstrip("."), relation)


def find_fences(lines: Sequence[str]) -> Iterator[range]:
    """Yield the lines of each fenced block of Markdown. One that never closes runs past the end."""
    opening, start = "", 0
    for at, line in enumerate(lines):
        if not (found := _FENCE.match(line)):
            continue
        if not opening:
            opening, start = found[1], at
        elif found[1].startswith(opening) and not found[2].strip():
            yield range(start, at + 1)
            opening = ""
    if opening:
        yield range(start, len(lines) + 1)


def to_text(value: Any) -> str:
    """Convert a JSON or YAML value to text. Anything nested deeper than a list is dropped."""
    if isinstance(value, list):
        return ", ".join(to_text(part) for part in value if not isinstance(part, list | dict))
    if value is None or isinstance(value, dict):
        return ""
    return str(value).encode(errors="replace").decode().strip()  # replaces lone surrogates


@contextmanager
def _translate_errors(file: ToolFile, name: str) -> Iterator[None]:
    """Turn a reader's errors into an InputError. JSON and YAML can hold any type anywhere."""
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
