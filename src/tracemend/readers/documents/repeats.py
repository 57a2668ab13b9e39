"""Give the documents of one input distinct ids, and record each id that was repeated."""

from collections import Counter
from collections.abc import Container, Sequence
from typing import TypeAlias

from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.outline import Document, Unread, file_stem
from tracemend.readers.documents.purpose import is_published

LoadedFile: TypeAlias = tuple[DocumentFile, FileContents]
DocumentInFile: TypeAlias = tuple[DocumentFile, Document]


def resolve_repeats(
    found: Sequence[LoadedFile], skipped: Counter[str], *, is_source_tree: bool
) -> tuple[list[DocumentInFile], list[Unread]]:
    """Return the documents with distinct ids, and a record of each repeat.

    The first document keeps its id. A later one with the same text is merged into it, and one with
    another text gets its file's name as a prefix. In a source tree, whose test data may hold any
    ids, the first gets a prefix too.
    """
    by_id: dict[str, DocumentInFile] = {}
    repeats, contested = [], set()
    # Copies come last, so that an item is in the file in which people edit it.
    for file, contents in sorted(found, key=lambda f: f[1].is_export or is_published(f[0].name)):
        for document in contents.documents:
            if document.id not in by_id:
                by_id[document.id] = file, document
                continue
            first_file, first = by_id[document.id]
            is_copy = _is_copy((file, document), (first_file, first), contents.is_export)
            if is_copy or _has_same_text(first, document):
                cites = list(dict.fromkeys([*first.cites, *document.cites]))
                by_id[first.id] = first_file, first._replace(cites=cites)
                skipped["copies of items"] += 1
                new_id = None
            else:
                new_id = make_distinct_id(file.name, document.id, by_id)
                by_id[new_id] = file, document._replace(id=new_id)
                contested.add(first.id)
            if not is_copy:
                other = "at" if first_file is file else f"in {first_file.name},"
                reason = describe_repeat(f"{other} {first.location}", new_id)
                repeats.append(
                    Unread(file.name, reason, document.location, document.id, is_repeat=True)
                )
    if is_source_tree:
        for id in sorted(contested):
            file, document = by_id.pop(id)
            new_id = make_distinct_id(file.name, id, by_id)
            by_id[new_id] = file, document._replace(id=new_id)
    return list(by_id.values()), repeats


def make_distinct_id(file_name: str, id: str, taken: Container[str]) -> str:
    """Return an id such as `b.md#REQ-1`, with a further number if that is taken too."""
    distinct, number = f"{file_name}#{id}", 1
    while distinct in taken:
        number += 1
        distinct = f"{file_name}#{id}#{number}"
    return distinct


def describe_repeat(first_place: str, new_id: str | None) -> str:
    if new_id is None:
        return f"also {first_place}, with the same text; keep one"
    return f"also {first_place}, so this one is read as {new_id}; change one id"


def _is_copy(later: DocumentInFile, earlier: DocumentInFile, is_export: bool) -> bool:
    """Whether a document comes again in an export of its tool, or in a published file."""
    (file, document), (first_file, first) = later, earlier
    if file is first_file:
        return False
    # Publishing changes the markup, and with it the text.
    if is_published(file.name) and file_stem(file.name) == file_stem(first_file.name):
        return not is_published(first_file.name) or file.suffix != first_file.suffix
    return (is_export or is_published(file.name)) and _has_same_text(first, document)


def _has_same_text(first: Document, second: Document) -> bool:
    return first.title == second.title and first.body.split() == second.body.split()
