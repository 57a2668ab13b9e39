"""The paragraphs and headings of a Word file, as they read with all tracked changes accepted.

The library's own `text` leaves out insertions, content controls and text boxes, so the
elements are walked here.
"""

import io
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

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
_BODY_LEVEL = 10  # Word's outline level for what is no heading


def word_outline(path: Path, data: bytes) -> Outline:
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
    headings = []
    for paragraph in _paragraphs(document.element):
        style = styles.get(_value(paragraph, _STYLE))
        # A table of contents names every requirement, and says nothing about any.
        if re.fullmatch(r"(?i)toc \d", _value(style, qn("w:name"))):
            continue
        text = "".join(_pieces(paragraph, notes))
        if text.strip() and (level := _level(paragraph, style, styles)) < _BODY_LEVEL:
            headings.append(Heading(level, " ".join(text.split()), len(lines), len(lines) + 1))
        lines.append(text)
    return Outline(lines, headings, has_line_numbers=False)


def _notes(part: Any) -> dict[tuple[str, str], str]:
    """Footnotes and endnotes, by the tag and the id of what refers to them."""
    return {
        (note.tag + "Reference", note.get(qn("w:id"), "")): "".join(_pieces(note, {})).strip()
        for relation in part.rels.values()
        if relation.reltype.endswith(("/footnotes", "/endnotes"))
        for note in parse_xml(relation.target_part.blob)
    }


def _paragraphs(element: Element) -> Iterator[Element]:
    for child in element:
        if child.tag == _PARAGRAPH:
            yield child
        elif child.tag not in _NOT_SHOWN:
            yield from _paragraphs(child)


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
