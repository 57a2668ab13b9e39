"""Read OpenFastTrace items from Markdown or reST. Each starts with `type~name~revision`."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence

from tracemend.readers.documents.outline import (
    Citation,
    Document,
    Outline,
    heading_paths,
    parse_rst,
)
from tracemend.readers.tools.base import OFT_ID, OFT_NAME, ToolFile, find_fences, make_item

_ITEM_START = re.compile(rf"`{{0,2}}({OFT_ID})(?!\w)")
# A line with only an id that OpenFastTrace passes over: `dsn~login`, `dsn~login~v2`, one in bold.
_MALFORMED_START = re.compile(rf" {{0,3}}[*_`]*([A-Za-z]+~{OFT_NAME}(?:~[\w.]*)?)[*_`]* *")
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
    fenced = set() if _is_rest(file) else _find_fenced_lines(file, outline.lines)
    title, is_accounted_for = "", False  # the second: these lines are an item's, or noted as unread
    lines: list[str] = []  # those of the current item; outside an item they are discarded
    for at, line in enumerate(outline.lines):
        if at in headings:
            title, lines, is_accounted_for = headings[at], [], False
        elif at in fenced:
            lines.append(line)
        elif found := _ITEM_START.match(line):
            items.append((found[1], title, at, lines := []))
            is_accounted_for = True
        elif (found := _MALFORMED_START.fullmatch(line)) and (title or _stands_alone(lines)):
            file.note_unread(at + 1, "a malformed id; write it as `type~name~1`", found[1])
            lines, is_accounted_for = [], True
        elif line.startswith("Needs:") and not is_accounted_for:
            file.note_unread(
                at + 1, "`Needs:` belongs to no item; put an id below the last heading"
            )
        elif "-->" in line and (found := _FORWARD.search(line)):
            kind, needs, covered = found.groups()
            _, name, revision = covered.split("~")
            forwarding = [f"Needs: {needs}", f"Covers: {covered}"]
            items.append((f"{kind}~{name}~{revision}", name, at, forwarding))
            lines = []
        else:
            lines.append(line)
        if line.strip() and at not in headings:
            title = ""  # it belongs only to an item right below it
    return _add_headings(
        [_parse_item(*parts) for parts in items], [at for _, _, at, _ in items], outline
    )


def _add_headings(
    items: Sequence[Document], lines: Sequence[int], outline: Outline
) -> list[Document]:
    """Give each item the headings above its line, apart from the one that is its title."""
    starts = [heading.start for heading in outline.headings]
    paths = [(), *heading_paths((heading.level, heading.text) for heading in outline.headings)]
    above = (paths[bisect_right(starts, line)] for line in lines)
    return [
        item._replace(headings=path[:-1] if path[-1:] == (item.title,) else path)
        for item, path in zip(items, above, strict=True)
    ]


def _stands_alone(above: Sequence[str]) -> bool:
    """Whether the line after these starts a paragraph that does not belong to a keyword."""
    last = next((line for line in reversed(above) if line.strip()), "")
    return not (above and above[-1].strip()) and not last.rstrip().endswith(":")


def _find_fenced_lines(file: ToolFile, lines: Sequence[str]) -> set[int]:
    fences = list(find_fences(lines))
    if fences and fences[-1].stop > len(lines):
        for at in fences[-1][:-1]:
            if found := _ITEM_START.match(lines[at]):
                reason = (
                    f"in a code block that never ends; close that of line {fences[-1].start + 1}"
                )
                file.note_unread(at + 1, reason, found[1])
    return {at for fence in fences for at in fence}


def _is_rest(file: ToolFile) -> bool:
    return file.path.suffix.lower() in (".rst", ".rest")


def _parse_outline(file: ToolFile, text: str) -> Outline:
    if _is_rest(file):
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
