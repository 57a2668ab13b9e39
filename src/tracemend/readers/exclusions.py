"""Leave other inputs and earlier results out of a folder of documents.

With `--targets .` the requirements and the results of earlier runs lie among the code. They name
every id, and would turn each earlier guess or orphan into a declared link.
"""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from tracemend.core.errors import EmptyInputError
from tracemend.core.formats import OUTPUT_SIGNATURES
from tracemend.readers.input import Input
from tracemend.readers.tools.cited_files import base_folder

_SKIP_REASON = "other inputs or earlier results"
_PATH = pl.col("paths").list.first()


def exclude_other_inputs(input: Input, other_paths: Sequence[str]) -> Input:
    """Drop from a folder's documents the results, the config and whatever is in `other_paths`."""
    if not input.path.is_dir():
        return input
    folder = input.path.resolve()
    others = [Path(path).resolve() for path in other_paths]
    foreign = [path for path in others if not folder.is_relative_to(path)]
    inside = [path.relative_to(folder).as_posix() for path in others if folder in path.parents]
    is_other = pl.any_horizontal(
        pl.col("body").str.contains(rf"\A(?:{'|'.join(OUTPUT_SIGNATURES.values())})"),
        ("/" + _PATH).str.ends_with("/tracemend.toml"),  # its waiver rules name ids too
        *((_PATH + "/").str.starts_with(f"{name}/") for name in inside),
    )
    if (kept := _drop_rows(input, is_other)).rows.is_empty():
        raise EmptyInputError(f"{input.path}: it holds only the other inputs; give another folder")
    unread = [
        entry
        for entry in input.unread
        if not any(map(Path(os.path.realpath(folder / entry.path)).is_relative_to, foreign))
    ]
    return replace(kept, unread=unread)


def exclude_exported_copies(input: Input, sources: Sequence[Input]) -> Input:
    """Drop from a folder of targets the copies of the sources' files, such as `export` writes.

    Two projects may use the same ids, so some item must also have the same text.
    """
    if input.option != "targets" or not input.path.is_dir() or not input.rows["type"].count():
        return input
    own = _tool_items(input)
    originals = [_tool_items(source) for source in sources if source.option == "sources"]
    same_id = own.join(pl.concat([own.clear(), *originals]), "id")
    copies = same_id.filter(pl.col("file") != pl.col("file_right"))
    has_clash = pl.col("shown") != pl.col("id")  # the folder holds the original too
    if not copies.select(((pl.col("text") == pl.col("text_right")) | has_clash).any()).item():
        return input
    kept = _drop_rows(input, _PATH.is_in(copies["path"].implode()))
    return kept if kept.rows.height else input  # else the copy was given on purpose


def _drop_rows(input: Input, is_unwanted: pl.Expr) -> Input:
    rows = input.rows.filter(~is_unwanted)
    count = input.skipped.get(_SKIP_REASON, 0) + input.rows.height - rows.height
    if not count:
        return input
    if input.rows["type"].count() and not rows["type"].count():
        # If it still counted as a requirement tool's folder, `export` would copy all of it.
        input = replace(input, format="folder", tools=frozenset())
    return replace(input, rows=rows, skipped={**input.skipped, _SKIP_REASON: count})


def _tool_items(input: Input) -> pl.DataFrame:
    return input.rows.filter(pl.col("type").is_not_null()).select(
        pl.col("id").str.strip_prefix(_PATH + "#"),
        shown="id",
        path=_PATH,
        file=f"{base_folder(input).as_posix()}/" + _PATH,
        text=pl.concat_str("title", "body", separator="\n", ignore_nulls=True),
    )
