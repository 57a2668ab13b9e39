"""Divide a document at its headings: at those with ids, or at all of them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from tracemend.readers.documents.labels import NORMATIVE
from tracemend.readers.documents.outline import (
    TO_ASCII_PUNCTUATION,
    AnchorGenerator,
    Document,
    distinctive_ids,
    heading_paths,
    without_separators,
)
from tracemend.readers.documents.structure import Block, Kind, Structure

# The id starts a heading, perhaps after `3.1` or `Requirement`, or ends it in brackets.
_ID_WORD = r"(?P<id>[A-Z][\w.-]{0,80}\d[A-Za-z]?)"
_LEADING_ID = re.compile(
    r"[\u2190-\u2bff\ufe0f\U0001f000-\U0001faff ]{0,6}"
    r"(?:(?:\d[\d.]*\)?|[A-Z](?:\.\d+)+\.?(?=\s+\[?[A-Z]{2,}[-_][\w-]*\d))\s+)?"
    r"(?:(?i:(?:(?:non-?)?functional )?(?:requirement|use case|user story|test case)(?: id)?):?\s+"
    rf"|ID:\s+)?[\[(]?{_ID_WORD}(?![.-]?[A-Za-z0-9_])[\])]?",
    re.ASCII,
)
_TRAILING_ID = re.compile(rf"[\[({{\uff08]#?{_ID_WORD}[\])}}\uff09]$", re.ASCII)
_APPENDIX = re.compile(r"(?i:appendix|annexe?|anhang|anexo|attachment)\s+([A-Z])\b")
_LETTERED = re.compile(r"([A-Z])([.-])\d")
_APPENDIX_LETTERS = "ABCDEFGH"
_TOP = Block(Kind.HEADING, "", start=0, end=0, place=1)


class Section(NamedTuple):
    """A heading with what follows it, up to the next heading."""

    heading: Block
    blocks: range  # positions in `Structure.blocks`, the heading's included
    lines: range  # without those of the heading


class Sections:
    """A document's sections. The first is what stands above all headings."""

    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        blocks = structure.blocks
        edges = [(at, block) for at, block in enumerate(blocks) if block.kind is Kind.HEADING]
        end = len(blocks), _TOP._replace(start=len(structure.lines))
        self.all = [
            Section(heading, range(at, next_at), range(heading.end, below.start))
            for (at, heading), (next_at, below) in pairwise([(0, _TOP), *edges, end])
        ]
        self.of_block = [at for at, section in enumerate(self.all) for _ in section.blocks]
        # For each section, the headings from the outermost down to its own.
        self.paths = [(), *heading_paths((heading.level, heading.text) for _, heading in edges)]
        self._appendix_letters = {
            found[1] for _, heading in edges if (found := _APPENDIX.match(heading.text))
        }

    def split_by_heading(self, name: str, skipped: Counter[str]) -> list[Document]:
        """Return a document for each heading, with an id like `spec.md#login`."""
        preamble, *sections = self.all
        if not sections:
            return []
        documents, anchors = [], AnchorGenerator()
        if self._has_text(preamble):
            documents.append(self._make_document(name, "", _TOP, preamble.lines))
        next_levels = [section.heading.level for section in sections[1:]] + [0]
        for section, below, path in zip(sections, next_levels, self.paths[1:], strict=True):
            heading = section.heading
            identifier = f"{name}#{anchors.generate(heading.text)}"
            if below > heading.level and not self._has_text(section):
                skipped["headings that only group others"] += 1
            else:
                document = self._make_document(identifier, heading.text, heading, section.lines)
                documents.append(document._replace(headings=path[:-1]))
        return documents

    def heading_ids(self) -> dict[int, tuple[str, str]]:
        """Return the id and the title of each heading that has an id, by its section."""
        found = {}
        for at, section in enumerate(self.all):
            text = section.heading.text.translate(TO_ASCII_PUNCTUATION)
            found[at] = list(filter(None, [_LEADING_ID.match(text), _TRAILING_ID.search(text)]))
        words = (match["id"] for matches in found.values() for match in matches)
        # Without a separator, only capitals set UC7 apart from a name such as Vector3.
        ids = distinctive_ids(word for word in words if word[:-1].isupper() or not word.isalnum())
        # `UC7A` beside `UC8` is an id, while `WI2S` and `WI2C` are abbreviations.
        plain = {family for word, family in ids.items() if not word[-1].isupper()}
        ids = {
            word: family for word, family in ids.items() if family in plain or not word.isalnum()
        }
        places = [(at, match) for at, matches in found.items() for match in reversed(matches)]
        numbers = self.outline_numbers(
            (match["id"], self._is_normative(at))
            for at, match in places
            if _LETTERED.match(match["id"])
        )
        return {
            at: (match["id"], _title_without_id(match, self.all[at].heading.text))
            for at, match in places
            if match["id"] in ids and match["id"] not in numbers
        }

    def outline_numbers(self, labels: Iterable[tuple[str, bool]]) -> set[str]:
        """Return those of these ids that number an appendix, as `B.1` does.

        Each comes with whether its text is normative, which `F.1 Login` needs to be an id.
        """
        series = defaultdict(list)
        for identifier, is_normative in labels:
            if found := _LETTERED.match(identifier):
                series[found[1], found[2]].append((identifier, is_normative))
        numbers: set[str] = set()
        for (letter, separator), members in series.items():
            is_named, is_dotted = letter in self._appendix_letters, separator == "."
            is_descriptive = 2 * sum(is_normative for _, is_normative in members) < len(members)
            is_likely = is_named or (is_dotted and letter in _APPENDIX_LETTERS)
            if (is_named and is_dotted) or (is_likely and is_descriptive):
                numbers.update(identifier for identifier, _ in members)
        return numbers

    def owners(self, ids: dict[int, tuple[str, str]]) -> list[int | None]:
        """Return, for each section, the section of the requirement that it opens or lies under."""
        owners: list[int | None] = []
        around: list[int] = []
        for at, section in enumerate(self.all):
            around = [o for o in around if self.all[o].heading.level < section.heading.level]
            # `REQ-12 Rationale` under `REQ-12 Login` is a part of it.
            if at in ids and all(ids[at][0] != ids[outer][0] for outer in around):
                around.append(at)
            owners.append(around[-1] if around else None)
        return owners

    def headings_above(self, at: int) -> Sequence[str]:
        """Return a section's heading and those above it, but not the document's title."""
        has_title = all(other.heading.level > self.all[1].heading.level for other in self.all[2:])
        return self.paths[at][int(has_title) :]

    def split_by_id(self, ids: dict[int, tuple[str, str]]) -> dict[int, Document]:
        """Return the requirement of each of these headings, by its section."""
        owned: dict[int, list[int]] = {}
        for at, (section, owner) in enumerate(zip(self.all, self.owners(ids), strict=True)):
            if owner == at:
                owned[at] = list(section.lines)
            elif owner is not None:
                owned[owner] += range(section.heading.start, section.lines.stop)
        return {
            at: self._make_document(*ids[at], self.all[at].heading, lines)
            for at, lines in owned.items()
        }

    def _has_text(self, section: Section) -> bool:
        return any(self._structure.lines[at].strip() for at in section.lines)

    def _is_normative(self, at: int) -> bool:
        section = self.all[at]
        lines = self._structure.lines[section.heading.start : section.lines.stop]
        return any(map(NORMATIVE.search, lines))

    def _make_document(
        self, name: str, title: str, heading: Block, numbers: Sequence[int]
    ) -> Document:
        """Join these lines. Those of a nested requirement are blank, to keep the line numbers."""
        lines = self._structure.lines
        own = {at: lines[at] for at in numbers if lines[at].strip()}
        first, last = min(own, default=heading.start), max(own, default=-1)
        document = Document(
            id=name,
            title=title,
            body="\n".join(own.get(at, "") for at in range(first, last + 1)),
            line=first + 1 if self._structure.has_file_lines else None,
            location=self._structure.location(heading),
        )
        return self._structure.with_pictures(
            document, [*range(heading.start, heading.end), *numbers]
        )


def _title_without_id(match: re.Match[str], heading: str) -> str:
    return without_separators(heading[: match.start()] + heading[match.end() :])
