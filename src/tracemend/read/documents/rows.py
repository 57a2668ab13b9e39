"""Requirements that come one a row."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace

from tracemend.core.errors import InputError, quoted
from tracemend.read.documents.outline import Cite, Document
from tracemend.read.records import read_ids
from tracemend.read.tables import DELIMITERS, Layout, Table
from tracemend.read.tools.items import meaning

_IDS_OF_A_KIND = ["requirement id", "req id", "use case id", "test case id", "test id"]
_OF_A_KIND = Layout({"id": _IDS_OF_A_KIND}, required=[])
# Where an export has a key, its `id` is a database row that nobody cites.
REQUIREMENTS = Layout(
    {
        "id": ["issue key", "uid", "key", "id", "identifier", "object identifier", *_IDS_OF_A_KIND,
               "number", "no"],
        "title": ["title", "summary", "name", "heading", "object heading", "subject"],
        "body": ["body", "requirement text", "text", "statement", "object text", "requirement",
                 "requirement description", "description", "content"],
    },
    required=[],  # an id, and a title or a body
)  # fmt: skip

_LINK_HEADER = re.compile(
    r"(?:links?|parents?|traces?(?:to|from)?|derivedfrom|covers|satisfies|implements|refines"
    r"|verifies|verifiedby|testedby|requirements|(?:parent|req|requirement|test|testcase)ids?)"
)
_CITED = re.compile(r"[^\s,;|]+")
_OTHER = "other "  # before the header of a column that is none of ours
_JSON_KEY = re.compile(r'"([^"\\]{1,40})"\s*:')
_DELIMITER = re.compile(f"[{DELIMITERS}]")


def has_requirements(columns: Collection[str]) -> bool:
    return "id" in columns and len(columns) > 1


def preferring(layout: Layout, columns: Mapping[str, str]) -> Layout:
    """The user's headers first. A file that lacks one is read as usual, as it may be another's."""
    chosen = {ours: [header] for ours, header in columns.items() if ours in layout.spellings}
    taken = Layout(chosen, required=[])
    spellings = {
        ours: [*chosen.get(ours, []), *(name for name in names if not taken.match([name]))]
        for ours, names in layout.spellings.items()
    }
    return replace(layout, spellings=spellings)


def is_header(line: str, layout: Layout) -> bool:
    """Whether a line of CSV or JSON Lines names an id column and a column of text."""
    is_json = line.lstrip().startswith("{") and line.rstrip().endswith("}")
    names = _JSON_KEY.findall(line) if is_json else _DELIMITER.split(line[:5000].replace('"', ""))
    return has_requirements(layout.match(names))


def by_row(
    read: Callable[[Layout], Table], columns: Mapping[str, str], skipped: Counter[str]
) -> tuple[Table, list[Document]]:
    layout = preferring(REQUIREMENTS, columns)
    table = read(layout)
    _check_header(table, columns)
    documents = []
    texts = table.text("title"), table.text("body")
    cells = zip(read_ids(table, "id"), *texts, _attributes(table, read, layout), strict=True)
    for line, (identifier, title, text, attributes) in zip(table.lines, cells, strict=True):
        if not (title or text):
            skipped["rows without text"] += 1
            continue
        body = re.sub(r"\r\n?", "\n", text or "")
        # Only in CSV is each line of a cell a line of the file.
        counts_on = table.format == "CSV" or (table.format == "JSON Lines" and "\n" not in body)
        document = Document(
            identifier, title or "", body, line if counts_on else None, f"line {line}"
        )
        documents.append(document._replace(cites=list(_cites(attributes)), attributes=attributes))
    return table, documents


def _attributes(
    table: Table, read: Callable[[Layout], Table], layout: Layout
) -> list[list[tuple[str, str]]]:
    """Each row's other cells. They are asked for once the header has shown what they are."""
    others = {_OTHER + header: [header] for header in table.ignored}
    if not others:
        return [[] for _ in table.lines]
    wide = read(Layout({**layout.spellings, **others}, required=[]))
    names = list(dict.fromkeys(table.ignored))
    rows = zip(*map(wide.text, others), strict=True)
    return [[(name, cell) for name, cell in zip(names, row, strict=True) if cell] for row in rows]


def _cites(attributes: list[tuple[str, str]]) -> Iterator[Cite]:
    for header, cell in attributes:
        if _LINK_HEADER.fullmatch(re.sub(r"[\W_]", "", header.lower())):
            # Doorstop puts a link's fingerprint after a colon.
            for cited in _CITED.findall(cell):
                yield Cite(cited.partition(":")[0], meaning(header))


def _check_header(table: Table, columns: Mapping[str, str]) -> None:
    if not has_requirements(table.headers):
        lacking = "text" if "id" in table.headers else "id"
        raise InputError(
            f"{table.path}, header: no {lacking} column among "
            f"{quoted(', '.join([*table.headers.values(), *table.ignored]), 100)}; "
            f"name it {lacking!r}, choose one with --column, or pass --split file"
        )
    if Layout({"id": [columns.get("id", "")]}, required=[]).match([table.headers["id"]]):
        return
    # Tests list their requirements, and requirements their tests: either could be the row's own.
    if _OF_A_KIND.match([table.headers["id"]]) and (rival := _OF_A_KIND.match(table.ignored)):
        raise InputError(
            f"{table.path}, header: both {quoted(table.headers['id'])} and "
            f"{quoted(table.ignored[rival['id']])} could be the rows' ids; name the right one 'id'"
        )
