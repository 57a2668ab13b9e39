"""Read a PDF's text layer, and tell the pages and files that have none."""

import ctypes
import re
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import groupby
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from tracemend.core import limits
from tracemend.readers.documents.files import DocumentFile, has_requirement_columns
from tracemend.readers.documents.outline import Unread
from tracemend.readers.documents.pdf_lines import Line, OpenPage, PageTexts
from tracemend.readers.documents.pdf_margins import drop_running_lines
from tracemend.readers.documents.pdf_paragraphs import make_structure
from tracemend.readers.documents.structure import Structure
from tracemend.readers.files import UnpackLimiter

_PDFIUM_LOCK = threading.Lock()  # it is not safe for threads, even on different files
_PAGES_AT_ONCE = 16
_MAX_TRAILER_BYTES = 2048
_STREAM = re.compile(rb"stream\r?\n(?=x)")  # compressed data starts with an `x`
_MIN_CHECKED_BYTES = 10_000  # a shorter stream unpacks to 10 MB at most
_MAX_STAMP_LENGTH = 200  # a scanner or an archive may add this much text to a scanned page
_MIN_SCAN_SHARE = 0.7  # of a page's area
_MIN_OUTLINES = 300  # shapes on a page without text, where letters were converted to shapes
_RARELY_HYPHENATES = re.compile("Microsoft|Word|Google Docs")
_UNKNOWN_CHARACTER = re.compile(r"[\0-\x08\x0e-\x1f\x80-\x9f\ue000-\uf8ff\ufffd]")

_SCANNED = "has no text; run text recognition (OCR) on it, or give the file that it was made from"


def read_pdf(file: DocumentFile, data: bytes) -> Structure | None:
    """Return a PDF's blocks, or None if it was skipped. Pages without text go to `file.unread`."""
    _check_unpacked_size(file, data)
    try:
        # PDFium would read a file that was cut short, with its last pages blank.
        if b"%%EOF" not in data.rstrip(b"\0")[-_MAX_TRAILER_BYTES:]:
            raise pypdfium2.PdfiumError("its end is missing")
        with _PDFIUM_LOCK, pypdfium2.PdfDocument(data) as document:
            pages, heights, scanned = _read_pages(file, document)
            producer = document.get_metadata_value("Producer")
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            file.skip("encrypted PDFs", "an encrypted PDF; save it without a password")
        else:
            file.skip("damaged PDFs", "a damaged PDF; export it again")
        return None
    pages = [[] if number in scanned else lines for number, lines in enumerate(pages, 1)]

    def is_header(cells: list[str]) -> bool:
        return has_requirement_columns(file.layout.match(cells))

    if not (lines := drop_running_lines(pages, heights, is_header)):
        file.skip("scanned PDFs", f"a scanned PDF, which {_SCANNED}")
        return None
    for location in _page_ranges(scanned):
        file.unread.append(Unread(file.name, f"a scanned page, which {_SCANNED}", location))
    return make_structure(lines, may_hyphenate=not _RARELY_HYPHENATES.search(producer))


def _check_unpacked_size(file: DocumentFile, data: bytes) -> None:
    """Check what the longer streams unpack to, as PDFium has no limit. It skips the pictures."""
    limiter, size, end = UnpackLimiter(file.path, lambda: len(data), limits.UNPACKED), 0, 0
    while stream := _STREAM.search(data, end):
        start, end = stream.end(), data.find(b"endstream", stream.end()) % (len(data) + 1)
        dictionary = data[max(start - 1000, 0) : start].rpartition(b" obj")[2]
        if end - start >= _MIN_CHECKED_BYTES and not re.search(rb"/Subtype\s*/Image", dictionary):
            unpacker = zlib.decompressobj()
            with suppress(zlib.error):
                for at in range(start, end, _MIN_CHECKED_BYTES):
                    size += len(unpacker.decompress(data[at : at + _MIN_CHECKED_BYTES]))
                    limiter.check(size)


def _read_pages(
    file: DocumentFile, document: Any
) -> tuple[list[list[Line]], list[float], list[int]]:
    """Return each page's lines and height, and the numbers of the pages that cannot be read."""
    limits.PAGES.check(file.path, len(document))
    pages: list[list[Line]] = [[] for _ in range(len(document))]
    heights, scanned, size = [], [], 0
    for start in range(0, len(pages), _PAGES_AT_ONCE):
        with ExitStack() as opened:
            numbers = range(start + 1, min(start + _PAGES_AT_ONCE, len(pages)) + 1)
            handles, batch = zip(*(_open_page(document, n, opened) for n in numbers), strict=True)
            texts = PageTexts(batch)
            for number, lines in groupby(texts.read_lines(), lambda line: line.page):
                pages[number - 1] += lines
            heights += texts.page_heights()
            for handle, page in zip(handles, batch, strict=True):
                text = "".join([line.text for line in pages[page.number - 1]])
                limits.TEXT.check(file.path, size := size + len(text))
                if _is_scanned(handle, page, text):
                    scanned.append(page.number)
    return pages, heights, scanned


def _open_page(document: Any, number: int, opened: ExitStack) -> tuple[Any, OpenPage]:
    if not (page := pdfium.FPDF_LoadPage(document, number - 1)):
        raise pypdfium2.PdfiumError("a page cannot be loaded")
    opened.callback(pdfium.FPDF_ClosePage, page)
    if not (text_page := pdfium.FPDFText_LoadPage(page)):
        raise pypdfium2.PdfiumError("a page's text cannot be loaded")
    opened.callback(pdfium.FPDFText_ClosePage, text_page)
    sides = [pdfium.FPDF_GetPageWidthF(page), pdfium.FPDF_GetPageHeightF(page)]
    width, height = reversed(sides) if pdfium.FPDFPage_GetRotation(page) % 2 else sides
    return page, OpenPage(number, text_page, width, height)


def _is_scanned(handle: Any, page: OpenPage, text: str) -> bool:
    """Whether a page shows text only as a picture, or in a font that names no characters."""
    if 3 * len(_UNKNOWN_CHARACTER.findall(text, 0, 300)) > min(len(text), 300):
        return True
    if len(text) > _MAX_STAMP_LENGTH:
        return False
    count, area = pdfium.FPDFPage_CountObjects(handle), 0.0
    if not text and count >= _MIN_OUTLINES:
        return True
    for at in range(count):
        part = pdfium.FPDFPage_GetObject(handle, at)
        kind = pdfium.FPDFPageObj_GetType(part)
        if kind == pdfium.FPDF_PAGEOBJ_IMAGE or (kind == pdfium.FPDF_PAGEOBJ_FORM and not text):
            left, bottom, right, top = sides = [ctypes.c_float() for _ in range(4)]
            pdfium.FPDFPageObj_GetBounds(part, *sides)
            area += (right.value - left.value) * (top.value - bottom.value)
    # A title page is often a picture with a few words on it.
    is_cover = page.number == 1 and len(text) > 0
    return area > _MIN_SCAN_SHARE * page.width * page.height and not is_cover


def _page_ranges(numbers: Sequence[int]) -> Iterator[str]:
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in group)
        yield f"pages {first}-{rest[-1]}" if rest else f"page {first}"
