"""Find the ids that seem to label a statement, in places where the finder takes none."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from tracemend.readers.documents.candidates import Candidate, series_name
from tracemend.readers.documents.contexts import Context
from tracemend.readers.documents.labels import NORMATIVE, SHALL, find_late_ids, is_other_name
from tracemend.readers.documents.outline import Unread, distinctive_ids
from tracemend.readers.documents.sections import Sections
from tracemend.readers.documents.structure import Block, Kind, Structure

# `FR 1`, `Requirement 1` and `001` number a statement, but nobody could cite them as ids.
_LOOSE_LABEL = re.compile(
    r"^\[?(?P<id>(?:[A-Z]{1,4}|Req\.?|Requirement) \d+(?:\.\d+)*|0\d\d+)[\]:.)]*\s+(?=[A-Z-])",
    re.MULTILINE,
)
_ROW_NUMBER = re.compile(r"\d+(?:\.\d+)*\.?")
_OPENING_MARKS = ("[", "(", "<", "{", '"')
_CLOSING_MARKS = ("]", ")", ">", "}", '"')


class Stray(NamedTuple):
    at: int  # the position of its block
    id: str

    def as_unread(self, name: str, structure: Structure) -> Unread:
        reason = "seems to label a statement that was not read; start it with an id like `REQ-1:`"
        location = structure.location(structure.blocks[self.at])
        return Unread(name, reason, location, self.id, may_be_reference=True)


def find_series_without_ids(structure: Structure, contexts: Sequence[Context]) -> Iterator[Stray]:
    """Yield the labels of statements in a file that has no ids, if several are of one series."""
    series: dict[str, dict[str, Stray]] = defaultdict(dict)
    for at, block in enumerate(structure.blocks):
        text = block.full_text
        is_prose = block.kind not in (Kind.EXAMPLE, Kind.HEADING) and contexts[at] is Context.BODY
        if not is_prose or not NORMATIVE.search(text):
            continue
        ids = [each for each in distinctive_ids(find_late_ids(text)) if not is_other_name(each)]
        if SHALL.search(text):
            ids += _LOOSE_LABEL.findall(text)
        for identifier in sorted(ids):
            series[series_name(identifier)].setdefault(identifier, Stray(at, identifier))
    for members in series.values():
        if len(members) > 1:
            yield from members.values()


def find_numbered_rows(
    name: str, structure: Structure, contexts: Sequence[Context]
) -> Iterator[Unread]:
    """Yield the first row of each table that has several statements with only a number."""
    tables = defaultdict(list)
    for at, block in enumerate(structure.blocks):
        is_numbered = block.cells and _ROW_NUMBER.fullmatch(block.cells[0])
        if is_numbered and contexts[at] is Context.BODY and SHALL.search(block.full_text):
            tables[block.table].append(block)
    reason = "a table of statements with numbers and no ids; give them ids, or pass --split row"
    for rows in tables.values():
        if len(rows) > 1:
            yield Unread(name, reason, structure.location(rows[0]))


def find_undefined_ids(
    structure: Structure,
    sections: Sections,
    contexts: Sequence[Context],
    found: Sequence[Candidate],
) -> Iterator[Stray]:
    """Yield the ids of the file's own series that label a statement and were not read."""
    names = sorted({series_name(each.id) for each in found} - {""}, key=len, reverse=True)
    if not names:
        return
    alternatives = "|".join(map(re.escape, names))
    pattern = re.compile(rf"(?<![\w.-])((?i:{alternatives}))[-_. ]?(\d{{1,9}})((?:[-_.]\d+)*)\b")
    # Clauses and other spellings of an id have its series and its first number.
    seen = {_key(match) for each in found if (match := pattern.match(each.id))}
    starts = {each.at for each in found}
    for at, block in enumerate(structure.blocks):
        if contexts[at] is not Context.BODY:
            continue
        text = block.full_text
        new = [match for match in pattern.finditer(text) if _key(match) not in seen]
        if not new or not _is_statement(structure, sections, at):
            continue
        labels = [match for match in new if _is_label(match, block, is_defining=at in starts)]
        if block.kind is Kind.EXAMPLE and not _continues_series(labels, seen):
            continue
        for match in labels:
            if _key(match) not in seen:
                seen.add(_key(match))
                yield Stray(at, match[0])


def _key(match: re.Match[str]) -> tuple[str, int]:
    return match[1].upper(), int(match[2])


def _is_statement(structure: Structure, sections: Sections, at: int) -> bool:
    """Whether a block is normative. A heading is if its section is, and a row if the next is."""
    block = structure.blocks[at]
    end = at + 2 if block.table else at + 1
    if block.kind is Kind.HEADING:
        end = sections.all[sections.of_block[at]].blocks.stop
    return any(NORMATIVE.search(each.full_text) for each in structure.blocks[at:end])


def _is_label(match: re.Match[str], block: Block, *, is_defining: bool) -> bool:
    """Whether an id is set off from the text, unlike one that a sentence cites."""
    before, after = match.string[: match.start()], match.string[match.end() :]
    if after.startswith(":") or block.kind is Kind.HEADING:
        return True
    if is_defining:
        return False  # in a requirement's own statement or row, other ids are references
    is_enclosed = before.endswith(_OPENING_MARKS) and after.startswith(_CLOSING_MARKS)
    starts_sentence = not before or before.endswith((". ", ".\n"))
    return is_enclosed or starts_sentence or match[0] in block.cells


def _continues_series(labels: Sequence[re.Match[str]], seen: Collection[tuple[str, int]]) -> bool:
    """Whether several ids follow on from the requirements, which those of an example do not."""
    keys = set(map(_key, labels))
    return any((name, n - 1) in seen and (name, n + 1) in keys for name, n in keys)
