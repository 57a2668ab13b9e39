"""The nodes of a StrictDoc document, in its own syntax or in Markdown."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from tracemend.core.errors import quoted
from tracemend.read.tools.items import ToolFile

_TAG = re.compile(r"\[\[?(/?[A-Z][A-Z0-9_]*)\]\]?")
_FIELD = re.compile(r"(- +| +)?([A-Za-z][\w-]*): ?(.*)")
_BOLD_FIELD = re.compile(r"(- | +)?\*\*([A-Za-z][\w -]*)\*\*: ?(.*?)(?: \\)?")
_NOT_FIELDS = ("DOCUMENT", "GRAMMAR")


@dataclass
class Node:
    tag: str
    start: int  # it takes up `lines[start:end]`, without the nodes within it
    end: int
    fields: list[tuple[str, Any]] = field(default_factory=list)
    relations: list[dict[str, str]] = field(default_factory=list)

    def get(self, name: str) -> str:
        return next((str(value).strip() for key, value in self.fields if key == name), "")


def sdoc_nodes(file: ToolFile) -> list[Node]:
    nodes: list[Node] = []
    lines = enumerate(file.text.split("\n"))
    for at, written in lines:
        if not (line := written.rstrip()):
            continue
        if tag := _TAG.fullmatch(line):
            nodes.append(Node(tag[1], at, at + 1))
            if tag[1] == "FREETEXT":
                _until("[/FREETEXT]", lines, file, at)
        elif nodes and nodes[-1].tag in _NOT_FIELDS:
            nodes[-1].end = at + 1
        elif nodes and (found := _FIELD.fullmatch(line)):
            indent, name, value = found.groups()
            block = _until("<<<", lines, file, at) if value.strip() == ">>>" else None
            _add(nodes[-1], indent, name, value if block is None else "\n".join(block))
            nodes[-1].end = at + 1 if block is None else at + len(block) + 2
        else:
            raise file.error(
                at + 1,
                f"{quoted(line)} is neither a [NODE] nor a FIELD: of StrictDoc; "
                "put text of several lines between >>> and <<<",
            )
    return nodes


def markdown_nodes(file: ToolFile) -> list[Node]:
    """A node starts at a heading below the title, or at a `**Type**` after a blank line."""
    from tracemend.read.documents.markdown import markdown_outline

    outline = markdown_outline(file.text)
    ends = [heading.start for heading in outline.headings[1:]] + [len(outline.lines)]
    nodes = []
    for heading, end in zip(outline.headings, ends, strict=False):
        nodes.append(node := Node("", heading.start, end, [("TITLE", heading.text)]))
        name, is_fenced = "STATEMENT", False  # the field that plain lines belong to
        for at in range(heading.end, end):
            line, follows_blank = outline.lines[at].rstrip(), not outline.lines[at - 1].strip()
            is_fenced ^= line.startswith(("```", "~~~"))
            found = None if is_fenced else _BOLD_FIELD.fullmatch(line)
            if found and (not found[1] or name == "RELATIONS"):
                key, value = found[2].upper(), found[3].strip("`")
                if key == "TYPE" and not found[1] and follows_blank and at > heading.end + 1:
                    nodes.append(node := Node("", at, end))
                _add(node, found[1], key, value)
                name = name if found[1] else key
            elif node.fields and node.fields[-1][0] == name in (
                "STATEMENT",
                "RATIONALE",
                "COMMENT",
            ):
                node.fields[-1] = name, f"{node.fields[-1][1]}\n{line}"
            elif line:
                node.fields.append((name := "STATEMENT", line))
        if heading.level == 1 and node.start == heading.start:
            node.tag = "DOCUMENT"
    for node in nodes:
        is_item = node.get("UID") or node.relations
        node.tag = node.tag or node.get("TYPE") or ("REQUIREMENT" if is_item else "SECTION")
    return nodes


def _add(node: Node, indent: str | None, name: str, value: str) -> None:
    if indent and indent.startswith("-"):
        node.relations.append({})
    if indent and node.relations:
        node.relations[-1][name] = value.strip()
    elif name not in ("RELATIONS", "REFS"):
        node.fields.append((name, value))


def _until(end: str, lines: Iterator[tuple[int, str]], file: ToolFile, start: int) -> list[str]:
    block: list[str] = []
    for _, line in lines:
        if line.rstrip() == end:
            return block
        block.append(line)
    raise file.error(start + 1, f"this text never ends; close it with {end}")
