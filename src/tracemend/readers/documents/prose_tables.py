"""Find the requirements in a document's tables: one a row under headers, or one a table."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple

from tracemend.readers.documents.candidates import Candidate
from tracemend.readers.documents.files import DocumentFile, has_requirement_columns, split_by_row
from tracemend.readers.documents.labels import NORMATIVE, read_label
from tracemend.readers.documents.outline import TO_ASCII_PUNCTUATION, distinctive_ids
from tracemend.readers.documents.structure import Structure
from tracemend.readers.table_parsing import Grid, TableFormat, normalize_header, parse_sheet

FORM_LAYOUT = "form"

_MAX_LABEL_LENGTH = 40
_MAX_GROUP_NAME_LENGTH = 60
_PLAIN_ID_HEADERS = ("id", "uid", "key", "issuekey", "identifier")


class _ProseTable(NamedTuple):
    number: int
    rows: list[list[str]]  # all of one length
    blocks: list[int]  # the position of each row


class _Record(NamedTuple):
    """A row, or a table of one requirement."""

    cells: Sequence[str] | Mapping[str, str]
    blocks: list[int]
    location: str
    table: int = 0


class _Header(NamedTuple):
    names: tuple[str, ...]
    columns: tuple[tuple[str, str], ...]  # the name of each of our columns that no spelling finds
    is_requested: bool


@dataclass
class TableFindings:
    candidates: list[Candidate] = field(default_factory=list)
    blocks: set[int] = field(default_factory=set)  # all the rows of the tables that were read
    rows_without_id: list[tuple[int, str]] = field(default_factory=list)  # table and location
    rows_without_text: list[int] = field(default_factory=list)  # the table of each


def find_in_tables(file: DocumentFile, structure: Structure) -> TableFindings:
    """Read the tables that have a column or a label for ids."""
    found, tables = TableFindings(), list(_group_rows(structure))
    _read_forms(file, structure, tables, found)
    numbers = _numbers_used_as_ids(tables)
    tables = list(_with_headers(tables, numbers))
    grids = {
        table.number: parse_sheet("", table.rows, file.layout.count_matches)
        for table in tables
        if table.blocks[0] not in found.blocks
    }
    cells = (cell for grid in grids.values() for row in grid.rows for cell in row)
    known = distinctive_ids(
        cell.translate(TO_ASCII_PUNCTUATION) for cell in cells if " " not in cell
    )
    known |= dict.fromkeys(numbers, "")
    # Tables with the same headers are read as one, since each reading has a fixed cost.
    records: dict[_Header, list[_Record]] = defaultdict(list)
    headers = {
        number: header
        for number, grid in grids.items()
        if grid.rows and (header := _read_header(file, structure, grid, known))
    }
    by_names = {header.names: header for header in headers.values()}
    for table in tables:
        if not (grid := grids.get(table.number)):
            continue
        # Under the headers of a table of requirements, ids of any shape count.
        like_others = by_names.get(tuple(grid.headers)) if _has_named_rows(grid) else None
        if header := headers.get(table.number) or like_others:
            records[header] += _filled_rows(file, structure, table, grid, header, found)
            found.blocks.update(table.blocks)
    for header, rows in records.items():
        found.candidates += _make_candidates(file, header, rows, " | ".join(header.names))
    return found


def _numbers_used_as_ids(tables: Sequence[_ProseTable]) -> set[str]:
    """Return the numbers in the first columns, if a column headed `ID` pads them like `001`."""
    numbers: list[str] = []
    is_padded = False
    for table in tables:
        column = [row[0] for row in table.rows]
        own = [cell for cell in column if cell.isdecimal() and len(cell) > 2]
        if normalize_header(column[0]) in _PLAIN_ID_HEADERS:
            is_padded |= any(number.startswith("0") for number in own)
            numbers += own
        elif is_padded and own[:1] == column[:1]:  # it goes on without headers
            numbers += own
    return set(numbers) if is_padded else set()


def _with_headers(tables: Sequence[_ProseTable], numbers: set[str]) -> Iterator[_ProseTable]:
    """Give each numbered table without headers those of the last one that is as wide."""
    last: dict[int, list[str]] = {}
    for table in tables:
        first = table.rows[0]
        if normalize_header(first[0]) in _PLAIN_ID_HEADERS:
            last[len(first)] = first
        if first[0] in numbers:
            names = last.get(len(first)) or [
                "ID",
                *(f"Column {n + 1}" for n in range(1, len(first))),
            ]
            yield _ProseTable(table.number, [names, *table.rows], [table.blocks[0], *table.blocks])
        else:
            yield table


def _has_named_rows(grid: Grid) -> bool:
    return any(re.fullmatch(r"[A-Z]\S+", cell) for cell in grid.column(0))


def _group_rows(structure: Structure) -> Iterator[_ProseTable]:
    blocks = structure.blocks
    for number, group in groupby(range(len(blocks)), key=lambda at: blocks[at].table):
        positions = list(group)
        if number and (width := max(len(blocks[at].cells) for at in positions)):
            rows = [
                [*blocks[at].cells, *[""] * (width - len(blocks[at].cells))] for at in positions
            ]
            yield _ProseTable(number, rows, positions)


def _read_header(
    file: DocumentFile, structure: Structure, grid: Grid, known: Mapping[str, str]
) -> _Header | None:
    """Return the header of a table of requirements. A revision history has mere numbers."""

    def count_ids(at: int) -> int:
        return len({cell for cell in grid.column(at) if _clean_id(cell) in known})

    names, matched = grid.headers, file.layout.match(grid.headers)
    if has_requirement_columns(matched) and _is_requested(file, names[matched["id"]]):
        return _Header(tuple(names), (), is_requested=True)
    if not has_requirement_columns(matched) or not count_ids(matched["id"]):
        if header := _infer_header(file, structure, grid, known):
            return header
        if not has_requirement_columns(matched):
            return None
    column = matched["id"]
    if normalize_header(names[column]) not in _PLAIN_ID_HEADERS:
        # Tests list their requirements, and requirements their tests. A row's own id is unique.
        typed = [at for at, name in enumerate(names) if "id" in file.layout.match([name])]
        column = max(typed, key=lambda at: (count_ids(at), at == column and len(typed) < 2))
    ids = [cell for cell in grid.column(column) if cell]
    statements = sum(any(map(NORMATIVE.search, row)) for row in grid.rows)
    has_short_ids = all(len(cell.split()) <= 2 and not cell.isdecimal() for cell in ids)
    is_normative = 2 * statements >= len(grid.rows) > 1 and has_short_ids
    if ids and (2 * count_ids(column) >= len(set(ids)) or is_normative):
        return _Header(tuple(names), (("id", names[column]),), is_requested=False)
    return None


def _infer_header(
    file: DocumentFile, structure: Structure, grid: Grid, known: Mapping[str, str]
) -> _Header | None:
    """Under unknown headers, take the first column for the ids and the longest for the text.

    Word's are left to `paragraphs`, since stored decisions cover all their cells as the text.
    """
    names = grid.headers
    is_header = all(names[1:]) and len(set(names)) == len(names) > 1 and not read_label(names[0])
    if structure.is_word or not is_header or not names[0]:
        return None
    if 2 * sum(_clean_id(cell) in known for cell in grid.column(0)) <= len(grid.rows):
        return None
    matched = file.layout.with_chosen_headers({"id": names[0]}).match(names)
    columns = {"id": names[0]}
    longest = max(range(1, len(names)), key=lambda at: sum(map(len, grid.column(at))))
    if "body" not in matched and matched.get("title") != longest:
        columns["body"] = names[longest]
    return _Header(tuple(names), tuple(columns.items()), is_requested=False)


def _filled_rows(
    file: DocumentFile,
    structure: Structure,
    table: _ProseTable,
    grid: Grid,
    header: _Header,
    found: TableFindings,
) -> Iterator[_Record]:
    """Yield the rows that have an id and a text, and note those that lack either."""
    matched = file.layout.with_chosen_headers(dict(header.columns)).match(header.names)
    for number, row in zip(grid.row_numbers, grid.rows, strict=True):
        at = table.blocks[number - 1]
        location = structure.location(structure.blocks[at])
        if structure.is_word:
            location = f"table {table.number}, row {number}"
        identifier = _clean_id(row[matched["id"]])
        text = "".join(row[column] for name, column in matched.items() if name != "id")
        if row == grid.headers:
            continue  # as on each page
        if identifier and text:
            cells = [identifier if n == matched["id"] else cell for n, cell in enumerate(row)]
            yield _Record(cells, [at], location, table.number)
        elif re.match(r"[a-z]+ ", identifier) or NORMATIVE.search(identifier):
            found.rows_without_id.append((table.number, location))  # such as a wrapped line
        elif identifier:
            found.rows_without_text.append(table.number)
        elif text and not _is_group_name(row):
            found.rows_without_id.append((table.number, location))


def _is_group_name(row: Sequence[str]) -> bool:
    text, *others = filter(None, row)
    is_sentence = text.endswith(".") or NORMATIVE.search(text)
    return not others and len(text) <= _MAX_GROUP_NAME_LENGTH and not is_sentence


def _clean_id(cell: str) -> str:
    """Return the id in a cell, without the brackets or the colon around it."""
    label = (
        read_label(cell) if cell[:1] in "[(" or cell[-1:] in ":." or not cell.isascii() else None
    )
    return label.id if label and not label.rest else cell


def _make_candidates(
    file: DocumentFile, header: _Header, records: Sequence[_Record], layout: str
) -> Iterator[Candidate]:
    if not records:
        return
    grid = Grid(
        format=TableFormat.WORD,
        headers=list(header.names),
        rows=[record.cells for record in records],
        location_prefix=f"{file.path}, requirement",
        row_numbers=range(1, len(records) + 1),
    )
    columns = {**file.columns, **dict(header.columns)}
    apart = replace(file, columns=columns, skipped=Counter(), unread=[])
    source, documents = split_by_row(apart, grid)
    for document in documents:
        record = records[int(document.location.split()[-1]) - 1]
        yield Candidate(
            document._replace(location=record.location),
            blocks=record.blocks,
            layout=layout,
            table=record.table,
            source=source,
            is_requested=header.is_requested,
        )


def _is_requested(file: DocumentFile, header: str) -> bool:
    """Whether the options ask for this table. `--column` may be meant for another input."""
    chosen = file.columns.get("id")
    return file.split == "row" or bool(
        chosen and normalize_header(chosen) == normalize_header(header)
    )


def _read_forms(
    file: DocumentFile, structure: Structure, tables: Sequence[_ProseTable], found: TableFindings
) -> None:
    """Read the tables that each hold one requirement, as in `ID | REQ-1`."""
    records = []
    headers: dict[str, str] = {}  # the first label for each of our columns, as forms may differ
    for table in tables:
        fields, unlabelled = _form_fields(table)
        names = list(fields)
        labels = {ours: names[at] for ours, at in file.layout.match(names).items()}
        if "id" not in labels or not _is_form(table, labels["id"], fields[labels["id"]]):
            continue
        own = {ours: fields.pop(label) for ours, label in labels.items()}
        # A use case has no one text, but its actors and its steps.
        texts = [own["body"]] if "body" in own else fields.values()
        own |= {"id": _clean_id(own["id"]), "body": "\n".join(filter(None, [*texts, *unlabelled]))}
        headers = {"body": "text"} | labels | headers
        location = structure.location(structure.blocks[table.blocks[0]])
        if structure.is_word:
            location = f"table {table.number}"
        cells = fields | {headers[ours]: text for ours, text in own.items()}
        records.append(_Record(cells, table.blocks, location))
    if not records:
        return
    all_names = tuple(dict.fromkeys(name for record in records for name in record.cells))
    header = _Header(all_names, (("id", headers["id"]),), _is_requested(file, headers["id"]))
    forms = list(_make_candidates(file, header, records, FORM_LAYOUT))
    known = distinctive_ids(form.id for form in forms)
    is_series = len(forms) > 1 and 2 * len(known) >= len({form.id for form in forms})
    # One alone is likelier the title page.
    if is_series or header.is_requested or all(form.is_normative for form in forms):
        found.candidates += forms
        found.blocks.update(at for form in forms for at in form.blocks)


def _is_form(table: _ProseTable, label: str, identifier: str) -> bool:
    """Whether a table's `ID` labels a value, unlike a column header or the answer `No`."""
    is_at_edge = label in (*table.rows[0], *(row[0] for row in table.rows))
    return is_at_edge and len(identifier.split()) == 1 and bool(re.search(r"\d", identifier))


def _form_fields(table: _ProseTable) -> tuple[dict[str, str], list[str]]:
    """Return each label with the text beside it, and the texts that have a row to themselves."""
    fields: dict[str, list[str]] = defaultdict(list)
    unlabelled = []
    for row in table.rows:
        cells = list(filter(None, row))  # merged cells leave gaps
        if len(cells) == 1 and (len(cells[0]) > _MAX_LABEL_LENGTH or not row[0] or "." in cells[0]):
            unlabelled += cells
            continue
        if len(cells) > 2 and all(row[::2]):
            cells = row  # it is a value that is missing
        for label, text in zip(cells[::2], [*cells[1::2], ""], strict=False):
            fields[label].append(text)
    return {label: "\n".join(filter(None, texts)) for label, texts in fields.items()}, unlabelled
