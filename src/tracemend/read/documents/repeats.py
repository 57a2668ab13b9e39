"""Documents that share an id."""

from collections import Counter
from collections.abc import Sequence

from tracemend.core.errors import InputError, quoted
from tracemend.read.documents.files import Contents, File
from tracemend.read.documents.outline import Document


def distinct(
    found: Sequence[tuple[File, Contents]], skipped: Counter[str]
) -> list[tuple[File, Document]]:
    """A tool's item may stand in its source and again in an export. Other repeats are refused."""
    seen: dict[str, tuple[File, Document]] = {}
    # An export comes last, so that an item is in the file in which people edit it.
    for file, contents in sorted(found, key=lambda pair: pair[1].is_export):
        for document in contents.documents:
            other, first = seen.setdefault(document.id, (file, document))
            if first is document:
                continue
            if other is file or not (first.type and _wording(first) == _wording(document)):
                where = f"at {first.place}" if other is file else f"in {other.path}, {first.place}"
                leave_out = "" if file.is_alone else " leave a file out with --exclude,"
                raise InputError(
                    f"{file.path}, {document.place}: the id {quoted(document.id)} is also {where}; "
                    f"change one,{leave_out} or pass --split file"
                )
            cites = list(dict.fromkeys([*first.cites, *document.cites]))
            seen[document.id] = other, first._replace(cites=cites)
            skipped["copies of items"] += 1
    return list(seen.values())


def _wording(document: Document) -> tuple[str, list[str]]:
    return document.title, document.body.split()
