"""Requirements that come one a row."""

import re
from collections import Counter
from collections.abc import Collection

from tracemend.core.errors import InputError, quoted
from tracemend.read.documents.outline import Document
from tracemend.read.records import read_ids
from tracemend.read.tables import DELIMITERS, Layout, Table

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

_JSON_KEY = re.compile(r'"([^"\\]{1,40})"\s*:')
_DELIMITER = re.compile(f"[{DELIMITERS}]")


def has_requirements(columns: Collection[str]) -> bool:
    return "id" in columns and len(columns) > 1


def is_header(line: str) -> bool:
    """Whether a line of CSV or JSON Lines names an id column and a column of text."""
    is_json = line.lstrip().startswith("{") and line.rstrip().endswith("}")
    names = _JSON_KEY.findall(line) if is_json else _DELIMITER.split(line[:5000].replace('"', ""))
    return has_requirements(REQUIREMENTS.match(names))


def by_row(table: Table, skipped: Counter[str]) -> list[Document]:
    _check_header(table)
    documents = []
    cells = zip(read_ids(table, "id"), table.text("title"), table.text("body"), strict=True)
    for line, (identifier, title, text) in zip(table.lines, cells, strict=True):
        if not (title or text):
            skipped["rows without text"] += 1
            continue
        body = re.sub(r"\r\n?", "\n", text or "")
        # Only in CSV is each line of a cell a line of the file.
        counts_on = table.format == "CSV" or (table.format == "JSON Lines" and "\n" not in body)
        documents.append(
            Document(identifier, title or "", body, line if counts_on else None, f"line {line}")
        )
    return documents


def _check_header(table: Table) -> None:
    if not has_requirements(table.headers):
        lacking = "text" if "id" in table.headers else "id"
        raise InputError(
            f"{table.path}, header: no {lacking} column among "
            f"{quoted(', '.join([*table.headers.values(), *table.ignored]), 100)}; "
            f"name it {lacking!r}, or pass --split file"
        )
    # Tests list their requirements, and requirements their tests: either could be the row's own.
    if _OF_A_KIND.match([table.headers["id"]]) and (rival := _OF_A_KIND.match(table.ignored)):
        raise InputError(
            f"{table.path}, header: both {quoted(table.headers['id'])} and "
            f"{quoted(table.ignored[rival['id']])} could be the rows' ids; name the right one 'id'"
        )
