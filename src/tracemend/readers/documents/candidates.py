"""A passage that may define a requirement, and the choice among those that share an id."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from tracemend.readers.documents.labels import NORMATIVE, SHALL, Label
from tracemend.readers.documents.outline import Document
from tracemend.readers.tables import Table

HEADING_LAYOUT = "heading"
_STATEMENT_FRAME = re.compile(r"^.{0,200}?\bshall\b")  # `the system shall`, which all share


@dataclass(eq=False)
class Candidate:
    """A heading, paragraph, list item, row or table that has an id in a defining position."""

    document: Document
    blocks: list[int]  # the positions of those that it takes up, its id's first
    layout: str  # equal for those that are written alike, such as rows under the same headers
    table: int = 0  # if it is one of the rows of a table
    label: Label | None = None  # if its id starts a paragraph, list item or row
    part: int = 0  # which of the parts of its first block it starts with
    source: Table | None = None  # if it was read by column
    is_requested: bool = False  # the options ask for its table

    @property
    def id(self) -> str:
        return self.document.id

    @property
    def at(self) -> int:
        return self.blocks[0]

    @property
    def way(self) -> str:
        """How it was found, for display."""
        return "row" if self.source else "paragraph" if self.label else "heading"

    @cached_property
    def text(self) -> str:
        return f"{self.document.title}\n{self.document.body}".strip()

    @cached_property
    def words(self) -> str:
        return " ".join(re.findall(r"\w+", self.text.lower()))

    @cached_property
    def is_normative(self) -> bool:
        """Whether it says "shall" or the like. Of a paragraph, only its own start is asked."""
        if self.label and self.label.rest and not self.document.title and not self.table:
            return bool(NORMATIVE.search(self.label.rest))
        return bool(NORMATIVE.search(self.text))

    @property
    def says_shall(self) -> bool:
        return self.is_normative and bool(SHALL.search(self.text))


def drop_restatements(groups: Collection[Sequence[Candidate]]) -> list[Candidate]:
    """Drop the overviews and matrices that name again what is defined elsewhere.

    A group is a table, or the paragraphs of a section. An id that is defined twice stays twice.
    """
    everything = [candidate for group in groups for candidate in group]
    if len({candidate.id for candidate in everything}) == len(everything):
        return everything
    defined: dict[str, Candidate] = {}
    kept: list[Candidate] = []
    for group in sorted(groups, key=_authority, reverse=True):
        repeats = sum(candidate.id in defined for candidate in group)
        # Among definitions, a repeated id is a mistake. Among repeats, it is an overview.
        is_overview = 2 * repeats > len(group)
        is_descriptive = is_overview and not any(each.is_normative for each in group)
        own = [
            each
            for each in group
            if each.id not in defined
            or not _restates(each, defined[each.id], is_overview and repeats > 1, is_descriptive)
        ]
        kept += own
        for candidate in own:
            defined.setdefault(candidate.id, candidate)
    return kept


def group_by_series(candidates: Iterable[Candidate]) -> dict[str, list[Candidate]]:
    """Group candidates by what their ids have before the first number or the last word."""
    series = defaultdict(list)
    for candidate in candidates:
        series[series_name(candidate.id)].append(candidate)
    return series


def series_name(identifier: str) -> str:
    """Return the `REQ-NAV` of `REQ-NAV-12`, and the `REQ` of `REQ-LOGIN`."""
    name, *number = re.split(r"[-_.]?\d", identifier, maxsplit=1)
    return name if number else identifier.partition("-")[0]


def _authority(group: Sequence[Candidate]) -> tuple[bool, bool, float]:
    """Rank a group by how likely it holds the definitions: headings, then the fullest texts."""
    is_normative = 2 * sum(candidate.is_normative for candidate in group) >= len(group)
    length = sum(len(candidate.words) for candidate in group) / len(group)
    return group[0].layout == HEADING_LAYOUT, is_normative, length


def _has_other_terms(again: Candidate, first: Candidate) -> bool:
    """Whether a statement has a number that another lacks, or few of its words."""
    own, others = (set(_STATEMENT_FRAME.sub("", each.words).split()) for each in (again, first))
    new = own - others
    return any(map(str.isdecimal, new)) or 2 * len(new) > len(own)


def _restates(again: Candidate, first: Candidate, is_overview: bool, is_descriptive: bool) -> bool:
    """Whether a candidate only names again. The flags say what its group is like."""
    is_within = again.words in first.words
    if again.layout != first.layout:
        if again.says_shall and first.says_shall and _has_other_terms(again, first):
            return False
        return is_overview or is_within or not again.is_normative
    is_shorter = is_overview and 2 * len(again.words) < len(first.words)
    is_summary = is_within and again.words != first.words
    return (is_overview and is_summary) or (
        is_descriptive and (first.is_normative or is_shorter or is_summary)
    )
