"""Read a folder or a file into a table of documents."""

import os
import sys
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import TypeAlias

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.errors import EmptyInputError, InputError
from tracemend.core.options import Split
from tracemend.readers.documents.accounting import SkipAccounting, find_requirement_without_id
from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.folders import Folder, Skipped
from tracemend.readers.documents.outline import Unread, distinctive_ids, file_stem, find_line
from tracemend.readers.documents.purpose import (
    is_document,
    is_figure,
    is_incidental,
    is_source_tree,
    may_hold_items,
)
from tracemend.readers.documents.repeats import DocumentInFile, LoadedFile, resolve_repeats
from tracemend.readers.documents.splitting import ParsedFiles, split_file
from tracemend.readers.files import gc_paused
from tracemend.readers.git.repository import list_not_checked_out
from tracemend.readers.tools.base import ToolFormat

_SCALAR_COLUMNS = {name: SCHEMA[name] for name in ("id", "title", "body", "line", "type")}

_FileFactory: TypeAlias = Callable[[Path, str], DocumentFile]


@dataclass(frozen=True, kw_only=True)
class LoadedDocuments:
    """The documents of one input, and how they were read."""

    rows: pl.DataFrame = field(repr=False)
    format: str  # for display only
    tools: frozenset[ToolFormat]  # the requirement tools whose files were read
    columns: Mapping[str, str]  # a table's header for each of our columns
    ignored: Sequence[str]  # a table's other headers
    skipped: Mapping[str, int]  # by reason, worded to follow the count
    non_normative_ids: Sequence[str]  # items that may be cited, but are not among the rows
    unread: Sequence[Unread]
    holds_requirements: bool  # sources do, and so do targets that are items and not code


@gc_paused()
def read_documents(
    path: Path,
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    split: Split | None = None,
    columns: Mapping[str, str] | None = None,
    encoding: str | None = None,
    as_targets: bool = False,
    needs_links: bool = False,
    parsed: ParsedFiles | None = None,
) -> LoadedDocuments:
    """Read the documents in a folder or a file.

    The globs apply only to a folder's files. `columns` maps our fields to the headers that the user
    chose; a file without such a header is read as usual. `needs_links` says that each target needs
    a link. Such targets are read as sources are, unless they are code. `parsed` spares a second
    reading of a folder its unchanged files.
    """
    skipped: Counter[str] = Counter()
    unread: list[Unread] = []
    is_folder = os.path.isdir(path)  # noqa: PTH112 - it never raises
    if is_folder:
        folder, names, left_out = _list_folder(path, include, exclude, as_targets=as_targets)
    else:
        folder, names, left_out = Folder(path, include, exclude), [path.name], []
    skipped.update(entry.label for entry in left_out)
    is_code = as_targets and is_source_tree(names)
    is_specification = not as_targets or (needs_links and not is_code)
    # A change log or a CSV fixture in a source tree is not a list of requirements.
    default_split: Split = "file" if is_folder and not is_specification else "auto"

    def make_file(file_path: Path, name: str) -> DocumentFile:
        return DocumentFile(
            path=file_path,
            name=_decode_file_name(name),
            split=split or default_split,
            is_explicit=not is_folder,
            skipped=skipped,
            columns=columns or {},
            reads_tools=split in (None, "auto"),
            unread=unread,
            encoding=encoding,
            may_be_large=is_specification and is_document(name),
        )

    split_one = split_file if parsed is None else parsed.split
    unusable: list[tuple[str, str]] = []
    try:
        if is_folder:
            found, unusable = _read_folder(path, names, make_file, split_one, is_code=is_code)
        else:
            found = [_read_file(make_file(path, path.name))]
            found += _read_included(found[0], make_file)
    except OSError as error:
        raise InputError(
            f"{error.filename or path}: cannot be read ({error.strerror}); "
            "check the path and its permissions"
        ) from None
    if not found:
        raise _empty_folder_error(path, skipped, unread, has_globs=bool(include or exclude))
    holds_requirements = is_specification or (not is_code and not all(map(_is_whole, found)))
    if is_specification and is_folder:
        found = _drop_non_requirement_files(found, skipped, unread)
    documents, repeats = resolve_repeats(found, skipped, is_source_tree=not holds_requirements)
    if holds_requirements:
        unread = [entry for entry in unread if entry.id or not is_figure(entry.path)]
        ids = {document.id for _, document in documents}
        unread = [entry for entry in unread if not (entry.may_be_reference and entry.id in ids)]
        accounting = SkipAccounting(folder, make_file, ids)
        unread += [*accounting.explain_entries(left_out), *accounting.explain_files(unusable)]
        unread += _find_not_checked_out(path, left_out) if is_folder else []
    if not any(document.title or document.body.strip() for _, document in documents):
        if unread:
            raise _unread_error(path, unread[0])
        counts = f" (skipped {_format_counts(skipped)})" if +skipped else ""
        raise EmptyInputError(
            f"{path}: no text in it, or a header with no rows{counts}; "
            "check that it is the one you meant"
        )
    formats = ", ".join(sorted({contents.format for _, contents in found}))
    tables = [table for _, contents in found for table in contents.tables]
    return LoadedDocuments(
        rows=tabulate_documents(documents),
        format=f"folder ({formats})" if is_folder else formats,
        tools=frozenset(contents.tool for _, contents in found if contents.tool),
        columns={
            column: ", ".join(
                dict.fromkeys(t.headers[column] for t in tables if column in t.headers)
            )
            for table in tables
            for column in table.headers
        },
        skipped=dict((+skipped).most_common()),
        ignored=list(dict.fromkeys(header for table in tables for header in table.ignored)),
        non_normative_ids=[id for _, contents in found for id in contents.non_normative_ids],
        unread=unread + repeats if holds_requirements else [],
        holds_requirements=holds_requirements,
    )


def _list_folder(
    path: Path, include: Sequence[str], exclude: Sequence[str], *, as_targets: bool
) -> tuple[Folder, list[str], list[Skipped]]:
    """List a folder. For sources, an `include` that only narrows the code is left out."""
    folder = Folder(path, include, exclude)
    names, left_out = folder.list_files()
    documents = filter(may_hold_items, filterfalse(is_incidental, names))
    if include and not as_targets and not any(documents):
        whole = Folder(path, (), exclude)
        all_names, all_left_out = whole.list_files()
        if not (names and is_source_tree(all_names)):
            return whole, all_names, all_left_out
    return folder, names, left_out


def _read_folder(
    folder: Path,
    names: Sequence[str],
    make_file: _FileFactory,
    split_one: Callable[[DocumentFile], FileContents | None],
    *,
    is_code: bool,
) -> tuple[list[LoadedFile], list[tuple[str, str]]]:
    """Return the files that were read, and the name of each other one with the reason."""
    found, unusable = [], []
    for name in names:
        file = make_file(folder / name, name)
        counts_before, unread_before = file.skipped.copy(), len(file.unread)
        try:
            contents = split_one(file)
        except OSError:
            contents = None
            file.skipped["unreadable files"] += 1
        except InputError as error:
            if not is_code:
                raise InputError(f"{error}, or leave it out with --exclude") from None
            contents = None  # test data is often damaged on purpose
            file.skipped["damaged files"] += 1
        if contents:
            found.append((file, contents))
        elif len(file.unread) == unread_before:  # otherwise its reader has said why
            unusable.append((name, next(iter(file.skipped - counts_before), "files")))
    return found, unusable


def _find_not_checked_out(folder: Path, left_out: Sequence[Skipped]) -> Iterator[Unread]:
    """Yield what git has in a folder and the disk lacks, as is common in a CI job."""
    skipped = tuple(entry.path for entry in left_out if entry.path.endswith("/"))
    for path in list_not_checked_out(folder):
        if path.startswith(skipped):
            continue
        if path.endswith("/"):
            reason = "an empty submodule; run `git submodule update --init`"
            yield Unread(_decode_file_name(path), reason)
        elif may_hold_items(path) and not is_incidental(path):
            reason = "outside the sparse checkout; add it with `git sparse-checkout add`"
            yield Unread(_decode_file_name(path), reason)


def _empty_folder_error(
    folder: Path, skipped: Counter[str], unread: Sequence[Unread], *, has_globs: bool
) -> InputError:
    if unread:
        return _unread_error(folder, unread[0])
    if not skipped:
        return EmptyInputError(f"{folder}: the folder is empty; give the one that holds the files")
    remedy = (
        "check --include and --exclude"
        if has_globs
        else "give a folder of text, Word or Excel files, or take some back with --exclude '!GLOB'"
    )
    return EmptyInputError(
        f"{folder}: everything in it was skipped ({_format_counts(skipped)}); {remedy}"
    )


def _unread_error(given: Path, unread: Unread) -> InputError:
    path = (given if given.is_dir() else given.parent) / unread.path
    return InputError(f"{', '.join(filter(None, (str(path), unread.location)))}: {unread.reason}")


def _read_file(file: DocumentFile) -> LoadedFile:
    path, split = file.path, file.split
    if path.exists() and not path.is_file():
        raise InputError(f"{path}: a pipe or a device; save its text to a file and give that")
    if not (contents := split_file(file)):
        raise InputError(
            f"{path}: neither text in a known encoding nor an intact Word or Excel file; "
            "save it as UTF-8, .docx or .xlsx, without a password"
        )
    if split in ("heading", "row") and not (contents.tables or contents.is_split_by_heading):
        raise InputError(f"{path}: no {split}s to divide it by; leave out --split {split}")
    return file, contents


def _read_included(first: LoadedFile, make_file: _FileFactory) -> Iterator[LoadedFile]:
    """Read the files that a StrictDoc document includes, each once."""
    pending, top = [first], first[0].path.parent
    seen = {first[0].path.resolve()}
    for file, contents in pending:
        for path in (file.path.parent / name for name in contents.included):
            if path.resolve() not in seen:
                seen.add(path.resolve())
                relative = Path(os.path.relpath(path, top)).as_posix()
                pending.append(_read_file(make_file(path, relative)))
                yield pending[-1]


def _drop_non_requirement_files(
    found: list[LoadedFile], skipped: Counter[str], unread: list[Unread]
) -> list[LoadedFile]:
    """Drop a README and the like from among requirements with ids.

    Among a tool's items, drop every file without ids. A file like `REQ-7.md` is kept.
    """
    stems = (file_stem(file.name) for file, _ in found)
    named = distinctive_ids(stem for stem in stems if not stem.islower())
    plain = {f[0].name for f in found if _is_whole(f) and file_stem(f[0].name) not in named}
    if not any(contents.documents for file, contents in found if file.name not in plain):
        return found
    has_tool = any(contents.tool and contents.documents for _, contents in found)
    kept = []
    for file, contents in found:
        if file.name not in plain or not (has_tool or is_incidental(file.name)):
            kept.append((file, contents))
            continue
        requirement = find_requirement_without_id(contents.documents[0])
        if has_tool:
            skipped["files beside a requirement tool's"] += 1
            unread += [requirement] if requirement else []
        elif requirement:
            kept.append((file, contents))
        else:
            skipped["notes and settings beside the requirements"] += 1
    return kept


def _is_whole(loaded: LoadedFile) -> bool:
    file, contents = loaded
    return [document.id for document in contents.documents] == [file.name]


def tabulate_documents(found: Sequence[DocumentInFile]) -> pl.DataFrame:
    """Return the documents as rows of artifacts, in the order in which they were read."""
    documents = [document for _, document in found]
    scalars = [(d.id, d.title, d.body, d.line, d.type) for d in documents]
    return pl.DataFrame(scalars, _SCALAR_COLUMNS, orient="row").select(
        "id",
        kind=pl.lit("document"),
        title="title",
        body="body",
        paths=pl.concat_list(pl.Series([file.name for file, _ in found], dtype=pl.String)),
        line="line",
        id_line=pl.Series([find_line(d.location) for d in documents], dtype=pl.UInt32),
        position=pl.int_range(pl.len(), dtype=pl.UInt32),
        # Joined first, as lists are slow to hand to polars.
        headings=pl.Series(
            ["\n".join(d.headings) for d in documents], dtype=pl.String
        ).str.extract_all(r"[^\n]+"),
        type="type",
        cites=_struct_lists(["id", "relation"], [d.cites for d in documents]),
        attributes=_struct_lists(["name", "value"], [d.attributes for d in documents]),
    )


def _struct_lists(
    fields: Sequence[str], lists: Sequence[Sequence[tuple[str, str | None]]]
) -> pl.Series:
    """Build a series of lists of structs. Grouping flat rows is much faster than using dicts."""
    flat = [(row, *pair) for row, pairs in enumerate(lists) for pair in pairs]
    schema = {"row": pl.Int64} | dict.fromkeys(fields, pl.String)
    groups = pl.DataFrame(flat, schema, orient="row").group_by("row").agg(structs=pl.struct(fields))
    rows = pl.select(row=pl.int_range(len(lists)))
    return rows.join(groups, "row", "left", maintain_order="left")["structs"]


def _format_counts(skipped: Counter[str]) -> str:
    return ", ".join(f"{reason}: {count}" for reason, count in (+skipped).most_common())


def _decode_file_name(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, as in `\\xe9`, to keep names distinct."""
    decoded = os.fsencode(name).decode(errors="backslashreplace")
    # macOS opens a file by either form of an accented letter, and git there stores the composed.
    return unicodedata.normalize("NFC", decoded) if sys.platform == "darwin" else decoded
