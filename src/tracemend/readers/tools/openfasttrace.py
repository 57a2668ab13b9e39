"""Read OpenFastTrace items from Markdown or reST. Each starts with `type~name~revision`."""

import re
from collections import defaultdict
from collections.abc import Sequence

from tracemend.readers.documents.outline import Citation, Document, Outline, parse_rst
from tracemend.readers.tools.base import OFT_ID, ToolFile, make_item

_ITEM_START = re.compile(rf"`{{0,2}}({OFT_ID})(?!\w)")
# `arch --> dsn : req~login~1` is an item `arch~login~1` that covers it and has no text.
_FORWARD = re.compile(rf"\b([A-Za-z]+) *--> *([A-Za-z, ]+?) *: *({OFT_ID})")
_KEYWORD = re.compile(r"(Description|Rationale|Comment|Covers|Depends|Needs|Tags|Status):(.*)")
_BULLET = re.compile(r" {0,3}[-+*] +(.*)")
_LIST_KEYWORDS = ("Covers", "Depends", "Needs", "Tags", "Status")
_SWITCHED_OFF = re.compile(r"(?ms)^[^\w\n]*oft:off\b.*?(?:^[^\w\n]*oft:on\b[^\n]*|\Z)")


def read_items(file: ToolFile) -> list[Document]:
    outline = _parse_outline(file, _SWITCHED_OFF.sub(lambda m: "\n" * m[0].count("\n"), file.text))
    headings = {at: h.text for h in outline.headings for at in range(h.start, h.end)}
    items: list[tuple[str, str, int, list[str]]] = []
    title, is_fenced = "", False
    lines: list[str] = []  # those of the current item; outside an item they are discarded
    for at, line in enumerate(outline.lines):
        if at in headings:
            title, lines = headings[at], []
        elif not is_fenced and (found := _ITEM_START.match(line)):
            items.append((found[1], title, at, lines := []))
        elif not is_fenced and "-->" in line and (found := _FORWARD.search(line)):
            kind, needs, covered = found.groups()
            _, name, revision = covered.split("~")
            forwarding = [f"Needs: {needs}", f"Covers: {covered}"]
            items.append((f"{kind}~{name}~{revision}", name, at, forwarding))
            lines = []
        else:
            is_fenced ^= line.lstrip().startswith(("```", "~~~"))
            lines.append(line)
        if line.strip() and at not in headings:
            title = ""  # it belongs only to an item right below it
    return [_parse_item(*parts) for parts in items]


def _parse_outline(file: ToolFile, text: str) -> Outline:
    if file.path.suffix.lower() in (".rst", ".rest"):
        return parse_rst(text)
    from tracemend.readers.documents.markdown import parse_markdown

    return parse_markdown(text)


def _parse_item(identifier: str, title: str, at: int, lines: Sequence[str]) -> Document:
    parts, part = defaultdict[str, list[str]](list), "Description"
    for line in lines:
        if found := _KEYWORD.match(line):
            part, line = found[1], found[2].strip()
        elif part in _LIST_KEYWORDS and (found := _BULLET.match(line)):
            line = found[1]
        elif part in _LIST_KEYWORDS and line.strip():
            part = "Description"
        if part not in _LIST_KEYWORDS or line.strip():
            parts[part].append(line)
    description, covers = parts.pop("Description", []), parts.pop("Covers", [])
    # Of a Markdown link, the text comes first and the address may be out of date.
    covered = filter(None, (re.search(OFT_ID, line) for line in covers))
    return make_item(
        identifier,
        title=title,
        body="\n".join(description),
        type=identifier.partition("~")[0],
        location=f"line {at + 1}",
        cites=[Citation(found[0], None) for found in covered],
        attributes=[
            (name, own if name in _LIST_KEYWORDS else "\n".join(own)) for name, own in parts.items()
        ],
    )
