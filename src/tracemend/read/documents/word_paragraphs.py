"""Requirements that a Word file keeps in paragraphs that start with an id."""

from collections import Counter
from collections.abc import Iterator

from tracemend.read.documents.outline import AFTER_ID, Document, Heading, Outline
from tracemend.read.documents.word import WordFile, WordTable

_LONGEST_TITLE = 80


def by_paragraph(
    word: WordFile, taken: list[WordTable], known: set[str], skipped: Counter[str]
) -> Iterator[Document]:
    """Each runs to the next, to a heading, or to the end of the table that it stands in.

    Where an id starts several paragraphs, they all belong to it.
    """
    lines = [line.strip() for line in word.outline.lines]
    for table in taken:
        lines[table.lines.start : table.lines.stop] = [""] * len(table.lines)
    labels = {at: label for at, label in _labels(lines, word).items() if label not in known}
    headings = {heading.start for heading in word.outline.headings}
    stops = headings | {table.lines.start for table in taken}
    stops |= {
        table.lines.stop for table in word.tables if not labels.keys().isdisjoint(table.lines)
    }
    passages: dict[str, list[str]] = {}
    passage = None
    for at, line in enumerate(lines):
        if at in labels:
            passage = passages.setdefault(labels[at], [])
            passage.append(_after(labels[at], line))
        elif at in stops:
            passage = None
        if at in labels or at in headings or not line:
            continue
        if passage is None:
            skipped["paragraphs outside any requirement"] += 1
        else:
            passage.append(line)
    for identifier, paragraphs in passages.items():
        first, *rest = list(filter(None, paragraphs)) or [""]
        is_title = rest and len(first) <= _LONGEST_TITLE and not first.endswith((".", ":"))
        title, body = (first, rest) if is_title else ("", [first, *rest])
        yield Document(identifier, title, "\n".join(body), None, "the start of a paragraph")


def _labels(lines: list[str], word: WordFile) -> dict[int, str]:
    """The id that starts a paragraph, by its line. It is recognised as it is in a heading."""
    # Further right in a row, an id is a reference to another requirement.
    inner = {at for table in word.tables for at in table.lines if at not in table.row_starts}
    openings = [
        Heading(1, line.split()[0], at, at)
        for at, line in enumerate(lines)
        if line and at not in inner
    ]
    found = Outline(lines, openings).by_id(Counter())
    return {document.line - 1: document.id for document in found if document.line}


def _after(identifier: str, line: str) -> str:
    first = line.split()[0]
    is_only_id = len(first.strip("[]():.")) == len(identifier)
    return line.removeprefix(first).lstrip(AFTER_ID) if is_only_id else line
