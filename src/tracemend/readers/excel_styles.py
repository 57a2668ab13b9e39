"""Find how a workbook shows its cells: number formats, struck and raised text, merged cells.

The library that reads the values knows none of this. A sheet's XML is searched with patterns, and
only for the styles that matter, since parsing it whole would take several times as long.
"""

import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias
from zipfile import ZipFile

from tracemend.readers import number_formats
from tracemend.readers.files import XmlElement, parse_xml
from tracemend.readers.symbols import from_symbol_font, subscript, superscript

Address: TypeAlias = tuple[int, int]  # a row and a column, each from 0

_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_RUN_MARK = re.compile(rb"""strike\b(?! val=["'][0f])|script["']|val=["']Symbol["']""")
_ADDRESS = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,7})["']""")
_CELL = re.compile(rb"<(?:\w+:)?c( [^<>]*+)(?<!/)>(.*?)</(?:\w+:)?c>", re.DOTALL)
_STYLE = re.compile(rb"""\ss=["'](\d{1,9})""")
_TYPE = re.compile(rb"""\st=["'](\w+)""")
_VALUE = re.compile(rb"v>([^<]{1,40})<")
_TINY_NUMBER = re.compile(rb"-\d\d?</v>")  # the library rounds `1E-10` to 0
_PREFIX = re.compile(rb"(</?)\w+:")
_MERGED = re.compile(rb"""mergeCell ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_HIDDEN = re.compile(rb"""hidden=["'][1t]""")
_ROW_NUMBER = re.compile(rb"""<(?:\w+:)?row\b[^<>]*?\sr=["'](\d{1,7})""")
_GROUPED = re.compile(rb"""outlineLevel=["'][1-9]""")
_REMEDY = "open it and save it as .xlsx"


class _CellStyle(NamedTuple):
    number_format: str = ""  # empty if it shows the value as it is
    is_struck: bool = False


_PLAIN = _CellStyle()


class StyledCell(NamedTuple):
    address: Address
    style: _CellStyle
    type: bytes  # `n` for a number, `s` for a shared text
    content: bytes  # its XML


@dataclass
class WorkbookStyles:
    """The styles of one workbook, which it applies to the values of its sheets."""

    path: Path
    archive: ZipFile
    keeps_struck: bool
    formats_dates: bool

    def sheet_xml(self, name: str) -> bytes:
        return self.archive.read(self._parts[f"sheet {name}"])

    def styled_cells(self, xml: bytes) -> Iterator[StyledCell]:
        """Yield the cells of a sheet that may not look like the values that were read."""
        found: Iterable[re.Match[bytes] | None]
        if self._has_marked_texts or _has_run_marks(xml):
            found = _CELL.finditer(xml)
        else:
            uses = re.finditer(rb""" s=["'](?:%s)["']""" % b"|".join(self._styles), xml)
            starts = {xml.rfind(b"<", 0, use.start()) for use in uses}
            starts |= {xml.rfind(b"<c ", 0, tiny.start()) for tiny in _TINY_NUMBER.finditer(xml)}
            found = (_CELL.match(xml, start) for start in starts)
        for cell in filter(None, found):
            if address := _ADDRESS.search(cell[1]):
                style = self._styles.get(_first_group(_STYLE, cell[1]), _PLAIN)
                at = int(address[2]) - 1, column_number(address[1]) - 1
                yield StyledCell(at, style, _first_group(_TYPE, cell[1]) or b"n", cell[2])

    def show(self, cell: StyledCell, value: str) -> str:
        """Return what a cell shows, given the value that was read."""
        content, style = cell.content, cell.style
        if cell.type == b"s":
            content = self._rich_texts.get(_first_group(_VALUE, content), b"")
        if _has_run_marks(content) or (style.is_struck and b"rPr" in content):
            return self._rich_text(content, style)
        if style.is_struck:
            return ""
        if cell.type != b"n":
            return number_formats.format_text(value, style.number_format)
        with suppress(ValueError, ArithmeticError):  # such as a duration, which stays as it is
            if number_formats.is_date_format(code := style.number_format):
                return value if "[h" in code else number_formats.format_date(value, code)
            if _TINY_NUMBER.search(content):
                value = f"{float(_first_group(_VALUE, content)):.15G}"
            if code:
                return number_formats.format_number(value, code)
        return value

    def _rich_text(self, content: bytes, style: _CellStyle) -> str:
        root = parse_xml(self.path, b"<a>%s</a>" % _PREFIX.sub(rb"\1", content), _REMEDY)
        shown = ""
        for run in root.iter("r"):
            text, font = run.findtext("t") or "", run.find("rPr")
            if style.is_struck if font is None else self._is_struck(font):
                continue
            text = from_symbol_font(text, _setting(run, "rPr/rFont"))
            if (position := _setting(run, "rPr/vertAlign")) == "superscript":
                text = superscript(text, shown)
            shown += subscript(text) if position == "subscript" else text
        return shown if root.find(".//r") is not None else "".join(root.itertext("t"))

    def _is_struck(self, font: XmlElement) -> bool:
        strike = font.find("{*}strike")
        is_struck = strike is not None and strike.get("val") not in ("0", "false")
        return is_struck and not self.keeps_struck

    @cached_property
    def _parts(self) -> dict[str, str]:
        """Map `styles`, `sharedStrings` and `sheet NAME` to their members of the archive."""
        members = {name.lower(): name for name in self.archive.namelist()}
        by_id, parts = {}, {}
        for relation in self._parse(members["xl/_rels/workbook.xml.rels"]).iterfind("{*}*"):
            target = posixpath.normpath(posixpath.join("/xl", relation.get("Target", "")))
            if member := members.get(target.lstrip("/").lower()):
                kind = relation.get("Type", "").rpartition("/")[2]
                by_id[relation.get("Id")] = parts[kind] = member
        for sheet in self._parse(members["xl/workbook.xml"]).iter("{*}sheet"):
            for name, value in sheet.items():
                if name.endswith("}id"):
                    parts[f"sheet {sheet.get('name')}"] = by_id[value]
        return parts

    @cached_property
    def _styles(self) -> dict[bytes, _CellStyle]:
        """Return the styles that change what a cell shows, by their numbers."""
        if "styles" not in self._parts:
            return {}
        root = self._parse(self._parts["styles"])
        codes = {str(number): code for number, code in number_formats.BUILT_IN.items()}
        for custom in root.iterfind("{*}numFmts/{*}numFmt"):
            codes[custom.get("numFmtId")] = custom.get("formatCode", "")
        fonts = enumerate(root.iterfind("{*}fonts/{*}font"))
        struck = {str(number) for number, font in fonts if self._is_struck(font)}
        styles = {}
        for number, element in enumerate(root.iterfind("{*}cellXfs/{*}xf")):
            code = codes.get(element.get("numFmtId"), "")
            is_plain = code.lower() in ("general", "@")
            if is_plain or (number_formats.is_date_format(code) and not self.formats_dates):
                code = ""
            if any(style := _CellStyle(code, element.get("fontId") in struck)):
                styles[b"%d" % number] = style
        return styles

    @cached_property
    def _shared_texts(self) -> bytes:
        member = self._parts.get("sharedStrings")
        return self.archive.read(member) if member else b""

    @cached_property
    def _has_marked_texts(self) -> bool:
        return _has_run_marks(self._shared_texts)

    @cached_property
    def _rich_texts(self) -> dict[bytes, bytes]:
        """Return the XML of the shared texts whose parts have fonts of their own, by number."""
        if b"rPr" not in self._shared_texts:
            return {}
        return {
            b"%d" % number: b"<si%ssi>" % text.rpartition(b"si>")[0]
            for number, text in enumerate(split_shared_texts(self._shared_texts))
            if b"rPr" in text
        }

    def _parse(self, member: str) -> XmlElement:
        return parse_xml(self.path, self.archive.read(member), _REMEDY)


def split_shared_texts(xml: bytes) -> list[bytes]:
    return _SHARED_TEXT.split(xml)[1:]


def merged_ranges(xml: bytes) -> Iterator[tuple[Address, int]]:
    """Yield the first cell and the last row of each range of merged cells."""
    for letters, first, last in _MERGED.findall(xml, max(xml.rfind(b"sheetData>"), 0)):
        yield (int(first) - 1, column_number(letters) - 1), int(last) - 1


def hidden_rows(xml: bytes) -> set[int]:
    """Return the rows that someone hid. A filter or a folded group only changes the view."""
    if b"hidden=" not in xml or b"filterColumn" in xml:
        return set()
    tags = (
        xml[xml.rfind(b"<", 0, found.start()) : xml.find(b">", found.end())]
        for found in _HIDDEN.finditer(xml)
    )
    numbers = (_ROW_NUMBER.match(tag) for tag in tags if not _GROUPED.search(tag))
    return {int(number[1]) - 1 for number in numbers if number}


def column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**digit for digit, letter in enumerate(reversed(letters)))


def _has_run_marks(xml: bytes) -> bool:
    return b"rPr" in xml and bool(_RUN_MARK.search(xml))


def _first_group(pattern: re.Pattern[bytes], text: bytes) -> bytes:
    return found[1] if (found := pattern.search(text)) else b""


def _setting(element: XmlElement, path: str) -> str:
    return "" if (found := element.find(path)) is None else str(found.get("val", ""))
