"""Join a PDF's lines into headings, paragraphs, list items and table rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import pairwise

from tracemend.readers.documents.pdf_lines import BROKEN_WORD, BULLETS, Line
from tracemend.readers.documents.pdf_tables import Cell, PdfTable, find_tables
from tracemend.readers.documents.structure import Kind, Structure

_BULLET = re.compile(rf"[{BULLETS}]\s*|[-*\u2013]\s+(?!\d)|o ")
_ITEM_NUMBER = re.compile(r"(?:\d+(?:\.\d+)*[.)]|\d+(?:\.\d+)+|\(?[a-z]\)|[a-z]\.)\s")
# Unlike `2.5 V`, these hardly start a line by chance.
_ITEM_START = re.compile(r"(?:\d{1,3}|[a-z])[.)] [A-Z]|\d[\d.]* [\[(]?[A-Z]{2,}[-_]")
_FIELD_NAME = re.compile(r"[A-Z][a-z]+(?: [A-Za-z]+){0,2}: ")
_OPEN_ENDINGS = (",", " the", " The", " a", " an", " of", " and", " or")
_SECTION_NUMBER = re.compile(r"(\d+(?:\.\d+)*|[A-Z](?:\.\d+)+)\.?\s+(?![a-z])")
_ID = r"[\[(]?[A-Z][\w.-]{0,60}\d[a-z]?\b[\])]?"
_LEADING_ID = re.compile(_ID)
_CITED_ID = re.compile(rf"{_ID}(?:[,;)]|\.$| [a-z(])")
_CONTENTS_ENTRY = re.compile(r"(?:\.{4}|(?:\. ){3}|…{2}|_{4})[ .]*\t?(?:\d{1,4}|[ivx]+)$")
_SENTENCE_ENDS = tuple(".!?:;。")
_WIDE_CHARACTER = re.compile("[\u3000-\u9fff\uff00-\uffef]")
_BREAK = re.compile(rf"([^\W\d_]{{0,40}}){BROKEN_WORD}(\w{{0,40}})")

_MIN_HEADING_SIZE = 1.12  # times that of the text
_MAX_HEADING_LENGTH = 120
_USUAL_SPACING = 13  # from one baseline to the next, in tenths of the text's size
_LEVELS_PER_SIZE = 10


def make_structure(lines: Sequence[Line], *, may_hyphenate: bool) -> Structure:
    """Return the blocks. `may_hyphenate` says if the PDF's maker is likely to break words."""
    return _Layout(lines, may_hyphenate).make_structure()


class _Layout:
    """What is usual in one document, by which its lines are judged."""

    def __init__(self, lines: Sequence[Line], may_hyphenate: bool) -> None:
        self._lines, self._may_hyphenate = lines, may_hyphenate
        sizes: Counter[float] = Counter()
        spacings: Counter[int] = Counter()
        for above, line in pairwise(lines):
            sizes[above.size] += len(above.text)
            if line.text[0].islower() and 0 < (distance := line.y - above.y) < 3 * line.size:
                spacings[int(10 * distance / line.size + 0.5)] += 1
        sizes[lines[-1].size] += len(lines[-1].text)
        # Tables and notes in small type may have more text than the paragraphs.
        self._text_size = max(size for size, n in sizes.items() if 2 * n >= max(sizes.values()))
        self._spacing = max(spacings, key=spacings.__getitem__, default=_USUAL_SPACING) / 10 + 0.15
        self._sizes = sorted({round(size) for size in sizes}, reverse=True)

    def make_structure(self) -> Structure:
        structure, tables = Structure("page"), 0
        lines: list[Line] = []
        earlier: PdfTable | None = None
        for item in find_tables(self._lines, self._is_heading):
            if isinstance(item, Line):
                lines.append(item)
                continue
            self._add_text(structure, lines)
            if earlier and _lacks_header(item, earlier):
                item.rows.insert(0, earlier.rows[0])
            self._add_table(structure, item, tables := tables + 1)
            lines, earlier = [], item
        self._add_text(structure, lines)
        return structure

    def _add_text(self, structure: Structure, lines: list[Line]) -> None:
        lines = [line for line in lines if not _is_contents_entry(line.text)]
        for first, text in self._join(lines, _right_edges(lines)):
            if self._is_heading(first) and len(text) <= 2 * _MAX_HEADING_LENGTH and text[-1] != ".":
                structure.add(Kind.HEADING, text, first.page, self._heading_level(first))
            elif bullet := _BULLET.match(text):
                structure.add(Kind.LIST_ITEM, text[bullet.end() :], first.page, 1)
            else:
                structure.add(Kind.PARAGRAPH, text, first.page)

    def _add_table(self, structure: Structure, table: PdfTable, number: int) -> None:
        for row in table.rows:
            texts = list(map(self._cell_text, row, table.right_edges))
            if not _is_contents_entry("\t".join(filter(None, texts))):
                page = next(cell[0].page for cell in row if cell)
                structure.add_row(texts, page, number)

    def _cell_text(self, cell: Cell, right_edge: float) -> str:
        if len(cell) < 2:
            return cell[0].text.replace(BROKEN_WORD, "-") if cell else ""
        # A narrow column breaks an id anywhere.
        whole = "".join([line.text for line in cell]).replace(BROKEN_WORD, "-")
        if _LEADING_ID.fullmatch(whole) and not _LEADING_ID.fullmatch(cell[1].text):
            return whole
        paragraphs = self._join(cell, [right_edge] * len(cell), is_cell=True)
        return "\n".join([text for _, text in paragraphs])

    def _join(
        self, lines: list[Line], right_edges: list[float], *, is_cell: bool = False
    ) -> Iterator[tuple[Line, str]]:
        """Yield each paragraph's first line and its text."""
        if not lines:
            return
        first, parts = lines[0], [lines[0].text]
        is_heading = not is_cell and self._is_heading(first)
        for (above, line), edge in zip(pairwise(lines), right_edges, strict=False):
            joint = self._joint(above, line, edge)
            if is_heading and (line.is_bold != above.is_bold or joint == "\n"):
                joint = None
            if joint is None or (
                line.is_bold and joint and not is_cell and self._starts_section(line)
            ):
                yield first, self._mend_words("".join(parts))
                first, parts = line, [line.text]
                is_heading = not is_cell and self._is_heading(first)
            else:
                parts += (joint, line.text)
        yield first, self._mend_words("".join(parts))

    def _joint(self, above: Line, line: Line, right_edge: float) -> str | None:
        """Return what stands between two lines of a paragraph, or None if a new one starts."""
        text, ending = line.text, above.text[-1]
        if ending == BROKEN_WORD:
            return ""
        is_next = 0 < line.y - above.y < self._spacing * line.size
        if is_next and ending.isalpha() and text[:3].isalpha() and text[0].islower():
            return " "  # most lines are of this kind
        if abs(line.size - above.size) > 0.1 * line.size and not text[0].islower():
            return None
        # At the top of a page or a column, there is no distance to go by.
        is_at_top = line.page != above.page or line.y < above.y
        distance = 0 if is_at_top else (line.y - above.y) / line.size
        ends_sentence = ending in _SENTENCE_ENDS
        is_dashed = ending in "-\u2010\u2011/" and above.text[-2:-1].isalnum()
        is_apart = ends_sentence or distance > self._spacing
        if _BULLET.match(text) or (_ITEM_NUMBER if is_apart else _ITEM_START).match(text):
            return None
        if text[0].islower() and distance < (self._spacing if ends_sentence else 2.5):
            return "" if is_dashed else " "
        if distance > self._spacing or (is_at_top and ends_sentence):
            return None
        if _WIDE_CHARACTER.match(text):
            is_full = above.right + 2 * line.size > right_edge
            return ("" if _WIDE_CHARACTER.match(ending) else " ") if is_full else None
        word = (line.right - line.left) * (len(text.partition(" ")[0]) + 2) / len(text)
        would_have_fitted = above.right + 1.1 * word < right_edge
        if would_have_fitted and not above.text.endswith(_OPEN_ENDINGS):
            return None
        if _FIELD_NAME.match(text) and not above.text.endswith(_OPEN_ENDINGS):
            return None
        if is_dashed:
            return ""
        return (
            "\n"
            if _LEADING_ID.match(text) and (ends_sentence or not _CITED_ID.match(text))
            else " "
        )

    def _starts_section(self, line: Line) -> bool:
        return bool(_SECTION_NUMBER.match(line.text)) and self._is_heading(line)

    def _is_heading(self, line: Line) -> bool:
        """Whether a line is large, or bold with a number or an id. `Rationale` in bold is text."""
        text = line.text
        is_large = line.size >= _MIN_HEADING_SIZE * self._text_size
        stands_out = is_large or line.is_bold or (text[0].isdecimal() and text.isupper())
        if not stands_out or len(text) > _MAX_HEADING_LENGTH or text[-1] in ".,;":
            return False
        if is_large:
            return not _BULLET.match(text)
        number = _SECTION_NUMBER.match(text)
        return bool(_LEADING_ID.match(text) or (number and ("." in number[1] or text[-1] != ":")))

    def _heading_level(self, line: Line) -> int:
        """Rank a heading by its size, and then by the depth of its number."""
        number = _SECTION_NUMBER.match(line.text)
        if number:
            depth = number[1].count(".") + 1
        else:
            depth = _LEVELS_PER_SIZE - 1 if _LEADING_ID.match(line.text) else _LEVELS_PER_SIZE
        return self._sizes.index(round(line.size)) * _LEVELS_PER_SIZE + min(depth, _LEVELS_PER_SIZE)

    def _mend_words(self, text: str) -> str:
        return _BREAK.sub(self._mend_word, text) if BROKEN_WORD in text else text

    def _mend_word(self, broken: re.Match[str]) -> str:
        """Drop the hyphen of `require-ment`, and keep that of `real-time` and `REQ-12`."""
        start, end = broken[1].lower(), broken[2].lower()
        words = self._words
        is_joined = start + end in words or (
            self._is_hyphenated and f"{start}-{end}" not in words and not {start, end} <= words
        )
        keeps_hyphen = not (is_joined and broken[2][:1].islower() and broken[1][-1:].islower())
        return broken[1] + "-" * keeps_hyphen + broken[2]

    @cached_property
    def _broken_words(self) -> list[tuple[str, str]]:
        return [
            (
                above.text[:-1].rpartition(" ")[2].lower(),
                re.split(r"\W", line.text, maxsplit=1)[0].lower(),
            )
            for above, line in pairwise(self._lines)
            if above.text[-1] == BROKEN_WORD and line.text[0].islower()
        ]

    @cached_property
    def _words(self) -> set[str]:
        """The words that stand whole in a line."""
        texts = [
            line.text.partition(" ")[2] if above.text[-1] == BROKEN_WORD else line.text
            for above, line in pairwise([self._lines[0], *self._lines])
        ]
        return {word.strip(".,;:()") for word in set(" ".join(texts).lower().split())}

    @cached_property
    def _is_hyphenated(self) -> bool:
        """Whether the program broke words itself, and not only at the hyphens that they had."""
        joined = sum(start + end in self._words for start, end in self._broken_words)
        parted = sum(
            f"{start}-{end}" in self._words or {start, end} <= self._words
            for start, end in self._broken_words
        )
        return joined > 0 or (self._may_hyphenate and not parted)


def _is_contents_entry(text: str) -> bool:
    return text[-1] in "0123456789ivx" and bool(_CONTENTS_ENTRY.search(text[-16:]))


def _lacks_header(table: PdfTable, earlier: PdfTable) -> bool:
    """Whether a table goes on with an earlier one, after a heading or a remark between its rows."""
    first, last = table.rows[0], earlier.rows[-1]
    if len(first) != len(last) or not all((*first[:2], *last[:2], earlier.rows[0][0])):
        return False
    has_id = [bool(_LEADING_ID.match(row[0][0].text)) for row in (first, last, earlier.rows[0])]
    return has_id == [True, True, False] and abs(first[1][0].left - last[1][0].left) < 1.5


def _right_edges(lines: list[Line]) -> list[float]:
    """Return, for each line, how far the text of its column reaches."""
    edges: list[float] = []
    start = 0
    for at, line in enumerate(lines, 1):
        if at == len(lines) or lines[at].page != line.page or lines[at].y < line.y - line.size:
            column = lines[start:at]
            # Where all lines are short, none of them is full.
            least = min([each.left for each in column]) + 15 * line.size
            edges += [max(least, *[each.right for each in column])] * len(column)
            start = at
    return edges
