"""Links as the SPEC-RELATIONs of a ReqIF file or archive."""

import io
from collections.abc import Mapping
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from lxml import etree

from tracemend.exports.tool_base import Plan, StandIn, Traced, Written, digest, write_copy
from tracemend.readers.files import Element
from tracemend.readers.tools.base import REQIF, STAND_IN, ToolFile
from tracemend.readers.tools.reqif import reqif_roots, unpacked

# MERGED:
# New objects and relations in a ReqIF document, where its schema wants them.

_ORDER = [
    *("DATATYPES", "SPEC-TYPES", "SPEC-OBJECTS", "SPEC-RELATIONS"),
    *("SPECIFICATIONS", "SPEC-RELATION-GROUPS"),
]
_FIELDS = ("ReqIF.ForeignID", "ReqIF.Name")


class Additions:
    def __init__(self, root: Element) -> None:
        self.root = root
        self._content = root.find(".//{*}REQ-IF-CONTENT")
        self._prefix = root.tag.removesuffix("REQ-IF")
        self._elements = {e.get("IDENTIFIER"): e for e in root.iterfind(".//*[@IDENTIFIER]")}
        # The file's own time, so that the same input gives the same bytes.
        self._time = (root.findtext(".//{*}CREATION-TIME") or "1970-01-01T00:00:00Z").strip()
        self._new: list[Element] = []

    def __contains__(self, identifier: str) -> bool:
        return identifier in self._elements

    def __bool__(self) -> bool:
        return bool(self._new)

    def relate(self, source: str, target: str, relation: str) -> bool:
        """False if an earlier export did so already."""
        if (identifier := f"tracemend-{digest(source, target)}") in self:
            return False
        if (kind := f"tracemend-{digest(relation)}") not in self:
            name = "".join(filter(str.isprintable, relation))
            self._define("SPEC-TYPES", "SPEC-RELATION-TYPE", kind, name)
        element = self._define("SPEC-RELATIONS", "SPEC-RELATION", identifier)
        self._refer(element, "SOURCE", "SPEC-OBJECT", source)
        self._refer(element, "TARGET", "SPEC-OBJECT", target)
        self._refer(element, "TYPE", "SPEC-RELATION-TYPE", kind)
        return True

    def stand_in(self, stand_in: StandIn) -> str:
        if (identifier := f"tracemend-{stand_in.digest}") in self:
            return identifier
        if "tracemend-artifacts" not in self:
            self._define_stand_ins()
        element = self._define("SPEC-OBJECTS", "SPEC-OBJECT", identifier, stand_in.name)
        element.set("DESC", stand_in.kind)
        values = self._child(element, "VALUES")
        for name, text in zip(
            _FIELDS, (stand_in.name, stand_in.title or stand_in.name), strict=True
        ):
            value = self._child(values, "ATTRIBUTE-VALUE-STRING", {"THE-VALUE": text})
            self._refer(value, "DEFINITION", "ATTRIBUTE-DEFINITION-STRING", f"tracemend-{name}")
        self._refer(element, "TYPE", "SPEC-OBJECT-TYPE", "tracemend-artifact")
        # Tools show only the objects that a specification lists.
        listing = self._elements["tracemend-artifacts"].find("{*}CHILDREN")
        entry = self._identified(listing, "SPEC-HIERARCHY", f"{identifier}-entry")
        self._refer(entry, "OBJECT", "SPEC-OBJECT", identifier)
        return identifier

    def xml(self) -> bytes:
        for element in self._new:
            _indent(element)
        tree = self.root.getroottree()
        declaration = b'<?xml version="1.0" encoding="UTF-8"?>\n'
        return declaration + bytes(etree.tostring(tree, encoding="UTF-8")) + b"\n"

    def _define_stand_ins(self) -> None:
        text = self._define("DATATYPES", "DATATYPE-DEFINITION-STRING", "tracemend-text", "Text")
        text.set("MAX-LENGTH", "32000")
        kind = self._define("SPEC-TYPES", "SPEC-OBJECT-TYPE", "tracemend-artifact", STAND_IN)
        attributes = self._child(kind, "SPEC-ATTRIBUTES")
        for name in _FIELDS:
            tag = "ATTRIBUTE-DEFINITION-STRING"
            definition = self._identified(attributes, tag, f"tracemend-{name}", name)
            self._refer(definition, "TYPE", "DATATYPE-DEFINITION-STRING", "tracemend-text")
        self._define("SPEC-TYPES", "SPECIFICATION-TYPE", "tracemend-list", "List")
        listing = self._define(
            "SPECIFICATIONS", "SPECIFICATION", "tracemend-artifacts", "Linked artifacts"
        )
        self._refer(listing, "TYPE", "SPECIFICATION-TYPE", "tracemend-list")
        self._child(listing, "CHILDREN")

    def _define(self, section: str, tag: str, identifier: str, name: str = "") -> Element:
        if (parent := self._content.find(f"{{*}}{section}")) is None:
            later = [f"{{*}}{other}" for other in _ORDER[_ORDER.index(section) + 1 :]]
            parent = self._child(self._content, section)
            if (following := next(self._content.iterchildren(*later), None)) is not None:
                following.addprevious(parent)
        self._new.append(self._identified(parent, tag, identifier, name))
        return self._new[-1]

    def _identified(self, parent: Element, tag: str, identifier: str, name: str = "") -> Element:
        attributes = {"IDENTIFIER": identifier, "LAST-CHANGE": self._time}
        element = self._child(parent, tag, attributes | ({"LONG-NAME": name} if name else {}))
        self._elements[identifier] = element
        return element

    def _refer(self, parent: Element, role: str, tag: str, identifier: str) -> None:
        self._child(self._child(parent, role), f"{tag}-REF").text = identifier

    def _child(
        self, parent: Element, tag: str, attributes: dict[str, str] | None = None
    ) -> Element:
        return etree.SubElement(parent, self._prefix + tag, attributes or {})


def _indent(element: Element) -> None:
    """Only what is new: white space elsewhere may be part of a text."""
    depth = sum(1 for _ in element.iterancestors())
    etree.indent(element, level=depth)
    if (before := element.getprevious()) is None:
        element.getparent().text = "\n" + "  " * depth
    else:
        before.tail = "\n" + "  " * depth
    element.tail = "\n" + "  " * (depth - 1)


# MERGED:
# Links as the SPEC-RELATIONs of a ReqIF file or archive.


def write_reqif(traced: Traced, out: Path) -> Written:
    """A relation goes from what implements to what is implemented, and stands with the former."""
    plan = Plan(traced, [REQIF])
    opened: dict[Path, tuple[ToolFile, dict[str, Additions]]] = {}
    for link in plan.links:
        holder = link.target if link.target.file else link.source
        file = holder.file
        assert file
        if file.path not in opened:
            roots = reqif_roots(file.path, file.data)
            opened[file.path] = file, {name: Additions(root) for name, root in roots.items()}
        documents = opened[file.path][1].values()
        document = next(each for each in documents if holder.attributes["IDENTIFIER"] in each)
        source, target = (
            end.attributes["IDENTIFIER"]
            if end.file
            else document.stand_in(StandIn.of(end, file.path))
            for end in (link.target, link.source)
        )
        if not document.relate(source, target, link.relation):
            plan.found_held()
    return write_copy(plan, {path: _saved(*parts) for path, parts in opened.items()}, out)


def _saved(file: ToolFile, documents: Mapping[str, Additions]) -> bytes:
    changed = {name: document.xml() for name, document in documents.items() if document}
    if "" in documents:
        return changed.get("", file.data)
    members, buffer = unpacked(file.path, file.data) | changed, io.BytesIO()
    with ZipFile(io.BytesIO(file.data)) as original, ZipFile(buffer, "w") as copy:
        for name, data in members.items():
            copy.writestr(original.getinfo(name), data, ZIP_DEFLATED)
    return buffer.getvalue()
