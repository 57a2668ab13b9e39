"""Whether the ids in a Word file's tables and paragraphs are what it is organised by."""

from collections import Counter

from tracemend.core.errors import InputError
from tracemend.read.documents.files import Contents, File
from tracemend.read.documents.ids import file_id
from tracemend.read.documents.word import WordFile
from tracemend.read.documents.word_paragraphs import by_paragraph
from tracemend.read.documents.word_tables import by_listing, listings_in, size_of

# With less of the text, the ids are those of a list of references or of changes.
_LEAST_SHARE = 0.2


def requirements_in(file: File, word: WordFile) -> Contents | None:
    """None if the file is not organised in this way."""
    listings, name = listings_in(file, word.tables), file_id(file.name)
    is_asked_for = any(listing.is_asked_for for listing in listings)
    if not (file.is_alone or is_asked_for) and name.isupper() and name[-1].isdigit():
        return None  # `UC-12.docx` is one requirement, whatever it lists
    left_out: Counter[str] = Counter()
    taken = [table for listing in listings for table in listing.tables]
    ids = {identifier for listing in listings for identifier in listing.ids}
    labelled = [] if file.split == "row" else list(by_paragraph(word, taken, ids, left_out))
    # This is settled first, as a mistake in a table that does not count must stop nothing.
    lines = word.outline.lines
    size = size_of(labelled) + sum(len(lines[at]) for table in taken for at in table.lines)
    is_main_matter = len(ids) + len(labelled) > 1 and size >= _LEAST_SHARE * sum(map(len, lines))
    if not (is_main_matter or is_asked_for):
        return None
    try:
        tables, rows = by_listing(file, listings, left_out)
    except InputError as error:
        raise InputError(f"{error}, or keep the file whole with --split file") from None
    if not (documents := rows + labelled):
        return None
    file.skipped.update(left_out)
    return Contents("Word by row" if tables else "Word by paragraph", documents, tables)
