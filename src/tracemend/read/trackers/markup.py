"""Rich text as plain text."""

import re
from typing import Any

_TAG = re.compile(r"</(?:p|div|span|a|li|pre|b|td|h\d|tt)>|<(?:br|img|hr)\b[^<>]*>", re.IGNORECASE)
_BLOCK_END = re.compile(r"(?i)<br\b[^<>]*>\n?|</(?:p|div|li|pre|t[rdh]|h\d|blockquote)>\n?")
_INLINE = {"text", "mention", "emoji", "inlineCard", "status", "date"}


def html_text(cell: Any) -> Any:
    """A cell, or each of its items, without its tags. Text without a known tag is not HTML."""
    if type(cell) is list:
        return list(map(html_text, cell))
    if type(cell) is not str or ("<" not in cell and "&" not in cell):
        return cell
    import html

    if not _TAG.search(cell):
        return html.unescape(cell)
    from lxml import etree

    lines = _BLOCK_END.sub(lambda end: end[0].rstrip() + "\n", cell)
    parser = etree.HTMLParser(huge_tree=True, encoding="utf-8")
    page = etree.HTML(f"<body>{lines}".encode(errors="replace"), parser)
    if any("Excessive depth" in problem.message for problem in parser.error_log):
        raise RecursionError  # the parser has dropped all that follows
    return etree.tostring(page, method="text", encoding="unicode").replace("\xa0", " ")


def adf_text(node: Any) -> Any:
    """The text of a tree in Atlassian's document format. Anything else is returned as it is."""
    if type(node) is not dict:
        return node
    parts, pending = [], list[Any]([node])
    while pending:
        if type(node := pending.pop()) is str:
            parts.append(node)
        elif type(node) is dict:
            about = node.get("attrs") or {}
            parts.append(str(node.get("text") or about.get("text") or about.get("url") or ""))
            for mark in node.get("marks") or ():
                if (address := (mark.get("attrs") or {}).get("href")) not in (None, parts[-1]):
                    parts.append(f" ({address})")
            children = node.get("content") or []
            holds_blocks = children and children[0].get("type") not in (*_INLINE, "hardBreak")
            if node.get("type") not in _INLINE and not holds_blocks:
                pending.append("\n")
            pending += reversed(children)
    return "".join(parts)
