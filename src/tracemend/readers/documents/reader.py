"""Read a folder or a file into a table of documents."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

import polars as pl

from tracemend.core.artifacts import SCHEMA
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import Split
from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.folders import list_files
from tracemend.readers.documents.outline import Document, Unread, distinctive_ids, file_stem
from tracemend.readers.documents.splitting import split_file
from tracemend.readers.files import gc_paused
from tracemend.readers.tools.base import ToolFormat

_SCALAR_COLUMNS = {name: SCHEMA[name] for name in ("id", "title", "body", "line", "type")}

_LoadedFile: TypeAlias = tuple[DocumentFile, FileContents]
_DocumentInFile: TypeAlias = tuple[DocumentFile, Document]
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
) -> LoadedDocuments:
    """Read the documents in a folder or a file.

    The globs apply only to a folder's files. `columns` maps our fields to the headers that the user
    chose; a file without such a header is read as usual.
    """
    skipped: Counter[str] = Counter()
    unread: list[Unread] = []
    is_folder = os.path.isdir(path)  # noqa: PTH112 - it never raises
    # A change log or a CSV fixture in a source tree is not a list of requirements.
    default_split: Split = "file" if as_targets and is_folder else "auto"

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
        )

    try:
        if is_folder:
            # A glob that narrows the code need not also name the requirements.
            is_optional = bool(include) and not as_targets
            if is_optional and not any(list_files(path, include, exclude, Counter())):
                include = ()
            found = _read_folder(path, include, exclude, make_file, skipped)
        else:
            found = [_read_file(make_file(path, path.name))]
            found += _read_included(found[0], make_file)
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
        rows=_to_frame(documents),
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
        unread=unread,
    )


def _read_folder(
    folder: Path,
    include: Sequence[str],
    exclude: Sequence[str],
    make_file: _FileFactory,
    skipped: Counter[str],
) -> list[_LoadedFile]:
    found = []
    for relative in sorted(list_files(folder, include, exclude, skipped)):
        file = make_file(folder / relative, relative)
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


def _read_file(file: DocumentFile) -> _LoadedFile:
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


def _read_included(first: _LoadedFile, make_file: _FileFactory) -> Iterator[_LoadedFile]:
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
    found: list[_LoadedFile], skipped: Counter[str]
) -> list[_LoadedFile]:
    """Drop files such as a README from among a tool's items. A file like `REQ-7.md` is kept."""
    if not any(contents.tool and contents.documents for _, contents in found):
        return found
    stems = (file_stem(file.name) for file, _ in found)
    named = distinctive_ids(stem for stem in stems if not stem.islower())
    kept = [
        (file, contents)
        for file, contents in found
        if [document.id for document in contents.documents] != [file.name]
        or file_stem(file.name) in named
    ]
    skipped["files beside a requirement tool's"] += len(found) - len(kept)
    return kept


def _deduplicate(found: Sequence[_LoadedFile], skipped: Counter[str]) -> list[_DocumentInFile]:
    """Return the documents with unique ids, or raise an InputError for a repeated id.

    A tool's item may appear in its source file and again in an export; those are merged. In a
    source tree, whose test data may hold any ids, repeated ids get their file's name as a prefix.
    """
    seen: dict[str, list[_DocumentInFile]] = defaultdict(list)
    # An export comes last, so that an item is in the file in which people edit it.
    for file, contents in sorted(found, key=lambda pair: pair[1].is_export):
        for document in contents.documents:
            if not (earlier := seen[document.id]):
                earlier.append((file, document))
                continue
            other, first = earlier[0]
            if other is not file and first.type and _has_same_text(first, document):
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


def _duplicate_id_error(again: _DocumentInFile, before: _DocumentInFile) -> InputError:
    (file, document), (other, first) = again, before
    where = f"at {first.location}" if other is file else f"in {other.path}, {first.location}"
    leave_out = "" if file.is_explicit else " leave a file out with --exclude,"
    return InputError(
        f"{file.path}, {document.location}: the id {quoted(document.id)} is also {where}; "
        f"change one,{leave_out} or pass --split file"
    )


def _has_same_text(first: Document, second: Document) -> bool:
    return first.title == second.title and first.body.split() == second.body.split()


def _to_frame(found: Sequence[_DocumentInFile]) -> pl.DataFrame:
    documents = [document for _, document in found]
    scalars = [(d.id, d.title, d.body, d.line, d.type) for d in documents]
    return pl.DataFrame(scalars, _SCALAR_COLUMNS, orient="row").select(
        "id",
        kind=pl.lit("document"),
        title="title",
        body="body",
        paths=pl.concat_list(pl.Series([file.name for file, _ in found], dtype=pl.String)),
        line="line",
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
    return os.fsencode(name).decode(errors="backslashreplace")
