"""The room that a workbook's cells would take, found before the library makes it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from tracemend.core import limits
from tracemend.read.archives import Unpacking, members

# A cell that only has a style closes itself.
_FILLED_BEYOND_Z = re.compile(rb' r="([A-Z]{2,7})\d++"[^>]*+(?<!/)>')
_ROW = re.compile(rb' r="[A-Z]*(\d{1,12})"')
_LONGEST_CELL = 1000  # bytes from its address to its value's end, unless the value is inline text
_SHARED_TEXT = re.compile(rb"<(?:\w+:)?si\b")
_SHARING_CELL = re.compile(rb"""t=["']s["'][^<>]*+>\s*+<[\w:]++>(\d{1,12})<""")


def check_size(path: Path, data: bytes) -> None:
    """A text that cells share is stored once, and takes room for each of them."""
    uses: Counter[bytes] = Counter()
    lengths: dict[int, int] = {}

    def counting(chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:  # the one cell across a chunk's end hardly matters
            uses.update(_SHARING_CELL.findall(chunk))
            yield chunk

    for name, chunks in members(path, data):
        if "worksheets/" in name:
            limits.CELLS.check(path, _span(counting(chunks)))
        elif name.lower().endswith("sharedstrings.xml"):
            lengths = dict(enumerate(map(len, _SHARED_TEXT.split(b"".join(chunks))[1:])))
    spelt_out = sum(count * lengths.get(int(number), 0) for number, count in uses.items())
    Unpacking(path, lambda: len(data), limits.UNPACKED).check(spelt_out)


def _span(chunks: Iterable[bytes]) -> int:
    """How many cells a sheet's XML spans, at 26 columns or more.

    The library makes room for all of them, and ends the process if there is none.
    """
    height, columns, text = 0, {b"Z"}, b""
    for chunk in chunks:
        text = text[-_LONGEST_CELL:] + chunk
        columns.update(_FILLED_BEYOND_Z.findall(text))
        last_value = max(text.rfind(b"v>"), text.rfind(b"is>"), 0)
        if found := _ROW.match(text, max(text.rfind(b' r="', 0, last_value), 0)):
            height = max(height, int(found[1]))
    return height * max(map(_column_number, columns))


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
