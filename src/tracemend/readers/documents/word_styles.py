"""Resolve what a Word file's styles and numbering say about its paragraphs and runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tracemend.readers.documents.outline import distinctive_ids
from tracemend.readers.files import XmlElement

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"

_VALUE = f"{W}val"
_RUN_SETTINGS = {f"{W}{name}": name for name in ("vanish", "strike", "dstrike", "vertAlign")}
_FONTS, _RUN_STYLE = f"{W}rFonts", f"{W}rStyle"
_POSITION, _SIZE = f"{W}position", f"{W}sz"
_MIN_EXPONENT_RISE = 5  # in half points; converters shift ordinary text by less
_OFF = ("0", "false", "off")
_BODY_LEVEL = 9  # the outline level of what is no heading
_LIST_LEVELS = 9
_PLACEHOLDER = re.compile(r"%([1-9])")
_ID_FORMAT = re.compile(r"[\[(]?((?:[A-Z][A-Za-z]|[A-Z]-)[\w.%-]*%\d)[\]).:\s]*")
_ROMAN = {
    1000: "M", 900: "CM", 500: "D", 400: "CD", 100: "C", 90: "XC", 50: "L", 40: "XL", 10: "X",
    9: "IX", 5: "V", 4: "IV", 1: "I",
}  # fmt: skip


class RunFormat(NamedTuple):
    """The settings of a run that change what it says. Each is named as in Word's XML."""

    vanish: str = "0"
    strike: str = "0"
    dstrike: str = "0"
    vertAlign: str = "baseline"  # noqa: N815
    font: str = ""

    @property
    def is_shown(self) -> bool:
        return self.vanish in _OFF and self.strike in _OFF and self.dstrike in _OFF


class ParagraphFormat(NamedTuple):
    heading_level: int | None  # from 1
    is_contents: bool  # an entry of a table of contents
    list_id: str  # empty if it is in no list
    list_level: int  # from 0
    run: RunFormat  # what its runs start from


class Styles:
    """A document's styles, each resolved through those that it is based on."""

    def __init__(self, root: XmlElement) -> None:
        self._by_id = {style.get(f"{W}styleId"): style for style in root.iterfind(f"{W}style")}
        self._paragraphs: dict[str, ParagraphFormat] = {}
        self._runs: dict[str, dict[str, str]] = {}

    def paragraph_format(self, properties: XmlElement | None) -> ParagraphFormat:
        style_id = child_value(properties, "pStyle")
        if style_id not in self._paragraphs:
            format = ParagraphFormat(None, False, "", 0, RunFormat(**self._run_style(style_id)))
            for style in reversed(list(self._ancestry(style_id))):
                name = child_value(style, "name").lower()
                if built_in := re.fullmatch(r"heading (\d)", name):
                    format = format._replace(heading_level=int(built_in[1]))
                format = format._replace(is_contents=bool(re.fullmatch(r"toc \d", name)))
                format = _apply_properties(format, style.find(f"{W}pPr"))
            self._paragraphs[style_id] = format
        return _apply_properties(self._paragraphs[style_id], properties)

    def run_format(self, properties: XmlElement, inherited: RunFormat) -> RunFormat:
        settings = self._run_settings(properties)
        return inherited._replace(**settings) if settings else inherited

    def _run_settings(self, properties: XmlElement | None) -> dict[str, str]:
        settings: dict[str, str] = {}
        for child in () if properties is None else properties:
            if name := _RUN_SETTINGS.get(tag := child.tag):
                settings[name] = child.get(_VALUE, "1")
            elif tag == _FONTS and (font := child.get(f"{W}ascii") or child.get(f"{W}asciiTheme")):
                settings["font"] = font
            elif tag == _RUN_STYLE:
                settings = self._run_style(child.get(_VALUE)) | settings
            elif tag == _POSITION and _is_exponent(child):
                settings["vertAlign"] = "superscript"
        return settings

    def _run_style(self, style_id: str) -> dict[str, str]:
        if style_id not in self._runs:
            settings = self._runs[style_id] = {}
            for style in reversed(list(self._ancestry(style_id))):
                settings |= self._run_settings(style.find(f"{W}rPr"))
        return self._runs[style_id]

    def _ancestry(self, style_id: str) -> Iterator[XmlElement]:
        seen = set()
        while style_id in self._by_id and style_id not in seen:
            seen.add(style_id)
            yield self._by_id[style_id]
            style_id = child_value(self._by_id[style_id], "basedOn")


class _Level(NamedTuple):
    start: int
    format: str  # such as `decimal` or `lowerLetter`
    text: str  # such as `REQ-%1.%2`
    restarts: bool  # after each item of a level above it
    spells_id: bool


class _List(NamedTuple):
    counts: dict[int, int]  # by level; shared by the lists that continue each other
    levels: dict[int, _Level]
    first_numbers: dict[int, int]  # where this list starts anew, until it is first used


class Numbering:
    """Counts the items of a document's lists, as Word does when it shows them."""

    def __init__(self, root: XmlElement | None) -> None:
        self._lists: dict[str, _List] = {}
        if root is None:
            return
        abstract = {
            each.get(f"{W}abstractNumId"): each for each in root.iterfind(f"{W}abstractNum")
        }
        by_style = {child_value(each, "styleLink"): each for each in abstract.values()}
        shared: dict[XmlElement, tuple[dict[int, int], dict[int, _Level]]] = {}
        for element in root.iterfind(f"{W}num"):
            definition = abstract.get(child_value(element, "abstractNumId"))
            if linked := child_value(definition, "numStyleLink"):
                definition = by_style.get(linked)
            if definition is None:
                continue
            if definition not in shared:
                shared[definition] = {}, _read_levels(definition)
            counts, levels = shared[definition]
            starts = {
                _integer(override.get(f"{W}ilvl", "")): _integer(start)
                for override in element.iterfind(f"{W}lvlOverride")
                if (start := child_value(override, "startOverride"))
            }
            self._lists[element.get(f"{W}numId")] = _List(
                counts, levels | _read_levels(element), starts
            )

    def next_id(self, format: ParagraphFormat) -> str:
        """Count a paragraph, and return its label if that spells an id, as `REQ-%1` does."""
        if format.list_id not in self._lists:
            return ""
        (counts, levels, first_numbers), at = self._lists[format.list_id], format.list_level
        if at not in levels:
            return ""
        counts[at] = first_numbers.pop(at, counts.get(at, levels[at].start - 1) + 1)
        for other, level in levels.items():
            if other < at:
                counts.setdefault(other, level.start)
            elif other > at and level.restarts:
                counts.pop(other, None)
        if not levels[at].spells_id:
            return ""

        def number(placeholder: re.Match[str]) -> str:
            level = levels.get(other := int(placeholder[1]) - 1)
            return _write_number(counts.get(other, level.start), level.format) if level else ""

        return _PLACEHOLDER.sub(number, levels[at].text).strip()


def child_value(element: XmlElement | None, name: str) -> str:
    """Return the value of an element's first child of this name, or "" if there is none."""
    if element is not None:
        for child in element.iterchildren(W + name):
            return str(child.get(_VALUE, ""))
    return ""


def _apply_properties(format: ParagraphFormat, properties: XmlElement | None) -> ParagraphFormat:
    if properties is None:
        return format
    if (level := child_value(properties, "outlineLvl")).isdecimal():
        format = format._replace(heading_level=int(level) + 1 if int(level) < _BODY_LEVEL else None)
    for numbering in properties.iterchildren(f"{W}numPr"):
        list_id = child_value(numbering, "numId") or format.list_id
        depth = _integer(child_value(numbering, "ilvl"), format.list_level) % _LIST_LEVELS
        format = format._replace(list_id="" if list_id == "0" else list_id, list_level=depth)
    return format


def _read_levels(element: XmlElement) -> dict[int, _Level]:
    levels = {}
    for level in element.iter(f"{W}lvl"):
        # A format such as `001, 002, 003` stands in an alternative that older versions ignore.
        formats = (f.get(f"{W}format") or f.get(_VALUE, "") for f in level.iter(f"{W}numFmt"))
        text = child_value(level, "lvlText")
        shape = _ID_FORMAT.fullmatch(text)
        examples = (_PLACEHOLDER.sub(digit, shape[1]) for digit in "12") if shape else ()
        levels[_integer(level.get(f"{W}ilvl", ""))] = _Level(
            start=_integer(child_value(level, "start")),
            format=next(formats, "decimal"),
            text=text,
            restarts=child_value(level, "lvlRestart") != "0",
            spells_id=bool(distinctive_ids(examples)),
        )
    return levels


def _write_number(number: int, format: str) -> str:
    if format.endswith("Letter"):
        written = chr(ord("A") + (number - 1) % 26) * min((number - 1) // 26 + 1, 30)
    elif format.endswith("Roman"):
        written, number = "", number % 4000
        for value, letters in _ROMAN.items():
            written += letters * (number // value)
            number %= value
    else:
        padded = re.match(r"0+1", "01" if format == "decimalZero" else format)
        return str(number).zfill(len(padded[0]) if padded else 0)
    return written.lower() if format.startswith("lower") else written


def _integer(text: str, default: int = 0) -> int:
    return int(text) if re.fullmatch(r"\d{1,9}", text) else default


def _is_exponent(position: XmlElement) -> bool:
    """Whether a run is raised and given a size of its own, as LibreOffice may write an exponent."""
    rise = position.get(_VALUE, "")
    is_raised = rise.isdecimal() and int(rise[:4]) >= _MIN_EXPONENT_RISE
    return is_raised and next(position.itersiblings(_SIZE), None) is not None
