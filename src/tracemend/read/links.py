"""Known links from a table."""

from pathlib import Path

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.links import DECLARED
from tracemend.read.layout import Layout
from tracemend.read.records import read_ids
from tracemend.read.spellings import Spellings, Unresolved
from tracemend.read.tables import Table, read_table

LINKS = Layout(
    {
        "source": ["source", "source id", "issue", "issue id", "issue key"],
        "target": ["target", "target id", "commit", "commit id", "sha", "hash"],
        "relation": ["relation"],
        "status": ["status"],
        "linked": ["linked", "label"],
    },
    required=["source", "target"],
)
_GUESSES = ("suggested", "candidate", "rejected", "suspect", "waived")
_DENIALS = ("0", "0.0", "no", "false")


def read_links(path: Path, sources: Artifacts, targets: Artifacts) -> tuple[pl.DataFrame, Table]:
    """The file's links. Guesses of an earlier result, and pairs labelled false, are left out."""
    table = read_table(path, LINKS)
    table = table.where([str(status).lower() not in _GUESSES for status in table.text("status")])
    table = table.where([str(label).lower() not in _DENIALS for label in table.text("linked")])
    links = {
        "source": _resolve(table, "source", sources),
        "target": _resolve(table, "target", targets),
        "relation": [relation and relation.lower() for relation in table.text("relation")],
        "origin": [path.name] * len(table),
        "inherited": [False] * len(table),
    }
    return pl.DataFrame(links, schema=DECLARED), table


def _resolve(table: Table, column: str, artifacts: Artifacts) -> list[str]:
    written = read_ids(table, column)
    if not len(artifacts):  # `inspect` with one side alone
        return written
    spellings, ids = Spellings(artifacts, column), []
    for row, readings in enumerate(zip(table.text(column), written, strict=True)):
        try:
            ids.append(spellings.full(*readings))
        except Unresolved as error:
            raise table.error(row, str(error)) from None
    return ids
