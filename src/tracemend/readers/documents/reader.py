"""A folder or a file, as documents."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Split, require_choice
from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.folders import list_files
from tracemend.readers.documents.outline import Document, distinctive_ids, file_stem
from tracemend.readers.documents.splitting import split_file
from tracemend.readers.files import gc_paused

# MERGED:
# Documents, as the columns of the schema.

_SCALAR_COLUMNS = pl.Schema(
    {name: SCHEMA[name] for name in ("id", "title", "body", "line", "type")}
)


def _to_frame(documents: Sequence[tuple[str, Document]]) -> pl.DataFrame:
    """From each document with the name of its file."""
    flat = [(d.id, d.title, d.body, d.line, d.type) for _, d in documents]
    return pl.DataFrame(flat, _SCALAR_COLUMNS, orient="row").select(
        *("id", pl.lit("document").alias("kind"), "title", "body"),
        pl.concat_list(pl.Series([name for name, _ in documents], dtype=pl.String)).alias("paths"),
        *("line", "type"),
        _nested_column("cites", ["id", "relation"], [d.cites for _, d in documents]),
        _nested_column("attributes", ["name", "value"], [d.attributes for _, d in documents]),
    )


def _nested_column(
    column: str, fields: Sequence[str], lists: Sequence[Sequence[tuple[str, str | None]]]
) -> pl.Series:
    """Grouping flat rows is many times faster than making a series of lists of dictionaries."""
    flat = [(row, *pair) for row, pairs in enumerate(lists) for pair in pairs]
    schema = {"row": pl.Int64} | dict.fromkeys(fields, pl.String)
    groups = (
        pl.DataFrame(flat, schema, orient="row")
        .group_by("row")
        .agg(pl.struct(fields).alias(column))
    )
    rows = pl.select(row=pl.int_range(len(lists)))
    return rows.join(groups, "row", "left", maintain_order="left")[column]


# MERGED:
# Documents that share an id.


def _deduplicate(
    found: Sequence[tuple[DocumentFile, FileContents]], skipped: Counter[str]
) -> list[tuple[DocumentFile, Document]]:
    """A tool's item may stand in its source and again in an export. Other repeats are refused,
    but for those in a source tree, whose test data may hold any ids: they go by their files."""
    seen: dict[str, list[tuple[DocumentFile, Document]]] = defaultdict(list)
    # An export comes last, so that an item is in the file in which people edit it.
    for file, contents in sorted(found, key=lambda pair: pair[1].is_export):
        for document in contents.documents:
            if not (earlier := seen[document.id]):
                earlier.append((file, document))
                continue
            other, first = earlier[0]
            if (
                other is not file
                and first.type
                and _normalized_text(first) == _normalized_text(document)
            ):
                cites = list(dict.fromkeys([*first.cites, *document.cites]))
                earlier[0] = other, first._replace(cites=cites)
                skipped["copies of items"] += 1
            elif file.split == "file" and earlier[-1][0] is not file:
                earlier.append((file, document))
            else:
                raise _duplicate_id_error((file, document), earlier[-1])
    return [
        (file, document if len(same) == 1 else document._replace(id=f"{file.name}#{document.id}"))
        for same in seen.values()
        for file, document in same
    ]


def _duplicate_id_error(
    again: tuple[DocumentFile, Document], before: tuple[DocumentFile, Document]
) -> InputError:
    (file, document), (other, first) = again, before
    where = f"at {first.location}" if other is file else f"in {other.path}, {first.location}"
    leave_out = "" if file.is_explicit else " leave a file out with --exclude,"
    return InputError(
        f"{file.path}, {document.location}: the id {quoted(document.id)} is also {where}; "
        f"change one,{leave_out} or pass --split file"
    )


def _normalized_text(document: Document) -> tuple[str, list[str]]:
    return document.title, document.body.split()


# MERGED:
# A folder or a file, as documents.


@dataclass(frozen=True)
class LoadedDocuments:
    rows: pl.DataFrame = field(repr=False)
    format: str
    columns: Mapping[str, str]  # a table's header for each of our columns
    skipped: Mapping[str, int]  # by reason, worded to follow the count
    ignored: Sequence[str] = ()  # a table's other headers
    non_normative_ids: Sequence[
        str
    ] = ()  # the ids of items that may be cited, but are no documents


@gc_paused()
def read_documents(
    path: Path,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    split: Split | None = None,
    columns: Mapping[str, str] | None = None,
    as_targets: bool = False,
) -> LoadedDocuments:
    """The documents in a folder or a file. The globs choose among a folder's files only.

    `columns` has the header for a field of ours; a file without that header is read as usual.
    """
    require_choice("split", split or "auto", Split)
    skipped: Counter[str] = Counter()
    is_folder = os.path.isdir(path)  # noqa: PTH112 - it never raises
    # A change log or a CSV fixture in a source tree is not a list of requirements.
    dividing: Split = split or ("file" if as_targets and is_folder else "auto")

    def file_at(place: Path, name: str) -> DocumentFile:
        reads_tools = split in (None, "auto")
        return DocumentFile(
            place,
            _decode_file_name(name),
            dividing,
            not is_folder,
            skipped,
            columns or {},
            reads_tools,
        )

    try:
        if is_folder:
            # A glob that narrows the code need not also name the requirements.
            if (
                not as_targets
                and include
                and not any(list_files(path, include, exclude, Counter()))
            ):
                include = ()
            found = _read_folder(path, include, exclude, file_at, skipped)
        else:
            found = [_read_file(file_at(path, path.name))]
            found += _read_included(found[0], file_at)
    except OSError as error:
        raise InputError(
            f"{error.filename or path}: cannot be read ({error.strerror}); "
            "check the path and its permissions"
        ) from None
    if not as_targets:
        found = _drop_non_requirement_files(found, skipped)
    documents = _deduplicate(found, skipped)
    if not any(document.title or document.body.strip() for _, document in documents):
        counts = f" (skipped {_format_counts(skipped)})" if +skipped else ""
        raise InputError(
            f"{path}: no text in it, or a header with no rows{counts}; "
            "check that it is the one you meant"
        )
    formats = ", ".join(sorted({contents.format for _, contents in found}))
    tables = [table for _, contents in found for table in contents.tables]
    return LoadedDocuments(
        _to_frame([(file.name, document) for file, document in documents]),
        f"folder ({formats})" if is_folder else formats,
        columns={
            column: ", ".join(
                dict.fromkeys(t.headers[column] for t in tables if column in t.headers)
            )
            for table in tables
            for column in table.headers
        },
        skipped=dict((+skipped).most_common()),
        ignored=list(dict.fromkeys(header for table in tables for header in table.ignored)),
        non_normative_ids=[
            identifier for _, contents in found for identifier in contents.non_normative_ids
        ],
    )


_LoadedFiles = list[tuple[DocumentFile, FileContents]]


def _read_folder(
    folder: Path,
    include: Sequence[str],
    exclude: Sequence[str],
    file_at: Callable[[Path, str], DocumentFile],
    skipped: Counter[str],
) -> _LoadedFiles:
    found = []
    for relative in sorted(list_files(folder, include, exclude, skipped)):
        file = file_at(folder / relative, relative)
        try:
            if contents := split_file(file):
                found.append((file, contents))
        except OSError:
            skipped["unreadable files"] += 1
        except InputError as error:
            raise InputError(f"{error}, or leave it out with --exclude") from None
    if found:
        return found
    if not skipped:
        raise InputError(f"{folder}: the folder is empty; give the one that holds the files")
    remedy = (
        "check --include and --exclude"
        if include or exclude
        else "give a folder of text, Word or Excel files, or take some back with --exclude '!GLOB'"
    )
    raise InputError(
        f"{folder}: everything in it was skipped ({_format_counts(skipped)}); {remedy}"
    )


def _read_file(file: DocumentFile) -> tuple[DocumentFile, FileContents]:
    path, split = file.path, file.split
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a pipe or a device; save its text to a file and give that")
    if not (contents := split_file(file)):
        raise InputError(
            f"{path}: neither text in a known encoding nor an intact Word or Excel file; "
            "save it as UTF-8, .docx or .xlsx, without a password"
        )
    if split in ("heading", "row") and not (contents.tables or "heading" in contents.format):
        raise InputError(f"{path}: no {split}s to divide it by; leave out --split {split}")
    return file, contents


def _read_included(
    first: tuple[DocumentFile, FileContents], file_at: Callable[[Path, str], DocumentFile]
) -> Iterator[tuple[DocumentFile, FileContents]]:
    """The files that a StrictDoc document takes in, each once."""
    pending, top = [first], first[0].path.parent
    seen = {first[0].path.resolve()}
    for file, contents in pending:
        for path in (file.path.parent / name for name in contents.included):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                pending.append(
                    _read_file(file_at(path, Path(os.path.relpath(path, top)).as_posix()))
                )
                yield pending[-1]


def _drop_non_requirement_files(found: _LoadedFiles, skipped: Counter[str]) -> _LoadedFiles:
    """Beside a tool's items, a README or a script is no requirement. `REQ-7.md` still is."""
    if not any(contents.tool and contents.documents for _, contents in found):
        return found
    named = distinctive_ids(
        name for file, _ in found if not (name := file_stem(file.name)).islower()
    )
    kept = [
        (file, contents)
        for file, contents in found
        if [document.id for document in contents.documents] != [file.name]
        or file_stem(file.name) in named
    ]
    skipped["files beside a requirement tool's"] += len(found) - len(kept)
    return kept


def _format_counts(skipped: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in (+skipped).most_common())


def _decode_file_name(name: str) -> str:
    """A byte of a file's name that is not UTF-8 is spelled `\\xe9`, which keeps names apart."""
    return os.fsencode(name).decode(errors="backslashreplace")
