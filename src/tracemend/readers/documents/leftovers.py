"""Account for what is in no requirement, in a document that is divided by ids."""

import re
from collections import Counter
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
from tracemend.readers.documents.strays import (
    find_numbered_rows,
    find_series_without_ids,
    find_undefined_ids,
)
from tracemend.readers.documents.structure import Kind, Structure

# The subject is the document, as in `Each requirement shall have an id`.
_ABOUT_THE_DOCUMENT = re.compile(
    r"(?i)\b(?:requirements?|documents?|specification)\b[^.]{0,80}\bshall\b|\bfollowing\b"
    r"|\b(?:this|these) (?:requirements|document|specification)"
)
_NOTE_OR_DEFINITION = re.compile(
    r"(?i)^note\b|\bshall (?:\w+ ){1,2}(?:known as|referred to as|called \w+\.|undefined\b)"
)
_BACKGROUND = re.compile(
    r"(?i)\b(?:introduction|purpose|scope|overview|overall|general description|background|context"
    r"|about|summary|assumptions|terms|terminology|conventions|audience|notes?|appendix|annex"
    r"|approvals?|verification|acceptance)\b"
)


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
                    Unread(
                        file.name,
                        "a row with text and no id; give it one",
                        location,
                        is_passage=True,
                    )
                )
        if file.split == "auto":
            file.unread.extend(self._find_unread(file.name))

    def record_undivided(self, file: DocumentFile) -> None:
        """Name the statements that seem to have ids, in a document in which none was found."""
        for stray in find_series_without_ids(self.structure, self.contexts):
            file.unread.append(stray.as_unread(file.name, self.structure))
        file.unread.extend(find_numbered_rows(file.name, self.structure, self.contexts))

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
        named = reported - self.tables.blocks
        for stray in find_undefined_ids(self.structure, self.sections, self.contexts, self.found):
            if stray.at not in named:
                reported.add(stray.at)
                yield stray.as_unread(name, self.structure)
        statements = set(filter(self._is_statement, self._outside - reported))
        # Sound specifications say "shall" in their introductions and overviews.
        if len(statements) <= len(self.found) + len(self.structure.items):
            statements = {at for at in statements if not self._is_background(at)}
        for at in sorted(statements):
            reason = 'says "shall" and has no id, as the requirements have; give it one'
            location = self.structure.location(self.structure.blocks[at])
            yield Unread(name, reason, location, is_passage=True)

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

    def _is_background(self, at: int) -> bool:
        """Whether a block stands in an introduction or the like, away from the requirements."""
        section = self.sections.of_block[at]
        first = self._first_starts.get(section)
        if first is not None:
            return at < first and self.structure.blocks[at].kind is Kind.PARAGRAPH
        return section <= 1 or any(map(_BACKGROUND.search, self.sections.headings_above(section)))

    @cached_property
    def _first_starts(self) -> dict[int, int]:
        """The position of the first requirement in each section that has one."""
        return {self.sections.of_block[each.at]: each.at for each in reversed(self.found)}

    def _is_statement(self, at: int) -> bool:
        """Whether a block says what a product shall do, and neither names an id nor leads in."""
        block = self.structure.blocks[at]
        text = block.full_text
        is_prose = block.kind is not Kind.EXAMPLE and self.contexts[at] is Context.BODY
        if not is_prose or not SHALL.search(text) or _NOTE_OR_DEFINITION.search(text):
            return False
        names_id = not self._ids.isdisjoint(re.findall(r"[\w.-]*\w", text))
        return not (names_id or text.endswith(":") or _ABOUT_THE_DOCUMENT.search(text))
