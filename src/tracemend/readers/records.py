"""Read the ids in any table of artifacts, refuse rows that are none, and read commit tables."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError, quoted
from tracemend.core.options import DateOrder
from tracemend.readers.dates import read_timestamps
from tracemend.readers.files import guard_parsing
from tracemend.readers.frames import Frame
from tracemend.readers.git.diffs import DIFF_BYTES, max_diff_bytes
from tracemend.readers.table_parsing import Layout, TableFormat
from tracemend.readers.tables import Table, iter_tables

# Columns that `inspect` writes, so that its output can be read again.
INSPECT_COLUMNS = {column: [column] for column in ("kind", "collection", "projects", "date_only")}

_NUMBER = r"^#?(\d{1,3}(?:[,\s]\d{3})+|\d+)(?:[.,]00?)?$"
_SECTION_NUMBER = r"^\d+(?:\.\d+)*\.[1-9]\d?$"
_DOTTED_THOUSANDS = r"^[1-9]\d{0,2}(?:\.\d{3})*$"
_MANGLED_ID = r"^(?:\d(?:[.,]\d+)?E\+\d+|#N/A|#[A-Z/0]+[!?]|NaN|#+)$"

_COMMIT_LAYOUT = Layout(
    {
        "id": ["sha", "hash", "commit", "commit id", "commit hash", "id"],
        "title": ["message", "commit message", "title", "subject", "summary"],
        "body": ["body"],
        "created": ["created", "authored", "author date", "authored date"],
        "committed": ["committed", "commit date", "committer date", "commit time", "date", "time"],
        "author": ["author", "author name"],
        "email": ["email", "author email"],
        "committer": ["committer", "committer name"],
        "parents": ["parents"],
        "paths": ["paths", "files"],
        "diff": ["diff", "patch"],
        "change": ["change"],
        "blobs": ["blobs"],
        **INSPECT_COLUMNS,
    },
    required=["id", "title"],
)

_WHOLE_FILE_COLUMNS = ("id", "collection", "created", "committed", "date_only")


def read_commits(
    source: Path | Frame,
    date_order: DateOrder | None,
    chosen_headers: Mapping[str, str] | None = None,
    encoding: str | None = None,
) -> tuple[pl.DataFrame, Table]:
    """Read a file or a frame of commits, and return their rows and the table that they came from.

    To save memory, the table keeps only the columns that are checked across the whole file.
    """
    path, blocks, contents = Path(source), [], []
    layout = _COMMIT_LAYOUT.with_chosen_headers(chosen_headers or {})
    with guard_parsing(path):
        for block in iter_tables(source, layout, encoding):
            block = _drop_kinds(block, "issue", "pull-request")
            if len(block):
                refuse_stray_text(block, read_unqualified_ids(block))
                contents.append(_commit_contents(block))
            cells = {
                column: block.cells[column]
                for column in block.cells
                if column in _WHOLE_FILE_COLUMNS
            }
            blocks.append(replace(block, cells=cells))
    table = _require_rows(Table.concat(path, blocks), "commits")
    refuse_duplicate_ids(table, ids := read_unqualified_ids(table))
    noon = timedelta(hours=12)
    timestamps = read_timestamps(table, {"created": noon, "committed": noon}, date_order)
    rows = pl.concat(contents, rechunk=False).with_columns(ids, *timestamps)
    if (longest := max_diff_bytes(rows.height)) < DIFF_BYTES:  # as in a repository of that length
        rows = rows.with_columns(pl.col("diff").str.head(longest))
    return rows.with_columns(
        created=pl.coalesce("created", "committed"), committed=pl.coalesce("committed", "created")
    ), table


def keep_issues(table: Table) -> Table:
    """Drop the commits from a table, since `inspect` writes both kinds to one file."""
    return _require_rows(_drop_sheet_notes(_drop_kinds(table, "commit")), "issues")


def read_ids(table: Table, column: str) -> list[str]:
    """Return a column's ids without what spreadsheets and people add: `12.0`, `1,193`, `#12`."""
    return _clean_ids(table, column).to_list()


def read_unqualified_ids(table: Table) -> pl.Series:
    """Return the `id` column without the input's name that `inspect` puts before each id."""
    ids = _clean_ids(table, "id")
    if ids.str.contains(_DOTTED_THOUSANDS).all():
        ids = ids.str.replace_all(".", "", literal=True)
    if "collection" not in table.cells:
        return ids
    return ids.str.strip_prefix(pl.lit((table.series("collection") + ":").fill_null("")))


def refuse_stray_text(table: Table, ids: pl.Series) -> None:
    """Refuse a footer, or text after an unquoted line break, which would pass for an id."""
    if table.has_json:
        return
    others = [cells for column, cells in table.cells.items() if column != "id"]
    for row in (~ids.str.contains(r"^\S*\d\S*$")).arg_true():
        if ids[row].lower().removeprefix("grand ").rstrip("s:") == "total":
            raise table.error(row, f"{quoted(ids[row])} starts a row of totals; delete it")
        if not any(cells[row] and str(cells[row]).strip() for cells in others):
            raise table.error(
                row,
                f"{quoted(ids[row])} stands alone; delete the line, or put the text that it "
                "belongs to between quotes",
            )


def refuse_duplicate_ids(table: Table, ids: pl.Series, allowed: pl.Series | None = None) -> None:
    """Refuse a row that repeats an earlier id, unless `allowed` marks it."""
    repeats = ~ids.is_first_distinct()
    for row in (repeats if allowed is None else repeats & ~allowed).arg_true():
        first, names = (ids == ids[row]).arg_true()[0], table.series("collection")
        remedy = "keep one" if names[first] == names[row] else "give each input its own file"
        raise table.error(
            row,
            f"the id {quoted(ids[row])} is also on {table.location(first, beside=row)}; {remedy}",
        )


def _drop_kinds(table: Table, *kinds: str) -> Table:
    if "kind" not in table.cells:
        return table
    return table.filter((~table.series("kind").is_in(kinds)).fill_null(True).to_list())


def _drop_sheet_notes(table: Table) -> Table:
    """Drop a sheet's rows that have only words where the id belongs, such as a footer.

    In CSV, such a row may be the rest of a text that lacks its quotes.
    """
    if table.formats != {TableFormat.EXCEL}:
        return table
    keep = [True] * len(table)
    for row in table.series("id").str.contains(r"\S\s+\S+\s+\S").arg_true():
        keep[row] = any(cells[row] for column, cells in table.cells.items() if column != "id")
    return table.filter(keep)


def _require_rows(table: Table, plural: str) -> Table:
    if len(table):
        return table
    if TableFormat.FRAME in table.formats:
        raise InputError(f"{table.path}: no {plural} in it; check how it was filtered")
    raise InputError(f"{table.path}: no {plural} below the header; export them again")


def _clean_ids(table: Table, column: str) -> pl.Series:
    texts = table.series(column)
    for row in texts.str.contains(_MANGLED_ID).fill_null(True).arg_true():
        if texts[row] is None:
            header = quoted(table.headers[column])
            raise table.error(row, f"the cell under {header} is empty; fill it or delete the row")
        raise table.error(
            row, f"a spreadsheet made {quoted(texts[row])} of an id; format that column as text"
        )
    if table.has_json:
        for row in texts.str.contains("\n", literal=True).arg_true():
            raise table.error(row, "several ids in one object; give each row an object of its own")
    is_outline = texts.str.contains(_SECTION_NUMBER).any()  # 2.0 beside 2.1 stays
    if is_outline or not texts.str.contains(r"[#,.\s]").any():
        return texts
    return texts.str.extract(_NUMBER).str.replace_all(r"\D", "").fill_null(texts)


def _commit_contents(table: Table) -> pl.DataFrame:
    texts = ("title", "body", "author", "email", "committer", "diff", "change", "blobs")
    is_empty = pl.Series([cell == "" for cell in table.raw("diff")])
    parents = table.list_series("parents").list.join(" ").str.replace_all(r"\S+:", "")
    rows = pl.DataFrame(list(map(table.series, texts))).with_columns(
        table.list_series("paths"),
        table.list_series("projects").fill_null([]),
        parents.str.extract_all(r"\S+"),
        message=pl.concat_str("title", "body", separator="\n\n", ignore_nulls=True),
        # Only JSON can tell a diff that is empty from one that is unknown.
        diff=pl.when(is_empty & table.has_json).then(pl.lit("")).otherwise("diff"),
    )
    return rows.drop("title", "body")
