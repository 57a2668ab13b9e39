"""A folder or a file, as documents."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Split, require_choice
from tracemend.read.documents.files import Contents, File
from tracemend.read.documents.folders import list_files

_COLUMNS = pl.Schema(
    {name: SCHEMA[name] for name in ("id", "kind", "title", "body", "paths", "line")}
)


@dataclass(frozen=True)
class Documents:
    rows: pl.DataFrame = field(repr=False)
    format: str
    columns: Mapping[str, str]  # a table's header for each of our columns
    skipped: Mapping[str, int]  # by reason, worded to follow the count
    ignored: Sequence[str] = ()  # a table's other headers


def read_documents(
    path: Path, *, include: Sequence[str] = (), exclude: Sequence[str] = (), split: Split = "auto"
) -> Documents:
    """The documents in a folder or a file. The globs choose among a folder's files only."""
    require_choice("split", split, Split)
    skipped: Counter[str] = Counter()
    try:
        if is_folder := path.is_dir():
            found = _read_folder(path, include, exclude, split, skipped)
        else:
            found = _read_file(path, split, skipped)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); check the path and its permissions"
        ) from None
    _refuse_repeated_ids(found)
    rows = [
        (document.id, "document", document.title, document.body, [file.name], document.line)
        for file, contents in found
        for document in contents.documents
    ]
    if not any(title or body.strip() for _, _, title, body, *_ in rows):
        raise InputError(
            f"{path}: no text in it, or a header with no rows; check that it is the one you meant"
        )
    formats = ", ".join(sorted({contents.format for _, contents in found}))
    tables = [table for _, contents in found for table in contents.tables]
    return Documents(
        pl.DataFrame(rows, _COLUMNS, orient="row"),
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
    )


_Found = list[tuple[File, Contents]]


def _read_folder(
    folder: Path,
    include: Sequence[str],
    exclude: Sequence[str],
    split: Split,
    skipped: Counter[str],
) -> _Found:
    found = []
    for relative in sorted(list_files(folder, include, exclude, skipped)):
        file = File(folder / relative, _as_text(relative), split, is_alone=False, skipped=skipped)
        try:
            if contents := file.read():
                found.append((file, contents))
        except OSError:
            skipped["unreadable files"] += 1
        except InputError as error:
            raise InputError(f"{error}, or leave it out with --exclude") from None
    if found:
        return found
    if not skipped:
        raise InputError(f"{folder}: the folder is empty; give the one that holds the files")
    counts = ", ".join(f"{reason}: {count}" for reason, count in skipped.most_common())
    remedy = (
        "check --include and --exclude"
        if include or exclude
        else "give a folder of text, Word or Excel files, or take some back with --exclude '!GLOB'"
    )
    raise InputError(f"{folder}: everything in it was skipped ({counts}); {remedy}")


def _read_file(path: Path, split: Split, skipped: Counter[str]) -> _Found:
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a pipe or a device; save its text to a file and give that")
    file = File(path, _as_text(path.name), split, is_alone=True, skipped=skipped)
    if not (contents := file.read()):
        raise InputError(
            f"{path}: neither text in a known encoding nor an intact Word or Excel file; "
            "save it as UTF-8, .docx or .xlsx, without a password"
        )
    if split in ("heading", "row") and not (contents.tables or "heading" in contents.format):
        raise InputError(f"{path}: no {split}s to divide it by; leave out --split {split}")
    return [(file, contents)]


def _as_text(name: str) -> str:
    """A byte of a file's name that is not UTF-8 is spelled `\\xe9`, which keeps names apart."""
    return os.fsencode(name).decode(errors="backslashreplace")


def _refuse_repeated_ids(found: _Found) -> None:
    seen: dict[str, tuple[File, str]] = {}
    for file, contents in found:
        for document in contents.documents:
            if document.id in seen:
                other, place = seen[document.id]
                first = f"at {place}" if other is file else f"in {other.path}, {place}"
                leave_out = "" if file.is_alone else " leave a file out with --exclude,"
                raise InputError(
                    f"{file.path}, {document.place}: the id {quoted(document.id)} is also {first}; "
                    f"change one,{leave_out} or pass --split file"
                )
            seen[document.id] = file, document.place
