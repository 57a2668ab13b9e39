"""Read a Word file, and find the requirements in its tables and paragraphs.

Tracked changes count as accepted. python-docx's own `text` leaves out insertions, content controls
and text boxes, so the XML is walked here.
"""

import io
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import docx
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from tracemend.core.errors import InputError
from tracemend.readers.documents.files import (
    DocumentFile,
    FileContents,
    has_requirement_columns,
    split_by_row,
)
from tracemend.readers.documents.outline import (
    ID_SEPARATORS,
    Document,
    Heading,
    Outline,
    distinctive_ids,
    file_stem,
)
from tracemend.readers.files import XmlElement, check_zip_size, refuse_damaged_zip, xml_error
from tracemend.readers.table_parsing import Grid, TableFormat, normalize_header, parse_sheet
from tracemend.readers.tables import Table

_PARAGRAPH, _TEXT, _VALUE = qn("w:p"), qn("w:t"), qn("w:val")
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NOT_SHOWN = {
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",  # a second copy
}
_LEVEL = f"{qn('w:pPr')}/{qn('w:outlineLvl')}"
_STYLE = f"{qn('w:pPr')}/{qn('w:pStyle')}"
_SPAN, _MERGE = (f"{qn('w:tcPr')}/{qn(name)}" for name in ("w:gridSpan", "w:vMerge"))
_MAX_COLUMNS = 63  # Word's own limit
_BODY_LEVEL = 10  # Word's outline level for what is no heading

_MAX_TITLE_LENGTH = 80

_MAX_LABEL_LENGTH = 40

# With less of the text, the ids are those of a list of references or of changes.
_MIN_TEXT_SHARE = 0.2


class WordTable(NamedTuple):
    rows: list[list[str]]  # all of one length
    lines: range  # those of the outline that it takes up
    row_starts: set[int]  # the first of them in each row


class WordFile(NamedTuple):
    outline: Outline
    tables: list[WordTable]


class _RequirementTable(NamedTuple):
    """One table with a requirement in each row, or all the tables that hold a single one."""

    tables: list[WordTable]
    grid: Grid
    name: str  # for messages; empty if each row is a table
    ids: set[str]
    is_requested: bool


def read_word(path: Path, data: bytes) -> WordFile:
    """Return a Word file's paragraphs, headings and tables."""
    remedy = "open it and save it as .docx"
    failures = (OpcError, KeyError, TypeError, AttributeError)
    with refuse_damaged_zip(f"{path}: a damaged Word file; {remedy}", *failures):
        check_zip_size(path, data)
        try:
            document = docx.Document(io.BytesIO(data))
            styles = {style.get(qn("w:styleId")): style for style in document.styles.element}
            notes = _read_notes(document.part)
        except etree.XMLSyntaxError as error:
            raise xml_error(path, error.msg, remedy) from None
    lines: list[str] = []
    headings, line_numbers = [], {}
    for paragraph in _find_outermost(document.element, _PARAGRAPH):
        style = styles.get(_child_value(paragraph, _STYLE))
        # A table of contents names every requirement, and says nothing about any.
        if re.fullmatch(r"(?i)toc \d", _child_value(style, qn("w:name"))):
            continue
        text, at = "".join(_iter_text(paragraph, notes)), len(lines)
        if text.strip() and (level := _outline_level(paragraph, style, styles)) < _BODY_LEVEL:
            headings.append(Heading(level=level, text=" ".join(text.split()), start=at, end=at + 1))
        line_numbers[paragraph] = at
        lines.append(text)
    tables = (
        _read_table(table, line_numbers, lines)
        for table in _find_outermost(document.element, qn("w:tbl"))
    )
    return WordFile(Outline(lines, headings, has_line_numbers=False), list(filter(None, tables)))


def find_requirements(file: DocumentFile, word: WordFile) -> FileContents | None:
    """Return the requirements in tables and paragraphs, or None if they are incidental."""
    listings, name = _find_requirement_tables(file, word.tables), file_stem(file.name)
    is_requested = any(listing.is_requested for listing in listings)
    if not (file.is_explicit or is_requested) and name.isupper() and name[-1].isdigit():
        return None  # `UC-12.docx` is one requirement, whatever it lists
    left_out: Counter[str] = Counter()
    taken = [table for listing in listings for table in listing.tables]
    ids = {identifier for listing in listings for identifier in listing.ids}
    labelled = [] if file.split == "row" else list(_split_by_paragraph(word, taken, ids, left_out))
    # This is settled first, as a mistake in a table that does not count must stop nothing.
    lines = word.outline.lines
    size = _text_length(labelled) + sum(len(lines[at]) for table in taken for at in table.lines)
    is_main_content = len(ids) + len(labelled) > 1 and size >= _MIN_TEXT_SHARE * sum(
        map(len, lines)
    )
    if not (is_main_content or is_requested):
        return None
    try:
        tables, rows = _split_tables(file, listings, left_out)
    except InputError as error:
        raise InputError(f"{error}, or keep the file whole with --split file") from None
    if not (documents := rows + labelled):
        return None
    file.skipped.update(left_out)
    return FileContents("Word by row" if tables else "Word by paragraph", documents, tables=tables)


def _read_table(
    table: XmlElement, line_numbers: Mapping[XmlElement, int], lines: list[str]
) -> WordTable | None:
    """Read a table. A row whose first cell is merged with the one above continues that row."""

    def lines_in(element: XmlElement) -> list[int]:
        return [
            line_numbers[each]
            for each in _find_outermost(element, _PARAGRAPH)
            if each in line_numbers
        ]

    rows: list[list[str]] = []
    starts = set()
    for row in _find_outermost(table, qn("w:tr")):
        cells, texts = list(_find_outermost(row, qn("w:tc"))), []
        for cell in cells:
            texts.append("\n".join(lines[at] for at in lines_in(cell)).strip())
            span = _child_value(cell, _SPAN)
            texts += [""] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)
        starts.update(lines_in(row)[:1])
        if rows and cells and cells[0].find(_MERGE) is not None and not texts[0]:
            pairs = zip_longest(rows.pop(), texts, fillvalue="")
            texts = ["\n".join(filter(None, pair)) for pair in pairs]
        rows.append(texts[:_MAX_COLUMNS])
    if not (own := lines_in(table)) or not any(rows):
        return None
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    return WordTable(rows=padded, lines=range(own[0], own[-1] + 1), row_starts=starts)


def _read_notes(part: Any) -> dict[tuple[str, str], str]:
    """Return the footnotes and endnotes, by the tag and the id of what refers to them."""
    return {
        (note.tag + "Reference", note.get(qn("w:id"), "")): "".join(_iter_text(note, {})).strip()
        for relation in part.rels.values()
        if relation.reltype.endswith(("/footnotes", "/endnotes"))
        for note in parse_xml(relation.target_part.blob)
    }


def _find_outermost(element: XmlElement, tag: str) -> Iterator[XmlElement]:
    """Yield the outermost elements with this tag, except those inside a paragraph."""
    for child in element:
        if child.tag == tag:
            yield child
        elif child.tag != _PARAGRAPH and child.tag not in _NOT_SHOWN:
            yield from _find_outermost(child, tag)


def _iter_text(element: XmlElement, notes: Mapping[tuple[str, str], str]) -> Iterator[str]:
    for child in element:
        if child.tag == _TEXT:
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif note := notes.get((child.tag, child.get(qn("w:id")))):
            yield f" ({note})"
        elif child.tag not in _NOT_SHOWN:
            yield "\n" if child.tag == _PARAGRAPH else ""
            yield from _iter_text(child, notes)


def _outline_level(
    paragraph: XmlElement, style: XmlElement, styles: Mapping[str, XmlElement]
) -> int:
    """Return the paragraph's own outline level, or else that of its nearest style with one."""
    styles_seen = [paragraph]
    while style is not None and style not in styles_seen:
        styles_seen.append(style)
        style = styles.get(_child_value(style, qn("w:basedOn")))
    for element in styles_seen:
        if (level := _child_value(element, _LEVEL)).isdecimal():
            return int(level) + 1
        if built_in := re.fullmatch(r"(?i)heading (\d)", _child_value(element, qn("w:name"))):
            return int(built_in[1])
    return _BODY_LEVEL


def _child_value(element: XmlElement, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else str(found.get(_VALUE, ""))


def _split_by_paragraph(
    word: WordFile, taken: list[WordTable], known: set[str], skipped: Counter[str]
) -> Iterator[Document]:
    """Yield a requirement for each id that starts one or more paragraphs.

    Each runs to the next, to a heading, or to the end of the table that it is in.
    """
    lines = [line.strip() for line in word.outline.lines]
    for table in taken:
        lines[table.lines.start : table.lines.stop] = [""] * len(table.lines)
    labels = {at: label for at, label in _paragraph_ids(lines, word).items() if label not in known}
    headings = {heading.start for heading in word.outline.headings}
    stops = headings | {table.lines.start for table in taken}
    stops |= {
        table.lines.stop for table in word.tables if not labels.keys().isdisjoint(table.lines)
    }
    passages: dict[str, list[str]] = {}
    passage = None
    for at, line in enumerate(lines):
        if at in labels:
            passage = passages.setdefault(labels[at], [])
            passage.append(_text_after_id(labels[at], line))
        elif at in stops:
            passage = None
        if at in labels or at in headings or not line:
            continue
        if passage is None:
            skipped["paragraphs outside any requirement"] += 1
        else:
            passage.append(line)
    for identifier, paragraphs in passages.items():
        first, *rest = list(filter(None, paragraphs)) or [""]
        is_title = rest and len(first) <= _MAX_TITLE_LENGTH and not first.endswith((".", ":"))
        title, body = (first, rest) if is_title else ("", [first, *rest])
        text, location = "\n".join(body), "the start of a paragraph"
        yield Document(id=identifier, title=title, body=text, line=None, location=location)


def _paragraph_ids(lines: list[str], word: WordFile) -> dict[int, str]:
    """Return the id that starts each paragraph, by line. It is recognised as in a heading."""
    # Further right in a row, an id is a reference to another requirement.
    inner = {at for table in word.tables for at in table.lines if at not in table.row_starts}
    openings = [
        Heading(level=1, text=line.split()[0], start=at, end=at)
        for at, line in enumerate(lines)
        if line and at not in inner
    ]
    found = Outline(lines, openings).split_by_id(Counter())
    return {document.line - 1: document.id for document in found if document.line}


def _text_after_id(identifier: str, line: str) -> str:
    first = line.split()[0]
    is_only_id = len(first.strip("[]():.")) == len(identifier)
    return line.removeprefix(first).lstrip(ID_SEPARATORS) if is_only_id else line


def _find_requirement_tables(
    file: DocumentFile, tables: Sequence[WordTable]
) -> list[_RequirementTable]:
    """Return the tables whose ids are distinctive. A revision history has mere numbers."""
    found = list(_merge_forms(file, tables))
    forms = {table.lines for listing in found for table in listing.tables}
    for number, table in enumerate(tables, 1):
        grid = parse_sheet(
            f"{file.path}, table {number}, row", table.rows, file.layout.count_matches
        )
        is_listing = grid.rows and has_requirement_columns(file.layout.match(grid.headers))
        if is_listing and table.lines not in forms:
            column = file.layout.match(grid.headers)["id"]
            is_requested = _is_requested(file, grid.headers[column])
            ids = set(grid.column(column)) - {""}
            found.append(
                _RequirementTable(
                    tables=[table],
                    grid=grid,
                    name=f"table {number}, ",
                    ids=ids,
                    is_requested=is_requested,
                )
            )
    known = distinctive_ids(identifier for listing in found for identifier in listing.ids)
    return [
        listing
        for listing in found
        if (ids := listing.ids)
        and (listing.is_requested or 2 * len(ids & known.keys()) >= len(ids))
    ]


def _split_tables(
    file: DocumentFile, listings: Sequence[_RequirementTable], skipped: Counter[str]
) -> tuple[list[Table], list[Document]]:
    """Return the tables and their rows as documents, skipping a table that only repeats others."""
    tables, found = [], []
    for listing in listings:
        table, rows = split_by_row(replace(file, skipped=skipped), listing.grid, listing.name)
        tables.append(table)
        found.append(rows)
    seen: dict[str, str] = {}
    for rows in sorted(filter(None, found), key=lambda rows: -_text_length(rows) / len(rows)):
        if all(part in seen.get(row.id, "") for row in rows for part in (row.title, row.body)):
            skipped["tables that repeat others"] += 1
            rows.clear()
        seen |= {row.id: f"{row.title}\n{row.body}" for row in rows}
    return tables, [row for rows in found for row in rows]


def _text_length(documents: Sequence[Document]) -> int:
    return sum(len(document.title) + len(document.body) for document in documents)


def _is_requested(file: DocumentFile, header: str) -> bool:
    """Whether the options ask for this table. `--column` may be meant for another input."""
    return file.split == "row" or normalize_header(file.columns.get("id", "")) == normalize_header(
        header
    )


def _merge_forms(file: DocumentFile, tables: Sequence[WordTable]) -> Iterator[_RequirementTable]:
    """Merge the tables that each hold one requirement, as in `ID | REQ-1`, into one of rows."""
    forms: dict[int, dict[str, str]] = {}
    headers: dict[str, str] = {}  # the first label for each of our columns, as forms may differ
    for number, table in enumerate(tables, 1):
        fields, unlabelled = _form_fields(table)
        labels = {ours: list(fields)[at] for ours, at in file.layout.match(list(fields)).items()}
        if "id" not in labels or not _is_form(table, labels["id"], fields[labels["id"]]):
            continue
        own = {ours: fields.pop(label) for ours, label in labels.items()}
        # A use case has no one text, but its actors and its steps.
        texts = [own["body"]] if "body" in own else fields.values()
        own["body"] = "\n".join(filter(None, [*texts, *unlabelled]))
        headers = {"body": "text"} | labels | headers
        forms[number] = fields | {headers[ours]: text for ours, text in own.items()}
    is_requested = bool(forms) and _is_requested(file, headers["id"])
    if len(forms) > 1 or is_requested:  # one alone is likelier the title page
        names = list(dict.fromkeys(label for fields in forms.values() for label in fields))
        grid = Grid(
            format=TableFormat.WORD,
            headers=names,
            rows=list(forms.values()),
            location_prefix=f"{file.path}, table",
            row_numbers=list(forms),
        )
        ids = {fields[headers["id"]] for fields in forms.values()}
        yield _RequirementTable(
            tables=[tables[number - 1] for number in forms],
            grid=grid,
            name="",
            ids=ids,
            is_requested=is_requested,
        )


def _is_form(table: WordTable, label: str, identifier: str) -> bool:
    """Whether a table's `ID` labels a value, unlike a column header or the answer `No`."""
    is_at_edge = label in (*table.rows[0], *(row[0] for row in table.rows))
    return is_at_edge and len(identifier.split()) == 1 and any(map(str.isdecimal, identifier))


def _form_fields(table: WordTable) -> tuple[dict[str, str], list[str]]:
    """Return each label with the text beside it, and the texts that have a row to themselves."""
    fields: dict[str, str] = {}
    unlabelled = []
    for row in table.rows:
        cells = list(filter(None, row))  # merged cells leave gaps
        if len(cells) == 1 and (len(cells[0]) > _MAX_LABEL_LENGTH or not row[0] or "." in cells[0]):
            unlabelled += cells
            continue
        if len(cells) > 2 and all(row[::2]):
            cells = row  # it is a value that is missing
        for label, text in zip(cells[::2], [*cells[1::2], ""], strict=False):
            fields[label] = "\n".join(filter(None, (fields.get(label), text)))
    return fields, unlabelled
