"""Read the documents in a data frame: a table of requirements, or the artifacts of `inspect`."""

from collections import Counter
from collections.abc import Mapping

import polars as pl

from tracemend.core.artifacts import SCHEMA, is_whole_file, unqualified_ids
from tracemend.core.errors import EmptyInputError, InputError, quoted
from tracemend.readers.documents.files import (
    DocumentFile,
    FileContents,
    row_citations,
    split_by_row,
)
from tracemend.readers.documents.outline import Unread
from tracemend.readers.documents.reader import LoadedDocuments, tabulate_documents
from tracemend.readers.documents.repeats import resolve_repeats
from tracemend.readers.frames import Frame
from tracemend.readers.table_parsing import Grid

# What `inspect` gives of a document. No other table has all of these columns.
_ARTIFACT_COLUMNS = (
    *("id", "kind", "title", "body", "paths", "line", "position", "headings", "type"),
    *("id_line", "cites", "attributes", "collection"),
)


def read_frame_documents(
    frame: Frame, columns: Mapping[str, str], *, as_targets: bool
) -> LoadedDocuments:
    """Make a document of each row. `columns` maps our fields to the headers that the user chose."""
    grid = frame.to_grid()
    skipped: Counter[str] = Counter()
    unread: list[Unread] = []
    headers: Mapping[str, str] = {}
    ignored: list[str] = []
    if set(_ARTIFACT_COLUMNS) <= set(grid.headers):
        rows = _restore_artifacts(frame, grid)
    else:
        file = DocumentFile(
            path=frame.path,
            name=str(frame),
            split="row",
            is_explicit=True,
            skipped=skipped,
            columns=columns,
            reads_tools=False,
            unread=unread,
            encoding=None,
        )
        _restore_cited_numbers(grid)
        table, documents = split_by_row(file, grid)
        contents = FileContents(table.description, documents)
        distinct, repeats = resolve_repeats([(file, contents)], skipped, is_source_tree=False)
        rows, headers, ignored = tabulate_documents(distinct), table.headers, table.ignored
        unread += repeats
    if rows.is_empty():
        raise EmptyInputError(f"{frame}: no row is a document with an id and a text")
    has_files = rows.with_columns(collection=pl.lit(None, pl.String)).select(is_whole_file().any())
    return LoadedDocuments(
        rows=rows,
        format=grid.format.value,
        tools=frozenset(),
        columns=headers,
        ignored=ignored,
        skipped=dict(+skipped),
        non_normative_ids=[],
        unread=unread,
        holds_requirements=not (as_targets and has_files.item()),
    )


def _restore_cited_numbers(grid: Grid) -> None:
    """Read the 12.0 in a column of links as 12. Pandas makes floats of numbers that have gaps."""
    for header in (header for header in grid.headers if any(row_citations([(header, "1")]))):
        filled = [record for record in grid.rows if record[header] is not None]
        if all(type(record[header]) is float and record[header].is_integer() for record in filled):
            for record in filled:
                record[header] = int(record[header])


def _restore_artifacts(frame: Frame, grid: Grid) -> pl.DataFrame:
    """Take the documents as `inspect` read them, so that files stay files and decisions hold."""
    records = [record for record in grid.rows if record["kind"] == "document"]
    try:
        rows = pl.DataFrame(
            pl.Series(name, [record[name] for record in records], SCHEMA[name], strict=False)
            for name in _ARTIFACT_COLUMNS
        )
    except (pl.exceptions.PolarsError, TypeError):
        raise InputError(
            f"{frame}: its columns are those of `inspect`, but their types are not; "
            "keep only id, title and body"
        ) from None
    rows = rows.with_columns(
        pl.col("title", "body").fill_null(""),
        pl.when(pl.col("paths").list.len() > 0).then("paths").otherwise(pl.lit([str(frame)])),
        id=unqualified_ids(),
    )
    if rows["id"].has_nulls():
        raise InputError(f"{frame}: a document has no id; fill it in, or drop the row")
    if len(repeated := rows["id"].filter(rows["id"].is_duplicated())):
        raise InputError(f"{frame}: the id {quoted(repeated[0])} is repeated; keep one of its rows")
    return rows.drop("collection")
