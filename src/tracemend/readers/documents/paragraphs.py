"""Find the requirements that start with an id: paragraphs, list items and rows without headers."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tracemend.readers.documents.candidates import Candidate
from tracemend.readers.documents.contexts import lead_in_context
from tracemend.readers.documents.labels import (
    NORMATIVE,
    SHALL,
    Label,
    read_label,
    split_at_labels,
    split_at_late_labels,
)
from tracemend.readers.documents.outline import Document
from tracemend.readers.documents.structure import Block, Kind, Structure

_MAX_TITLE_LENGTH = 80
_SECTION_NUMBER = re.compile(r"\d+(?:\.\d+)+\.?\s+[A-Z][a-z]{2}")
_ROW_NUMBER = re.compile(r"[\d.]*")


class Part(NamedTuple):
    """A block, a table cell, or the lines of a paragraph from one label to the next."""

    at: int  # the position of its block
    number: int  # among the parts of that block
    line: int
    text: str
    label: Label | None


@dataclass
class _Passage:
    first: Part
    label: Label
    block: Block
    texts: list[tuple[int, str]]  # each with its line
    blocks: list[int]
    heading: int  # the position of the one above it


def split_into_parts(structure: Structure) -> list[Part]:
    parts: list[Part] = []
    for at, block in enumerate(structure.blocks):
        if block.kind is Kind.ROW:
            parts += _row_parts(structure, at, block)
        elif block.kind in (Kind.PARAGRAPH, Kind.LIST_ITEM):
            parts += _paragraph_parts(at, block)
        else:
            parts.append(Part(at, 0, block.start, block.text, None))
    return parts


def split_at_late_ids(structure: Structure) -> list[Part]:
    """Return the parts of a document whose ids follow their statements or titles, if it is one.

    Such ids more often cite another document. Then they repeat, or the text does not say "shall".
    """
    parts: list[Part] = []
    for at, block in enumerate(structure.blocks):
        is_prose = block.kind in (Kind.PARAGRAPH, Kind.LIST_ITEM)
        pieces = split_at_late_labels(block.text) if is_prose else [(0, block.full_text, None)]
        for number, (above, text, label) in enumerate(pieces):
            parts.append(Part(at, number, block.start + above, text, label))
    labels = [part.label for part in parts if part.label]
    statements = sum(bool(SHALL.search(label.rest)) for label in labels)
    return parts if 2 * statements > len({label.id for label in labels}) == len(labels) > 1 else []


def find_passages(
    structure: Structure,
    parts: list[Part],
    taken: Collection[int],
    chosen: Collection[tuple[int, int]] | None = None,
) -> list[Candidate]:
    """Return a candidate for each label, or for those that are `chosen` by block and part.

    Its text runs to the next, to a heading, to a block that is `taken`, or to the end of the list
    item or table that it is in.
    """
    passages: list[_Passage] = []
    nested: list[_Passage] = []  # those that are still open, the innermost last
    heading = -1
    for part in parts:
        block = structure.blocks[part.at]
        heading = part.at if block.kind is Kind.HEADING else heading
        if block.kind in (Kind.HEADING, Kind.BREAK) or part.at in taken:
            nested.clear()
            continue
        label = part.label if chosen is None or (part.at, part.number) in chosen else None
        if not (label or structure.is_word) and _is_typed_heading(block):
            nested.clear()
        while nested and _ends(structure, nested[-1], part):
            nested.pop()
        if label and nested and _repeats_title(nested[-1], label):
            nested[-1].texts.append((part.line, label.rest))
        elif label:
            if _introduces_next(structure, part.at, label):
                block = block._replace(level=block.level - 1)
            while nested and not _holds(structure, nested[-1].block, block):
                nested.pop()
            text = _text_after_id(structure, part, label)
            passages.append(_Passage(part, label, block, [(part.line, text)], [], heading))
            nested.append(passages[-1])
        elif nested:
            nested[-1].texts.append((part.line, part.text))
        if nested:
            nested[-1].blocks.append(part.at)
    counts = Counter(passage.heading for passage in passages)
    return [_make_candidate(structure, each, counts[each.heading] == 1) for each in passages]


def _paragraph_parts(at: int, block: Block) -> Iterator[Part]:
    """Yield a paragraph's parts. After a line such as `Depends on:`, the ids are references."""
    is_led_in = False
    for number, (above, text) in enumerate(split_at_labels(block.text)):
        yield Part(at, number, block.start + above, text, None if is_led_in else read_label(text))
        last_line = text.rpartition("\n")[2]
        is_led_in |= last_line.endswith(":") and bool(lead_in_context(last_line))


def _row_parts(structure: Structure, at: int, row: Block) -> Iterator[Part]:
    """Yield a row's paragraphs. Further right than a row's number or name, an id is a reference."""
    cells = row.cells if structure.has_file_lines else structure.lines[row.start : row.end]
    first = 0
    if len(cells) > 2 and not read_label(cells[0].strip()):
        is_numbered = _ROW_NUMBER.fullmatch(cells[0].strip()) and cells[0].strip()
        has_statement = any(map(NORMATIVE.search, cells[2:])) and len(cells[1].split()) == 1
        first = int(bool(is_numbered or has_statement))
    # A table of one column is a frame around ordinary paragraphs.
    is_frame = len(cells) == 1
    number = 0
    for column, cell in enumerate(cells[first:]):
        for text in filter(None, map(str.strip, cell.split("\n"))):
            may_define = is_frame or (number == 0 and column == 0)
            yield Part(at, number, row.start, text, read_label(text) if may_define else None)
            number += 1


def _ends(structure: Structure, passage: _Passage, part: Part) -> bool:
    opening, block = passage.block, structure.blocks[part.at]
    if opening.kind is Kind.ROW:
        # Markup has no merged cells, by which a row would go on in the next.
        is_other_row = structure.has_file_lines and part.at != passage.first.at
        return block.table != opening.table or is_other_row
    if structure.unit != "line" or part.at == passage.first.at:
        return False  # Word and PDF do not show where a list item ends
    is_next_item = block.kind is Kind.LIST_ITEM and block.level == opening.level
    return block.level < opening.level or is_next_item


def _introduces_next(structure: Structure, at: int, label: Label) -> bool:
    """Whether a list item's text follows it without being indented, as under `- ID: REQ-1`."""
    block, *below = structure.blocks[at : at + 2]
    if block.kind is not Kind.LIST_ITEM or not below:
        return False
    is_next_item = below[0].kind is Kind.LIST_ITEM and below[0].level == block.level
    if below[0].level >= block.level and not is_next_item:
        return False
    if label.rest.endswith(":") or (label.field and not label.rest):
        return True
    is_title = _is_title(label.rest) and not NORMATIVE.search(label.rest)
    return is_title and below[0].kind is Kind.PARAGRAPH and bool(NORMATIVE.search(below[0].text))


def _is_typed_heading(block: Block) -> bool:
    """Whether a paragraph such as `5.4 Alarms` stands for a heading."""
    is_numbered = block.kind is Kind.PARAGRAPH and _SECTION_NUMBER.match(block.text)
    return bool(is_numbered) and _is_title(block.text) and not NORMATIVE.search(block.text)


def _holds(structure: Structure, outer: Block, inner: Block) -> bool:
    return structure.unit == "line" and outer.kind is not Kind.ROW and inner.level > outer.level


def _repeats_title(passage: _Passage, label: Label) -> bool:
    """Whether a label goes on with the requirement above it, as `REQ-1 Rationale: …` does."""
    if label.id != passage.label.id:
        return False
    is_after_title = len(passage.texts) == 1 and _is_title(passage.label.rest)
    return not NORMATIVE.search(label.rest) or is_after_title


def _text_after_id(structure: Structure, part: Part, label: Label) -> str:
    """Return a label's text. Stored decisions on Word's `REQ-1:Text` cover it with the id."""
    first_word = "".join(part.text.split()[:1]).strip("[]():.")
    is_joined = first_word.startswith(label.id) and len(first_word) > len(label.id)
    return part.text if is_joined and structure.is_word else label.rest


def _is_title(text: str) -> bool:
    is_sentence = text.endswith((".", ":"))
    return len(text) <= _MAX_TITLE_LENGTH and not is_sentence


def _make_candidate(structure: Structure, passage: _Passage, is_alone: bool) -> Candidate:
    first, block = passage.first, passage.block
    texts = [pair for pair in passage.texts if pair[1]]
    title = _heading_above(structure, passage) if is_alone else ""
    may_be_title = not title and len(texts) > 1 and _is_title(texts[0][1])
    if may_be_title and (structure.is_word or not NORMATIVE.search(texts[0][1])):
        title = texts.pop(0)[1]
    body, line = "\n".join(text for _, text in texts), None
    if structure.has_file_lines:
        body, line = _join_on_their_lines(texts), (texts[0][0] if texts else first.line) + 1
    place = block._replace(place=first.line + 1) if structure.has_file_lines else block
    return Candidate(
        Document(passage.label.id, title, body, line, structure.location(place)),
        blocks=passage.blocks,
        layout=f"row of {len(block.cells)}" if block.table else block.kind.name,
        table=block.table,
        label=passage.label,
        part=first.number,
    )


def _heading_above(structure: Structure, passage: _Passage) -> str:
    """Return the heading that a line such as `ID: REQ-1` stands right under."""
    above = structure.blocks[max(passage.first.at - 1, 0)]
    is_field = not passage.label.rest or passage.label.field.rstrip().endswith(":")
    is_under_heading = above.kind is Kind.HEADING and passage.first.number == 0
    return above.text if is_field and is_under_heading and structure.unit == "line" else ""


def _join_on_their_lines(texts: list[tuple[int, str]]) -> str:
    """Join texts with the blank lines between them, so that an id in them is found on its line."""
    joined: list[str] = []
    end = texts[0][0] if texts else 0
    for line, text in texts:
        joined += [""] * (line - end) + [text]
        end = max(line, end) + text.count("\n") + 1
    return "\n".join(joined)
