"""Files that lie in a folder of documents, and are none of them.

With `--targets .` the requirements, and results written out before, lie among the code. They name
every id, and would turn each earlier guess or orphan into a declared link.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError
from tracemend.read.parts import Input
from tracemend.read.tools.cited_files import folder_of

_LEFT_OUT = "other inputs or earlier results"

# How the text of each kind of result starts. A workbook's cells are joined by tabs.
_RESULTS = {
    "rows as CSV or xlsx": r"source[,;\t]target[,;\t](?:rank|linked|status)[,;\t]",
    "rows as JSON Lines": r'\{"source":".*","target":".*","(?:rank|linked|status)":',
    "artifacts as CSV or xlsx": r"id[,;\t]kind[,;\t]title[,;\t]body[,;\t]created[,;\t]",
    "artifacts as JSON Lines": r'\{"id":".*","kind":"',
    "a batch's sample": r"project[,;\t]source[,;\t]target[,;\t]correct[,;\t]",
    "decisions": r'\{"format": \d+, "verdict": ',
    "a JSON report": r'\{\s*"tracemend":',
    "an HTML or XML report": r"<[!?][^>]*>\s*<!-- tracemend",
    "an evaluation as a page": r"<!doctype html>(?s:.{0,400})<title>tracemend ",
    "an evaluation as a table": r'model[,;\t]learner[,;\t]measure|\{"model":".*","learner":',
    "the text of a check": r"tracemend check: ",
    "the audit workbook": r"Traceability audit\s+Result\t",
    "PySZZ": r'\[\s*\{\s*"repo_name":',
    "a TREC run": r"\S+ Q0 \S+ \d+ \S+ tracemend\n",
    "TREC qrels": r"(?:\S+ 0 \S+ 1(?:\n|\z))+\z",
    "JUnit results": r"(?:<\?xml[^>]*>\s*)?<testsuites?[\s>]",
}


def without_others(part: Input, others: Sequence[str]) -> Input:
    """A folder's documents, less results, the config, and what is among the `others` inputs."""
    if not part.path.is_dir():
        return part
    top, path = part.path.resolve(), pl.col("paths").list.first()
    places = [Path(place).resolve() for place in others]
    inside = [place.relative_to(top).as_posix() for place in places if top in place.parents]
    is_other = pl.any_horizontal(
        pl.col("body").str.contains(rf"\A(?:{'|'.join(_RESULTS.values())})"),
        ("/" + path).str.ends_with("/tracemend.toml"),  # its waiver rules name ids too
        *((path + "/").str.starts_with(f"{name}/") for name in inside),
    )
    if (kept := _less(part, is_other)).rows.is_empty():
        raise InputError(f"{part.path}: it holds only the other inputs; give another folder")
    return kept


def without_copies(part: Input, sources: Sequence[Input]) -> Input:
    """A folder of targets, less the copies of a requirement tool's files, such as `export` writes.

    Two projects may use the same ids, so some item must also have the same text.
    """
    if part.option != "targets" or not part.path.is_dir() or not part.rows["type"].count():
        return part
    own = _items(part)
    originals = pl.concat([own.clear(), *(_items(s) for s in sources if s.option == "sources")])
    same = own.join(originals, "id").filter(pl.col("file") != pl.col("file_right"))
    has_clash = pl.col("shown") != pl.col("id")  # the folder holds the original too
    if not same.select(((pl.col("text") == pl.col("text_right")) | has_clash).any()).item():
        return part
    kept = _less(part, pl.col("paths").list.first().is_in(same["path"].implode()))
    return kept if kept.rows.height else part  # else the copy was given on purpose


def paths_at_stake(out: Path, parts: Sequence[Input]) -> list[Path]:
    """The inputs, and `out` if they took it in.

    Only reading tells a folder's documents from the earlier results among them.
    """
    is_read = any(_was_read(out, part) for part in parts)
    return [part.path for part in parts] + [out] * is_read


def _was_read(file: Path, part: Input) -> bool:
    """Whether a file is among those of a folder, or was included by another."""
    top, place = folder_of(part), file.resolve()
    if not place.is_relative_to(top):
        return False
    if part.option in ("sources", "targets") and "paths" in part.rows.columns:
        return place.relative_to(top).as_posix() in part.rows["paths"].list.first()
    return part.option == "issues" and part.path.is_dir()


def _less(part: Input, is_unwanted: pl.Expr) -> Input:
    rows = part.rows.filter(~is_unwanted)
    count = part.skipped.get(_LEFT_OUT, 0) + part.rows.height - rows.height
    if part.rows["type"].count() and not rows["type"].count():
        part = replace(part, format="folder")  # as a tool's input, `export` would copy all of it
    return replace(part, rows=rows, skipped={**part.skipped, _LEFT_OUT: count}) if count else part


def _items(part: Input) -> pl.DataFrame:
    path = pl.col("paths").list.first()
    return part.rows.filter(pl.col("type").is_not_null()).select(
        pl.col("id").str.strip_prefix(path + "#"),
        shown="id",
        path=path,
        file=f"{folder_of(part).as_posix()}/" + path,
        text=pl.concat_str("title", "body", separator="\n", ignore_nulls=True),
    )
