"""Write links as the RELATIONS of StrictDoc nodes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from tracemend.core.errors import printable
from tracemend.exports.tool_base import (
    ExportPlan,
    LineEdit,
    LinkEndpoint,
    LinksWithInputs,
    PlannedLink,
    ToolExportSummary,
    apply_edits,
    project_path,
    write_copy,
)
from tracemend.readers.files import decode
from tracemend.readers.tools.base import ToolFile, ToolFormat, normalize_relation
from tracemend.readers.tools.strictdoc import SdocNode, iter_requirements, parse_sdoc
from tracemend.references.citations import find_citation_links
from tracemend.references.tags import find_tags

_CONFIGS = ("strictdoc_config.py", "strictdoc.toml")
_IMPORT = re.compile(r"^IMPORT_FROM_FILE: (.+?)\s*$", re.M)
_ELEMENT = re.compile(r"^- TAG: (\w+)\s*$((?:\n .*)*)", re.M)
_RELATION = re.compile(r"^  - TYPE: (Parent|File)\s*?$(?:\n    ROLE: (.+?)\s*$)?", re.M)


def write_strictdoc(relations: LinksWithInputs, out: Path) -> ToolExportSummary:
    """Copy the documents with the links added, but for those that their grammar does not allow."""
    finders = [find_citation_links, find_tags]
    plan = ExportPlan(relations, [ToolFormat.SDOC], finders, can_name=_can_name)
    files = {end.file.path: end.file for link in plan.links for end in link.ends if end.file}
    documents = {path: _SdocEditor(file) for path, file in files.items()}
    for link in plan.links:
        try:
            _add_link(link, documents)
        except _UnsupportedLinkError as reason:
            plan.leave_out(str(reason))
    changed = {path: document.to_bytes() for path, document in documents.items() if document.added}
    return write_copy(plan, changed, out)


def _can_name(end: LinkEndpoint) -> bool:
    """Whether StrictDoc has the same name for a function as we do."""
    is_plain = all(part.isidentifier() for part in (end.function or "").split("."))
    return is_plain and end.id.endswith((".py", ".c"))


class _UnsupportedLinkError(Exception):
    """A link that StrictDoc would refuse."""


class _SdocEditor:
    """Adds relations to the nodes of one document."""

    def __init__(self, file: ToolFile) -> None:
        self.file, self._nodes = file, parse_sdoc(file)
        self._by_id = {found.id: node for node, found in iter_requirements(file, self._nodes)}
        self.added: dict[int, list[str]] = defaultdict(list)  # by the first line of the node

    def find_node(self, end: LinkEndpoint) -> SdocNode:
        """Return an item's node. With `--column id=…`, any field can be the id."""
        others = (node for node in self._nodes if end.id in (value for _, value in node.fields))
        return self._by_id.get(end.id) or next(others)

    def add_relation(
        self, node: SdocNode, kind: str, value: str, relation: str, more: Sequence[str] = ()
    ) -> None:
        allowed = [("File", ""), ("Parent", "")]
        if self._grammar is not None:
            allowed = _RELATION.findall(self._grammar.get(node.tag, ""))
        roles = [role for its_kind, role in allowed if its_kind == kind]
        # A role that says what the link means, or none, or one of plain coverage such as Refines.
        fitting = [
            *(role for role in roles if normalize_relation(role) == relation),
            *sorted(role for role in roles if normalize_relation(role) is None),
        ]
        if not fitting:
            raise _UnsupportedLinkError(
                f"links for which the grammar of {node.tag} lacks '- TYPE: {kind}'"
            )
        if printable(value).strip() != value:
            raise _UnsupportedLinkError("links to paths with control codes")
        role = [f"  ROLE: {fitting[0]}"] if fitting[0] else []
        ends = [*role, f"  VALUE: {value}"] if kind == "File" else [f"  VALUE: {value}", *role]
        self.added[node.start] += [f"- TYPE: {kind}", *ends, *more]

    def to_bytes(self) -> bytes:
        edits = []
        for node in self._nodes:
            if lines := self.added.get(node.start):
                heading = [] if node.relations else ["RELATIONS:"]
                edits.append(LineEdit(start=node.end, end=node.end, lines=heading + lines))
        return apply_edits(self.file, edits)

    @cached_property
    def _grammar(self) -> dict[str, str] | None:
        """The text of each element, or None for the default grammar."""
        if not (node := next((node for node in self._nodes if node.tag == "GRAMMAR"), None)):
            return None
        text = "\n".join(self.file.text.split("\n")[node.start : node.end])
        if imported := _IMPORT.search(text):
            if not (path := self.file.path.parent / imported[1]).is_file():
                raise _UnsupportedLinkError(
                    f"links of documents whose grammar, {imported[1]}, is not a file"
                )
            text = (decode(path.read_bytes(), is_code=True) or "").replace("\r", "")
        return dict(_ELEMENT.findall(text))


def _add_link(link: PlannedLink, documents: dict[Path, _SdocEditor]) -> None:
    holder, other = (link.target, link.source) if link.target.file else link.ends
    assert holder.file
    document = documents[holder.file.path]
    if other.file:
        if not (uid := documents[other.file.path].find_node(other).get("UID")):
            raise _UnsupportedLinkError("links to nodes without a UID")
        document.add_relation(document.find_node(holder), "Parent", uid, link.relation)
    elif other.is_file and other.path:
        path = project_path(other.path, holder.file.path, _CONFIGS)
        field = "CLASS" if other.is_class else "FUNCTION"
        more = [f"  {field}: {other.function}"] if other.function else []
        document.add_relation(document.find_node(holder), "File", path, link.relation, more)
    else:
        raise _UnsupportedLinkError("links to what is neither a node nor a file")
