"""Runs and relevance judgements, as trec_eval and ir-measures read them."""

import re
from pathlib import Path
from urllib.parse import quote

import polars as pl

from tracemend.write.tables import writing


def write_run(rows: pl.DataFrame, path: Path) -> None:
    ends = map(_token, ("source", "target"))
    _write(rows.select(pl.format("{} Q0 {} {} {} tracemend\n", *ends, "rank", "score")), path)


def write_qrels(rows: pl.DataFrame, path: Path) -> None:
    _write(rows.select(pl.format("{} 0 {} 1\n", *map(_token, ("source", "target")))), path)


def _token(column: str) -> pl.Expr:
    """White space divides the fields, so within an id it is written as in a URL."""
    unsafe = ["%", *re.findall(r"\s", "".join(map(chr, range(0x3001))))]
    return pl.col(column).str.replace_many(unsafe, list(map(quote, unsafe)))


def _write(lines: pl.DataFrame, path: Path) -> None:
    with writing(path) as file:
        file.write("".join(lines.to_series()).encode())
