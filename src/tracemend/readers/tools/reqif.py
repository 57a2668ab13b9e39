"""Read ReqIF files and archives: one requirement for each object, with its relations."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lxml import etree

from tracemend.core.errors import InputError, quoted
from tracemend.readers.documents.outline import Citation, Document
from tracemend.readers.files import (
    ZIP_MAGIC,
    XmlElement,
    iter_zip_members,
    parse_xml,
    refuse_damaged_zip,
)
from tracemend.readers.table_parsing import Layout
from tracemend.readers.tools.base import (
    CITES_FILE,
    PLACEHOLDER_TYPE,
    ToolFile,
    make_item,
    normalize_relation,
)

_VALUE_TYPES = ("STRING", "XHTML", "ENUMERATION", "INTEGER", "REAL", "BOOLEAN", "DATE")
_NAMED_TAGS = [
    *(f"ATTRIBUTE-DEFINITION-{kind}" for kind in _VALUE_TYPES),
    "ENUM-VALUE",
    "SPEC-OBJECT-TYPE",
    "SPEC-RELATION-TYPE",
]
_BLOCK_TAGS = {"p", "div", "br", "li", "tr", "pre", "dt", "dd", *(f"h{n}" for n in range(1, 7))}
_BREAKS = dict.fromkeys(_BLOCK_TAGS, "\n") | {"td": " ", "th": " "}
_ESCAPE = re.compile(r"\\(?:[\\nrt]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5})")
_SPACE = re.compile(r"[ \t\n\r]+")

# The names of the ProSTEP implementation guide, then those that tools used before it.
_ATTRIBUTE_LAYOUT = Layout(
    {
        "id": ["ReqIF.ForeignID", "IE PUID", "UID", "ID", "Object Identifier", "Requirement ID"],
        "title": ["ReqIF.Name", "ReqIF.ChapterName", "Object Heading", "Title", "Name", "Summary"],
        "body": ["ReqIF.Text", "Object Text", "Text", "Statement", "ReqIF.Description",
                 "Description", "DESC"],
    },
    required=[],
)  # fmt: skip
_CHAPTER_ATTRIBUTES = ("ReqIF.ChapterName", "Object Heading")
_HEADING_TYPE = re.compile(r"(?i:heading|section|chapter|folder)|TEXT")


class _AttributeValue(NamedTuple):
    text: str
    is_prose: bool  # a string or XHTML


@dataclass(frozen=True)
class _SpecObject:
    identifier: str
    name: str
    type: str
    values: dict[str, _AttributeValue]
    specification: str  # the name of the one that lists it
    prefix: str  # which that specification puts before numbers
    line: int


class _SpecRelation(NamedTuple):
    source: str
    target: str
    type: str


def read_reqif(file: ToolFile) -> list[Document]:
    """Return the file's requirements, without headings and deleted or empty objects."""
    parsed = [_ReqifDocument(root) for root in parse_reqif(file.path, file.data).values()]
    # The documents of an archive repeat the objects that they share.
    objects = list({o.identifier: o for each in parsed for o in each.objects()}.values())
    relations = [relation for each in parsed for relation in each.relations()]
    fields = _match_fields(objects, _ATTRIBUTE_LAYOUT.with_chosen_headers(file.columns))
    ids = _assign_ids(objects, fields)
    cites = _citations_by_object(relations, objects, ids, file.skipped)
    linked = {end for relation in relations for end in (relation.source, relation.target)}
    documents: list[tuple[Document, bool, bool]] = []
    for spec_object, its_fields in zip(objects, fields, strict=True):
        document = _make_document(
            spec_object, its_fields, ids[spec_object.identifier], cites[spec_object.identifier]
        )
        is_chapter = its_fields.get("title") in _CHAPTER_ATTRIBUTES and not document.body
        is_heading = is_chapter or bool(_HEADING_TYPE.fullmatch(spec_object.type))
        if dict(document.attributes).get("ReqIF.ForeignDeleted") in ("true", "1"):
            file.skipped["deleted objects"] += 1
        elif not (document.title or document.body or spec_object.identifier in linked):
            file.skipped["objects without text"] += 1
        elif spec_object.type != PLACEHOLDER_TYPE:
            documents.append((document, is_heading, spec_object.identifier in linked))
    # A heading counts where something is linked to it, or where there is nothing else.
    are_all_headings = all(is_heading for _, is_heading, _ in documents)
    kept = [
        d
        for d, is_heading, is_linked in documents
        if are_all_headings or is_linked or not is_heading
    ]
    file.skipped["headings"] += len(documents) - len(kept)
    return kept


def parse_reqif(path: Path, data: bytes) -> dict[str, XmlElement]:
    """Return each document's root by its name in the archive, or under '' for a plain file."""
    if not data.startswith(ZIP_MAGIC):
        return {"": _parse_xml(str(path), data)}
    if not (documents := unpack_archive(path, data, ".reqif")):
        raise InputError(f"{path}: no .reqif file in the archive; export it again")
    return {name: _parse_xml(f"{path}, {quoted(name)}", xml) for name, xml in documents.items()}


def unpack_archive(path: Path, data: bytes, ending: str = "") -> dict[str, bytes]:
    """Return the archive's members whose names have this ending."""
    with refuse_damaged_zip(f"{path}: a damaged archive, or one with a password; export it again"):
        return {name: b"".join(chunks) for name, chunks in iter_zip_members(path, data, ending)}


def _parse_xml(location: str, data: bytes) -> XmlElement:
    root = parse_xml(location, data, "export it again")
    if root.getroottree().docinfo.doctype:
        raise InputError(f"{location}: it has a DOCTYPE, which ReqIF does not allow; delete that")
    if etree.QName(root).localname != "REQ-IF":
        raise InputError(f"{location}: XML, but not ReqIF 1; export it again in that format")
    return root


class _ReqifDocument:
    """Reads one document's objects and relations, with values as text by attribute name."""

    def __init__(self, root: XmlElement) -> None:
        self._root = root
        self._is_escaped = root.findtext("{*}THE-HEADER//{*}REQ-IF-TOOL-ID") == "strictdoc"
        self._names = {
            element.get("IDENTIFIER"): element.get("LONG-NAME") or element.get("IDENTIFIER", "")
            for element in root.iter(*(f"{{*}}{tag}" for tag in _NAMED_TAGS))
        }

    def objects(self) -> Iterator[_SpecObject]:
        defaults = {
            kind.get("IDENTIFIER"): self._values(kind.iterfind(".//{*}DEFAULT-VALUE/*"))
            for kind in self._root.iter("{*}SPEC-OBJECT-TYPE")
        }
        specifications = self._specifications()
        for element in self._root.iter("{*}SPEC-OBJECT"):
            identifier, kind = element.get("IDENTIFIER", ""), _reference(element, "TYPE")
            values = defaults.get(kind, {}) | self._values(element.iterfind("{*}VALUES/*"))
            if description := element.get("DESC", "").strip():
                values.setdefault("DESC", _AttributeValue(description, is_prose=True))
            specification, prefix = specifications.get(identifier, ("", ""))
            yield _SpecObject(
                identifier=identifier,
                name=element.get("LONG-NAME", ""),
                type=self._name(kind),
                values=values,
                specification=specification,
                prefix=prefix,
                line=element.sourceline,
            )

    def relations(self) -> Iterator[_SpecRelation]:
        for element in self._root.iter("{*}SPEC-RELATION"):
            source, target, kind = (_reference(element, t) for t in ("SOURCE", "TARGET", "TYPE"))
            yield _SpecRelation(source=source, target=target, type=self._name(kind))

    def _specifications(self) -> Mapping[str, tuple[str, str]]:
        """Return the name and id prefix of the first specification that lists each object."""
        specifications: dict[str, tuple[str, str]] = {}
        for element in self._root.iter("{*}SPECIFICATION"):
            values = {n: v.text for n, v in self._values(element.iterfind("{*}VALUES/*")).items()}
            name = element.get("LONG-NAME") or values.get("ReqIF.Name", "")
            prefix = values.get("ReqIF.Prefix", "")
            for listed in element.iter("{*}SPEC-OBJECT-REF"):
                specifications.setdefault((listed.text or "").strip(), (name, prefix))
        return specifications

    def _values(self, elements: Iterator[XmlElement]) -> dict[str, _AttributeValue]:
        values = {}
        for element in elements:
            name, text = "", element.get("THE-VALUE", "")
            if self._is_escaped:  # StrictDoc writes line breaks and accents as Python would
                text = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), text)
            for part in element.iterchildren("*"):
                if part.tag.endswith("DEFINITION"):
                    name = self._name(_first_child_text(part))
                elif part.tag.endswith("THE-VALUE"):
                    text = _xhtml_to_text(part)
                elif part.tag.endswith("VALUES"):
                    chosen = part.iterchildren("*")
                    text = ", ".join(self._name((each.text or "").strip()) for each in chosen)
            values[name] = _AttributeValue(text.strip(), element.tag.endswith(("STRING", "XHTML")))
        return values

    def _name(self, identifier: str) -> str:
        return str(self._names.get(identifier, identifier))


def _reference(element: XmlElement, tag: str) -> str:
    return next(map(_first_child_text, element.iterchildren(f"{{*}}{tag}")), "")


def _first_child_text(element: XmlElement) -> str:
    return next(((child.text or "").strip() for child in element.iterchildren("*")), "")


def _xhtml_to_text(xhtml: XmlElement) -> str:
    """Return the text with the line breaks that a browser would show."""
    lines = (" ".join(line.split()) for line in "".join(_iter_text(xhtml)).split("\n"))
    return "\n".join(filter(None, lines))


def _iter_text(element: XmlElement) -> Iterator[str]:
    yield _SPACE.sub(" ", element.text or "")
    for child in element:
        # Skip comments, whose tag is not a string, and objects, whose text describes a picture.
        tag = child.tag.rpartition("}")[2] if isinstance(child.tag, str) else "object"
        if tag != "object":
            yield _BREAKS.get(tag, "")
            yield from _iter_text(child)
            yield _BREAKS.get(tag, "")
        yield _SPACE.sub(" ", child.tail or "")


def _make_document(
    spec_object: _SpecObject, fields: Mapping[str, str], identifier: str, cites: Sequence[Citation]
) -> Document:
    texts = {name: value.text for name, value in spec_object.values.items()}
    title = texts[fields["title"]] if "title" in fields else spec_object.name
    prose = []
    if "body" in fields:
        prose = [fields["body"]]
    elif "title" not in fields:  # no attribute has a known name, so all prose is the text
        prose = _prose_attributes(spec_object, fields)
    others = [pair for pair in texts.items() if pair[0] not in (*fields.values(), *prose)]
    return make_item(
        identifier,
        title=title,
        body="\n".join(texts[name] for name in prose),
        type=spec_object.type,
        location=f"line {spec_object.line}",
        cites=cites,
        attributes=[*others, ("IDENTIFIER", spec_object.identifier)],
    )


def _match_fields(objects: Sequence[_SpecObject], layout: Layout) -> list[dict[str, str]]:
    """Return, for each object, the attribute that holds each of our fields."""

    @cache
    def match(names: tuple[str, ...]) -> dict[str, str]:
        return {field: names[at] for field, at in layout.match(names).items()}

    return [match(tuple(name for name, v in o.values.items() if v.text)) for o in objects]


def _prose_attributes(spec_object: _SpecObject, fields: Mapping[str, str]) -> list[str]:
    return [
        name
        for name, (text, is_prose) in spec_object.values.items()
        if text and is_prose and name not in fields.values() and not name.startswith("ReqIF.")
    ]


def _assign_ids(
    objects: Sequence[_SpecObject], fields: Sequence[Mapping[str, str]]
) -> dict[str, str]:
    """Map each object's internal identifier to the id that the tool shows.

    Numbers start again in each DOORS module, so repeated ids get the module's name as a prefix. If
    they still repeat, the internal identifier is used.
    """
    shown = [
        o.values[names["id"]].text if "id" in names else o.identifier
        for o, names in zip(objects, fields, strict=True)
    ]
    shown = [o.prefix + id if id.isdecimal() else id for o, id in zip(objects, shown, strict=True)]
    counts = Counter(shown)
    clashing = {o.specification for o, id in zip(objects, shown, strict=True) if counts[id] > 1}
    if len(clashing) > 1:
        shown = [
            f"{o.specification}/{id}" if o.specification in clashing - {""} else id
            for o, id in zip(objects, shown, strict=True)
        ]
        counts = Counter(shown)
    pairs = zip(objects, shown, strict=True)
    return {o.identifier: id if counts[id] == 1 else o.identifier for o, id in pairs}


def _citations_by_object(
    relations: Sequence[_SpecRelation],
    objects: Sequence[_SpecObject],
    ids: Mapping[str, str],
    skipped: Counter[str],
) -> Mapping[str, list[Citation]]:
    """Give each relation to its source, or to its target if only that is a requirement here."""
    placeholders = {o.identifier: o for o in objects if o.type == PLACEHOLDER_TYPE}
    cites = defaultdict(list)
    for source, target, kind in relations:
        citing, cited = source, target
        if source not in ids or source in placeholders:
            citing, cited = target, source
        if citing not in ids:
            skipped["relations between objects of other files"] += 1
        elif cited in placeholders:
            placeholder = placeholders[cited]
            is_file = "DESC" in placeholder.values and placeholder.values["DESC"].text == CITES_FILE
            relation = CITES_FILE if is_file else normalize_relation(kind)
            cites[citing].append(Citation(placeholder.name, relation))
        else:
            cites[citing].append(Citation(ids.get(cited, cited), normalize_relation(kind)))
    return cites
