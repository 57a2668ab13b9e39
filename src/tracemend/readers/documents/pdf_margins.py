"""Find a PDF's running headers, footers and page numbers, by what recurs at its pages' edges."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from itertools import chain
from operator import attrgetter
from statistics import median
from typing import NamedTuple

from tracemend.readers.documents.pdf_lines import Line

_MARGIN = 0.2  # of a page's height
_MAX_ROWS = 5  # in one header or footer
_MIN_SHARE = 0.3  # of the pages; odd and even ones may differ

_PAGE_NUMBER = re.compile(
    r"(?i)[-\u2013\s]*(?:(?:p ?a ?g ?e|p\.|seite|página|pagina|стр\.|第) ?)?(?:\d{1,4}|[ivx]{1,5})"
    r"(?: ?(?:/|of|von|de|sur|di|из) ?\d{1,4}| ?页| ?\| ?p ?a ?g ?e)?[-\u2013\s]*"
)
# The number in `REQ-7` is no page number, even if that stands on page 7.
_FREE_NUMBER = re.compile(r"[0-9](?<![\w.-].)[0-9]{0,3}(?![\w-]|\.\d)")


class _Row(NamedTuple):
    """The lines side by side at one height, near the top or the bottom of a page."""

    lines: list[Line]
    text: str
    place: int  # its distance from the edge, in steps of a few points
    gap: float  # to the next row inwards, in sizes of its text


def drop_running_lines(
    pages: Sequence[list[Line]], heights: Sequence[float], is_header: Callable[[list[str]], bool]
) -> list[Line]:
    """Return the lines of all pages without their headers and footers.

    `is_header` tells a table's header from its cells. That recurs too, and must stay.
    """
    dropped: set[int] = set()  # by identity, which is faster
    for is_top in (True, False):
        edges = [_edge_rows(*page, is_top) for page in zip(pages, heights, strict=True)]
        edges = [rows for rows in edges if rows]
        running = _running_places(edges, sum(map(bool, pages)))
        for rows in edges:
            for row in rows:
                is_number = row is rows[0] and row.gap > 2 and _has_page_number(row)
                if not (is_number or row.text in running.get(row.place, ())):
                    break
                if len(row.lines) > 1 and is_header([line.text for line in row.lines]):
                    break
                dropped.update(map(id, row.lines))
    return [line for lines in pages for line in lines if id(line) not in dropped]


def _edge_rows(lines: list[Line], height: float, is_top: bool) -> list[_Row]:
    """Return the rows in a page's margin, from its edge inwards."""
    inwards = sorted(lines, key=attrgetter("y"), reverse=not is_top)
    rows: list[_Row] = []
    own: list[Line] = []
    for at, line in enumerate(inwards, 1):
        distance = line.y if is_top else height - line.y
        if distance > _MARGIN * height or len(rows) == _MAX_ROWS:
            break
        own.append(line)
        if (gap := abs(inwards[at].y - line.y) if at < len(inwards) else height) > 2:
            own.sort(key=attrgetter("left"))
            text = " ".join([each.text for each in own])
            rows.append(_Row(own, text, round(distance / 4), gap / line.size))
            own = []
    return rows


def _running_places(edges: Sequence[list[_Row]], page_count: int) -> dict[int, set[str]]:
    """Return the texts of the headers or the footers, by their distance from the edge."""
    at_place = defaultdict(list)
    for rows in edges:
        for row in rows:
            at_place[row.place].append(row)
    running: dict[int, set[str]] = {}
    pending: dict[int, set[str]] = {}
    for place, rows in sorted(at_place.items()):
        if len(rows) < 2:
            continue
        keys = list(map(_keys, rows))
        counts = Counter(chain.from_iterable(keys))
        repeated = {key for key, count in counts.items() if count > 1}
        recurring = [row for row, own in zip(rows, keys, strict=True) if own & repeated]
        most = max(counts.values())
        if 2 * len(recurring) <= len(rows) or (most < 3 and most < _MIN_SHARE * page_count):
            continue
        # A header that names the chapter changes. A page's first line of text has no gap below.
        is_set_off = median(row.gap for row in recurring) > 1.9
        is_numbered = any(offset is not None and n == most for (_, offset), n in counts.items())
        pending[place] = {row.text for row in recurring}
        is_frequent = len(recurring) >= _MIN_SHARE * page_count
        if (is_set_off and is_frequent) or is_numbered or most > max(0.8 * page_count, 3):
            running |= pending
    return running


def _keys(row: _Row) -> set[tuple[str, int | None]]:
    """Return what a row shares with its like: its text, or a number that counts the pages."""
    keys: set[tuple[str, int | None]] = {(row.text, None)}
    page = row.lines[0].page
    if _has_page_number(row):
        keys |= {("", int(number) - page) for number in _FREE_NUMBER.findall(row.text)}
    elif not row.text.endswith("."):
        for number in _FREE_NUMBER.finditer(row.text):
            rest = row.text[: number.start()] + row.text[number.end() :]
            keys.add((rest, int(number[0]) - page))
    return keys


def _has_page_number(row: _Row) -> bool:
    """Whether a row is a page number, or has one at an end and far from the rest."""
    first, last = row.lines[0], row.lines[-1]
    if first is last:
        return bool(_PAGE_NUMBER.fullmatch(first.text))
    is_apart = last.left - row.lines[-2].right > 6 * last.size
    return is_apart and any(_PAGE_NUMBER.fullmatch(line.text) for line in (first, last))
