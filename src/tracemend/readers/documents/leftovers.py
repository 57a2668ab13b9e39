"""Account for what is in no requirement, in a document that is divided by ids."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tracemend.readers.documents.candidates import Candidate
from tracemend.readers.documents.contexts import Context
from tracemend.readers.documents.files import DocumentFile
from tracemend.readers.documents.labels import SHALL
from tracemend.readers.documents.outline import Unread
from tracemend.readers.documents.prose_tables import TableFindings
from tracemend.readers.documents.sections import Sections
from tracemend.readers.documents.structure import Kind, Structure

_ABOUT_THE_DOCUMENT = re.compile(r"(?i)\b(?:requirements?|document|following|specification)\b")


@dataclass(frozen=True, kw_only=True)
class Leftovers:
    """What the finder saw, from which to tell what it left out."""

    structure: Structure
    sections: Sections
    owners: Sequence[int | None]  # for each section, that of the heading whose id it lies under
    contexts: Sequence[Context]
    tables: TableFindings
    found: Sequence[Candidate]
    passed_over: Sequence[Candidate]  # in a defining position, with an id that nothing defines

    def record(self, file: DocumentFile) -> None:
        """Count what was left out, and name each part of it that looks like a requirement."""
        tables = {each.table for each in self.found}
        repeating = {each.table for each in self.tables.candidates if each.id in self._ids} - tables
        passages = {self.sections.of_block[at] for at in self._outside - self.tables.blocks}
        counts = {
            "passages outside any requirement": len(passages),
            "tables that repeat others": len(repeating),
            "rows without text": sum(table in tables for table in self.tables.rows_without_text),
        }
        file.skipped.update(+Counter(counts))
        for table, location in self.tables.rows_without_id:
            if table in tables:
                file.unread.append(
                    Unread(file.name, "a row with text and no id; give it one", location)
                )
        if file.split == "auto":
            file.unread.extend(self._find_unread(file.name))

    @cached_property
    def _ids(self) -> set[str]:
        return {each.id for each in self.found}

    @cached_property
    def _outside(self) -> set[int]:
        """The positions of the blocks with text that is in no requirement."""
        inside = {at for each in self.found for at in each.blocks}
        return {
            at
            for at, block in enumerate(self.structure.blocks)
            if block.kind not in (Kind.HEADING, Kind.BREAK)
            and self.owners[self.sections.of_block[at]] is None
        } - inside

    def _find_unread(self, name: str) -> Iterator[Unread]:
        reported = set(self.tables.blocks)
        for each in filter(self._seems_defined, self.passed_over):
            reported.update(each.blocks)
            reason = "labels a statement, but not as a requirement; write it as the others are"
            yield Unread(name, reason, each.document.location, each.id)
        statements = set(filter(self._is_statement, self._outside - reported))
        # Sound specifications say "shall" in their constraints and overviews, away from the ids.
        if len(statements) <= len(self.found) + len(self.structure.items):
            statements &= {*self._beside_items(), *self._beside_headings()}
        for at in sorted(statements):
            reason = 'says "shall" and has no id, as the requirements have; give it one'
            yield Unread(name, reason, self.structure.location(self.structure.blocks[at]))

    def _seems_defined(self, candidate: Candidate) -> bool:
        """Whether a candidate that was passed over may be a requirement after all."""
        is_owned = self.owners[self.sections.of_block[candidate.at]] is not None
        if is_owned or not candidate.says_shall:
            return False
        context = self.contexts[candidate.at]
        if context is Context.BODY and candidate.label and candidate.label.is_marked:
            return True
        if context in (Context.REFERENCES, Context.WITHDRAWN):
            return False
        if not (number := re.search(r"\d{1,9}$", candidate.id)):
            return False
        before = str(int(number[0]) - 1).zfill(len(number[0]))
        return candidate.id[: number.start()] + before in self._ids  # it is the next of a series

    def _beside_items(self) -> Iterator[int]:
        """Yield the items of the lists in which most items are requirements."""
        starts = {each.at for each in self.found}
        lists: list[list[int]] = []
        open_lists: dict[int, list[int]] = {}  # by level
        for at, block in enumerate(self.structure.blocks):
            depth = 0 if block.kind is Kind.HEADING else block.level
            open_lists = {level: items for level, items in open_lists.items() if level <= depth}
            if block.kind is Kind.LIST_ITEM:
                if depth not in open_lists:
                    lists.append(open_lists.setdefault(depth, []))
                open_lists[depth].append(at)
        for items in lists:
            if 2 * len(starts.intersection(items)) >= len(items):
                yield from items

    def _beside_headings(self) -> Iterator[int]:
        """Yield the blocks under headings most of whose siblings are requirements."""
        sections, siblings = self.sections.all, defaultdict(list)
        around: list[int] = []
        for at, section in enumerate(sections):
            around = [o for o in around if sections[o].heading.level < section.heading.level]
            siblings[tuple(around[-1:])].append(at)
            around.append(at)
        for group in siblings.values():
            if 2 * sum(self.owners[at] == at for at in group) > len(group):
                yield from (block for at in group for block in sections[at].blocks)

    def _is_statement(self, at: int) -> bool:
        """Whether a block says what a product shall do, and neither names an id nor leads in."""
        block = self.structure.blocks[at]
        text = block.full_text
        is_prose = block.kind is not Kind.EXAMPLE and self.contexts[at] is Context.BODY
        if not is_prose or not SHALL.search(text):
            return False
        names_id = not self._ids.isdisjoint(re.findall(r"[\w.-]*\w", text))
        return not (names_id or text.endswith(":") or _ABOUT_THE_DOCUMENT.search(text))
