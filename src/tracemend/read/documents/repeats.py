"""Documents that share an id."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from tracemend.core.errors import InputError, quoted
from tracemend.read.documents.files import Contents, File
from tracemend.read.documents.outline import Document


def distinct(
    found: Sequence[tuple[File, Contents]], skipped: Counter[str]
) -> list[tuple[File, Document]]:
    """A tool's item may stand in its source and again in an export. Other repeats are refused,
    but for those in a source tree, whose test data may hold any ids: they go by their files."""
    seen: dict[str, list[tuple[File, Document]]] = defaultdict(list)
    # An export comes last, so that an item is in the file in which people edit it.
    for file, contents in sorted(found, key=lambda pair: pair[1].is_export):
        for document in contents.documents:
            if not (earlier := seen[document.id]):
                earlier.append((file, document))
                continue
            other, first = earlier[0]
            if other is not file and first.type and _wording(first) == _wording(document):
                cites = list(dict.fromkeys([*first.cites, *document.cites]))
                earlier[0] = other, first._replace(cites=cites)
                skipped["copies of items"] += 1
            elif file.split == "file" and earlier[-1][0] is not file:
                earlier.append((file, document))
            else:
                raise _repeated((file, document), earlier[-1])
    return [
        (file, document if len(same) == 1 else document._replace(id=f"{file.name}#{document.id}"))
        for same in seen.values()
        for file, document in same
    ]


def _repeated(again: tuple[File, Document], before: tuple[File, Document]) -> InputError:
    (file, document), (other, first) = again, before
    where = f"at {first.place}" if other is file else f"in {other.path}, {first.place}"
    leave_out = "" if file.is_alone else " leave a file out with --exclude,"
    return InputError(
        f"{file.path}, {document.place}: the id {quoted(document.id)} is also {where}; "
        f"change one,{leave_out} or pass --split file"
    )


def _wording(document: Document) -> tuple[str, list[str]]:
    return document.title, document.body.split()
