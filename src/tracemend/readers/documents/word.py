"""Read a Word file's headings, paragraphs, lists and tables as a person sees them.

Tracked changes count as accepted, and struck or hidden text is left out. python-docx's own `text`
leaves out insertions, content controls, text boxes and equations, so the XML is walked here.
"""

import hashlib
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

import docx
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from lxml import etree

from tracemend.readers.documents.equations import MATH, equation_text
from tracemend.readers.documents.files import DocumentFile
from tracemend.readers.documents.outline import Unread
from tracemend.readers.documents.structure import Kind, Structure
from tracemend.readers.documents.word_styles import Numbering, RunFormat, Styles, W, child_value
from tracemend.readers.files import XmlElement, check_zip_size, refuse_damaged_zip, xml_error
from tracemend.readers.symbols import from_symbol_font, subscript, superscript

_PARAGRAPH, _TABLE, _ROW, _CELL = f"{W}p", f"{W}tbl", f"{W}tr", f"{W}tc"
_PARAGRAPH_PROPERTIES, _RUN_PROPERTIES = f"{W}pPr", f"{W}rPr"
_RUNS, _TEXTS = (f"{W}r", f"{MATH}r"), (f"{W}t", f"{MATH}t")
_CHARACTERS = {f"{W}tab": "\t", f"{W}br": "\n", f"{W}cr": "\n", f"{W}noBreakHyphen": "-"}
_NOT_SHOWN = {
    *(W + name for name in ("pPr", "rPr", "del", "moveFrom", "sdtPr")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",  # a second copy
}
_FIELD_PARTS = (f"{W}fldChar", f"{W}instrText", f"{W}fldSimple")
_PICTURES = (f"{W}drawing", f"{W}pict")
_IMPORTED_FILE = f"{W}altChunk"
_RELATION = "{http://schemas.openxmlformats.org/officeDocument/2006/relationships}"
_SEQUENCE = re.compile(r"\s*(?:SEQ\s+(\w+)|AUTONUM)(.*)", re.DOTALL)
_MAX_COLUMNS = 63  # Word's own limit

_Piece: TypeAlias = tuple[str, str]  # a text, and whether it is on the baseline, above or below


class _Paragraph(NamedTuple):
    kind: Kind
    text: str
    place: int
    level: int
    pictures: list[str]  # their digests


def read_word(file: DocumentFile, data: bytes) -> Structure:
    """Return a Word file's blocks, without its table of contents, headers, footers and comments."""
    remedy = "open it and save it as .docx"
    failures = (OpcError, KeyError, TypeError, AttributeError)
    with refuse_damaged_zip(f"{file.path}: a damaged Word file; {remedy}", *failures):
        check_zip_size(file.path, data)
        try:
            document = docx.Document(io.BytesIO(data))
            reader = _TextReader(document.part)
        except etree.XMLSyntaxError as error:
            raise xml_error(file.path, error.msg, remedy) from None
    structure, tables = Structure("paragraph"), 0
    for element in _find_outermost(document.element, _PARAGRAPH, _TABLE, _IMPORTED_FILE):
        if element.tag == _TABLE:
            _add_table(structure, reader, element, tables := tables + 1)
        elif element.tag == _IMPORTED_FILE:
            reason = f"text that Word has yet to take over from another format; {remedy}"
            file.unread.append(Unread(file.name, reason, f"paragraph {reader.place + 1}"))
        elif paragraph := reader.read_paragraph(element):
            _add_paragraph(structure, paragraph)
    return structure


def _add_pictures(structure: Structure, paragraphs: Iterable[_Paragraph]) -> None:
    """Record the pictures of the paragraph or the row that is added next."""
    if digests := [digest for paragraph in paragraphs for digest in paragraph.pictures]:
        structure.pictures[len(structure.lines)] = digests


def _add_paragraph(structure: Structure, paragraph: _Paragraph) -> None:
    _add_pictures(structure, [paragraph])
    structure.add(paragraph.kind, paragraph.text, paragraph.place, paragraph.level)


def _add_table(structure: Structure, reader: "_TextReader", table: XmlElement, number: int) -> None:
    """Add a table's rows, or its paragraphs if it holds headings and so only lays out the page."""
    rows = []
    for row in _find_outermost(table, _ROW):
        if _is_removed(row):
            continue
        cells = [
            (cell, list(filter(None, map(reader.read_paragraph, _iter_paragraphs(cell)))))
            for cell in _find_outermost(row, _CELL)
        ]
        rows.append((reader.place, cells))
    paragraphs = [paragraph for _, cells in rows for _, own in cells for paragraph in own]
    if any(paragraph.kind is Kind.HEADING and paragraph.text.strip() for paragraph in paragraphs):
        for paragraph in paragraphs:
            _add_paragraph(structure, paragraph)
        return
    for place, cells in rows:
        texts: list[str | None] = []
        for cell, own in cells:
            texts.append("\n".join(paragraph.text for paragraph in own))
            span = child_value(cell.find(f"{W}tcPr"), "gridSpan")
            texts += [None] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)
        if cells:
            is_merged = cells[0][0].find(f"{W}tcPr/{W}vMerge") is not None
            continues = is_merged and not (texts[0] or "").strip()
            _add_pictures(structure, (paragraph for _, own in cells for paragraph in own))
            structure.add_row(texts[:_MAX_COLUMNS], place, number, continues=continues)


class _TextReader:
    """Reads the paragraphs of one document in order, as its lists and fields count on that."""

    def __init__(self, part: Any) -> None:
        self.place = 0  # the number of the last paragraph
        self._part = part
        self._styles = Styles(part.styles.element)
        related = {
            relation.reltype.rpartition("/")[2]: relation.target_part
            for relation in part.rels.values()
            if not relation.is_external
        }
        numbering = related.get("numbering")
        self._numbering = Numbering(numbering and parse_xml(numbering.blob))
        self._sequences: Counter[str] = Counter()
        self._fields: list[tuple[list[str], int]] = []  # the open ones: their code and their start
        self._pictures: list[str] = []
        self._has_removed_text = False
        self._notes: dict[tuple[str, str], str] = {}
        for notes in filter(None, map(related.get, ("footnotes", "endnotes"))):
            self._part = notes
            for note in parse_xml(notes.blob):
                text = self._read_text(note, RunFormat()).strip()
                self._notes[f"{note.tag}Reference", note.get(f"{W}id", "")] = text
        self._part = part

    def read_paragraph(self, element: XmlElement) -> _Paragraph | None:
        """Return a paragraph, or None if it is in the table of contents, struck or hidden."""
        self.place += 1
        properties = next(element.iterchildren(_PARAGRAPH_PROPERTIES), None)
        format = self._styles.paragraph_format(properties)
        if format.is_contents:  # it names every requirement, and says nothing about any
            return None
        self._pictures, self._has_removed_text = [], False
        text = self._read_text(element, format.run)
        is_counted = format.list_id and not _is_deleted(properties)
        label = self._numbering.next_id(format) if is_counted else ""
        if self._has_removed_text and not (text.strip() or self._pictures):
            return None
        if label:
            text = f"{label} {text}"
        if format.heading_level:
            return _Paragraph(Kind.HEADING, text, self.place, format.heading_level, self._pictures)
        if format.list_id and not label:
            return _Paragraph(
                Kind.LIST_ITEM, text, self.place, format.list_level + 1, self._pictures
            )
        return _Paragraph(Kind.PARAGRAPH, text, self.place, 0, self._pictures)

    def _read_text(self, element: XmlElement, format: RunFormat) -> str:
        pieces: list[_Piece] = []
        self._collect(element, format, pieces)
        text = ""
        # Word cuts its runs anywhere, even within an exponent.
        for position, group in groupby(pieces, itemgetter(1)):
            run = "".join([piece for piece, _ in group])
            if position == "superscript":
                run = superscript(run, text)
            text += subscript(run) if position == "subscript" else run
        return text

    def _collect(self, element: XmlElement, format: RunFormat, pieces: list[_Piece]) -> None:
        """Append the text that an element shows to `pieces`."""
        for child in element:
            tag = child.tag
            if tag in _RUNS:
                own = format
                for properties in child.iterchildren(_RUN_PROPERTIES):
                    own = self._styles.run_format(properties, format)
                if own.is_shown:
                    self._collect(child, own, pieces)
                else:
                    self._has_removed_text = True
                    self._collect_fields(child)
            elif tag in _TEXTS:
                pieces.append((from_symbol_font(child.text or "", format.font), format.vertAlign))
            elif tag not in _NOT_SHOWN and isinstance(tag, str):
                self._collect_other(child, format, pieces)

    def _collect_other(self, element: XmlElement, format: RunFormat, pieces: list[_Piece]) -> None:
        tag = element.tag
        if tag in _CHARACTERS:
            pieces.append((_CHARACTERS[tag], format.vertAlign if tag.endswith("Hyphen") else ""))
        elif tag == f"{W}sym":
            pieces.append((_symbol(element), format.vertAlign))
        elif tag in _FIELD_PARTS:
            self._collect_field(element, format, pieces)
        elif tag.startswith(MATH):
            pieces.append((equation_text(element, lambda part: self._read_text(part, format)), ""))
        elif note := self._notes.get((tag, element.get(f"{W}id"))):
            pieces.append((f" ({note})", ""))
        elif tag == f"{W}object":
            programs = "".join(part.get("ProgID", "") for part in element.iter("{*}OLEObject"))
            if programs.startswith("Equation"):
                pieces.append((f"[equation {self._digest(element)}]", ""))
            else:
                self._pictures.append(self._digest(element))
        elif tag == _PARAGRAPH:  # in a text box or a note
            properties = element.find(_PARAGRAPH_PROPERTIES)
            own = self._styles.paragraph_format(properties)
            label = self._numbering.next_id(own)
            pieces.append((f"\n{label} " if label else "\n", ""))
            self._collect(element, own.run, pieces)
        elif not (tag == _ROW and _is_removed(element)):
            if tag in _PICTURES and (digest := self._digest(element)):
                self._pictures.append(digest)
            self._collect(element, format, pieces)

    def _collect_field(self, element: XmlElement, format: RunFormat, pieces: list[_Piece]) -> None:
        """Follow a field, so as to give its number to a sequence field that Word never updated."""
        step = element.get(f"{W}fldCharType")
        if element.tag.endswith("fldSimple"):
            code, start = element.get(f"{W}instr", ""), len(pieces)
            self._collect(element, format, pieces)
        elif step == "end" and self._fields:
            parts, start = self._fields.pop()
            code = "".join(parts)
        else:
            if step == "begin":
                self._fields.append(([], len(pieces)))
            elif self._fields:
                self._fields[-1][0].append(element.text or "")
            return
        if sequence := _SEQUENCE.match(code):
            shown = "".join(piece for piece, _ in pieces[start:])
            number = self._count(sequence[1] or "", sequence[2], shown)
            pieces.append(("" if shown else number, format.vertAlign))
        elif start == len(pieces):
            pieces.append((_drawn_field(code), format.vertAlign))

    def _collect_fields(self, run: XmlElement) -> None:
        """Follow the fields in a run that is not shown, as they count all the same."""
        for part in run.iterchildren(*_FIELD_PARTS):
            self._collect_field(part, RunFormat(), [])

    def _count(self, name: str, switches: str, shown: str) -> str:
        """Advance a sequence, and return its number as the field's switches format it."""
        given = re.match(r"(\d{1,9})$", shown) or re.search(r"\\r\s*(\d{1,9})", switches)
        self._sequences[name] = (
            int(given[1]) if given else self._sequences[name] + ("\\c" not in switches)
        )
        padding = re.search(r'\\#\s*"?(0+)', switches)
        return (
            ""
            if "\\h" in switches
            else str(self._sequences[name]).zfill(len(padding[1]) if padding else 0)
        )

    def _digest(self, element: XmlElement) -> str:
        """Return a short hash of the files that an element shows, or "" if it is only a shape."""
        relations = [
            self._part.rels[value]
            for part in element.iter(etree.Element)
            for name, value in part.items()
            if name.startswith(_RELATION) and value in self._part.rels
        ]
        contents = [
            relation.target_ref.encode() if relation.is_external else relation.target_part.blob
            for relation in dict.fromkeys(relations)
            if not relation.reltype.endswith("/hyperlink")
        ]
        return hashlib.sha256(b"".join(contents)).hexdigest()[:8] if contents else ""


def _find_outermost(element: XmlElement, *tags: str) -> Iterator[XmlElement]:
    """Yield the outermost elements with these tags, except those inside a paragraph."""
    for child in element:
        if child.tag in tags:
            yield child
        elif child.tag != _PARAGRAPH and child.tag not in _NOT_SHOWN:
            yield from _find_outermost(child, *tags)


def _iter_paragraphs(cell: XmlElement) -> Iterator[XmlElement]:
    """Yield a cell's paragraphs, with those of the tables in it."""
    for element in _find_outermost(cell, _PARAGRAPH, _ROW):
        if element.tag == _PARAGRAPH:
            yield element
        elif not _is_removed(element):
            yield from _iter_paragraphs(element)


def _is_removed(row: XmlElement) -> bool:
    return any(
        mark.get(f"{W}val") not in ("0", "false")
        for properties in row.iterchildren(f"{W}trPr")
        for mark in properties.iterchildren(f"{W}del", f"{W}hidden")
    )


def _is_deleted(properties: XmlElement | None) -> bool:
    """Whether a tracked change deleted a paragraph's end, or moved the paragraph away."""
    marks = () if properties is None else properties.iterfind(f"{_RUN_PROPERTIES}/*")
    return any(mark.tag in (f"{W}del", f"{W}moveFrom") for mark in marks)


def _drawn_field(code: str) -> str:
    """Return the text of an old kind of field, which stores no result: a symbol or a formula."""
    if symbol := re.match(r'\s*SYMBOL\s+(\d{2,3})\b(?:.*\\f\s*"([^"]*)")?', code):
        return from_symbol_font(chr(int(symbol[1])), symbol[2] or "")
    return f"[{code.strip()}]" if code.split()[:1] == ["EQ"] else ""


def _symbol(element: XmlElement) -> str:
    code = element.get(f"{W}char", "")
    if not re.fullmatch(r"(?i)(?!d[89a-f]..)[\da-f]{2,4}", code):
        return "\ufffd"
    return from_symbol_font(chr(int(code, 16)), element.get(f"{W}font", ""))
