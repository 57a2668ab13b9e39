"""Requirements that a Word file keeps in a table's rows, or in paragraphs that start with an id."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from tracemend.read.documents.files import Contents, File
from tracemend.read.documents.ids import distinctive, file_id
from tracemend.read.documents.outline import Document, Heading, Outline
from tracemend.read.documents.rows import by_row, has_requirements
from tracemend.read.documents.word import WordFile, WordTable
from tracemend.read.grids import Grid, sheet_grid
from tracemend.read.tables import Table

# With less of the text, the ids are those of a list of references or of changes.
_LEAST_SHARE = 0.2
_LONGEST_TITLE = 80
_AFTER_ID = " \t\xa0:.-\u2013\u2014"


def requirements_in(file: File, word: WordFile) -> Contents | None:
    """None if the file is not organised in this way."""
    is_asked_for = file.split == "row" or "id" in file.columns
    name = file_id(file.name)
    if not (file.is_alone or is_asked_for) and name.isupper() and name[-1].isdigit():
        return None  # `UC-12.docx` is one requirement, whatever it lists
    left_out: Counter[str] = Counter()
    grids = _grids(file, word, is_asked_for)
    tables, documents = _by_row(file, [grid for _, grid in grids], left_out)
    if file.split != "row":
        in_tables = {document.id for document in documents}
        documents += _by_paragraph(word, [table for table, _ in grids], in_tables, left_out)
    least = _LEAST_SHARE * sum(map(len, word.outline.lines))
    is_main_matter = len(documents) > 1 and _size(documents) >= least
    if not (is_main_matter or (tables and is_asked_for)):
        return None
    file.skipped.update(left_out)
    return Contents("Word by row" if tables else "Word by paragraph", documents, tables)


def _grids(file: File, word: WordFile, is_asked_for: bool) -> list[tuple[WordTable, Grid]]:
    """A revision history has a column of numbers too, so the ids must be distinctive."""
    found = []
    for number, table in enumerate(word.tables, 1):
        grid = sheet_grid(f"{file.path}, table {number}, row", table.rows, file.layout.fit)
        if grid.rows and has_requirements(file.layout.match(grid.headers)):
            column = file.layout.ranked(grid.headers)["id"][0][0]
            found.append((table, grid, set(grid.column(column)) - {""}))
    known = distinctive(identifier for *_, ids in found for identifier in ids)
    return [
        (table, grid)
        for table, grid, ids in found
        if ids and (is_asked_for or 2 * len(ids & known.keys()) >= len(ids))
    ]


def _by_row(
    file: File, grids: list[Grid], skipped: Counter[str]
) -> tuple[list[Table], list[Document]]:
    """An overview only repeats other tables. An id with another text is left to be refused."""
    tables, found = [], []
    for grid in grids:
        place = grid.place.removesuffix(", row")
        table, rows = by_row(Path(place), grid, file.columns, skipped)
        name = place.rpartition(", ")[2]
        tables.append(table)
        found.append([row._replace(place=f"{name}, {row.place}") for row in rows])
    seen: dict[str, str] = {}
    for rows in sorted(filter(None, found), key=lambda rows: -_size(rows) / len(rows)):
        if all(part in seen.get(row.id, "") for row in rows for part in (row.title, row.body)):
            skipped["tables that repeat others"] += 1
            rows.clear()
        seen |= {row.id: f"{row.title}\n{row.body}" for row in rows}
    return tables, [row for rows in found for row in rows]


def _size(documents: list[Document]) -> int:
    return sum(len(document.title) + len(document.body) for document in documents)


def _by_paragraph(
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
    return line.removeprefix(first).lstrip(_AFTER_ID) if is_only_id else line
