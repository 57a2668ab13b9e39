"""Divide a prose document, whatever its format: by the ids in it, by heading, or not at all."""

import re
from collections import Counter
from dataclasses import replace
from enum import Enum
from importlib import import_module

from tracemend.core.errors import quoted
from tracemend.readers.documents.files import DocumentFile, FileContents
from tracemend.readers.documents.finder import find_requirements
from tracemend.readers.documents.outline import Document, Unread, file_stem
from tracemend.readers.documents.sections import Sections
from tracemend.readers.documents.structure import Structure


class Markup(Enum):
    """A markup format: its display name, and the module whose `read_` function parses it."""

    MARKDOWN = "Markdown", "markdown"
    REST = "reST", "rest"
    ASCIIDOC = "AsciiDoc", "asciidoc"
    HTML = "HTML", "html"

    def __init__(self, label: str, module: str) -> None:
        self.label, self._module = label, module

    def read(self, text: str) -> Structure:
        """Parse a text. The module is imported only now, as some are heavy."""
        module = import_module(f"tracemend.readers.documents.{self._module}")
        structure: Structure = getattr(module, f"read_{self._module}")(text)
        return structure


# Content cannot tell a heading from a comment in a script, or a header from a line of code.
MARKUP_BY_SUFFIX = {
    **dict.fromkeys([".md", ".markdown", ".mdx"], Markup.MARKDOWN),
    **dict.fromkeys([".rst", ".rest"], Markup.REST),
    **dict.fromkeys([".adoc", ".asciidoc"], Markup.ASCIIDOC),
    **dict.fromkeys([".html", ".htm", ".xhtml"], Markup.HTML),
}
_HASH_HEADING = re.compile(r"^#{1,6} +\S", re.MULTILINE)
_CHARSET = re.compile(
    rb"(?i)<meta[^<>]*charset=[\"']?(windows-125[0-8]|iso-8859-[2-9]|koi8-[ru]|gb2312|gbk|big5"
    rb"|shift_jis|euc-jp|euc-kr)\b"
)
_MLX_ITEM = re.compile(r"^[ \t]*\.\. (?:checklist-)?item:: ", re.MULTILINE)
_SETTINGS_FILE = re.compile(
    r"(?i)(?!.*req)(?:.*[-_.])?(?:attr(?:ibute)?|header|footer|licen[cs]e|copyright|change(?:log)?|link|var(?:iable)?"
    r"|def(?:inition)?|conf(?:ig)?|setting|subst(?:itution)?|locale|glossary|acronym|meta)s?(?:[-_.].*)?"
)


def with_declared_encoding(file: DocumentFile, data: bytes) -> DocumentFile:
    """Use the encoding that an HTML page names, as Word's exports do, if the user named none."""
    is_page = MARKUP_BY_SUFFIX.get(file.suffix) is Markup.HTML and not file.is_whole_in_folder
    declared = _CHARSET.search(data[:4000]) if is_page and not file.encoding else None
    return replace(file, encoding=declared[1].decode()) if declared else file


def split_markup(file: DocumentFile, text: str) -> FileContents | None:
    """Return the documents in a text, or None if it is no markup or is to stay whole."""
    if not (markup := _detect_markup(file, text)):
        return None
    if file.split == "file":
        # Among targets, only the files of a requirement tool are divided.
        has_items = file.reads_tools and markup is Markup.REST and _MLX_ITEM.search(text)
        items = markup.read(text).items if has_items else []
        return FileContents("reST by item", items) if items else None
    structure = markup.read(text)
    if not file.reads_tools:
        structure.items.clear()
    return split_structure(file, structure, markup.label)


def split_structure(file: DocumentFile, structure: Structure, format: str) -> FileContents | None:
    """Return the documents in a structure, or None if the file is to stay whole."""
    if file.split == "file":
        return None
    _note_markup_faults(file, structure)
    if contents := find_requirements(file, structure, format):
        return contents
    if file.split == "heading" or (file.split == "auto" and file.is_explicit):
        documents = Sections(structure).split_by_heading(file.name, file.skipped)
        if documents:
            return FileContents(f"{format} by heading", documents, is_split_by_heading=True)
    return None


def add_prose_requirements(file: DocumentFile, text: str, items: FileContents) -> FileContents:
    """Add the requirements that a file has in prose, beside the items of a tool."""
    markup = MARKUP_BY_SUFFIX.get(file.suffix)
    if not markup or file.split != "auto":
        return items
    apart = replace(file, skipped=Counter(), unread=[], is_explicit=True)
    if not (found := find_requirements(apart, markup.read(text), markup.label)):
        return items
    ids = {*items.non_normative_ids, *(item.id for item in items.documents)}
    statements = {_words(line) for item in items.documents for line in _lines(item)} - {""}
    added = [
        document
        for document in found.documents
        if document.id not in ids and not _restates_item(document, ids, statements)
    ]
    return replace(items, documents=[*items.documents, *added], tables=found.tables)


def _restates_item(document: Document, ids: set[str], statements: set[str]) -> bool:
    """Whether a passage is a part of a tool's item, or only the heading above one."""
    lines = [line for line in _lines(document) if _words(line)]
    has_label = (f"{document.id} {line}" for line in lines[:1])
    if any(_words(line) in statements for line in has_label):
        return True
    names_item = not ids.isdisjoint(re.findall(r"[\w~.-]*\w", document.body))
    # An attribute's value, such as `open`, is shared by chance.
    texts = (document.title, *document.body.split("\n"))
    return names_item and any(_words(line) in statements for line in texts)


def _lines(document: Document) -> list[str]:
    attributes = (line for _, value in document.attributes for line in value.split("\n"))
    return [document.title, *document.body.split("\n"), *attributes]


def _words(line: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", line))


def _note_markup_faults(file: DocumentFile, structure: Structure) -> None:
    """Record broken markup, and what a file given by name includes. A folder has those files."""
    file.unread.extend(Unread(file.name, fault, f"line {at}") for at, fault in structure.faults)
    for line, name in structure.includes if file.is_explicit else ():
        is_prose = name.endswith((*MARKUP_BY_SUFFIX, ".csv"))
        if is_prose and not _SETTINGS_FILE.fullmatch(file_stem(name)):
            reason = f"includes {quoted(name)}, which is not followed; give the folder instead"
            file.unread.append(Unread(file.name, reason, f"line {line}"))


def _detect_markup(file: DocumentFile, text: str) -> Markup | None:
    is_assumed_prose = file.is_explicit and (not file.suffix or file.split == "heading")
    if file.suffix not in MARKUP_BY_SUFFIX and (file.suffix == ".txt" or is_assumed_prose):
        return Markup.MARKDOWN if _HASH_HEADING.search(text) else Markup.REST
    return MARKUP_BY_SUFFIX.get(file.suffix)
