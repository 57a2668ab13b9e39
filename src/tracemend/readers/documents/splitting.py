"""One file, as one document or as several."""

import re
from collections import Counter
from pathlib import Path

from tracemend.core import limits
from tracemend.core.errors import InputError, quoted
from tracemend.readers.documents.files import Contents, File, by_row, has_requirements, is_header
from tracemend.readers.documents.outline import Document, Outline, file_id, rest_outline
from tracemend.readers.files import decode, parsing, refuse_foreign, text_of, with_newlines
from tracemend.readers.filetypes import is_binary, is_generated, office_format
from tracemend.readers.table_parsing import ROWS_ABOVE_HEADER, sheet_grid
from tracemend.readers.tables import grids_of
from tracemend.readers.tools.base import (
    REQIF,
    Format,
    ToolFile,
    format_by_start,
    format_by_text,
    included,
)

# Content cannot tell a heading from a comment in a script, or a header from a line of code.
_MARKUP = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], "Markdown"),
    **dict.fromkeys([".rst", ".rest"], "reST"),
}
_TABLES = (".csv", ".tsv", ".jsonl", ".ndjson")
_HASH_HEADING = re.compile(r"^#{1,6} +\S", re.MULTILINE)


def contents_of(file: File) -> Contents | None:
    """The documents, or None if the file was skipped and counted."""
    if (data := file.load()) is None:
        return None
    with parsing(file.path):
        if file.reads_tools and (tool := format_by_start(file.path, data)):
            text = "" if tool is REQIF else with_newlines(text_of(file.path, data))
            return _items(file, tool, data, text)
        if office := office_format(data):
            return _word(file, data) if office == "Word" else _workbook(file, data)
        return _plain(file, data)


def _plain(file: File, data: bytes) -> Contents | None:
    if file.is_alone:
        refuse_foreign(file.path, data)
    if is_binary(data, strict=not file.is_alone):
        file.skipped["binary files"] += 1
    elif (text := decode(data)) is None:
        file.skipped["files in an unknown encoding"] += 1
    elif not file.is_alone and is_generated(text):
        file.skipped["vendored or generated files"] += 1
    else:
        return _text(file, data, with_newlines(text))
    return None


def _items(file: File, tool: Format, data: bytes, text: str) -> Contents:
    items = tool.read(ToolFile(file.path, file.name, data, text, file.columns, file.skipped))
    documents = [item for item in items if not item.is_aside]
    asides = [item.id for item in items if item.is_aside]
    return Contents(tool.name, documents, tool=tool, included=included(tool, text), asides=asides)


def _text(file: File, data: bytes, text: str) -> Contents:
    is_table = file.split in ("auto", "row") and _is_table(file, text)
    if not is_table:
        limits.TEXT.check(file.path, len(data))
    if file.reads_tools and (tool := format_by_text(file.path, text)):
        contents = _items(file, tool, data, text)
        if contents.documents or tool.is_certain:
            return contents
    if is_table:
        (grid,) = grids_of(file.path, text, file.layout.fit, file.skipped)
        table, documents = by_row(file.path, grid, file.columns, file.skipped)
        return Contents(table.format, documents, [table])
    markup = _markup(file, text) if file.split in ("auto", "heading") else None
    if markup and (documents := _sections(file, _outline(markup, text))):
        return Contents(f"{markup} by heading", documents)
    return _whole(file, "text", text, line=1)


def _word(file: File, data: bytes) -> Contents:
    from tracemend.readers.documents.word import read_word, requirements_in

    outline = (word := read_word(file.path, data)).outline
    looks_further = file.split == "row" or (file.split == "auto" and not outline.by_id(Counter()))
    if looks_further and (contents := requirements_in(file, word)):
        return contents
    if file.split in ("auto", "heading") and (documents := _sections(file, outline)):
        return Contents("Word by heading", documents)
    return _whole(file, "Word", "\n".join(outline.lines), line=None)


def _workbook(file: File, data: bytes) -> Contents:
    from tracemend.readers.excel import read_sheets

    sheets = read_sheets(file.path, data, file.skipped)
    if file.split in ("auto", "row"):
        tables, documents = [], []
        for sheet in sheets:
            name = f"sheet {quoted(sheet.name)}"
            grid = sheet_grid(f"{file.path}, {name}, row", sheet.rows, file.layout.fit)
            if has_requirements(file.layout.match(grid.headers)):
                table, rows = by_row(Path(f"{file.path}, {name}"), grid, file.columns, file.skipped)
                tables.append(table)
                documents += [row._replace(place=f"{name}, {row.place}") for row in rows]
        if tables:
            file.skipped["sheets without id and text columns"] += len(sheets) - len(tables)
            return Contents("Excel", documents, tables)
        if file.is_alone:
            raise InputError(
                f"{file.path}: no sheet has a column of ids and one of text; "
                "name their headers, as in --column 'id=Nr' --column 'body=Wording', or pass "
                "--split file"
            )
    return _whole(file, "Excel", "\n\n".join(sheet.text() for sheet in sheets), line=None)


def _is_table(file: File, text: str) -> bool:
    if file.is_alone and (file.split == "row" or file.suffix in _TABLES):
        return True
    if file.suffix in _MARKUP or file.suffix == ".json":
        return False
    # Further down in code, `id, title, body` is a list of arguments.
    may_have_title = file.suffix in _TABLES or (file.is_alone and file.suffix in ("", ".txt"))
    reach = ROWS_ABOVE_HEADER if may_have_title else 1
    return any(is_header(line, file.layout) for line in text.split("\n", reach)[:reach])


def _markup(file: File, text: str) -> str | None:
    is_said_to_be_prose = file.is_alone and (not file.suffix or file.split == "heading")
    if file.suffix not in _MARKUP and (file.suffix == ".txt" or is_said_to_be_prose):
        return "Markdown" if _HASH_HEADING.search(text) else "reST"
    return _MARKUP.get(file.suffix)


def _outline(markup: str, text: str) -> Outline:
    if markup == "reST":
        return rest_outline(text)
    from tracemend.readers.documents.markdown import markdown_outline

    return markdown_outline(text)


def _sections(file: File, outline: Outline) -> list[Document]:
    """The documents under the headings, or none if the file is to stay whole."""
    must_divide = file.is_alone or file.split == "heading"
    left_out: Counter[str] = Counter()
    if not (documents := outline.by_id(left_out)):
        return outline.by_heading(file.name, file.skipped) if must_divide else []
    # `REQ-12.md` with the heading `REQ-12 Login` is one requirement a file.
    if not must_divide and [document.id for document in documents] == [file_id(file.name)]:
        return []
    file.skipped.update(left_out)
    return documents


def _whole(file: File, format: str, text: str, line: int | None) -> Contents:
    return Contents(format, [Document(file.name, "", text, line, "line 1")])
