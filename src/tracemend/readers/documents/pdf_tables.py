"""Find a PDF's tables from where its lines stand. Programs draw a table cell after cell."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from tracemend.readers.documents.pdf_lines import BROKEN_WORD, Line

Cell: TypeAlias = list[Line]

# What stands before a tab stop in a list, a heading or a labelled paragraph.
_NUMBER = re.compile(r"\(?(?:\d[\d.]*|[A-Z](?:\.\d+)+|[A-Za-z]|[ivxIVX]{2,4})[.)]?|[^\w\s]")
_LABEL = re.compile(r"(?:[\d.]+ )?[\[(]?[A-Z][\w.-]*\d[a-z]?[\])]?[.:]?")
_LIST_MARK = re.compile(r"\(?(?:\d{1,3}|[A-Za-z]|[ivx]{2,4})[.)]|\d+(?:\.\d+)+\.?|o|[^\w\s]")
_CROWDED_NUMBER = re.compile(r"\d{2,3}[.)](?=[\[A-Z])")  # it leaves no room before its tab stop
_STATEMENT = re.compile(rf"(?:{_LABEL.pattern})(?:\s\S+){{3}}")
_MAX_LINES_BETWEEN_ROWS = 2


class PdfTable(NamedTuple):
    rows: list[list[Cell]]  # all of one length
    right_edges: list[float]  # of each column's text


def find_tables(
    lines: Sequence[Line], is_heading: Callable[[Line], bool]
) -> Iterator[Line | PdfTable]:
    """Yield the tables and the lines between them. A label and its text become one line."""
    rows: list[list[Cell]] = []
    between: list[Line] = []  # since the last row, and perhaps still in the table
    for item in _find_rows(_join_list_marks(lines)):
        if isinstance(item, list) and _is_labelled_text(item, rows, between, is_heading):
            (label,), (first, *rest) = item
            yield from (*_make_tables(rows), *between, _join(label, first), *rest)
            rows, between = [], []
        elif isinstance(item, list):
            if rows and not between and _words(item) == _words(rows[0]):
                continue  # the header, repeated on a new page
            if between and (item[0][0].text == rows[0][0][0].text or not _fits(item, rows)):
                yield from (*_make_tables(rows), *between)
                rows, between = [], []
            rows += [[between], item] if between else [item]
            between = []
        elif not rows:
            yield item
        elif not between and _is_rest_of_cell(item, rows) and not is_heading(item):
            if len(rows[-1]) > 1:
                rows.append([[]])
            rows[-1][0].append(item)
        elif len(between) < _MAX_LINES_BETWEEN_ROWS and _is_in_table(
            item, rows, between, is_heading
        ):
            between.append(item)
        else:
            yield from (*_make_tables(rows), *between, item)
            rows, between = [], []
    yield from (*_make_tables(rows), *between)


def _join_list_marks(lines: Sequence[Line]) -> Iterator[Line]:
    """Join a bullet or a number to the text beside it, unless a third cell follows them."""
    at = 0
    while at < len(lines):
        line, at = lines[at], at + 1
        if line.text[0].isdecimal() and (number := _CROWDED_NUMBER.match(line.text)):
            line = line._replace(text=f"{number[0]} {line.text[number.end() :]}")
        if len(line.text) < 12 and at < len(lines) and _LIST_MARK.fullmatch(line.text):
            text = lines[at]
            after = (each for each in lines[at + 1 : at + 9] if abs(each.left - text.left) > 1)
            third = next(after, line)
            is_row = third.left > text.right and abs(third.y - text.y) < 2 * text.size
            is_level = abs(text.y - line.y) < 0.3 * text.size and text.page == line.page
            if is_level and 0 < text.left - line.right < 4 * text.size and not is_row:
                line, at = _join(line, text), at + 1
        yield line


def _join(label: Line, line: Line) -> Line:
    # A number is not part of the text, so how far it stands from that must not matter.
    space = " " if _NUMBER.fullmatch(label.text) else "\t"
    return line._replace(text=label.text + space + line.text, left=label.left)


def _find_rows(lines: Iterable[Line]) -> Iterator[Line | list[Cell]]:
    """Yield each row of cells that stand side by side, and each other line."""
    stack: list[Line] = []  # lines below each other, which may end in a row's first cell
    row: list[Cell] = []
    above: Line | None = None  # the last line before the row or the stack
    for line in lines:
        last = row[-1][-1] if row else stack[-1] if stack else None
        is_same_page = last is not None and last.page == line.page
        if row:
            is_next_column = above and above.page == line.page and line.y < above.y - line.size
            if is_same_page and not is_next_column and _is_beside(line, row):
                row.append([line])
                continue
            if is_same_page and _continues_cell(line, row):
                row[-1].append(line)
                continue
            yield row
            above, row = None if is_next_column else row[-1][0], []
        elif last and is_same_page and line.left > last.right - 1 and line.y < last.y + line.size:
            cell = _take_first_cell(stack, line)
            yield from stack
            above, stack = stack[-1] if stack else above, []
            if cell:
                row = [cell, [line]]
                continue
            above = None
        elif last and (not is_same_page or line.y < last.y):
            yield from stack
            above, stack = None, []
        stack.append(line)
    yield from [row] if row else stack


def _take_first_cell(stack: list[Line], beside: Line) -> Cell:
    """Remove and return the lines to the left of a cell. There are none if it starts a column."""
    start = len(stack) - 1
    while start and stack[start - 1].right < beside.left:
        upper, lower = stack[start - 1], stack[start]
        is_level = upper.y > beside.y - 0.6 * beside.size
        # A cell that is centred or at the top may start above its neighbour.
        is_wrapped = lower.y - upper.y < 1.35 * lower.size and stack[-1].y > beside.y + 1
        if not (is_level or is_wrapped):
            break
        start -= 1
    cell = stack[start:]
    is_wide = max(line.right - line.left for line in cell) > 16 * beside.size
    if is_wide and cell[-1].y - beside.y > 6 * beside.size:
        return []
    del stack[start:]
    return cell


def _is_beside(line: Line, row: list[Cell]) -> bool:
    if line.left < max([each.right for each in row[-1]]) - 1:
        return False
    return line.y < max([cell[-1].y for cell in row]) + 0.8 * line.size


def _continues_cell(line: Line, row: list[Cell]) -> bool:
    last = row[-1][-1]
    if line.left < max([each.right for each in row[-2]]) or line.y < last.y + 1:
        return False
    if not (_is_aligned(line, last) or abs(line.left - row[-1][0].left) < 4 * line.size):
        return False
    distance = line.y - max([cell[-1].y for cell in row])
    return distance < 3.2 * line.size and line.size < 1.15 * last.size


def _is_aligned(line: Line, other: Line) -> bool:
    """Whether two lines share their left end or their centre."""
    shift = line.left - other.left
    return abs(shift) < 1.5 or abs(shift + line.right - other.right) < 3


def _is_labelled_text(
    row: list[Cell], rows: list[list[Cell]], between: list[Line], is_heading: Callable[[Line], bool]
) -> bool:
    """Whether two cells are a number or a label and its text, rather than a table's row."""
    if len(row) != 2 or len(row[0]) != 1:
        return False
    label, first = row[0][0], row[1][0]
    if not (_NUMBER.fullmatch(label.text) or _LABEL.fullmatch(label.text)):
        return False
    if not rows or is_heading(_join(label, first)):
        return True
    widest = max(rows[-3:], key=len)
    return label.right < widest[1][0].left and not _fits(row, rows) if len(widest) > 1 else True


def _fits(row: list[Cell], rows: list[list[Cell]]) -> bool:
    """Whether a row's second cell is in line with one of the table's last rows."""
    line = row[1][0]
    header = rows[0]
    if len(header) == len(row) and _overlap(header[1], line.left, line.right) > 0:
        return True
    return any(_is_aligned(line, cell[0]) for other in rows[-3:] for cell in other[1:])


def _is_rest_of_cell(line: Line, rows: list[list[Cell]]) -> bool:
    """Whether a line goes on with a cell other than the first, as after a page break."""
    row = next((row for row in reversed(rows) if len(row) > 1), [])
    if not row:
        return False
    # After a page break, a cell may go on with an indented line, such as an item of a list.
    indent = 4 * line.size if line.page > row[0][0].page else 1.5
    return any(-1.5 < line.left - min([e.left for e in cell]) < indent for cell in row[1:])


def _is_in_table(
    line: Line, rows: list[list[Cell]], between: list[Line], is_heading: Callable[[Line], bool]
) -> bool:
    """Whether a line may be a row with one cell, such as the name of a group of rows."""
    above = (
        between[-1] if between else max((cell[-1] for cell in rows[-1]), key=lambda each: each.y)
    )
    is_near = above.page != line.page or line.y - above.y < 2.6 * line.size
    is_text = line.text[-1] in ".:" or _LABEL.fullmatch(line.text.split()[0])
    return is_near and not is_text and not is_heading(line)


def _make_tables(rows: list[list[Cell]]) -> Iterator[Line | PdfTable]:
    """Yield one table, or one for each form if their first label comes again."""
    if _are_text_columns(rows):
        edge = min(row[1][0].left for row in rows if len(row) > 1) - 2
        lines = [line for row in rows for cell in row for line in cell]
        yield from sorted(lines, key=lambda line: (line.page, line.left > edge))
        return
    own: list[list[Cell]] = []
    for row in rows:
        label = row[0][0].text
        if own and label == own[0][0][0].text and len(row) > 1 and not re.search(r"\d", label):
            yield _align(own)
            own = []
        own.append(row)
    if own:
        yield _align(own)


def _are_text_columns(rows: list[list[Cell]]) -> bool:
    """Whether these are two columns of text: one row of prose, or statements on both sides."""
    pairs = [row for row in rows if len(row) > 1]
    if not pairs or any(len(row) > 2 for row in pairs):
        return False
    if len(pairs) == 1 and len(pairs[0][0][0].text.split()) > 3:
        return True
    return all(
        any(_STATEMENT.match(line.text) for cell in side for line in cell)
        for side in zip(*pairs, strict=True)
    )


def _align(rows: list[list[Cell]]) -> PdfTable:
    """Put each cell in its column. The rows with the most cells show where those are."""
    width = max(map(len, rows))
    columns = [
        [line for cell in cells for line in cell]
        for cells in zip(*(row for row in rows if len(row) == width), strict=True)
    ]
    spans = [(min(e.left for e in lines), max(e.right for e in lines)) for lines in columns]
    aligned: list[list[Cell]] = []
    for row in rows:
        cells: list[Cell] = row if len(row) == width else [[] for _ in spans]
        for cell in row if len(row) < width else ():
            overlaps = [_overlap(cell, *span) for span in spans]
            # A cell that spans columns belongs to the first of them.
            at = next((at for at, o in enumerate(overlaps) if o > 0), overlaps.index(max(overlaps)))
            cells[at] += cell
        if width > 1 and len(row) < width and not cells[1] and cells[0]:
            _split_off_id(cells, *spans[:2])
        # A row goes on after a page break, or beside a first cell that is merged downwards.
        if aligned and (not cells[0] or _ends_in_hyphen(aligned[-1][0])):
            aligned[-1] = [above + cell for above, cell in zip(aligned[-1], cells, strict=True)]
        else:
            aligned.append(cells)
    return PdfTable(aligned, [right for _, right in spans])


def _split_off_id(
    cells: list[Cell], first: tuple[float, float], second: tuple[float, float]
) -> None:
    """Mend a row whose id stands so close to its text that the two were read as one cell."""
    line = cells[0][0]
    label, _, text = line.text.partition(" ")
    if text and line.right > second[0] and _LABEL.fullmatch(label):
        rest = [line._replace(text=text, left=second[0]), *cells[0][1:]]
        cells[:2] = [line._replace(text=label, right=first[1])], rest


def _ends_in_hyphen(cell: Cell) -> bool:
    return bool(cell) and len(cell[-1].text) > 1 and cell[-1].text.endswith(("-", BROKEN_WORD))


def _overlap(cell: Cell, left: float, right: float) -> float:
    return min(right, max(e.right for e in cell)) - max(left, min(e.left for e in cell))


def _words(row: list[Cell]) -> list[str]:
    return [line.text for cell in row for line in cell]
