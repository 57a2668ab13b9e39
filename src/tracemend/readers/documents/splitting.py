"""Split one file into documents: by a tool's items, by row, as prose, or not at all."""

import os
from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

from tracemend.core import limits
from tracemend.core.formats import is_own_output
from tracemend.readers.documents.files import (
    DocumentFile,
    FileContents,
    is_header,
    split_by_row,
)
from tracemend.readers.documents.outline import Document, Unread
from tracemend.readers.documents.prose import (
    MARKUP_BY_SUFFIX,
    add_prose_requirements,
    split_markup,
    split_structure,
    with_declared_encoding,
)
from tracemend.readers.documents.structure import Structure
from tracemend.readers.files import (
    decode_file,
    guard_parsing,
    normalize_newlines,
    refuse_unsupported_format,
)
from tracemend.readers.filetypes import is_binary, is_generated, is_pdf, office_format
from tracemend.readers.table_parsing import ROWS_ABOVE_HEADER
from tracemend.readers.tables import parse_grids
from tracemend.readers.tools.base import (
    ToolFile,
    ToolFormat,
    detect_tool_by_start,
    detect_tool_by_text,
    included_files,
)

_TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson")


class _Parsed(NamedTuple):
    contents: FileContents | None
    skipped: Counter[str]
    unread: list[Unread]


class ParsedFiles:
    """Remembers what `split_file` made of each file. Whoever changes a file must say so."""

    def __init__(self) -> None:
        self._by_path: dict[str, dict[Hashable, _Parsed]] = {}

    def split(self, file: DocumentFile) -> FileContents | None:
        """Do what `split_file` does, with its notes on what was skipped or not read."""
        known = self._by_path.setdefault(str(file.path), {})
        choices = (file.name, file.split, file.reads_tools, file.may_be_large, file.encoding)
        if (key := (*choices, *file.columns.items())) not in known:
            own = replace(file, skipped=Counter(), unread=[])
            known[key] = _Parsed(split_file(own), own.skipped, own.unread)
        file.skipped.update(known[key].skipped)
        file.unread.extend(known[key].unread)
        return known[key].contents

    def forget(self, path: str) -> None:
        if "/.doorstop." in path:  # it says how the files around it are read
            self._by_path.clear()
        self._by_path.pop(os.path.normpath(path), None)


def split_file(file: DocumentFile) -> FileContents | None:
    """Return a file's documents, or None if the file was skipped and counted."""
    if (data := file.load()) is None:
        return None
    with guard_parsing(file.path):
        if file.reads_tools and (tool := detect_tool_by_start(file.path, data)):
            is_xml = tool is ToolFormat.REQIF  # which declares its own encoding
            text = "" if is_xml else normalize_newlines(decode_file(file.path, data, file.encoding))
            return _read_tool_items(file, tool, data, text)
        if office := office_format(data):
            if office == "Word":
                return _split_word(file, data)
            from tracemend.readers.documents.sheets import split_workbook

            return split_workbook(file, data)
        if is_pdf(data):
            return _split_pdf(file, data)
        return _decode_and_split(file, data)


def _decode_and_split(file: DocumentFile, data: bytes) -> FileContents | None:
    if file.is_explicit:
        refuse_unsupported_format(file.path, data)
    if is_binary(data, strict=not file.is_explicit):
        file.skipped["binary files"] += 1
    elif (text := with_declared_encoding(file, data).decode(data)) is None:
        return None
    elif not file.is_explicit and is_generated(text):
        file.skipped["vendored or generated files"] += 1
    else:
        return _split_text(file, data, normalize_newlines(text))
    return None


def _read_tool_items(file: DocumentFile, tool: ToolFormat, data: bytes, text: str) -> FileContents:
    tool_file = ToolFile(
        path=file.path,
        name=file.name,
        data=data,
        text=text,
        columns=file.columns,
        skipped=file.skipped,
        unread=file.unread,
    )
    items = tool.read(tool_file)
    documents = [item for item in items if not item.is_non_normative]
    return FileContents(
        tool.label,
        documents,
        tool=tool,
        included=included_files(tool, text),
        non_normative_ids=[item.id for item in items if item.is_non_normative],
    )


def _split_text(file: DocumentFile, data: bytes, text: str) -> FileContents:
    is_table = file.split in ("auto", "row") and _is_table(file, text)
    if not is_table:
        limits.TEXT.check(file.path, len(data))
    if file.suffix in MARKUP_BY_SUFFIX and not file.is_explicit and is_own_output(text):
        # Its lists of ids would pass for requirements. As a whole, it is known and left out.
        return _as_one_document(file, "text", text, line=1)
    if file.reads_tools and (tool := detect_tool_by_text(file.path, text)):
        contents = _read_tool_items(file, tool, data, text)
        if contents.documents or not tool.may_be_prose:
            return add_prose_requirements(file, text, contents) if tool.may_be_prose else contents
    if is_table:
        (grid,) = parse_grids(file.path, text, file.layout.count_matches, file.skipped)
        table, documents = split_by_row(file, grid)
        return FileContents(table.description, documents, tables=[table])
    return split_markup(file, text) or _as_one_document(file, "text", text, line=1)


def _split_word(file: DocumentFile, data: bytes) -> FileContents:
    from tracemend.readers.documents.word import read_word

    return _split_or_join(file, read_word(file, data), "Word")


def _split_pdf(file: DocumentFile, data: bytes) -> FileContents | None:
    from tracemend.readers.documents.pdf import read_pdf

    structure = read_pdf(file, data)
    return _split_or_join(file, structure, "PDF") if structure else None


def _split_or_join(file: DocumentFile, structure: Structure, format: str) -> FileContents:
    if contents := split_structure(file, structure, format):
        return contents
    (document,) = _as_one_document(file, format, "\n".join(structure.lines), line=None).documents
    return FileContents(format, [structure.with_pictures(document, range(len(structure.lines)))])


def _is_table(file: DocumentFile, text: str) -> bool:
    if file.suffix in MARKUP_BY_SUFFIX:
        return False
    if file.is_explicit and (file.split == "row" or file.suffix in _TABLE_SUFFIXES):
        return True
    if file.suffix == ".json":
        return False
    # Further down in code, `id, title, body` is a list of arguments.
    may_have_title = file.suffix in _TABLE_SUFFIXES or (
        file.is_explicit and file.suffix in ("", ".txt")
    )
    max_lines = ROWS_ABOVE_HEADER if may_have_title else 1
    return any(is_header(line, file.layout) for line in text.split("\n", max_lines)[:max_lines])


def _as_one_document(file: DocumentFile, format: str, text: str, line: int | None) -> FileContents:
    document = Document(id=file.name, title="", body=text, line=line, location="line 1")
    return FileContents(format, [document])
