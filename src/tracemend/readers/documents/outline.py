"""Split a text with headings into documents, and recognise the ids of requirements."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from tracemend.core.errors import quoted

# Words, then numbers: REQ-12, SRS_4.2, SYS-NAV-003b, UC7.
_ID = re.compile(
    r"(?P<family>[A-Za-z][A-Za-z0-9]*?(?:[-_.][A-Za-z][A-Za-z0-9]*?)*)"
    r"(?P<separator>[-_.]?)(?P<number>[0-9]+(?:[-_.][0-9]+)*[A-Za-z]?)"
)
# Standards, technologies and the parts of any text are numbered in the same way.
_COMMON_PREFIX = re.compile(
    r"(?i:utf|ucs|latin|windows|iso|iec|ieee|rfc|pep|cve|cwe|sha|crc|aes|rsa|pkcs|tlsv?|sslv?|http"
    r"|ipv|oauth|x|v|u?int|float|python|java|gpt|covid)"
    r"|(?![A-Z]{2})(?i:version|release|chapter|section|part|page|step|phase|level|figure|table"
    r"|example|file|doc|day|week|sprint)"  # in capitals, these are somebody's prefix
)
_MAX_ID_LENGTH = 80

# The id starts a heading, perhaps after `3.1` or `Requirement`, or ends it in brackets.
_ID_WORD = r"(?P<id>[A-Z][\w.-]*\d[A-Za-z]?)"
_LEADING_ID = re.compile(
    rf"(?:\d[\d.]*\)?\s+)?(?:(?i:requirement|use case):?\s+)?"
    rf"[\[(]?{_ID_WORD}(?![.-]?[A-Za-z0-9_])[\])]?",
    re.ASCII,
)
_TRAILING_ID = re.compile(rf"[\[({{]#?{_ID_WORD}[\])}}]$", re.ASCII)
ID_SEPARATORS = " \xa0\t:\uff1a.-\u2013\u2014"
# Word processors swap these in as people type.
_TO_ASCII_PUNCTUATION = str.maketrans("\u2010\u2011\u2013\xa0", "--- ")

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


class Unread(NamedTuple):
    """A file, folder or passage that may hold a requirement, and was not read as one."""

    path: str  # within the input, as a document's id has it
    reason: str  # such as `a scanned PDF, which has no text`
    location: str | None = None  # such as `line 12`; None for a whole file or folder
    id: str | None = None  # of the requirement that it seems to be
    is_repeat: bool = False  # another requirement has its id


class Heading(NamedTuple):
    level: int  # lower for the outer ones
    text: str
    start: int  # it takes up `lines[start:end]`
    end: int


_NO_HEADING = Heading(level=0, text="", start=0, end=0)


@dataclass(frozen=True)
class Outline:
    """A text's lines and headings, whatever its format."""

    lines: Sequence[str]
    headings: Sequence[Heading]
    has_line_numbers: bool = True  # a Word file has paragraphs, which nobody counts

    def split_by_id(self, skipped: Counter[str]) -> list[Document]:
        """Return a document for each heading with an id, or none if the ids are incidental."""
        labels = self._heading_ids()
        owners = self._owners(labels)
        is_incidental = len(labels) < 2 and 3 * sum(o is not None for o in owners) < len(owners)
        if not labels or is_incidental:
            return []
        preamble, *passages = self._passages()
        owned: dict[int, list[int]] = {}
        outside = [preamble]
        for at, (heading, owner) in enumerate(zip(self.headings, owners, strict=True)):
            if owner is None:
                outside.append(passages[at])
            elif owner == at:
                owned[at] = list(passages[at])
            else:
                owned[owner] += range(heading.start, passages[at].stop)
        skipped["passages outside any requirement"] += sum(map(self._has_text, outside))
        return [self._make_document(*labels[at], self.headings[at], owned[at]) for at in owned]

    def split_by_heading(self, name: str, skipped: Counter[str]) -> list[Document]:
        """Return a document for each heading, with an id like `spec.md#login`."""
        if not self.headings:
            return []
        preamble, *passages = self._passages()
        documents, anchors = [], AnchorGenerator()
        if self._has_text(preamble):
            documents.append(self._make_document(name, "", _NO_HEADING, preamble))
        next_levels = [heading.level for heading in self.headings[1:]] + [0]
        for heading, passage, below in zip(self.headings, passages, next_levels, strict=True):
            slug = anchors.generate(heading.text)
            if below > heading.level and not self._has_text(passage):
                skipped["headings that only group others"] += 1
            else:
                documents.append(
                    self._make_document(f"{name}#{slug}", heading.text, heading, passage)
                )
        return documents

    def _heading_ids(self) -> dict[int, tuple[str, str]]:
        """Return the id and the title of each heading that has an id, by its position."""
        found = {}
        for at, heading in enumerate(self.headings):
            text = heading.text.translate(_TO_ASCII_PUNCTUATION)
            found[at] = list(filter(None, [_LEADING_ID.match(text), _TRAILING_ID.search(text)]))
        words = (match["id"] for matches in found.values() for match in matches)
        # Without a separator, only capitals set UC7 apart from a name such as Vector3.
        ids = distinctive_ids(word for word in words if word[:-1].isupper() or not word.isalnum())
        return {
            at: (match["id"], _title_without_id(match, self.headings[at].text))
            for at, matches in found.items()
            for match in reversed(matches)
            if match["id"] in ids
        }

    def _owners(self, labels: dict[int, tuple[str, str]]) -> list[int | None]:
        """Return, for each heading, the requirement that it opens or lies under."""
        owners: list[int | None] = []
        around: list[int] = []
        for at, heading in enumerate(self.headings):
            around = [outer for outer in around if self.headings[outer].level < heading.level]
            # `REQ-12 Rationale` under `REQ-12 Login` is a part of it.
            if at in labels and all(labels[at][0] != labels[outer][0] for outer in around):
                around.append(at)
            owners.append(around[-1] if around else None)
        return owners

    def _passages(self) -> list[range]:
        """Return the lines before the first heading, and those from each heading to the next."""
        edges = [_NO_HEADING, *self.headings, _NO_HEADING._replace(start=len(self.lines))]
        return [range(above.end, below.start) for above, below in pairwise(edges)]

    def _has_text(self, lines: Sequence[int]) -> bool:
        return any(self.lines[at].strip() for at in lines)

    def _make_document(
        self, name: str, title: str, heading: Heading, lines: Sequence[int]
    ) -> Document:
        """Join these lines. Those of a nested requirement are blank, to keep the line numbers."""
        own = {at: self.lines[at] for at in lines if self.lines[at].strip()}
        first, last = min(own, default=heading.start), max(own, default=-1)
        body = "\n".join(own.get(at, "") for at in range(first, last + 1))
        if self.has_line_numbers:
            line, location = first + 1, f"line {heading.start + 1}"
        else:
            line, location = None, f"heading {quoted(heading.text)}"
        return Document(id=name, title=title, body=body, line=line, location=location)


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
        return len(family) > 1 and (members[family] > 1 or match["number"].startswith("0"))

    return {m[0]: m["family"] for m in matches if m["separator"] or is_in_a_series(m)}


def file_stem(path: str) -> str:
    """Return a file's name without its extension. The `.1` of `SRS5.12.1` is not one."""
    return re.sub(r"\.[A-Za-z]\w*$", "", path.rpartition("/")[2])


def _title_without_id(match: re.Match[str], heading: str) -> str:
    return (heading[: match.start()] + heading[match.end() :]).lstrip(ID_SEPARATORS).strip()
