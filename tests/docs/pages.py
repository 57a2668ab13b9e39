"""The manual, as a Markdown parser sees it."""

import re
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("examples/*.md"), *ROOT.glob("docs/**/*.md")])

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


@dataclass(frozen=True)
class Block:
    language: str
    code: str
    line: int
    shown: str  # the text block straight after it, which is its output

    @property
    def can_run(self):
        """The project's own test run is left out too, as it would start this one again."""
        return not self.code.startswith("# Needs ") and "[dev]" not in self.code


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def blocks(page):
    found = tokens(page)
    return [
        Block(
            language=token.info,
            code=token.content,
            line=token.map[0] + 1,
            shown=after.content if after.info == "text" else "",
        )
        for token, after in zip(found, found[1:] + found[:1], strict=True)
        if token.type in ("fence", "code_block")
    ]


def links(page):
    spans = (span for token in tokens(page) for span in token.children or [])
    return [place for span in spans if (place := span.attrGet("href") or span.attrGet("src"))]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = (found[n + 1].content for n, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
