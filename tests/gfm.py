"""Render Markdown with GitHub's own renderer, and find what a service would bring to life in it."""

import re

import cmarkgfm
import lxml.html
from cmarkgfm.cmark import Options

# GitHub and GitLab look for these in the rendered text, outside code.
_LIVE = re.compile(
    r"![\w[]|[@#$~^*_|<>\[\]{}\\`]\S|[&%][\w\"]|:[\w+-]+:|://|www\.|[A-Za-z]-\d|[0-9a-fA-F]{7}|^/",
    re.MULTILINE,
)


def render(markdown):
    """Return the rendered page as an element. Raw HTML is let through, so that it would show."""
    options = Options.CMARK_OPT_UNSAFE | Options.CMARK_OPT_FOOTNOTES
    html = cmarkgfm.github_flavored_markdown_to_html(markdown, options)
    return lxml.html.fragment_fromstring(html, create_parent="div")


def list_tags(element):
    return {each.tag for each in element.iterdescendants()}


def find_live_text(element):
    """Return the mentions, references, emoji codes and leftover markup that stand outside code."""
    texts = element.xpath(".//text()[not(ancestor::code)]")
    return [found for text in texts for found in _LIVE.findall(text)]
