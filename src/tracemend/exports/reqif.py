"""Write links as the SPEC-RELATIONs of a ReqIF file or archive."""

import io
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from tracemend.exports.tool_base import (
    ExportPlan,
    LinksWithInputs,
    Placeholder,
    ToolExportSummary,
    stable_digest,
    write_copy,
)
from tracemend.readers.files import XmlElement
from tracemend.readers.tools.base import PLACEHOLDER_TYPE, ToolFile, ToolFormat
from tracemend.readers.tools.reqif import parse_reqif, unpack_archive

_SECTION_ORDER = [
    "DATATYPES",
    "SPEC-TYPES",
    "SPEC-OBJECTS",
    "SPEC-RELATIONS",
    "SPECIFICATIONS",
    "SPEC-RELATION-GROUPS",
]
_PLACEHOLDER_FIELDS = ("ReqIF.ForeignID", "ReqIF.Name")


def write_reqif(relations: LinksWithInputs, out: Path) -> ToolExportSummary:
    """Copy the input with a relation for each link, kept with the object that implements."""
    plan = ExportPlan(relations, [ToolFormat.REQIF])
    opened: dict[Path, tuple[ToolFile, dict[str, _ReqifEditor]]] = {}
    for link in plan.links:
        holder = link.target if link.target.file else link.source
        file = holder.file
        assert file
        if file.path not in opened:
            roots = parse_reqif(file.path, file.data)
            opened[file.path] = file, {name: _ReqifEditor(root) for name, root in roots.items()}
        documents = opened[file.path][1].values()
        document = next(each for each in documents if holder.attributes["IDENTIFIER"] in each)
        source, target = (
            end.attributes["IDENTIFIER"]
            if end.file
            else document.add_placeholder(Placeholder.from_endpoint(end, file.path))
            for end in (link.target, link.source)
        )
        if not document.add_relation(source, target, link.relation):
            plan.count_as_present()
    return write_copy(plan, {path: _serialise(*parts) for path, parts in opened.items()}, out)


class _ReqifEditor:
    """Adds objects and relations to a ReqIF document, where its schema wants them."""

    def __init__(self, root: XmlElement) -> None:
        self.root = root
        self._content = root.find(".//{*}REQ-IF-CONTENT")
        self._prefix = root.tag.removesuffix("REQ-IF")
        self._elements = {e.get("IDENTIFIER"): e for e in root.iterfind(".//*[@IDENTIFIER]")}
        # The file's own time, so that the same input gives the same bytes.
        self._time = (root.findtext(".//{*}CREATION-TIME") or "1970-01-01T00:00:00Z").strip()
        self._new: list[XmlElement] = []

    def __contains__(self, identifier: str) -> bool:
        return identifier in self._elements

    def __bool__(self) -> bool:
        return bool(self._new)

    def add_relation(self, source: str, target: str, relation: str) -> bool:
        """Add a relation, or return False if an earlier export did so already."""
        if (identifier := f"tracemend-{stable_digest(source, target)}") in self:
            return False
        if (kind := f"tracemend-{stable_digest(relation)}") not in self:
            name = "".join(filter(str.isprintable, relation))
            self._define("SPEC-TYPES", "SPEC-RELATION-TYPE", kind, name)
        element = self._define("SPEC-RELATIONS", "SPEC-RELATION", identifier)
        self._add_ref(element, "SOURCE", "SPEC-OBJECT", source)
        self._add_ref(element, "TARGET", "SPEC-OBJECT", target)
        self._add_ref(element, "TYPE", "SPEC-RELATION-TYPE", kind)
        return True

    def add_placeholder(self, placeholder: Placeholder) -> str:
        """Add an object for a file or a commit, unless it is there, and return its identifier."""
        if (identifier := f"tracemend-{placeholder.digest}") in self:
            return identifier
        if "tracemend-artifacts" not in self:
            self._define_placeholder_types()
        element = self._define("SPEC-OBJECTS", "SPEC-OBJECT", identifier, placeholder.name)
        element.set("DESC", placeholder.kind)
        values = self._add_child(element, "VALUES")
        texts = (placeholder.name, placeholder.title or placeholder.name)
        for name, text in zip(_PLACEHOLDER_FIELDS, texts, strict=True):
            value = self._add_child(values, "ATTRIBUTE-VALUE-STRING", {"THE-VALUE": text})
            self._add_ref(value, "DEFINITION", "ATTRIBUTE-DEFINITION-STRING", f"tracemend-{name}")
        self._add_ref(element, "TYPE", "SPEC-OBJECT-TYPE", "tracemend-artifact")
        # Tools show only the objects that a specification lists.
        listing = self._elements["tracemend-artifacts"].find("{*}CHILDREN")
        entry = self._add_identified(listing, "SPEC-HIERARCHY", f"{identifier}-entry")
        self._add_ref(entry, "OBJECT", "SPEC-OBJECT", identifier)
        return identifier

    def to_xml(self) -> bytes:
        for element in self._new:
            _indent(element)
        tree = self.root.getroottree()
        declaration = b'<?xml version="1.0" encoding="UTF-8"?>\n'
        return declaration + bytes(etree.tostring(tree, encoding="UTF-8")) + b"\n"

    def _define_placeholder_types(self) -> None:
        text = self._define("DATATYPES", "DATATYPE-DEFINITION-STRING", "tracemend-text", "Text")
        text.set("MAX-LENGTH", "32000")
        kind = self._define(
            "SPEC-TYPES", "SPEC-OBJECT-TYPE", "tracemend-artifact", PLACEHOLDER_TYPE
        )
        attributes = self._add_child(kind, "SPEC-ATTRIBUTES")
        for name in _PLACEHOLDER_FIELDS:
            tag = "ATTRIBUTE-DEFINITION-STRING"
            definition = self._add_identified(attributes, tag, f"tracemend-{name}", name)
            self._add_ref(definition, "TYPE", "DATATYPE-DEFINITION-STRING", "tracemend-text")
        self._define("SPEC-TYPES", "SPECIFICATION-TYPE", "tracemend-list", "List")
        listing = self._define(
            "SPECIFICATIONS", "SPECIFICATION", "tracemend-artifacts", "Linked artifacts"
        )
        self._add_ref(listing, "TYPE", "SPECIFICATION-TYPE", "tracemend-list")
        self._add_child(listing, "CHILDREN")

    def _define(self, section: str, tag: str, identifier: str, name: str = "") -> XmlElement:
        if (parent := self._content.find(f"{{*}}{section}")) is None:
            position = _SECTION_ORDER.index(section)
            later = [f"{{*}}{other}" for other in _SECTION_ORDER[position + 1 :]]
            parent = self._add_child(self._content, section)
            if (following := next(self._content.iterchildren(*later), None)) is not None:
                following.addprevious(parent)
        self._new.append(self._add_identified(parent, tag, identifier, name))
        return self._new[-1]

    def _add_identified(
        self, parent: XmlElement, tag: str, identifier: str, name: str = ""
    ) -> XmlElement:
        attributes = {"IDENTIFIER": identifier, "LAST-CHANGE": self._time}
        element = self._add_child(parent, tag, attributes | ({"LONG-NAME": name} if name else {}))
        self._elements[identifier] = element
        return element

    def _add_ref(self, parent: XmlElement, role: str, tag: str, identifier: str) -> None:
        self._add_child(self._add_child(parent, role), f"{tag}-REF").text = identifier

    def _add_child(
        self, parent: XmlElement, tag: str, attributes: dict[str, str] | None = None
    ) -> XmlElement:
        return etree.SubElement(parent, self._prefix + tag, attributes or {})


def _indent(element: XmlElement) -> None:
    """Indent one new element. White space elsewhere may be part of a text, and stays."""
    depth = sum(1 for _ in element.iterancestors())
    etree.indent(element, level=depth)
    if (before := element.getprevious()) is None:
        element.getparent().text = "\n" + "  " * depth
    else:
        before.tail = "\n" + "  " * depth
    element.tail = "\n" + "  " * (depth - 1)


def _serialise(file: ToolFile, documents: Mapping[str, _ReqifEditor]) -> bytes:
    changed = {name: document.to_xml() for name, document in documents.items() if document}
    if "" in documents:  # a plain file, and no archive
        return changed.get("", file.data)
    members, buffer = unpack_archive(file.path, file.data) | changed, io.BytesIO()
    with ZipFile(io.BytesIO(file.data)) as original, ZipFile(buffer, "w") as copy:
        for name, data in members.items():
            copy.writestr(original.getinfo(name), data, ZIP_DEFLATED)
    return buffer.getvalue()
