"""Resolve the paths and keywords that a tool's items cite to files of the other side.

A tool writes a path from its project's root, while a file's id is its path within the folder that
was given. Comparing their endings would not do, since `tests/io.c` is not `src/io.c`.
A function's name after the path, as in `src/io.c::read_all`, stays as it is.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import SCHEMA, qualify_ids
from tracemend.readers.input import Input
from tracemend.readers.tools.base import CITES_FILE, CITES_KEYWORD, CITES_MISSING_FILE


def resolve_cited_files(inputs: Sequence[Input], others: Sequence[Input]) -> list[Input]:
    """Return the inputs, with each cited path or keyword replaced by an id from `others`."""
    files = _FileIndex(others)
    return [_resolve_input(input, files) for input in inputs]


def base_folder(input: Input) -> Path:
    """Return the folder that the `paths` of an input's documents are relative to."""
    return (input.path if input.path.is_dir() else input.path.parent).resolve()


class _FileIndex:
    """Looks up those documents of some inputs that are whole files."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self._inputs = [input for input in inputs if input.option in ("sources", "targets")]

    @cached_property
    def table(self) -> pl.DataFrame:
        """The `id`, the absolute `path` and the `body` of each."""
        empty = pl.DataFrame(schema=dict.fromkeys(("id", "path", "body"), pl.String))
        parts = (
            input.rows.filter(pl.col("id") == pl.col("paths").list.first()).select(
                id=qualify_ids(input.name, pl.col("id")),
                path=pl.lit(f"{base_folder(input).as_posix().rstrip('/')}/") + pl.col("id"),
                body="body",
            )
            for input in self._inputs
        )
        return pl.concat([empty, *parts]).sort("path")

    @cached_property
    def _ids(self) -> dict[Path, str]:
        return {Path(path): id for id, path in self.table.select("id", "path").iter_rows()}

    @cached_property
    def _roots(self) -> list[Path]:
        folders = map(base_folder, self._inputs)
        return [root for folder in folders for root in (folder, *folder.parents)]

    @cached_property
    def _types_by_folder(self) -> set[tuple[Path, str]]:
        return {(path.parent, path.suffix) for path in self._ids}

    def _candidates(self, written: str, start: Path) -> list[Path]:
        roots = (start, *start.parents, *self._roots)
        return [Path(os.path.normpath(root / written.replace("\\", "/"))) for root in roots]

    def find_by_path(self, written: str, start: Path) -> str | None:
        """Resolve a path from each folder above the item, and then from each above the code."""
        for path in self._candidates(written, start):
            if path in self._ids or os.path.isfile(path):  # noqa: PTH113 - it never raises
                return self._ids.get(path)
        return None

    def is_missing(self, written: str, start: Path) -> bool:
        """Whether a path leads to nothing, in a folder where files of its type were read.

        Any other path may belong to code that was not given.
        """
        paths = self._candidates(written, start)
        return not any(map(os.path.lexists, paths)) and any(
            (path.parent, path.suffix) in self._types_by_folder for path in paths
        )

    def find_by_keyword(self, keyword: str) -> str | None:
        """Return the first file that has this name or contains this word, as Doorstop does."""
        word = rf"(?:^|\W){pl.escape_regex(keyword)}(?:\W|$)"
        is_match = pl.col("path").str.ends_with(f"/{keyword}") | pl.col("body").str.contains(word)
        return next(iter(self.table.filter(is_match)["id"]), None)


def _resolve_input(input: Input, files: _FileIndex) -> Input:
    rows, folder = input.rows, base_folder(input)
    if "cites" not in rows.columns:
        return input
    cited = pl.element().struct
    is_file = cited["relation"].is_in([CITES_FILE, CITES_KEYWORD]) | cited["id"].str.contains("::")
    citing = rows["cites"].list.eval(is_file).list.any().arg_true()
    if citing.is_empty():
        return input

    @cache
    def resolve(written: str, relation: str | None, start: Path) -> dict[str, str | None]:
        path, separator, function = written.partition("::")
        if relation == CITES_KEYWORD and (file := files.find_by_keyword(written)):
            return {"id": file, "relation": None}
        if relation == CITES_FILE or function:
            if file := files.find_by_path(path, start):
                own = None if relation == CITES_FILE else relation
                return {"id": file + separator + function, "relation": own}
            if files.is_missing(path, start):
                relation = CITES_MISSING_FILE
        return {"id": written, "relation": relation}

    cites = rows["cites"].to_list()
    for row, paths in zip(citing, rows["paths"].gather(citing).to_list(), strict=True):
        start = (folder / paths[0]).parent
        cites[row] = [resolve(cite["id"], cite["relation"], start) for cite in cites[row]]
    return replace(input, rows=rows.with_columns(pl.Series("cites", cites, SCHEMA["cites"])))
