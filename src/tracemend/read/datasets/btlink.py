"""BTLink's layout (Lan et al., 2023): three files of labelled pairs, with texts but no times."""

import re
from pathlib import Path

import polars as pl

from tracemend.core.errors import quoted
from tracemend.read.datasets.dataset import DataSet, title_and_body
from tracemend.read.layout import Layout
from tracemend.read.parts import Input
from tracemend.read.records import read_ids
from tracemend.read.tables import read_table

PARTS = ("TRAIN", "DEV", "TEST")
FILE = re.compile(rf"(.+)_(?:{'|'.join(PARTS)})\.csv")

_HEADERS = {
    "label": ["label"],
    "source": ["Issue_KEY"],
    "target": ["Commit_SHA"],
    "issue": ["Issue_Text"],
    "message": ["Commit_Text"],
    "code": ["Commit_Code"],
}
_PAIRS = Layout(_HEADERS, required=list(_HEADERS))
_LABELS = {"0": False, "1": True, "0.0": False, "1.0": True}
_USUAL_TITLE = 80  # characters; only a space parts it from the description
# The first name that was changed follows a file's name without a space.
_CHANGED_FILE = r"\b(?:ADD|COPY|DELETE|MODIFY|RENAME|UNKNOWN) (\S*\.[a-z]+)"


def read(folder: Path, project: str) -> DataSet:
    paths = {part: folder / f"{project}_{part}.csv" for part in PARTS}
    pairs = pl.concat(_pairs(path).with_columns(part=pl.lit(part)) for part, path in paths.items())
    issues = pairs.unique("source", keep="first").select(
        title_and_body(pl.col("issue"), _USUAL_TITLE), id="source", kind=pl.lit("issue")
    )
    lines = pl.col("message").str.splitn("\n", 2).struct
    files = pl.col("code").str.extract_all(_CHANGED_FILE)
    commits = pairs.unique("target", keep="first").select(
        title=lines[0].str.strip_chars(),
        body=lines[1].str.strip_chars(),
        id="target",
        kind=pl.lit("commit"),
        paths=files.list.eval(pl.element().str.extract(_CHANGED_FILE)),
        diff=pl.col("code").str.replace_all(_CHANGED_FILE, "\n$1 ").str.strip_chars(),
    )
    # All three files feed each table. Naming each once keeps `--out` from replacing any.
    tables = {"issues": issues, "commits": commits, "links": pairs.filter("is_link")}
    inputs = [
        Input(option, None, path, "BTLink", rows)
        for (option, rows), path in zip(tables.items(), paths.values(), strict=True)
    ]
    return DataSet.of(inputs, pairs.select("source", "target", "is_link", "part"))


def _pairs(path: Path) -> pl.DataFrame:
    table = read_table(path, _PAIRS)
    labels = [label or "" for label in table.text("label")]
    for row, label in enumerate(labels):
        if label not in _LABELS:
            raise table.error(row, f"the label is {quoted(label)}; write 1 for a link, or 0")
    columns = {column: table.text(column) for column in ("issue", "message", "code")}
    ids = {end: read_ids(table, end) for end in ("source", "target")}
    rows = pl.DataFrame(columns | ids, dict.fromkeys(columns | ids, pl.String))
    return rows.with_columns(
        is_link=pl.Series([_LABELS[label] for label in labels], dtype=pl.Boolean)
    )
