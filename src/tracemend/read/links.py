"""Known links from a table."""

from bisect import bisect_left
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import Artifacts, unqualified_ids
from tracemend.core.errors import quoted
from tracemend.core.links import DECLARED
from tracemend.read.records import read_ids
from tracemend.read.tables import Layout, Table, read_table

LINKS = Layout(
    {
        "source": ["source", "source id", "issue", "issue id", "issue key"],
        "target": ["target", "target id", "commit", "commit id", "sha", "hash"],
        "relation": ["relation"],
        "status": ["status"],
    },
    required=["source", "target"],
)
_GUESSES = ("suggested", "candidate", "rejected")
_SHORTEST_HASH = 7


def read_links(path: Path, sources: Artifacts, targets: Artifacts) -> tuple[pl.DataFrame, Table]:
    """The file's links. Rows of an earlier result that were only guesses are left out."""
    table = read_table(path, LINKS)
    table = table.where([str(status).lower() not in _GUESSES for status in table.text("status")])
    links = {
        "source": _resolve(table, "source", sources),
        "target": _resolve(table, "target", targets),
        "relation": [relation and relation.lower() for relation in table.text("relation")],
        "origin": [path.name] * len(table),
        "inherited": [False] * len(table),
    }
    return pl.DataFrame(links, schema=DECLARED), table


def _resolve(table: Table, column: str, artifacts: Artifacts) -> list[str]:
    """Full ids. Case, an input's name and the end of a hash may be left out, if one id fits."""
    written, as_typed = read_ids(table, column), table.text(column)
    exact = set(artifacts["id"])
    if not exact:  # `inspect` with one side alone
        return written
    spellings = sorted(
        {
            (spelling.lower(), identifier, kind == "commit")
            for identifier, short, kind in artifacts.table.select(
                "id", unqualified_ids().alias("short"), "kind"
            ).iter_rows()
            for spelling in (identifier, short)
        }
    )

    def resolve(row: int) -> str:
        for spelling in (as_typed[row], written[row]):
            if spelling in exact:
                return str(spelling)
        text = written[row].lower()
        at = bisect_left(spellings, (text,))
        fits: set[str] = {
            identifier
            for spelling, identifier, is_commit in spellings[at : at + 2]
            if spelling == text
            or (is_commit and len(text) >= _SHORTEST_HASH and spelling.startswith(text))
        }
        if len(fits) == 1:
            return fits.pop()
        problem = (
            f"fits several ids; write it in full, like {quoted(min(fits))}"
            if fits
            else f"is not among the {column}s; correct the row, or add the input that has it"
            + (" (for other branches, --all-branches)" if "commit" in artifacts["kind"] else "")
        )
        raise table.error(row, f"the {column} {quoted(written[row])} {problem}")

    return [resolve(row) for row in range(len(table))]
