"""StrictDoc: `.sdoc` files, its Markdown, and its JSON export."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from tracemend.read.documents.outline import Anchors, Cite, Document
from tracemend.read.tools.items import FILE, ToolFile, item, meaning
from tracemend.read.tools.strictdoc_nodes import Node, markdown_nodes, sdoc_nodes

_STRUCTURE = re.compile(r"/.*|DOCUMENT|DOCUMENT_FROM_FILE|GRAMMAR|SECTION|TEXT|FREETEXT")


def read_sdoc(file: ToolFile) -> list[Document]:
    return [document for _, document in requirements(file, sdoc_nodes(file))]


def read_markdown(file: ToolFile) -> list[Document]:
    return [document for _, document in requirements(file, markdown_nodes(file))]


def read_export(file: ToolFile) -> list[Document]:
    nodes = _exported(json.loads(file.text)["DOCUMENTS"])
    return [found._replace(place="the export") for _, found in requirements(file, nodes)]


def requirements(file: ToolFile, nodes: Iterable[Node]) -> Iterator[tuple[Node, Document]]:
    anchors = Anchors()
    for node in nodes:
        if _STRUCTURE.fullmatch(node.tag):
            file.skipped["text nodes"] += node.tag in ("TEXT", "FREETEXT")
            continue
        own = [
            next((name for name in (file.columns.get(ours, ""), *names) if node.get(name)), "")
            for ours, names in (
                ("id", ["UID", "MID"]),
                ("title", ["TITLE"]),
                ("body", ["STATEMENT", "DESCRIPTION", "CONTENT"]),
            )
        ]
        identifier, title, body = map(node.get, own)
        if not identifier:
            slug = anchors.new(title or " ".join(body.split()[:6]))
            identifier = f"{file.name}#{slug}"
        yield (
            node,
            item(
                *(identifier, title, body),
                type=node.tag,
                place=f"line {node.start + 1}",
                cites=map(_cite, node.relations),
                attributes=[(name, value) for name, value in node.fields if name not in own],
            ),
        )


def _cite(relation: dict[str, str]) -> Cite:
    if relation.get("TYPE") == "File":
        return Cite(relation.get("PATH") or relation.get("VALUE", ""), FILE)
    return Cite(relation.get("VALUE") or relation.get("ID", ""), meaning(relation.get("ROLE")))


def _exported(records: list[dict[str, Any]]) -> Iterator[Node]:
    """Older releases call the tag `TYPE`, and give documents none."""
    for record in records:
        fields = [pair for pair in record.items() if not pair[0].startswith("_")]
        tag = record.get("_NODE_TYPE") or record.get("TYPE") or "DOCUMENT"
        yield Node(tag, 0, 0, [p for p in fields if p[1] is not None], record.get("RELATIONS", []))
        yield from _exported(record.get("NODES", []))
