"""Read StrictDoc's `.sdoc` files, its Markdown and its JSON export."""

import json
import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tracemend.core.errors import quoted
from tracemend.readers.documents.outline import AnchorGenerator, Citation, Document, heading_paths
from tracemend.readers.tools.base import (
    CITES_FILE,
    ToolFile,
    citation_relation,
    find_fences,
    make_item,
)

_TAG = re.compile(r"\[\[?(/?[A-Z][A-Z0-9_]*)\]\]?")
_FIELD = re.compile(r"(- +| +)?([A-Za-z][\w-]*): ?(.*)")
_BOLD_FIELD = re.compile(r"(- | +)?\*\*([A-Za-z][\w -]*)\*\*: ?(.*?)(?: \\)?")
_PROSE_FIELDS = ("STATEMENT", "RATIONALE", "COMMENT")
_TAGS_WITHOUT_FIELDS = ("DOCUMENT", "GRAMMAR")

_FIELD_NAMES = {
    "id": ["UID", "MID"],
    "title": ["TITLE"],
    "body": ["STATEMENT", "DESCRIPTION", "CONTENT"],
}
_STRUCTURAL_TAG = re.compile(r"/.*|DOCUMENT|DOCUMENT_FROM_FILE|GRAMMAR|SECTION|TEXT|FREETEXT")


@dataclass
class SdocNode:
    """One node of a document, such as a requirement or a section."""

    tag: str
    start: int  # it takes up `lines[start:end]`, without the nodes within it
    end: int
    fields: list[tuple[str, Any]] = field(default_factory=list)
    relations: list[dict[str, str]] = field(default_factory=list)
    headings: Sequence[str] = ()

    def get(self, name: str) -> str:
        return next((str(value).strip() for key, value in self.fields if key == name), "")


def read_sdoc(file: ToolFile) -> list[Document]:
    return [document for _, document in iter_requirements(file, parse_sdoc(file))]


def read_markdown(file: ToolFile) -> list[Document]:
    return [document for _, document in iter_requirements(file, _parse_markdown_nodes(file))]


def read_export(file: ToolFile) -> list[Document]:
    nodes = _parse_exported_nodes(json.loads(file.text)["DOCUMENTS"])
    return [found._replace(location="the export") for _, found in iter_requirements(file, nodes)]


def iter_requirements(
    file: ToolFile, nodes: Iterable[SdocNode]
) -> Iterator[tuple[SdocNode, Document]]:
    """Yield each node that is a requirement, with the document made from it."""
    anchors = AnchorGenerator()
    for node in nodes:
        if _STRUCTURAL_TAG.fullmatch(node.tag):
            file.skipped["text nodes"] += node.tag in ("TEXT", "FREETEXT")
            continue
        used = [
            next((name for name in (file.columns.get(ours, ""), *names) if node.get(name)), "")
            for ours, names in _FIELD_NAMES.items()
        ]
        identifier, title, body = map(node.get, used)
        if not identifier:
            slug = anchors.generate(title or " ".join(body.split()[:6]))
            identifier = f"{file.name}#{slug}"
        item = make_item(
            identifier,
            title=title,
            body=body,
            type=node.tag,
            location=f"line {node.start + 1}",
            cites=map(_to_citation, node.relations),
            attributes=[(name, value) for name, value in node.fields if name not in used],
            headings=node.headings,
        )
        yield node, item


def parse_sdoc(file: ToolFile) -> list[SdocNode]:
    """Return the nodes of an `.sdoc` file, in order."""
    nodes: list[SdocNode] = []
    lines = enumerate(file.text.split("\n"))
    for at, written in lines:
        if not (line := written.rstrip()):
            continue
        if tag := _TAG.fullmatch(line):
            nodes.append(SdocNode(tag=tag[1], start=at, end=at + 1))
            if tag[1] == "FREETEXT":
                _read_until("[/FREETEXT]", lines, file, at)
        elif nodes and nodes[-1].tag in _TAGS_WITHOUT_FIELDS:
            nodes[-1].end = at + 1
            if nodes[-1].tag == "DOCUMENT" and line.startswith("TITLE:"):
                nodes[-1].fields.append(("TITLE", line.removeprefix("TITLE:")))
        elif nodes and (found := _FIELD.fullmatch(line)):
            indent, name, value = found.groups()
            block = _read_until("<<<", lines, file, at) if value.strip() == ">>>" else None
            _add_field(nodes[-1], indent, name, value if block is None else "\n".join(block))
            nodes[-1].end = at + 1 if block is None else at + len(block) + 2
        else:
            raise file.error(
                at + 1,
                f"{quoted(line)} is neither a [NODE] nor a FIELD: of StrictDoc; "
                "put text of several lines between >>> and <<<",
            )
    _add_headings(nodes)
    return nodes


def _add_headings(nodes: Iterable[SdocNode]) -> None:
    """Give each node the titles of its document and of the sections that are open."""
    titles: tuple[str, ...] = ()
    for node in nodes:
        node.headings = titles
        if node.tag in ("DOCUMENT", "SECTION"):
            titles += (node.get("TITLE"),)
        elif node.tag == "/SECTION":
            titles = titles[:-1]


def _parse_markdown_nodes(file: ToolFile) -> list[SdocNode]:
    from tracemend.readers.documents.markdown import parse_markdown

    outline = parse_markdown(file.text)
    ends = [heading.start for heading in outline.headings[1:]] + [len(outline.lines)]
    fenced = {at for fence in find_fences(outline.lines) for at in fence}
    nodes = []
    paths = heading_paths((heading.level, heading.text) for heading in outline.headings)
    for heading, end, path in zip(outline.headings, ends, paths, strict=False):
        first = SdocNode(tag="", start=heading.start, end=end, fields=[("TITLE", heading.text)])
        for node in list(_parse_section(first, outline.lines, fenced, heading.end)):
            is_title = node is first and heading.level == 1  # whose UID is the document's
            is_item = (node.get("UID") or node.relations) and not is_title
            node.tag = node.get("TYPE") or ("REQUIREMENT" if is_item else "SECTION")
            node.fields = [pair for pair in node.fields if pair[0] != "TYPE"]
            node.headings = path[:-1] if node is first else path
            nodes.append(node)
    return nodes


def _parse_section(
    node: SdocNode, lines: Sequence[str], fenced: Container[int], start: int
) -> Iterator[SdocNode]:
    """Yield a heading's node, and an untitled one at each later `**Type**` or `**UID**`."""
    yield node
    name = ""  # of the field that the last line belongs to
    for at in range(start, node.end):
        line = lines[at].rstrip()
        found = None if at in fenced else _BOLD_FIELD.fullmatch(line)
        if found and found[1] and name == "RELATIONS":
            _add_field(node, found[1], found[2].upper(), found[3].strip("`"))
        elif found and not found[1]:
            if name and found[2] in ("Type", "UID") and not lines[at - 1].strip():
                yield (node := SdocNode(tag="", start=at, end=node.end))
            name = found[2].upper()
            _add_field(node, None, name, found[3] if name in _PROSE_FIELDS else found[3].strip("`"))
        elif name in _PROSE_FIELDS:
            node.fields[-1] = name, f"{node.fields[-1][1]}\n{line}"
        elif line:
            node.fields.append((name := "STATEMENT", line))


def _add_field(node: SdocNode, indent: str | None, name: str, value: str) -> None:
    if indent and indent.startswith("-"):
        node.relations.append({})
    if indent and node.relations:
        node.relations[-1][name] = value.strip()
    elif name not in ("RELATIONS", "REFS"):
        node.fields.append((name, value))


def _read_until(
    end: str, lines: Iterator[tuple[int, str]], file: ToolFile, start: int
) -> list[str]:
    block: list[str] = []
    for _, line in lines:
        if line.rstrip() == end:
            return block
        block.append(line)
    raise file.error(start + 1, f"this text never ends; close it with {end}")


def _to_citation(relation: dict[str, str]) -> Citation:
    if relation.get("TYPE") == "File":
        path = relation.get("PATH") or relation.get("VALUE", "")
        lines = "-".join(re.findall(r"\d+", str(relation.get("LINE_RANGE") or "")))
        part = next(filter(None, map(relation.get, ("FUNCTION", "CLASS", "ID"))), lines)
        return Citation(f"{path}::{part}" if part else path, CITES_FILE)
    link_type = f"{relation.get('ROLE') or ''} {relation.get('TYPE')}"
    return Citation(relation.get("VALUE") or relation.get("ID", ""), citation_relation(link_type))


def _parse_exported_nodes(
    records: list[dict[str, Any]], headings: Sequence[str] = ()
) -> Iterator[SdocNode]:
    """Yield the nodes of an export. Older ones call the tag `TYPE`, and give documents none."""
    for record in records:
        fields = [(k, v) for k, v in record.items() if not k.startswith("_") and v is not None]
        tag = record.get("_NODE_TYPE") or record.get("TYPE") or "DOCUMENT"
        relations = record.get("RELATIONS", [])
        node = SdocNode(
            tag=tag, start=0, end=0, fields=fields, relations=relations, headings=headings
        )
        yield node
        yield from _parse_exported_nodes(record.get("NODES", []), [*headings, node.get("TITLE")])
