"""One file, as one document or as several."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from tracemend.core.errors import InputError, quoted
from tracemend.read.decoding import decode
from tracemend.read.documents.content import ZIP, is_binary, is_generated, office_format
from tracemend.read.documents.ids import file_id
from tracemend.read.documents.outline import Document, Outline
from tracemend.read.documents.rest import rest_outline
from tracemend.read.documents.rows import REQUIREMENTS, by_row, has_requirements, is_header
from tracemend.read.tables import ROWS_ABOVE_HEADER, Table, read_table

Split: TypeAlias = Literal["auto", "file", "heading", "row"]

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


@dataclass(frozen=True)
class File:
    path: Path
    name: str  # the id that it has as a whole
    split: Split
    is_alone: bool  # given by name, not found in a folder, so it is known to be wanted
    skipped: Counter[str]

    def read(self) -> Contents | None:
        """The documents, or None if the file was skipped and counted."""
        if (data := self._load()) is None:
            return None
        if office := office_format(data):
            return self._read_word(data) if office == "Word" else self._read_workbook(data)
        if is_binary(data):
            self.skipped["binary files"] += 1
        elif (text := decode(data)) is None:
            self.skipped["files in an unknown encoding"] += 1
        elif not self.is_alone and is_generated(text):
            self.skipped["vendored or generated files"] += 1
        else:
            return self._read_text(text.replace("\r\n", "\n").replace("\r", "\n"))
        return None

    def _load(self) -> bytes | None:
        if self.is_alone:
            return self.path.read_bytes()
        with self.path.open("rb") as file:
            start = file.peek()
            limit = LARGEST_ARCHIVE_MB if start.startswith(ZIP) else LARGEST_TEXT_MB
            if limit == LARGEST_TEXT_MB and is_binary(start):
                self.skipped["binary files"] += 1
            elif self.path.stat().st_size > limit * 10**6:
                self.skipped[f"files over {limit} MB"] += 1
            else:
                return file.read()
        return None

    def _read_text(self, text: str) -> Contents:
        if self.split in ("auto", "row") and self._is_table(text):
            table = read_table(self.path, REQUIREMENTS)
            if not has_requirements(table.headers):
                raise InputError(
                    f"{self.path}, header: no column of text among "
                    f"{quoted(', '.join(table.ignored), 100)}; name it 'text', or pass --split file"
                )
            return Contents(table.format, by_row(table), [table])
        markup = self._markup(text) if self.split in ("auto", "heading") else None
        if markup == "Markdown":
            from tracemend.read.documents.markdown import markdown_outline

            return self._divide(markup, markdown_outline(text))
        if markup == "reST":
            return self._divide(markup, rest_outline(text))
        return Contents("text", [Document(self.name, "", text, 1, "line 1")])

    def _is_table(self, text: str) -> bool:
        suffix = self.path.suffix.lower()
        if self.is_alone and (self.split == "row" or suffix in _TABLES):
            return True
        # A title may stand above the header, unless the file could be prose or code.
        reach = (
            ROWS_ABOVE_HEADER
            if suffix in _TABLES or (self.is_alone and suffix in ("", ".txt"))
            else 1
        )
        return suffix not in (*_MARKUP, ".json") and any(
            map(is_header, text.split("\n", reach)[:reach])
        )

    def _markup(self, text: str) -> str | None:
        suffix = self.path.suffix.lower()
        may_be_prose = suffix == ".txt" or (
            self.is_alone and (not suffix or self.split == "heading")
        )
        if suffix in _MARKUP or not may_be_prose:
            return _MARKUP.get(suffix)
        return "Markdown" if _HASH_HEADING.search(text) else "reST"

    def _read_word(self, data: bytes) -> Contents:
        from tracemend.read.documents.word import word_outline

        return self._divide("Word", word_outline(self.path, data))

    def _divide(self, format: str, outline: Outline) -> Contents:
        documents = []
        if self.split in ("auto", "heading"):
            left_out: Counter[str] = Counter()
            documents = outline.by_id(left_out)
            # `REQ-12.md` with the heading `REQ-12 Login` is one requirement a file.
            if (
                self.split == "auto"
                and not self.is_alone
                and [d.id for d in documents] == [file_id(self.name)]
            ):
                documents = []
            elif documents:
                self.skipped.update(left_out)
            elif self.is_alone or self.split == "heading":
                documents = outline.by_heading(self.name, self.skipped)
        if documents:
            return Contents(f"{format} by heading", documents)
        line = 1 if outline.has_line_numbers else None
        whole = Document(self.name, "", "\n".join(outline.lines), line, "line 1")
        return Contents("text" if line else format, [whole])

    def _read_workbook(self, data: bytes) -> Contents:
        from tracemend.read.documents.workbook import read_sheets

        everything = read_sheets(self.path, data)
        sheets = [sheet for sheet in everything if not sheet.is_hidden]
        self.skipped["hidden sheets"] += len(everything) - len(sheets)
        if self.split in ("auto", "row"):
            tables = {
                sheet.name: table
                for sheet in sheets
                if has_requirements(
                    (
                        table := sheet.table(
                            Path(f"{self.path}, sheet {quoted(sheet.name)}"), REQUIREMENTS
                        )
                    ).headers
                )
            }
            if tables:
                self.skipped["sheets without id and text columns"] += len(sheets) - len(tables)
                documents = [
                    row._replace(place=f"sheet {quoted(name)}, {row.place}")
                    for name, table in tables.items()
                    for row in by_row(table)
                ]
                return Contents("Excel", documents, list(tables.values()))
            if self.is_alone:
                raise InputError(
                    f"{self.path}: no sheet has a column of ids and one of text; "
                    "name them 'id' and 'text', or pass --split file"
                )
        text = "\n\n".join(sheet.text() for sheet in sheets)
        return Contents("Excel", [Document(self.name, "", text, None, "line 1")])
