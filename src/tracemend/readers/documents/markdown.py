"""Find the headings of a Markdown text."""

import re

from markdown_it import MarkdownIt

from tracemend.readers.documents.outline import Heading, Outline

# Its closing dashes would make a heading of the line above them.
_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*?\n(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.M)
_BLOCK_PARSER = MarkdownIt().enable("table").disable("inline")
_INLINE_PARSER = MarkdownIt()


def parse_markdown(text: str) -> Outline:
    """Return a text's lines and its headings, except those inside lists and quotes."""
    tokens = _BLOCK_PARSER.parse(_FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), text))
    headings = [
        Heading(
            level=int(token.tag[1]),
            text=_strip_markup(tokens[at + 1].content),
            start=token.map[0],
            end=token.map[1],
        )
        for at, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.map
    ]
    return Outline(text.split("\n"), headings)


def _strip_markup(markup: str) -> str:
    """Return a heading as it is shown, without emphasis, tags or URLs."""
    parts = _INLINE_PARSER.parseInline(markup.replace("\n", " "))[0].children or []
    return "".join(part.content for part in parts if part.type != "html_inline").strip()
