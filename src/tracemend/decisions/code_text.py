"""Reduce code to what a decision is about, so that tags and layout make no link suspect.

Stored hashes depend on these rules. They are therefore kept apart from the search for tags, which
may learn new forms, and they must never change.
"""

import re
import zlib
from collections.abc import Collection
from itertools import pairwise

from tracemend.readers.files import normalize_newlines

_SKETCH_SIZE = 24
_DIGITS = 4  # of each hash in a sketch

_CUE = r"(?:Implements|Verifies|Validates|Satisfies|Fulfill?s|Covers|Tests|Traces to|Requirements?)"
_ID = r"[A-Za-z][a-z]*+[\w.~:/#-]++"  # more than a plain word
_NUMBERED_ID = r"[A-Z][A-Z0-9_.-]*\d"
_AND = r"(?:,? and |, *| +)"
_TOOL_TAG = (
    r"@(?:relation|sdoc)[(\[{][^()\[\]{}]{1,2000}[)\]}]"
    r"|\[[\w~. -]+-> *\w+~[\w~.,> -]+\]|\[\[ *[\w.-]+:\d+\]\]"
    r"|(?:lobster-trace|@need-ids): *[\w.~/-]+(?:, *[\w.~/-]+)*"
)
_OPENER, _CLOSER = r"#|//[/!]?|/\*[*!]?|--|;|%|\"\"\"|'''", r"\*/|-->|\"\"\"|'''"
_TAG_ENDS = rf"\.?(?=[ \t]*(?:{_CLOSER})?[ \t]*$)"
# The first group of each is kept. Outside a comment, `implements Runnable` is code.
_TAGS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        rf"(^[ \t]*+\*?|{_OPENER})[ \t]*+"
        rf"(?:(?:{_TOOL_TAG})[ \t]*+|{_CUE}:? +{_ID}(?:{_AND}{_ID})*+)++{_TAG_ENDS}",
        rf"(^[ \t]*+\*|#|//[/!]?|/\*[*!]?)[ \t]*+(?i:[@\\]?(?:{_CUE}|req|trace):? +)?"
        rf"{_NUMBERED_ID}(?:{_AND}{_NUMBERED_ID})*+{_TAG_ENDS}",
        # An attribute, such as `@pytest.mark.requirement("REQ-1")` or `[Trait("Req", "REQ-1")]`.
        r"^()[ \t]*+(?:@|#?\[)[\w.]*?(?i:req(?:uirement)?s?|traces?|verifies|implements|tag|trait)"
        rf"\((?:\"\w+\", *)?(?:[\"']{_NUMBERED_ID}[\"'],? *)+\)\]?[ \t]*$",
    )
]
_EMPTY_LINE_COMMENT = re.compile(r"(?:^|(?<=[ \t]))(?:#|//[/!]?|--)$|^[ \t]*[*;%]$", re.MULTILINE)
_SPACE_BEFORE_CLOSER = re.compile(rf"(?<!\s)\s++(?=(?:{_CLOSER})$)", re.MULTILINE)
_EMPTY_BLOCK_COMMENT = re.compile(r"/\*[*!]?\*/|<!---->|\"{6}$|'{6}$", re.MULTILINE)

_WORD = re.compile(r"\w+")


def strip_tags(text: str) -> str:
    """Remove tags, the comments that held nothing else, and blank lines."""
    text = normalize_newlines(text)
    for pattern in _TAGS:
        text = pattern.sub(r"\1", text)
    text = _EMPTY_LINE_COMMENT.sub("", _without_blank_lines(text))
    # Adding a tag to a comment of one line moves its end to a line of its own.
    text = _EMPTY_BLOCK_COMMENT.sub("", _SPACE_BEFORE_CLOSER.sub("", text))
    return _without_blank_lines(text)


def normalize_function(text: str, path: str) -> str:
    """Return a function's lines without tags, and the same at any depth of nesting."""
    lines = strip_tags(text).split("\n")
    if not path.endswith((".py", ".pyi", ".pyw")):
        return "\n".join(line.lstrip() for line in lines)
    # In Python, a statement's depth within the function is part of its meaning.
    first = next((line for line in lines if not line.lstrip().startswith("#")), "")
    margin = first.removesuffix(first.lstrip())
    return "\n".join(line.removeprefix(margin) for line in lines)


def hash_words(text: str, ignored: Collection[str]) -> set[int]:
    """Return a short hash of each word, and of each pair of neighbouring words."""
    words = [word for word in _WORD.findall(text) if word not in ignored]
    terms = (*words, *map(" ".join, pairwise(words)))
    return {zlib.crc32(term.encode()) % 16**_DIGITS for term in terms}


def make_sketch(hashes: set[int]) -> str:
    """Keep the smallest hashes, which are a sample that any similar text shares in part."""
    return "".join(f"{value:0{_DIGITS}x}" for value in sorted(hashes)[:_SKETCH_SIZE])


def estimate_similarity(sketch: str, hashes: set[int]) -> float:
    """Estimate the Jaccard similarity of a sketched text and another."""
    sample = {int(digits, 16) for digits in re.findall(f"[0-9a-f]{{{_DIGITS}}}", sketch)}
    if len(sample) == _SKETCH_SIZE:
        largest = max(sample)
        hashes = {value for value in hashes if value <= largest}
    return len(sample & hashes) / max(len(sample | hashes), 1)


def _without_blank_lines(text: str) -> str:
    return "\n".join(filter(None, map(str.rstrip, text.split("\n"))))
