"""Load one file of documents, and split a table into one requirement a row."""

import os
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Split
from tracemend.readers.documents.outline import Citation, Document, Unread
from tracemend.readers.documents.purpose import is_document
from tracemend.readers.files import (
    ZIP_MAGIC,
    decode,
    encoding_problem,
    normalize_newlines,
    read_rest,
)
from tracemend.readers.filetypes import is_binary, is_pdf
from tracemend.readers.records import read_ids
from tracemend.readers.table_parsing import DELIMITERS, Grid, Layout, TableFormat, normalize_header
from tracemend.readers.tables import Table
from tracemend.readers.tools.base import ToolFormat, detect_tool_by_start, parse_citations

_TYPED_ID_HEADERS = ["requirement id", "req id", "use case id", "test case id", "test id"]
_TYPED_ID_LAYOUT = Layout({"id": _TYPED_ID_HEADERS}, required=[])
_ANY_TYPED_ID_LAYOUT = Layout({"id": [*_TYPED_ID_HEADERS, "req no", "requirement no"]}, required=[])
# Where an export has a key, its `id` is a database row that nobody cites.
_SPELLINGS = {
    "id": ["issue key", "uid", "key", "id", "identifier", "object identifier",
           *_TYPED_ID_HEADERS, "requirement number", "requirement no", "req no", "number", "no",
           "req number", "use case no", "test case no", "test no", "tc id"],
    "title": ["title", "summary", "name", "heading", "object heading", "subject"],
    "body": ["body", "requirement text", "text", "statement", "object text", "requirement",
             "requirement description", "description", "content"],
}  # fmt: skip
_REQUIREMENTS_LAYOUT = Layout(
    {
        column: [*names, *(f"custom field ({name})" for name in names)]  # as Jira calls them
        for column, names in _SPELLINGS.items()
    },
    required=[],  # an id, and a title or a body
)

_CUSTOM_FIELD = re.compile(r"(?i)^custom field \((.*)\)$")
_LINK_HEADER = re.compile(
    r"(?:links?|parents?|traces?(?:to|from)?|derivedfrom|covers|satisfies|implements|refines"
    r"|verifies|verifiedby|testedby|requirements|(?:parent|req|requirement|test|testcase)ids?)"
)
# These may also hold prose, so only the words with a digit or a `::` count.
_POSSIBLE_LINK_HEADER = re.compile(
    r"(?:(?:mapped|linked|traced|covered|covering|associated|related|verifying)?"
    r"(?:tests|(?:testcase|tc)s?)|(?:mapped|linked|traced|covered|parent)(?:test|req|requirement)s?"
    r"|(?:test|req|requirement)(?=no|ref))(?:\(s\))?(?:ids?|nos?|refs?|references?)?(?:\(s\))?"
    r"|(?:implemented|satisfied|covered|refined|validated)by|children"
)
_ID_LIKE = re.compile(r"[A-Za-z][\w.-]{0,80}\d|::")
_JSON_KEY = re.compile(r'"([^"\\]{1,40})"\s*:')
_DELIMITER = re.compile(f"[{DELIMITERS}]")


@dataclass(frozen=True)
class DocumentFile:
    """A file to read, with the options that apply to it."""

    path: Path
    name: str  # its id if it is read as one document
    split: Split
    is_explicit: bool  # given by name, not found in a folder, so it is known to be wanted
    skipped: Counter[str]
    columns: Mapping[str, str]  # the header that the user chose for a field of ours
    reads_tools: bool  # whether a requirement tool's file gives its items
    unread: list[Unread]  # shared by all the files of an input, as `skipped` is
    encoding: str | None  # the one that the user named
    may_be_large: bool = False  # a document among requirements is read whatever its size

    @property
    def suffix(self) -> str:
        return self.path.suffix.lower()

    @property
    def is_whole_in_folder(self) -> bool:
        """Whether it lies in a folder whose files are not divided, as a folder of code is."""
        return self.split == "file" and not self.is_explicit

    @cached_property
    def layout(self) -> Layout:
        return _REQUIREMENTS_LAYOUT.with_chosen_headers(self.columns)

    def load(self) -> bytes | None:
        """Return the file's bytes, or None if it was skipped and counted in `skipped`."""
        with self.path.open("rb") as file:
            if reason := self._reason_to_skip(file.peek(), os.fstat(file.fileno()).st_size):
                self.skipped[reason] += 1
                return None
            return read_rest(self.path, file, limits.DOCUMENT)

    def decode(self, data: bytes) -> str | None:
        """Return the file's text, or None if it is in an unknown encoding and was skipped."""
        is_code = self.is_whole_in_folder and not is_document(self.name)
        text = decode(data, self.encoding, is_code=is_code)
        if text is None:
            self.skip("files in an unknown encoding", encoding_problem(self.encoding))
        return text

    def skip(self, counted_as: str, problem: str) -> None:
        """Record a file in a folder as unread, and refuse one that was given by name."""
        if self.is_explicit:
            raise InputError(f"{self.path}: {problem}")
        self.skipped[counted_as] += 1
        self.unread.append(Unread(self.name, problem))

    def _reason_to_skip(self, start: bytes, size: int) -> str | None:
        # One file of a tool can be the whole specification.
        if self.is_explicit or (self.reads_tools and detect_tool_by_start(self.path, start)):
            return None
        # Among code, a PDF is a data sheet or a test's input, and is slow to read.
        is_archive = start.startswith(ZIP_MAGIC) or (is_pdf(start) and self.may_be_large)
        if not is_archive and is_binary(start, strict=True):
            return "binary files"
        limit = limits.ARCHIVE_IN_FOLDER if is_archive else limits.TEXT_IN_FOLDER
        is_too_large = size > limit and not self.may_be_large
        return f"files over {limit // limits.MB} MB" if is_too_large else None


@dataclass(frozen=True)
class FileContents:
    """The documents found in one file."""

    format: str  # for display only
    documents: list[Document]
    tables: list[Table] = field(default_factory=list)
    tool: ToolFormat | None = None
    included: Sequence[str] = ()  # other files, by their paths from this one
    non_normative_ids: Sequence[str] = ()  # of the items that are not among the documents
    is_split_by_heading: bool = False

    @property
    def is_export(self) -> bool:
        return bool(self.tool and self.tool.is_export)


def split_by_row(file: DocumentFile, grid: Grid, name: str = "") -> tuple[Table, list[Document]]:
    """Make a document of each row that has an id and text, and return them with their table.

    `name` tells the table from others in the file, as `sheet 'Pump', ` does.
    """
    path = Path(f"{file.path}, {name[:-2]}") if name else file.path
    table = Table.from_grid(path, grid, file.layout)
    _check_header(table, grid.headers, file.columns)
    unit = grid.location_prefix.rpartition(" ")[2]  # line, row or record
    has_id = table.series("id").is_not_null()
    ids = iter(read_ids(table.filter(has_id.to_list()), "id"))
    documents: list[Document] = []
    texts = table.text("title"), table.text("body")
    cells = zip(table.lines, has_id, *texts, _row_attributes(table, grid), strict=True)
    for line, is_named, title, text, attributes in cells:
        identifier, location = next(ids) if is_named else None, f"{name}{unit} {line}"
        if not (title or text):
            file.skipped["rows without text"] += 1
            continue
        if identifier is None:
            reason = f"a row with text and nothing under {quoted(table.headers['id'])}"
            file.unread.append(Unread(file.name, reason, location, is_passage=True))
            continue
        body = normalize_newlines(text or "")
        # Only in CSV is each line of a cell a line of the file.
        is_one_line = grid.format is TableFormat.JSON_LINES and "\n" not in body
        has_file_lines = grid.format is TableFormat.CSV or is_one_line
        document = Document(
            id=identifier,
            title=title or "",
            body=body,
            line=line if has_file_lines else None,
            location=location,
            cites=list(row_citations(attributes)),
            attributes=attributes,
        )
        if documents and _adds_links(document, documents[-1]):
            document = _join_rows(documents.pop(), document)
        documents.append(document)
    return table, documents


def has_requirement_columns(columns: Collection[str]) -> bool:
    return "id" in columns and len(columns) > 1


def is_header(line: str, layout: Layout) -> bool:
    """Whether a line of CSV or JSON Lines names an id column and a column of text."""
    is_json = line.lstrip().startswith("{") and line.rstrip().endswith("}")
    names = _JSON_KEY.findall(line) if is_json else _DELIMITER.split(line[:5000].replace('"', ""))
    return has_requirement_columns(layout.match(names))


def _row_attributes(table: Table, grid: Grid) -> list[list[tuple[str, str]]]:
    """Return each row's cells other than its id, title and body, with their headers."""
    unused = {name: [name] for name in table.ignored}
    others = Table.from_grid(table.path, grid, Layout(unused, required=[], repeatable=unused))
    rows = zip(table.lines, *map(others.text, unused), strict=True)
    return [[pair for pair in zip(unused, row[1:], strict=True) if pair[1]] for row in rows]


def row_citations(attributes: Sequence[tuple[str, str]]) -> Iterator[Citation]:
    """Yield the links that a row's cells declare, given with their headers."""
    for header, cell in attributes:
        name = normalize_header(_CUSTOM_FIELD.sub(r"\1", header))
        if _LINK_HEADER.fullmatch(name):
            yield from parse_citations(header, cell)
        elif _POSSIBLE_LINK_HEADER.fullmatch(name):
            yield from (each for each in parse_citations(header, cell) if _ID_LIKE.search(each.id))


def _adds_links(row: Document, above: Document) -> bool:
    """Whether a row repeats the requirement above to give it another link, as a matrix does."""
    is_same = (row.id, row.title, row.body) == (above.id, above.title, above.body)
    return is_same and not set(row.cites) <= set(above.cites)


def _join_rows(above: Document, row: Document) -> Document:
    attributes = dict(above.attributes)
    for name, value in row.attributes:
        earlier = attributes.get(name, value)
        attributes[name] = earlier if value in earlier.split("\n") else f"{earlier}\n{value}"
    cites = list(dict.fromkeys([*above.cites, *row.cites]))
    return above._replace(cites=cites, attributes=list(attributes.items()))


def _check_header(table: Table, headers: list[str], columns: Mapping[str, str]) -> None:
    if not has_requirement_columns(table.headers):
        missing = "text" if "id" in table.headers else "id"
        raise InputError(
            f"{table.path}, header: no {missing} column among "
            f"{quoted(', '.join([*table.headers.values(), *table.ignored]), 100)}; "
            f"name it {missing!r}, choose one with --column, or pass --split file"
        )
    if normalize_header(columns.get("id", "")) == normalize_header(table.headers["id"]):
        return
    # Tests list their requirements, and requirements their tests: either could be the row's own.
    own = table.headers["id"]
    before, after = headers[: headers.index(own)], headers[headers.index(own) + 1 :]
    after = [header for header in after if header in table.ignored]
    # `Requirement description` beside `Requirement ID` says what the rows are.
    is_settled = all(
        normalize_header(header).startswith("req")
        for header in (own, table.headers.get("body", ""))
    )
    others = [header for header in before if _ANY_TYPED_ID_LAYOUT.match([header])]
    others += [header for header in after if _TYPED_ID_LAYOUT.match([header]) and not is_settled]
    if others and _TYPED_ID_LAYOUT.match([own]):
        raise InputError(
            f"{table.path}, header: both {quoted(own)} and {quoted(others[0])} could be the rows' "
            "ids; name the right one 'id', or choose it with --column"
        )
