"""Files that lie in a folder of documents, and are none of them.

With `--targets .` the requirements, and results written out before, lie among the code. They name
every id, and would turn each earlier guess or orphan into a declared link.
"""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

# How the text of each kind of result starts. A workbook's cells are joined by tabs.
_RESULTS = {
    "rows as CSV or xlsx": r"source[,;\t]target[,;\t](?:rank|linked|status)[,;\t]",
    "rows as JSON Lines": r'\{"source":".*","target":".*","(?:rank|linked|status)":',
    "artifacts as read": r'\{"id":".*","kind":"',
    "decisions": r'\{"format": \d+, "verdict": ',
    "a JSON report": r'\{\s*"tracemend":',
    "an HTML or XML report": r"<[!?][^>]*>\s*<!-- tracemend",
    "the text of a check": r"tracemend check: ",
    "the audit workbook": r"Traceability audit\s+Result\t",
    "PySZZ": r'\[\s*\{\s*"repo_name":',
    "a TREC run": r"\S+ Q0 \S+ \d+ \S+ tracemend\n",
    "TREC qrels": r"(?:\S+ 0 \S+ 1(?:\n|\z))+\z",
    "JUnit results": r"(?:<\?xml[^>]*>\s*)?<testsuites?[\s>]",
}


def belongs_elsewhere(folder: Path, others: Sequence[str]) -> pl.Expr:
    """Whether a document of the folder is a result, the config, or among the `others` inputs."""
    top, path = folder.resolve(), pl.col("paths").list.first()
    places = [Path(place).resolve() for place in others]
    inside = [place.relative_to(top).as_posix() for place in places if top in place.parents]
    return pl.any_horizontal(
        pl.col("body").str.contains(rf"\A(?:{'|'.join(_RESULTS.values())})"),
        ("/" + path).str.ends_with("/tracemend.toml"),  # its waiver rules name ids too
        *((path + "/").str.starts_with(f"{name}/") for name in inside),
    )
