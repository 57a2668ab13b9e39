"""The plain structure that every prose format is read into: blocks of text with their places."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from itertools import zip_longest
from typing import Literal, NamedTuple

from tracemend.core.errors import quoted
from tracemend.readers.documents.labels import read_label
from tracemend.readers.documents.outline import Document


class Kind(Enum):
    HEADING = auto()
    PARAGRAPH = auto()
    LIST_ITEM = auto()  # only its first paragraph; what follows in it are deeper blocks
    ROW = auto()
    EXAMPLE = auto()  # code or sample text, in which an id defines nothing
    BREAK = auto()  # such as a horizontal rule: it ends the requirement of a paragraph


class Block(NamedTuple):
    """One heading, paragraph, list item, table row or example."""

    kind: Kind
    text: str  # as it is shown, without markup or bullet; a line break is a newline
    start: int  # it takes up `Structure.lines[start:end]`
    end: int
    place: int  # the number of its line, page or paragraph
    level: int = 0  # a heading's level, from 1; for other blocks, how many lists or quotes hold it
    cells: Sequence[str] = ()  # of a row
    table: int = 0  # the number of a row's table, from 1

    @property
    def full_text(self) -> str:
        """Its text or, for a row, that of its cells."""
        return "\n".join(filter(None, self.cells)) or self.text


@dataclass
class Structure:
    """A document's blocks in reading order, and the lines from which requirements get their text.

    A markup format gives its own lines and blocks. Other formats call the `add` methods.
    """

    unit: Literal["line", "page", "paragraph"]  # what a block's place counts
    lines: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    has_file_lines: bool = False  # whether `lines` are numbered as those of the file are
    items: list[Document] = field(default_factory=list)  # requirements that directives declare
    includes: list[tuple[int, str]] = field(default_factory=list)  # each line and file name
    faults: list[tuple[int, str]] = field(default_factory=list)  # markup that hides requirements
    pictures: dict[int, list[str]] = field(default_factory=dict)  # digests, by the line of each

    @property
    def is_word(self) -> bool:
        """Whether it is a Word file's. Stored decisions fix how those are put into words."""
        return self.unit == "paragraph"

    def add(self, kind: Kind, text: str, place: int, level: int = 0) -> None:
        """Add anything but a row. Empty text gives a blank line and no block."""
        if text.strip():
            shown = " ".join(text.split()) if kind is Kind.HEADING else text.strip()
            at = len(self.lines)
            self.blocks.append(Block(kind, shown, at, at + 1, place, level))
        self.lines.append(text)

    def add_row(
        self, cells: Sequence[str | None], place: int, table: int, *, continues: bool = False
    ) -> None:
        """Add a table's row. A cell is None if the one to its left spans it.

        A row that `continues` is joined to the one above, as when its first cell is merged upwards,
        unless each has an id.
        """
        start = len(self.lines)
        self.lines += [cell for cell in cells if cell is not None]
        texts = [(cell or "").strip() for cell in cells]
        above_cells = (
            self.blocks[-1].cells if self.blocks and self.blocks[-1].table == table else ()
        )
        has_text_first = above_cells and not read_label(above_cells[0])
        if continues and has_text_first and any(map(_are_two_ids, above_cells, texts)):
            texts[0] = texts[0] or above_cells[0]  # it names a group of requirements
        elif continues and above_cells:
            above = self.blocks.pop()
            start, place = above.start, above.place
            texts = ["\n".join(filter(None, pair)) for pair in zip_longest(above.cells, texts)]
        self.blocks.append(Block(Kind.ROW, "", start, len(self.lines), place, 0, texts, table))

    def with_pictures(self, document: Document, lines: Iterable[int]) -> Document:
        """Add the digests of the pictures on these lines, so that a changed one is noticed."""
        if not self.pictures:
            return document
        digests = " ".join(digest for at in lines for digest in self.pictures.get(at, ()))
        attributes = [*document.attributes, ("pictures", digests)]
        return document._replace(attributes=attributes) if digests else document

    def lines_of(self, positions: Iterable[int]) -> Iterator[int]:
        """Yield the lines of the blocks at these positions, with the blank ones after each."""
        for at in dict.fromkeys(positions):
            is_last = at + 1 == len(self.blocks)
            end = len(self.lines) if is_last else self.blocks[at + 1].start
            yield from range(self.blocks[at].start, end)

    def location(self, block: Block) -> str:
        """Return a block's place for messages. Word shows no numbers of paragraphs."""
        if self.is_word and block.kind is Kind.HEADING:
            return f"heading {quoted(block.text)}"
        return f"{self.unit} {block.place}"


def _are_two_ids(upper: str, lower: str) -> bool:
    labels = [read_label(upper), read_label(lower)]
    return upper != lower and all(label and not label.rest for label in labels)
