"""Take out of a message what it only quotes, since a reference there is somebody else's."""

import re

_BUMP = re.compile(
    r"\b(?:bump|update|upgrade)[sd]?\b.*\b(?:(?:from|to) v?\d|group|dependenc)", re.IGNORECASE
)
_UPSTREAM_NOTES = re.compile(
    r"""
    ^[^\w\n]*+ (?:(?:from|the|their|its)\ ){0,2}
    (?: bumps\ \S | sourced\ from | release\ notes | change\ ?log | what's\ (?:changed|new)
      | upstream\b
      | (?:changes|notes)\b (?:.{0,60}:|\W*$)  # as a heading, not as the start of a sentence
    )
    """,
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
# No search for an end passes the next opening, so that unclosed ones take linear time.
_QUOTED = re.compile(
    r"""
      ```.*?``` | `[^`\n]*`
    | <!-- (?:(?!<!--).)*? -->
    | <(?P<tag>details|blockquote)> (?:(?!<(?P=tag)>).)*? </(?P=tag)>
    | ^>[^\n]*
    """,
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_HTML_COMMENT = re.compile(r"<!--(?:(?!<!--).)*?-->", re.DOTALL)
_BLOCK = re.compile(
    r"```.*?```|\{(code|noformat|quote)\b[^{}\n]*\}.*?(?:\{\1\}|\Z)|^(?:>|bq\. )[^\n]*",
    re.DOTALL | re.MULTILINE,
)
_MARKDOWN_LINK = re.compile(r"\[(?P<label>[^\[\]\n]*)\]\((?P<address>https?://[^\s()]+)\)")
_HTML_LINK = re.compile(r'<a href="(?P<address>[^"<]+)"[^<>]*>(?P<label>[^<]*)</a>')
_WORD_WITH_NUMBER = re.compile(r"(?<!\S)\S*#\d+")


def without_upstream_notes(subject: str, body: str) -> str:
    """A dependency bump's body, up to where it starts on the dependency's own notes."""
    notes = _BUMP.search(subject[:200]) and _UPSTREAM_NOTES.search(body)
    return body[: notes.start()] if notes else body


def without_markup(text: str) -> str:
    """The same lines without code and quotes. A link's address speaks for it, not its label."""
    text = _QUOTED.sub(lambda quote: " … " + "\n" * quote[0].count("\n"), text)
    return _HTML_LINK.sub(_with_address, _MARKDOWN_LINK.sub(_with_address, text))


def without_comments(text: str) -> str:
    """A request's template gives its examples in comments."""
    return _HTML_COMMENT.sub(" … ", text)


def without_blocks(text: str) -> str:
    """Without logs and quoted text, in Markdown or in Jira's markup."""
    return _BLOCK.sub("\n\n", text)


def _with_address(link: re.Match[str]) -> str:
    return f"{_WORD_WITH_NUMBER.sub('', link['label'])} {link['address']}"
