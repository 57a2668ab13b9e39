"""The paragraphs, headings and tables of a Word file, with all tracked changes accepted.

The library's own `text` leaves out insertions, content controls and text boxes, so the
elements are walked here.
"""

import io
import re
from collections.abc import Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import docx
from docx.opc.exceptions import OpcError
from docx.oxml import parse_xml
from docx.oxml.ns import qn
from lxml import etree

from tracemend.read.archives import check_expansion, refusing_damage
from tracemend.read.documents.outline import Heading, Outline
from tracemend.read.xml_trees import Element, xml_error

_PARAGRAPH, _TEXT, _VALUE = qn("w:p"), qn("w:t"), qn("w:val")
_CHARACTERS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_NOT_SHOWN = {
    *map(qn, ("w:pPr", "w:del", "w:moveFrom")),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",  # a second copy
}
_LEVEL = f"{qn('w:pPr')}/{qn('w:outlineLvl')}"
_STYLE = f"{qn('w:pPr')}/{qn('w:pStyle')}"
_SPAN, _MERGE = (f"{qn('w:tcPr')}/{qn(name)}" for name in ("w:gridSpan", "w:vMerge"))
_MOST_COLUMNS = 63  # Word's own limit
_BODY_LEVEL = 10  # Word's outline level for what is no heading


class WordTable(NamedTuple):
    rows: list[list[str]]  # all of one length
    lines: range  # those of the outline that it takes up
    row_starts: set[int]  # the first of them in each row


class WordFile(NamedTuple):
    outline: Outline
    tables: list[WordTable]


def read_word(path: Path, data: bytes) -> WordFile:
    remedy = "open it and save it as .docx"
    failures = (OpcError, KeyError, TypeError, AttributeError)
    with refusing_damage(f"{path}: a damaged Word file; {remedy}", *failures):
        check_expansion(path, data)
        try:
            document = docx.Document(io.BytesIO(data))
            styles = {style.get(qn("w:styleId")): style for style in document.styles.element}
            notes = _notes(document.part)
        except etree.XMLSyntaxError as error:
            raise xml_error(path, error.msg, remedy) from None
    lines: list[str] = []
    headings, places = [], {}
    for paragraph in _within(document.element, _PARAGRAPH):
        style = styles.get(_value(paragraph, _STYLE))
        # A table of contents names every requirement, and says nothing about any.
        if re.fullmatch(r"(?i)toc \d", _value(style, qn("w:name"))):
            continue
        text = "".join(_pieces(paragraph, notes))
        if text.strip() and (level := _level(paragraph, style, styles)) < _BODY_LEVEL:
            headings.append(Heading(level, " ".join(text.split()), len(lines), len(lines) + 1))
        places[paragraph] = len(lines)
        lines.append(text)
    tables = (_table(table, places, lines) for table in _within(document.element, qn("w:tbl")))
    return WordFile(Outline(lines, headings, has_line_numbers=False), list(filter(None, tables)))


def _table(table: Element, places: Mapping[Element, int], lines: list[str]) -> WordTable | None:
    """A row whose first cell is merged with the one above goes on with that row."""

    def lines_in(element: Element) -> list[int]:
        return [places[each] for each in _within(element, _PARAGRAPH) if each in places]

    rows: list[list[str]] = []
    starts = set()
    for row in _within(table, qn("w:tr")):
        cells, texts = list(_within(row, qn("w:tc"))), []
        for cell in cells:
            texts.append("\n".join(lines[at] for at in lines_in(cell)).strip())
            span = _value(cell, _SPAN)
            texts += [""] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)
        starts.update(lines_in(row)[:1])
        if rows and cells and cells[0].find(_MERGE) is not None and not texts[0]:
            pairs = zip_longest(rows.pop(), texts, fillvalue="")
            texts = ["\n".join(filter(None, pair)) for pair in pairs]
        rows.append(texts[:_MOST_COLUMNS])
    if not (own := lines_in(table)) or not any(rows):
        return None
    width = max(map(len, rows))
    padded = [row + [""] * (width - len(row)) for row in rows]
    return WordTable(padded, range(own[0], own[-1] + 1), starts)


def _notes(part: Any) -> dict[tuple[str, str], str]:
    """Footnotes and endnotes, by the tag and the id of what refers to them."""
    return {
        (note.tag + "Reference", note.get(qn("w:id"), "")): "".join(_pieces(note, {})).strip()
        for relation in part.rels.values()
        if relation.reltype.endswith(("/footnotes", "/endnotes"))
        for note in parse_xml(relation.target_part.blob)
    }


def _within(element: Element, tag: str) -> Iterator[Element]:
    """The outermost elements with this tag, but for those inside a paragraph."""
    for child in element:
        if child.tag == tag:
            yield child
        elif child.tag != _PARAGRAPH and child.tag not in _NOT_SHOWN:
            yield from _within(child, tag)


def _pieces(element: Element, notes: Mapping[tuple[str, str], str]) -> Iterator[str]:
    for child in element:
        if child.tag == _TEXT:
            yield child.text or ""
        elif child.tag in _CHARACTERS:
            yield _CHARACTERS[child.tag]
        elif note := notes.get((child.tag, child.get(qn("w:id")))):
            yield f" ({note})"
        elif child.tag not in _NOT_SHOWN:
            yield "\n" * (child.tag == _PARAGRAPH)
            yield from _pieces(child, notes)


def _level(paragraph: Element, style: Element, styles: Mapping[str, Element]) -> int:
    """The paragraph's own outline level, or else that of the nearest style it is based on."""
    lineage = [paragraph]
    while style is not None and style not in lineage:
        lineage.append(style)
        style = styles.get(_value(style, qn("w:basedOn")))
    for element in lineage:
        if (level := _value(element, _LEVEL)).isdecimal():
            return int(level) + 1
        if built_in := re.fullmatch(r"(?i)heading (\d)", _value(element, qn("w:name"))):
            return int(built_in[1])
    return _BODY_LEVEL


def _value(element: Element, path: str) -> str:
    found = None if element is None else element.find(path)
    return "" if found is None else str(found.get(_VALUE, ""))
