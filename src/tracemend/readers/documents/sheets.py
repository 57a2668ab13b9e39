"""Read the requirements in a workbook, and account for the sheets and rows that are left out."""

import re
from collections.abc import Collection
from dataclasses import replace

from tracemend.core.errors import InputError, quoted
from tracemend.readers.documents.files import (
    DocumentFile,
    FileContents,
    has_requirement_columns,
    split_by_row,
)
from tracemend.readers.documents.outline import Document, Unread, distinctive_ids
from tracemend.readers.excel import ExcelSheet, read_sheets
from tracemend.readers.table_parsing import Grid, parse_sheet

_OBLIGATION = re.compile(r"(?i)\b(?:shall|must)\b")


def split_workbook(file: DocumentFile, data: bytes) -> FileContents:
    """Return a document for each row of the sheets with ids and text, or else one for the file."""
    sheets = read_sheets(file.path, data, formats_dates=True)
    file.skipped["hidden sheets"] += sum(sheet.is_hidden for sheet in sheets)
    if file.split in ("auto", "row"):
        if contents := _split_sheets(file, sheets):
            return contents
        if file.is_explicit:
            raise InputError(
                f"{file.path}: no sheet has a column of ids and one of text; "
                "name their headers, as in --column 'id=Nr' --column 'body=Wording', or pass "
                "--split file"
            )
    text = "\n\n".join(sheet.text() for sheet in sheets if not sheet.is_hidden)
    return FileContents("Excel", [Document(file.name, "", text, line=None, location="line 1")])


def _split_sheets(file: DocumentFile, sheets: list[ExcelSheet]) -> FileContents | None:
    tables, documents, others = [], [], []
    for sheet in sheets:
        name = f"sheet {quoted(sheet.name)}"
        grid = parse_sheet(f"{file.path}, {name}, row", sheet.rows, file.layout.count_matches)
        columns = file.layout.match(grid.headers)
        if sheet.is_hidden or not has_requirement_columns(columns):
            others.append(sheet)
            continue
        grid = _drop_hidden_rows(file, sheet, _join_merged_rows(sheet, grid, columns["id"]))
        table, rows = split_by_row(file, grid, f"{name}, ")
        tables.append(table)
        documents += rows
    for sheet in others:
        if _seems_to_hold_requirements(sheet, {document.id for document in documents}):
            reason = (
                "a hidden sheet"
                if sheet.is_hidden
                else "a sheet whose columns of ids and text were not recognised; "
                "name their headers with --column"
            )
            file.unread.append(Unread(file.name, reason, f"sheet {quoted(sheet.name)}"))
    if not tables:
        return None
    file.skipped["sheets without id and text columns"] += sum(not s.is_hidden for s in others)
    return FileContents("Excel", documents, tables=tables)


def _join_merged_rows(sheet: ExcelSheet, grid: Grid, id_column: int) -> Grid:
    """Make one row of those that share a merged id cell."""
    if not sheet.merged_upwards:
        return grid
    groups: dict[int, list[list[str]]] = {}
    group: list[list[str]] = [[] for _ in grid.headers]  # takes a header's second row
    for number, row in zip(grid.row_numbers, grid.rows, strict=True):
        is_continued = (number - 1, id_column) in sheet.merged_upwards
        if not is_continued:
            group = groups[number] = [[] for _ in row]
        for column, cell in enumerate(row):
            if cell and not (is_continued and (number - 1, column) in sheet.merged_upwards):
                group[column].append(cell)
    rows = [list(map("\n".join, cells)) for cells in groups.values()]
    return replace(grid, rows=rows, row_numbers=list(groups))


def _drop_hidden_rows(file: DocumentFile, sheet: ExcelSheet, grid: Grid) -> Grid:
    if not sheet.hidden_rows:
        return grid
    columns = file.layout.match(grid.headers)
    for number, row in zip(grid.row_numbers, grid.rows, strict=True):
        texts = (row[at] for column, at in columns.items() if column != "id")
        if number - 1 in sheet.hidden_rows and any(texts):
            location = f"sheet {quoted(sheet.name)}, row {number}"
            reason = "a hidden row; show it, strike it out or delete it"
            file.unread.append(Unread(file.name, reason, location, row[columns["id"]] or None))
    return grid.filter([number - 1 not in sheet.hidden_rows for number in grid.row_numbers])


def _seems_to_hold_requirements(sheet: ExcelSheet, read_ids: Collection[str]) -> bool:
    """Whether a row has a new id and text: an id like those that were read, or a demand."""
    cells = {cell for row in sheet.rows for cell in row if cell}
    families = distinctive_ids([*cells, *read_ids])
    read_families = {families.get(identifier) for identifier in read_ids}
    for row in sheet.rows:
        first = next((cell for cell in row if cell in families or cell in read_ids), None)
        texts = [cell for cell in row if len(cell.split()) > 1 or not cell.isascii()]
        if first is None or first in read_ids or not texts:
            continue
        if families[first] in read_families or any(map(_OBLIGATION.search, texts)):
            return True
    return False
