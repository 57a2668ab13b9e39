"""Get the lines of text on a PDF's pages from PDFium, each with its position and size.

A call into PDFium costs more than all else that is done for a character. So only the ends of words
are located, many pages at once, and only a line that may hold an exponent is read by character.
"""

import ctypes
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import compress, groupby, repeat
from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from tracemend.readers.symbols import PRIVATE_OFFSET, from_symbol_font, subscript, superscript

# PDFium puts this in place of a hyphen at the end of a line.
BROKEN_WORD = "\ufffe"
BULLETS = "•◦▪▫■□●○◆◇❖➢➤►▶✓✔‣·∙\uf0b7\uf0a7\uf0d8\uf076\uf0fc"

_SPACE, _LETTER, _DIGIT, _OTHER = range(4)
_CLASSES = np.full(1 << 16, _LETTER, np.uint8)
_CLASSES[:0xC0] = [
    _LETTER if c.isalpha() else _DIGIT if c.isdigit() else _SPACE if c <= " " else _OTHER
    for c in map(chr, range(0xC0))
]
_CLASSES[[0xA0, *range(0x2000, 0x200C), 0x3000]] = _SPACE
_IS_BULLET = np.zeros(1 << 16, bool)
_IS_BULLET[list(map(ord, BULLETS))] = True

# These are in heights of a line. A space takes about a quarter.
_MIN_CELL_GAP = 0.65
_MIN_GAP_AFTER_ID = 0.3
_MAX_JUSTIFIED_GAP = 3
_MAX_SCRIPT_SIZE = 0.88
_MAX_SLANT = 0.4  # diagonal text is a watermark

_IS_ODD = np.zeros(1 << 16, bool)
_IS_ODD[np.r_[:0x20, 0xA0, 0xAD, 0x2000:0x200C, 0x2010, 0xD800:0xF900, 0xFB00:0xFB07]] = True
_SPELLED_OUT = {0xAD: "", 0x200B: "", 0: ""} | dict(
    enumerate(("ff", "fi", "fl", "ffi", "ffl", "st", "st"), 0xFB00)
)
_BOLD_FONT = re.compile(rb"(?i)bold|black|heavy|demi|-medi$|bx")
_FONT_NAME_BYTES = 128

_Floats = NDArray[np.float64]
_Integers = NDArray[np.intp]


class Line(NamedTuple):
    """A line of text, or its part in one table cell. `y` is its baseline, from the page's top."""

    text: str
    page: int  # from 1
    left: float
    right: float
    y: float
    size: float
    is_bold: bool  # at its end, as a label before a statement may be bold too


class OpenPage(NamedTuple):
    number: int
    text_page: Any  # PDFium's handle
    width: float  # both without the page's rotation
    height: float


def _bind(function: Any, result: Any = None) -> Callable[..., Any]:
    """Declare a function of PDFium without its arguments' types, as checking them takes longest."""
    bound = ctypes.PYFUNCTYPE(result)(ctypes.cast(function, ctypes.c_void_p).value or 0)
    bound.argtypes = None  # type: ignore[assignment]
    return bound


_get_box = _bind(pdfium.FPDFText_GetLooseCharBox)
_get_matrix = _bind(pdfium.FPDFText_GetMatrix)
_get_origin = _bind(pdfium.FPDFText_GetCharOrigin)
_get_size = _bind(pdfium.FPDFText_GetFontSize, ctypes.c_double)
_get_font = _bind(pdfium.FPDFText_GetFontInfo)


class PageTexts:
    """The characters of several open pages, numbered in one run."""

    def __init__(self, pages: Sequence[OpenPage]) -> None:
        codes = [_read_codes(page.text_page) for page in pages]
        lengths = list(map(len, codes))
        self._codes = np.concatenate(codes)
        self._text = self._codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        self._page_of = np.repeat(np.arange(len(pages)), lengths)
        self._page_starts = np.cumsum([0, *lengths])
        self._handles = np.array([ctypes.byref(page.text_page.contents) for page in pages], object)
        self._numbers = np.array([page.number for page in pages])
        self._widths, self._heights = np.array([(page.width, page.height) for page in pages]).T
        self._turns = np.zeros(len(pages), int)

    def read_lines(self) -> list[Line]:
        """Return the lines in the order in which they are drawn, which is the order of reading."""
        classes = _CLASSES[self._codes]
        is_broken = self._codes == ord(BROKEN_WORD)
        # Each word's first character, and the last of each run of letters, digits or signs.
        is_word_start = np.roll((classes == _SPACE) | is_broken, 1)
        is_run_end = (classes != np.roll(classes, -1)) | is_broken
        at = np.flatnonzero((is_word_start | is_run_end) & (classes != _SPACE))
        if not len(at):
            return []
        self._find_turns(at)
        corners = self._ask(_get_box, at, 4).T
        (x0, x1), (y0, y1) = self._upright(at, corners[::2], corners[1::2])
        left, right = np.minimum(x0, x1), np.maximum(x0, x1)
        top, bottom = np.minimum(y0, y1), np.maximum(y0, y1)
        heights = bottom - top
        is_first = self._find_line_starts(at, is_word_start[at], left, right, top, bottom)
        shrinks = np.append(False, heights[1:] < _MAX_SCRIPT_SIZE * heights[:-1]) & ~is_first
        firsts = np.flatnonzero(is_first)
        first, last = at[firsts], at[np.append(firsts[1:], len(at)) - 1]
        texts = [self._text[a : b + 1] for a, b in zip(first.tolist(), last.tolist(), strict=True)]
        for line in np.flatnonzero(np.logical_or.reduceat(shrinks, firsts)):
            texts[line] = self._read_with_scripts(first[line], last[line])
        is_odd = _IS_ODD[self._codes] | ((classes == _SPACE) & np.roll(classes == _SPACE, 1))
        for line in np.flatnonzero(
            np.logical_or.reduceat(is_odd, np.ravel([first, last + 1], "F"))[::2]
        ):
            texts[line] = self._clean(texts[line], first[line], last[line])
        # The tallest character is neither a bullet nor an exponent.
        is_tallest = heights == np.maximum.reduceat(heights, firsts)[np.cumsum(is_first) - 1]
        typical = np.maximum.reduceat(np.where(is_tallest, at, 0), firsts)
        sizes, slants = self._sizes_and_slants(typical)
        fonts = self._font_names(last)
        bold_fonts = set(filter(_BOLD_FONT.search, set(fonts)))
        fields = zip(
            texts,
            self._numbers[self._page_of[first]].tolist(),
            np.minimum.reduceat(left, firsts).tolist(),
            np.maximum.reduceat(right, firsts).tolist(),
            self._baselines(typical).tolist(),
            sizes.round(1).tolist(),
            map(bold_fonts.__contains__, fonts),
            strict=True,
        )
        is_level = np.less(slants, _MAX_SLANT).tolist()
        return [tuple.__new__(Line, each) for each in compress(fields, is_level) if each[0]]

    def page_heights(self) -> list[float]:
        """Return each page's height as it is read. Call `read_lines` first."""
        return list(map(float, np.choose(self._turns % 2, [self._heights, self._widths])))

    def _find_line_starts(
        self,
        at: _Integers,
        starts_word: NDArray[np.bool_],
        left: _Floats,
        right: _Floats,
        top: _Floats,
        bottom: _Floats,
    ) -> NDArray[np.bool_]:
        """Mark the characters that start a line or a table cell."""
        words = np.flatnonzero(starts_word[1:]) + 1
        before = words - 1
        heights = bottom - top
        lower = np.minimum(heights[words], heights[before])
        taller = np.maximum(np.maximum(heights[words], heights[before]), 1)
        overlap = np.minimum(bottom[words], bottom[before]) - np.maximum(top[words], top[before])
        gaps = (left[words] - right[before]) / taller
        is_new_line = (overlap < 0.3 * lower) | (gaps < -1)
        is_new_line |= self._page_of[at[words]] != self._page_of[at[before]]
        # In a justified line, the gaps are wide and all alike.
        is_alike = np.abs(np.diff(gaps)) < 0.1
        is_justified = np.zeros(len(words), bool)
        is_justified[1:] |= is_alike
        is_justified[:-1] |= is_alike
        is_cell = gaps > np.where(is_justified, _MAX_JUSTIFIED_GAP, _MIN_CELL_GAP)
        # A column of ids is often just wide enough for them.
        follows_id = np.append(True, is_new_line[:-1]) & (
            _CLASSES[self._codes[at[before]]] == _DIGIT
        )
        is_cell |= (
            follows_id & (gaps > _MIN_GAP_AFTER_ID) & (gaps > 1.3 * np.abs(np.roll(gaps, -1)))
        )
        is_first = np.zeros(len(at), bool)
        is_first[0] = True
        is_first[words] = is_new_line | is_cell
        is_bullet = is_first[before] & _IS_BULLET[self._codes[at[before]]]
        is_first[words[is_bullet & ~is_new_line]] = False
        return is_first

    def _read_with_scripts(self, first: int, last: int) -> str:
        """Return a line's text with its exponents and subscripts marked."""
        at = np.arange(first, last + 1)
        at = at[_CLASSES[self._codes[at]] != _SPACE]
        sizes, baselines = self._sizes_and_slants(at)[0], self._baselines(at)
        is_small = sizes < _MAX_SCRIPT_SIZE * sizes.max()
        if is_small.all():
            return self._text[first : last + 1]
        rise = (np.median(baselines[~is_small]) - baselines) / sizes.max()
        shifts = np.where(is_small & (np.abs(rise) > 0.05), np.sign(rise), 0)
        boxes, text, end = self._ask(_get_box, at, 4), "", first
        for shift, group in groupby(range(len(at)), shifts.__getitem__):
            own = list(group)
            run = self._text[at[own[0]] : at[own[-1]] + 1]
            # PDFium takes a change of baseline for a space or a new line.
            gap = boxes[own[0], 0] - boxes[own[0] - 1, 2]
            text += " " if at[own[0]] > end and gap > 0.15 * sizes.max() else ""
            text += superscript(run, text) if shift > 0 else subscript(run) if shift < 0 else run
            end = at[own[-1]] + 1
        return text

    def _clean(self, text: str, first: int, last: int) -> str:
        """Spell out ligatures and the private characters of symbol fonts, and tidy the spaces."""
        codes = self._codes[first : last + 1]
        private = first + np.flatnonzero((codes >> 8) == (PRIVATE_OFFSET >> 8))
        for at, font in zip(private, self._font_names(private), strict=True):
            name = "Wingdings" if b"wingding" in font.lower() else "Symbol"
            text = text.replace(self._text[at], from_symbol_font(self._text[at], name), 1)
        text = re.sub("[\xad\u2010]$", BROKEN_WORD, text).translate(_SPELLED_OUT)
        return " ".join(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split())

    def _find_turns(self, at: _Integers) -> None:
        """Find by how many quarters each page's text is turned, from a few of its characters."""
        pages, starts, counts = np.unique(self._page_of[at], return_index=True, return_counts=True)
        samples = at[(starts[:, None] + counts[:, None] * np.arange(1, 6) // 6).ravel()]
        matrices = self._ask(_get_matrix, samples, 6)
        turns = np.round(np.arctan2(matrices[:, 1], matrices[:, 0]) / (np.pi / 2)) % 4
        self._turns[pages] = np.median(turns.reshape(-1, 5), axis=1)

    def _upright(self, at: _Integers, x: _Floats, y: _Floats) -> tuple[_Floats, _Floats]:
        """Convert points to distances from the left and the top of their pages as they are read."""
        pages = self._page_of[at]
        if not self._turns.any():
            return x, self._heights[pages] - y
        turns, width, height = self._turns[pages], self._widths[pages], self._heights[pages]
        return (
            np.choose(turns, [x, y, width - x, height - y]),
            np.choose(turns, [height - y, x, y, width - x]),
        )

    def _baselines(self, at: _Integers) -> _Floats:
        x, y = np.zeros(len(at)), np.zeros(len(at))
        deque(map(_get_origin, *self._locate(at), _pointers(x), _pointers(y)), maxlen=0)
        return self._upright(at, x, y)[1]

    def _sizes_and_slants(self, at: _Integers) -> tuple[_Floats, _Floats]:
        """Return the characters' sizes in points, and how far from level or upright they run."""
        a, b, c, d, *_ = self._ask(_get_matrix, at, 6).T
        sizes = np.fromiter(map(_get_size, *self._locate(at)), float, len(at))
        scale = np.abs(a * d - b * c) / np.maximum(np.hypot(a, b), 1e-9)
        return np.maximum(np.abs(sizes) * scale, 0.1), np.abs(np.sin(2 * np.arctan2(b, a)))

    def _font_names(self, at: _Integers) -> list[bytes]:
        names = np.zeros(len(at), f"S{_FONT_NAME_BYTES}")
        arguments = _pointers(names), repeat(ctypes.c_ulong(_FONT_NAME_BYTES)), repeat(None)
        deque(map(_get_font, *self._locate(at), *arguments), maxlen=0)
        return list(names.tolist())

    def _ask(self, function: Callable[..., None], at: _Integers, width: int) -> _Floats:
        """Call a function that writes `width` numbers about a character, for each character."""
        results = np.zeros((len(at), width), np.float32)
        deque(map(function, *self._locate(at), _pointers(results)), maxlen=0)
        results[~np.isfinite(results)] = 0
        return results.astype(float)

    def _locate(self, at: _Integers) -> tuple[list[Any], list[int]]:
        """Return the pages of these characters, and their numbers there."""
        pages = self._page_of[at]
        return self._handles[pages].tolist(), (at - self._page_starts[pages]).tolist()


def _read_codes(text_page: Any) -> NDArray[np.uint16]:
    """Return one code for each of a page's characters, and a 0 after them."""
    count = max(pdfium.FPDFText_CountChars(text_page), 0)
    codes = np.zeros(2 * count + 1, np.uint16)
    start = codes.ctypes.data_as(ctypes.POINTER(ctypes.c_ushort))
    if count and pdfium.FPDFText_GetText(text_page, 0, count, start) != count + 1:
        # The text leaves out the characters that have no code, which would shift all positions.
        each = np.array([pdfium.FPDFText_GetUnicode(text_page, at) for at in range(count)])
        codes[:count] = np.select([each == 2, each > 0xFFFF], [ord(BROKEN_WORD), 0xFFFD], each)
        codes[count] = 0
    return codes[: count + 1]


def _pointers(array: NDArray[Any]) -> Iterator[Any]:
    """Yield a pointer to each of an array's rows."""
    memory = (ctypes.c_char * array.nbytes).from_buffer(array.data)
    return map(ctypes.byref, repeat(memory), range(0, array.nbytes, array.strides[0] or 1))
