"""One file, as one document or as several."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Split
from tracemend.read.decoding import decode
from tracemend.read.documents.content import ZIP, is_binary, is_generated, office_format
from tracemend.read.documents.ids import file_id
from tracemend.read.documents.outline import Document, Outline
from tracemend.read.documents.rest import rest_outline
from tracemend.read.documents.rows import (
    REQUIREMENTS,
    by_row,
    has_requirements,
    is_header,
)
from tracemend.read.grids import sheet_grid
from tracemend.read.tables import ROWS_ABOVE_HEADER, Layout, Table, grids_of
from tracemend.read.tools.items import ToolFile
from tracemend.read.tools.recognition import (
    REQIF,
    Format,
    format_by_start,
    format_by_text,
    included,
)

# Limits for the files of a folder. A Word file or a workbook is mostly pictures.
LARGEST_TEXT_MB = 2
LARGEST_ARCHIVE_MB = 100

# Content cannot tell a heading from a comment in a script, or a header from a line of code.
_MARKUP = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], "Markdown"),
    **dict.fromkeys([".rst", ".rest"], "reST"),
}
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
_HASH_HEADING = re.compile(r"^#{1,6} +\S", re.MULTILINE)


@dataclass(frozen=True)
class Contents:
    format: str
    documents: list[Document]
    tables: list[Table] = field(default_factory=list)
    tool: Format | None = None
    included: Sequence[str] = ()  # other files, by their paths from this one

    @property
    def is_export(self) -> bool:
        return bool(self.tool and self.tool.is_export)


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # the id that it has as a whole
    split: Split
    is_alone: bool  # given by name, not found in a folder, so it is known to be wanted
    skipped: Counter[str]
    columns: Mapping[str, str]  # the header that the user chose for a field of ours
    reads_tools: bool  # whether a requirement tool's file gives its items

    def read(self) -> Contents | None:
        """The documents, or None if the file was skipped and counted."""
        if (data := self._load()) is None:
            return None
        if self.reads_tools and (tool := format_by_start(self.path, data)):
            return self._read_tool(tool, data, "" if tool is REQIF else self._tool_text(data))
        if office := office_format(data):
            return self._read_word(data) if office == "Word" else self._read_workbook(data)
        if is_binary(data, strict=not self.is_alone):
            self.skipped["binary files"] += 1
        elif (text := decode(data)) is None:
            self.skipped["files in an unknown encoding"] += 1
        elif not self.is_alone and is_generated(text):
            self.skipped["vendored or generated files"] += 1
        else:
            return self._read_text(data, with_newlines(text))
        return None

    def _load(self) -> bytes | None:
        if self.is_alone:
            return self.path.read_bytes()
        with self.path.open("rb") as file:
            start = file.peek()
            is_archive = start.startswith(ZIP)
            limit = LARGEST_ARCHIVE_MB if is_archive else LARGEST_TEXT_MB
            if self.reads_tools and format_by_start(self.path, start):
                return file.read()  # one such file can be the whole specification
            if not is_archive and is_binary(start, strict=True):
                self.skipped["binary files"] += 1
            elif self.path.stat().st_size > limit * 10**6:
                self.skipped[f"files over {limit} MB"] += 1
            else:
                return file.read()
        return None

    def _tool_text(self, data: bytes) -> str:
        if (text := decode(data)) is None:
            raise InputError(f"{self.path}: not text in a known encoding; save it as UTF-8")
        return with_newlines(text)

    def _read_tool(self, tool: Format, data: bytes, text: str) -> Contents:
        file = ToolFile(self.path, self.name, data, text, self.columns, self.skipped)
        return Contents(tool.name, tool.read(file), tool=tool, included=included(tool, text))

    def _read_text(self, data: bytes, text: str) -> Contents:
        if self.reads_tools and (tool := format_by_text(self.path, text)):
            contents = self._read_tool(tool, data, text)
            if contents.documents or tool.is_certain:
                return contents
        if self.split in ("auto", "row") and self._is_table(text):
            (grid,) = grids_of(self.path, text, self._layout.fit, self.skipped)
            table, documents = by_row(self.path, grid, self.columns, self.skipped)
            return Contents(table.format, documents, [table])
        markup = self._markup(text) if self.split in ("auto", "heading") else None
        if markup and (documents := self._sections(_outline(markup, text))):
            return Contents(f"{markup} by heading", documents)
        return self._whole("text", text, line=1)

    def _read_word(self, data: bytes) -> Contents:
        from tracemend.read.documents.word import word_outline

        outline = word_outline(self.path, data)
        if self.split in ("auto", "heading") and (documents := self._sections(outline)):
            return Contents("Word by heading", documents)
        return self._whole("Word", "\n".join(outline.lines), line=None)

    def _read_workbook(self, data: bytes) -> Contents:
        from tracemend.read.documents.workbook import read_sheets

        sheets = read_sheets(self.path, data, self.skipped)
        if self.split in ("auto", "row"):
            tables, documents = [], []
            for sheet in sheets:
                name = f"sheet {quoted(sheet.name)}"
                grid = sheet_grid(f"{self.path}, {name}, row", sheet.rows, self._layout.fit)
                if has_requirements(self._layout.match(grid.headers)):
                    table, rows = by_row(
                        Path(f"{self.path}, {name}"), grid, self.columns, self.skipped
                    )
                    tables.append(table)
                    documents += [row._replace(place=f"{name}, {row.place}") for row in rows]
            if tables:
                self.skipped["sheets without id and text columns"] += len(sheets) - len(tables)
                return Contents("Excel", documents, tables)
            if self.is_alone:
                raise InputError(
                    f"{self.path}: no sheet has a column of ids and one of text; "
                    "name them 'id' and 'text', or pass --split file"
                )
        return self._whole("Excel", "\n\n".join(sheet.text() for sheet in sheets), line=None)

    def _is_table(self, text: str) -> bool:
        suffix = self.path.suffix.lower()
        if self.is_alone and (self.split == "row" or suffix in _TABLES):
            return True
        if suffix in _MARKUP or suffix == ".json":
            return False
        # Further down in code, `id, title, body` is a list of arguments.
        may_have_title = suffix in _TABLES or (self.is_alone and suffix in ("", ".txt"))
        reach = ROWS_ABOVE_HEADER if may_have_title else 1
        return any(is_header(line, self._layout) for line in text.split("\n", reach)[:reach])

    @cached_property
    def _layout(self) -> Layout:
        return REQUIREMENTS.choosing(self.columns)

    def _markup(self, text: str) -> str | None:
        suffix = self.path.suffix.lower()
        is_said_to_be_prose = self.is_alone and (not suffix or self.split == "heading")
        if suffix not in _MARKUP and (suffix == ".txt" or is_said_to_be_prose):
            return "Markdown" if _HASH_HEADING.search(text) else "reST"
        return _MARKUP.get(suffix)

    def _sections(self, outline: Outline) -> list[Document]:
        """The documents under the headings, or none if the file is to stay whole."""
        must_divide = self.is_alone or self.split == "heading"
        left_out: Counter[str] = Counter()
        if not (documents := outline.by_id(left_out)):
            return outline.by_heading(self.name, self.skipped) if must_divide else []
        # `REQ-12.md` with the heading `REQ-12 Login` is one requirement a file.
        if not must_divide and [document.id for document in documents] == [file_id(self.name)]:
            return []
        self.skipped.update(left_out)
        return documents

    def _whole(self, format: str, text: str, line: int | None) -> Contents:
        return Contents(format, [Document(self.name, "", text, line, "line 1")])


def with_newlines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _outline(markup: str, text: str) -> Outline:
    if markup == "reST":
        return rest_outline(text)
    from tracemend.read.documents.markdown import markdown_outline

    return markdown_outline(text)
