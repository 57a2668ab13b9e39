"""Requirements that a Word file keeps in tables: one a row, or one a table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tracemend.read.documents.files import File
from tracemend.read.documents.ids import distinctive
from tracemend.read.documents.outline import Document
from tracemend.read.documents.rows import by_row, has_requirements
from tracemend.read.documents.word import WordTable
from tracemend.read.grids import Grid, sheet_grid
from tracemend.read.layout import plain
from tracemend.read.tables import Table

_LONGEST_LABEL = 40


class Listing(NamedTuple):
    """One table with a requirement in each row, or all the tables that hold a single one."""

    tables: list[WordTable]
    grid: Grid
    name: str  # for messages; empty if each row is a table
    ids: set[str]
    is_asked_for: bool


def listings_in(file: File, tables: Sequence[WordTable]) -> list[Listing]:
    """A revision history has a column of numbers too, so the ids must be distinctive."""
    found = list(_of_forms(file, tables))
    forms = {table.lines for listing in found for table in listing.tables}
    for number, table in enumerate(tables, 1):
        grid = sheet_grid(f"{file.path}, table {number}, row", table.rows, file.layout.fit)
        is_listing = grid.rows and has_requirements(file.layout.match(grid.headers))
        if is_listing and table.lines not in forms:
            column = file.layout.match(grid.headers)["id"]
            is_asked_for = _is_asked_for(file, grid.headers[column])
            ids = set(grid.column(column)) - {""}
            found.append(Listing([table], grid, f"table {number}, ", ids, is_asked_for))
    known = distinctive(identifier for listing in found for identifier in listing.ids)
    return [
        listing
        for listing in found
        if (ids := listing.ids)
        and (listing.is_asked_for or 2 * len(ids & known.keys()) >= len(ids))
    ]


def by_listing(
    file: File, listings: Sequence[Listing], skipped: Counter[str]
) -> tuple[list[Table], list[Document]]:
    """An overview only repeats other tables. An id with another text is left to be refused."""
    tables, found = [], []
    for listing in listings:
        place = Path(listing.grid.place.removesuffix(", row").removesuffix(", table"))
        table, rows = by_row(place, listing.grid, file.columns, skipped)
        tables.append(table)
        found.append([row._replace(place=listing.name + row.place) for row in rows])
    seen: dict[str, str] = {}
    for rows in sorted(filter(None, found), key=lambda rows: -size_of(rows) / len(rows)):
        if all(part in seen.get(row.id, "") for row in rows for part in (row.title, row.body)):
            skipped["tables that repeat others"] += 1
            rows.clear()
        seen |= {row.id: f"{row.title}\n{row.body}" for row in rows}
    return tables, [row for rows in found for row in rows]


def size_of(documents: Sequence[Document]) -> int:
    return sum(len(document.title) + len(document.body) for document in documents)


def _is_asked_for(file: File, header: str) -> bool:
    """`--column` may be meant for another input."""
    return file.split == "row" or plain(file.columns.get("id", "")) == plain(header)


def _of_forms(file: File, tables: Sequence[WordTable]) -> Iterator[Listing]:
    """The tables that have `ID | REQ-1` and more such fields, as the rows of one."""
    forms: dict[int, dict[str, str]] = {}
    headers: dict[str, str] = {}  # the first label for each of our columns, as forms may differ
    for number, table in enumerate(tables, 1):
        fields, unlabelled = _fields(table)
        labels = {ours: list(fields)[at] for ours, at in file.layout.match(list(fields)).items()}
        if "id" not in labels or not _is_form(table, labels["id"], fields[labels["id"]]):
            continue
        own = {ours: fields.pop(label) for ours, label in labels.items()}
        # A use case has no one text, but its actors and its steps.
        texts = [own["body"]] if "body" in own else fields.values()
        own["body"] = "\n".join(filter(None, [*texts, *unlabelled]))
        headers = {"body": "text"} | labels | headers
        forms[number] = fields | {headers[ours]: text for ours, text in own.items()}
    is_asked_for = bool(forms) and _is_asked_for(file, headers["id"])
    if len(forms) > 1 or is_asked_for:  # one alone is likelier the title page
        names = list(dict.fromkeys(label for fields in forms.values() for label in fields))
        grid = Grid("Word", names, list(forms.values()), f"{file.path}, table", list(forms))
        ids = {fields[headers["id"]] for fields in forms.values()}
        yield Listing([tables[number - 1] for number in forms], grid, "", ids, is_asked_for)


def _is_form(table: WordTable, label: str, identifier: str) -> bool:
    """Beside a header's `ID` stands another header, and further in, `No` is an answer."""
    is_at_edge = label in (*table.rows[0], *(row[0] for row in table.rows))
    return is_at_edge and len(identifier.split()) == 1 and any(map(str.isdecimal, identifier))


def _fields(table: WordTable) -> tuple[dict[str, str], list[str]]:
    """Each label with the text beside it, and the texts that have a row to themselves."""
    fields: dict[str, str] = {}
    unlabelled = []
    for row in table.rows:
        cells = list(filter(None, row))  # merged cells leave gaps
        if len(cells) == 1 and (len(cells[0]) > _LONGEST_LABEL or not row[0] or "." in cells[0]):
            unlabelled += cells
            continue
        if len(cells) > 2 and all(row[::2]):
            cells = row  # it is a value that is missing
        for label, text in zip(cells[::2], [*cells[1::2], ""], strict=False):
            fields[label] = "\n".join(filter(None, (fields.get(label), text)))
    return fields, unlabelled
