"""Which of the other side's files a tool's item means.

A tool writes a path from the top of its project, while a file's id is its path within the folder
that was given. The ends of the two cannot be compared, since `tests/io.c` is not `src/io.c`.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import SCHEMA, qualify_ids
from tracemend.readers.input import Input
from tracemend.readers.tools.base import CITES_FILE, CITES_KEYWORD


def resolve_cited_files(inputs: Sequence[Input], others: Sequence[Input]) -> list[Input]:
    """The inputs, with each path or keyword that they cite replaced by an id of the others."""
    files = _FileIndex(others)
    return [_resolve_input(part, files) for part in inputs]


def base_folder(part: Input) -> Path:
    """What the `paths` of an input's documents are relative to."""
    return (part.path if part.path.is_dir() else part.path.parent).resolve()


class _FileIndex:
    """The documents of some inputs that are whole files."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = [part for part in inputs if part.option in ("sources", "targets")]

    @cached_property
    def table(self) -> pl.DataFrame:
        """The `id`, the absolute `path` and the `body` of each."""
        empty = pl.DataFrame(schema=dict.fromkeys(("id", "path", "body"), pl.String))
        parts = (
            part.rows.filter(pl.col("id") == pl.col("paths").list.first()).select(
                id=qualify_ids(part.name, pl.col("id")),
                path=pl.lit(f"{base_folder(part).as_posix().rstrip('/')}/") + pl.col("id"),
                body="body",
            )
            for part in self._inputs
        )
        return pl.concat([empty, *parts]).sort("path")

    @cached_property
    def _ids(self) -> dict[Path, str]:
        return {Path(path): id for id, path in self.table.select("id", "path").iter_rows()}

    @cached_property
    def _roots(self) -> list[Path]:
        return [
            at for part in self._inputs for at in (base_folder(part), *base_folder(part).parents)
        ]

    def find_by_path(self, written: str, start: Path) -> str | None:
        """The top is a folder above the item or, if the code is kept apart, above the code."""
        for root in (start, *start.parents, *self._roots):
            path = Path(os.path.normpath(root / written.replace("\\", "/")))
            if path in self._ids or os.path.isfile(path):  # noqa: PTH113 - it never raises
                return self._ids.get(path)
        return None

    def find_by_keyword(self, keyword: str) -> str | None:
        """As in Doorstop: the first file that has this name, or this word in it."""
        word = rf"(?:^|\W){pl.escape_regex(keyword)}(?:\W|$)"
        is_it = pl.col("path").str.ends_with(f"/{keyword}") | pl.col("body").str.contains(word)
        return next(iter(self.table.filter(is_it)["id"]), None)


def _resolve_input(part: Input, files: _FileIndex) -> Input:
    rows, folder = part.rows, base_folder(part)
    if "cites" not in rows.columns:
        return part
    is_file = pl.element().struct["relation"].is_in([CITES_FILE, CITES_KEYWORD])
    citing = rows["cites"].list.eval(is_file).list.any().arg_true()
    if citing.is_empty():
        return part

    @cache
    def located(written: str, relation: str | None, start: Path) -> dict[str, str | None]:
        found = None
        if relation in (CITES_FILE, CITES_KEYWORD):
            found = (
                files.find_by_path(written, start)
                if relation == CITES_FILE
                else files.find_by_keyword(written)
            )
        return {"id": found or written, "relation": None if found else relation}

    cites = rows["cites"].to_list()
    for row, paths in zip(citing, rows["paths"].gather(citing).to_list(), strict=True):
        start = (folder / paths[0]).parent
        cites[row] = [located(cite["id"], cite["relation"], start) for cite in cites[row]]
    return replace(part, rows=rows.with_columns(pl.Series("cites", cites, SCHEMA["cites"])))
