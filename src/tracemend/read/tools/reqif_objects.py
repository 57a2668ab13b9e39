"""The objects of a ReqIF document, with their values as text under their attributes' names."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from tracemend.read.xml_trees import Element

_KINDS = ("STRING", "XHTML", "ENUMERATION", "INTEGER", "REAL", "BOOLEAN", "DATE")
_NAMED = [
    *(f"ATTRIBUTE-DEFINITION-{kind}" for kind in _KINDS),
    *("ENUM-VALUE", "SPEC-OBJECT-TYPE", "SPEC-RELATION-TYPE"),
]
_BLOCKS = {"p", "div", "br", "li", "tr", "pre", "dt", "dd", *(f"h{n}" for n in range(1, 7))}
_BREAKS = dict.fromkeys(_BLOCKS, "\n") | {"td": " ", "th": " "}
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")
_SPACE = re.compile(r"[ \t\n\r]+")


class Value(NamedTuple):
    text: str
    is_prose: bool  # a string or XHTML


@dataclass(frozen=True)
class SpecObject:
    identifier: str
    name: str
    type: str
    values: dict[str, Value]
    specification: str  # the name of the one that lists it
    prefix: str  # which that specification puts before numbers
    line: int


class SpecRelation(NamedTuple):
    source: str
    target: str
    type: str


class Content:
    def __init__(self, root: Element) -> None:
        self._root = root
        self._is_escaped = root.findtext("{*}THE-HEADER//{*}REQ-IF-TOOL-ID") == "strictdoc"
        self._names = {
            element.get("IDENTIFIER"): element.get("LONG-NAME") or element.get("IDENTIFIER", "")
            for element in root.iter(*(f"{{*}}{tag}" for tag in _NAMED))
        }

    def objects(self) -> Iterator[SpecObject]:
        defaults = {
            kind.get("IDENTIFIER"): self._values(kind.iterfind(".//{*}DEFAULT-VALUE/*"))
            for kind in self._root.iter("{*}SPEC-OBJECT-TYPE")
        }
        homes = self._specifications()
        for element in self._root.iter("{*}SPEC-OBJECT"):
            identifier, kind = element.get("IDENTIFIER", ""), _reference(element, "TYPE")
            values = defaults.get(kind, {}) | self._values(element.iterfind("{*}VALUES/*"))
            if description := element.get("DESC", "").strip():
                values.setdefault("DESC", Value(description, is_prose=True))
            name, home = element.get("LONG-NAME", ""), homes.get(identifier, ("", ""))
            yield SpecObject(identifier, name, self._name(kind), values, *home, element.sourceline)

    def relations(self) -> Iterator[SpecRelation]:
        for element in self._root.iter("{*}SPEC-RELATION"):
            source, target, kind = (_reference(element, t) for t in ("SOURCE", "TARGET", "TYPE"))
            yield SpecRelation(source, target, self._name(kind))

    def _specifications(self) -> Mapping[str, tuple[str, str]]:
        homes: dict[str, tuple[str, str]] = {}
        for element in self._root.iter("{*}SPECIFICATION"):
            values = {n: v.text for n, v in self._values(element.iterfind("{*}VALUES/*")).items()}
            name = element.get("LONG-NAME") or values.get("ReqIF.Name", "")
            for listed in element.iter("{*}SPEC-OBJECT-REF"):
                homes.setdefault(
                    (listed.text or "").strip(), (name, values.get("ReqIF.Prefix", ""))
                )
        return homes

    def _values(self, elements: Iterator[Element]) -> dict[str, Value]:
        values = {}
        for element in elements:
            name, text = "", element.get("THE-VALUE", "")
            if self._is_escaped:  # StrictDoc writes line breaks and accents as Python would
                text = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)
            for part in element.iterchildren("*"):
                if part.tag.endswith("DEFINITION"):
                    name = self._name(_only_text(part))
                elif part.tag.endswith("THE-VALUE"):
                    text = _shown(part)
                elif part.tag.endswith("VALUES"):
                    chosen = part.iterchildren("*")
                    text = ", ".join(self._name((each.text or "").strip()) for each in chosen)
            values[name] = Value(text.strip(), element.tag.endswith(("STRING", "XHTML")))
        return values

    def _name(self, identifier: str) -> str:
        return str(self._names.get(identifier, identifier))


def _reference(element: Element, tag: str) -> str:
    return next(map(_only_text, element.iterchildren(f"{{*}}{tag}")), "")


def _only_text(holder: Element) -> str:
    return next(((child.text or "").strip() for child in holder.iterchildren("*")), "")


def _shown(xhtml: Element) -> str:
    """The text as a browser breaks it into lines."""
    lines = (" ".join(line.split()) for line in "".join(_pieces(xhtml)).split("\n"))
    return "\n".join(filter(None, lines))


def _pieces(element: Element) -> Iterator[str]:
    yield _SPACE.sub(" ", element.text or "")
    for child in element:
        # A comment's tag is no string. An object's text only stands in for a picture.
        tag = child.tag.rpartition("}")[2] if isinstance(child.tag, str) else "object"
        if tag != "object":
            yield _BREAKS.get(tag, "")
            yield from _pieces(child)
            yield _BREAKS.get(tag, "")
        yield _SPACE.sub(" ", child.tail or "")
