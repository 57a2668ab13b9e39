"""What the readers of documents share: their results, outlines, and the shape of an id."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

# Words, then numbers: REQ-12, SRS_4.2, SYS-NAV-003b, UC7.
_ID = re.compile(
    r"(?P<family>[A-Za-z][A-Za-z0-9]*?(?:[-_.][A-Za-z][A-Za-z0-9]*?)*)"
    r"(?P<separator>[-_.]?)(?P<number>[0-9]+(?:[-_.][0-9]+)*[A-Za-z]?)"
)
# Standards, technologies and the parts of any text are numbered in the same way.
_COMMON_PREFIX = re.compile(
    r"(?i:utf|ucs|latin|windows|iso|iec|ieee|rfc|pep|cve|cwe|sha|crc|aes|rsa|pkcs|tlsv?|sslv?|http"
    r"|ipv|oauth|x|v|uint|float|python|java|gpt|covid)"
    r"|(?![A-Z]{2})(?i:int|version|release|chapter|section|part|page|step|phase|level|figure|table"
    r"|example|file|doc|day|week|sprint)"  # in capitals, these are somebody's prefix
)
_MAX_ID_LENGTH = 80

# After a space or a colon, the first character of `-5 V` or `.5 s` belongs to the number.
_SEPARATORS = re.compile(r"(?:[ \xa0\u3000\t:\uff1a|\u2014]|^[-.\u2013]|[-.\u2013](?!\.?\d))*")
# Word processors swap these in as people type.
TO_ASCII_PUNCTUATION = str.maketrans("\u2010\u2011\u2013\xa0", "--- ")

_REST_UNDERLINE = re.compile(r"([!-/:-@\[-`{-~])\1+\s*")
_REST_MARKUP = re.compile(r"(?::[\w:-]+:)?`+|\*+|\\")


class Citation(NamedTuple):
    """A link that a document holds as data, and not in its text."""

    id: str
    relation: str | None  # None for plain coverage


class Document(NamedTuple):
    """One requirement, section or whole file."""

    id: str
    title: str
    body: str
    line: int | None  # where in the file the body starts
    location: str  # where in the file its id stands, for messages
    type: str | None = None  # only a requirement tool's items have one
    cites: Sequence[Citation] = ()
    attributes: Sequence[tuple[str, str]] = ()
    is_non_normative: bool = False  # such as a heading: it may be cited, but is not traced
    headings: Sequence[str] = ()  # those that it stands under, outermost first


class Unread(NamedTuple):
    """A file, folder or passage that may hold a requirement, and was not read as one."""

    path: str  # within the input, as a document's id has it
    reason: str  # such as `a scanned PDF, which has no text`
    location: str | None = None  # such as `line 12`; None for a whole file or folder
    id: str | None = None  # of the requirement that it seems to be
    is_repeat: bool = False  # another requirement has its id
    may_be_reference: bool = False  # it is no finding if another file defines its id
    is_passage: bool = False  # only the paragraph or the row at its location was not read


def find_line(location: str | None) -> int | None:
    """Return the number in a location such as `line 12`, or None for a row, a page or the like."""
    unit, _, number = (location or "").partition(" ")
    return int(number) if unit == "line" and number.isdecimal() else None


class Heading(NamedTuple):
    level: int  # lower for the outer ones
    text: str
    start: int  # it takes up `lines[start:end]`
    end: int


class Outline(NamedTuple):
    """A text's lines and headings, for the readers of requirement tools."""

    lines: Sequence[str]
    headings: Sequence[Heading]


class AnchorGenerator:
    """Makes unique anchors for one text's headings as GitHub does, so an id is also a link."""

    def __init__(self) -> None:
        self._repeats: dict[str, int] = {}

    def generate(self, heading: str) -> str:
        words = re.sub(r"[^\w\s-]", "", heading.lower())
        anchor = slug = re.sub(r"\s", "-", words) or "section"
        while anchor in self._repeats:
            self._repeats[slug] += 1
            anchor = f"{slug}-{self._repeats[slug]}"
        self._repeats[anchor] = 0
        return anchor


def heading_paths(headings: Iterable[tuple[int, str]]) -> list[tuple[str, ...]]:
    """Given each heading's level and text, return the texts from the outermost one down to it."""
    paths: list[tuple[str, ...]] = []
    around: list[tuple[int, str]] = []
    for level, text in headings:
        around = [*(outer for outer in around if outer[0] < level), (level, text)]
        paths.append(tuple(text for _, text in around))
    return paths


def parse_rst(text: str) -> Outline:
    """Return the lines and headings of reStructuredText.

    Docutils would follow includes and stop at Sphinx's directives, where only titles are wanted.
    Titles start at the margin, and code is always indented, so a pattern finds them.
    """
    lines = text.split("\n")
    headings: list[Heading] = []
    levels: dict[tuple[str, bool], int] = {}  # a style's level is its order of appearance
    for at, (title, rule) in enumerate(pairwise(lines)):
        if (
            not _REST_UNDERLINE.fullmatch(rule)
            or not title.strip()
            or _REST_UNDERLINE.fullmatch(title)
        ):
            continue
        previous_end = headings[-1].end if headings else 0
        is_overlined = at > previous_end and lines[at - 1].rstrip() == rule.rstrip()
        stands_alone = at == previous_end or not lines[at - 1].strip()
        # Docutils takes a rule that is too short from four characters on.
        is_long_enough = len(rule.rstrip()) >= min(len(title.strip()), 4)
        if is_long_enough and (is_overlined or (stands_alone and not title[0].isspace())):
            level = levels.setdefault((rule[0], is_overlined), len(levels) + 1)
            shown, start = _REST_MARKUP.sub("", title).strip(), at - 1 if is_overlined else at
            headings.append(Heading(level=level, text=shown, start=start, end=at + 2))
    return Outline(lines, headings)


def distinctive_ids(ids: Iterable[str]) -> dict[str, str]:
    """Return the distinctive ids, each with its family: the `REQ` of `REQ-12`.

    An id is distinctive if nobody is likely to write it without meaning the requirement.
    """
    shaped = (_ID.fullmatch(text) for text in set(ids) if len(text) <= _MAX_ID_LENGTH)
    matches = [match for match in shaped if match and not _COMMON_PREFIX.fullmatch(match["family"])]
    members = Counter(match["family"] for match in matches)

    def is_in_a_series(match: re.Match[str]) -> bool:
        """Whether an id has siblings or zero padding. Only that tells UC7 from EC2."""
        family = match["family"]
        return (
            len(family) > 1
            and family != "INT"
            and (members[family] > 1 or match["number"].startswith("0"))
        )

    return {m[0]: m["family"] for m in matches if m["separator"] or is_in_a_series(m)}


def without_separators(text: str) -> str:
    """Return the text that follows an id, without the colon or dash between the two."""
    return _SEPARATORS.sub("", text, count=1).strip()


def file_stem(path: str) -> str:
    """Return a file's name without its extension. The `.1` of `SRS5.12.1` is not one."""
    return re.sub(r"\.[A-Za-z]\w*$", "", path.rpartition("/")[2])
