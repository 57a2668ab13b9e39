"""Parse many files, on all cores and through the cache."""

import json
from collections.abc import Iterator
from functools import cache
from importlib.metadata import version

import polars as pl

from tracemend.core.artifacts import STRING_LIST
from tracemend.core.cache import cached_rows
from tracemend.core.parallel import thread_imap
from tracemend.core.progress import progress
from tracemend.readers.code.languages import DISTRIBUTIONS, SCANNERS
from tracemend.readers.code.outline import outline

_ENTRY = pl.Struct(
    {
        "name": pl.String(),
        "kind": pl.String(),
        "parent": pl.String(),
        "start": pl.UInt32(),
        "first": pl.UInt32(),
        "last": pl.UInt32(),
        "signature": pl.String(),
        "report_names": pl.List(STRING_LIST),
        "bases": STRING_LIST,
    }
)
_TEST_PATH = r"(?:^|[^a-zA-Z])(?:unit)?(?i:test|spec)|Test|Spec"
_BYTES_AT_ONCE = 200_000


def parsed_extension(paths: pl.Expr) -> pl.Expr:
    """Select each path's extension, or null if its language is not parsed."""
    extensions = paths.str.extract(r"\.([\w+]+)$").str.to_lowercase()
    return pl.when(extensions.is_in(list(SCANNERS))).then(extensions)


def parse_files(files: pl.DataFrame) -> pl.DataFrame:
    """Return the entries of the files, which have `file`, `path`, `extension` and `body`."""
    if files.is_empty():
        return pl.DataFrame(schema={"file": pl.String(), **_ENTRY.to_schema()})
    wanted = files.select("body", "extension", is_test=pl.col("path").str.contains(_TEST_PATH))
    wanted = wanted.with_columns(key=wanted.hash_rows())
    rows = cached_rows(f"functions 1 {_versions()}", wanted, _parse_new)
    listed = rows.select(files["file"], "entries").filter(pl.col("entries").list.len() > 0)
    return listed.explode("entries").unnest("entries")


@cache
def _versions() -> str:
    return " ".join(map(version, DISTRIBUTIONS))


def _parse_new(files: pl.DataFrame) -> Iterator[pl.DataFrame]:
    block = pl.col("body").str.len_bytes().cast(pl.Int64).cum_sum() // _BYTES_AT_ONCE
    blocks = files.with_columns(block=block).partition_by("block")
    parsed = []
    with progress("Parsing code", files.height) as advance:
        for rows in thread_imap(_parse_block, blocks):  # tree-sitter releases the GIL
            advance(rows.height)
            parsed.append(rows)
    yield pl.concat(parsed)


def _parse_block(files: pl.DataFrame) -> pl.DataFrame:
    outlines = [
        json.dumps([entry._asdict() for entry in outline(*file)])
        for file in files["body", "extension", "is_test"].iter_rows()
    ]
    # Polars reads nested values from JSON many times faster than from Python's objects.
    return files.select("key", entries=pl.Series(outlines).str.json_decode(pl.List(_ENTRY)))
