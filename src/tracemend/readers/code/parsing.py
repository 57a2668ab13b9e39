"""Parse many files, on all cores and through the cache.

The grammars are imported on first use, since a run on issues and commits needs none of them.
"""

import json
from collections.abc import Iterator
from functools import cache

import polars as pl

from tracemend.core.artifacts import STRING_LIST
from tracemend.core.cache import cached_rows
from tracemend.core.parallel import WORKERS, run_module, thread_imap
from tracemend.core.progress import progress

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
NO_ENTRIES = pl.DataFrame(schema={"file": pl.String(), **_ENTRY.to_schema()})

_ARGUMENTS = ["body", "extension", "is_test"]  # of `outline`
_MIN_BYTES_FOR_A_PROCESS = 1_000_000  # which take about twice as long as starting it
_MAX_BYTES_AT_ONCE = 8_000_000


def parsed_extension(paths: pl.Expr) -> pl.Expr:
    """Select each path's extension, or null if its language is not parsed."""
    from tracemend.readers.code.languages import SCANNERS

    extensions = paths.str.extract(r"\.([\w+]+)$").str.to_lowercase()
    return pl.when(extensions.is_in(list(SCANNERS))).then(extensions)


def parse_files(files: pl.DataFrame, scope: str) -> pl.DataFrame:
    """Return the entries of the files, which have `file`, `body`, `extension` and `is_test`."""
    if files.is_empty():
        return NO_ENTRIES
    wanted = files[_ARGUMENTS].with_columns(key=files[_ARGUMENTS].hash_rows())
    rows = cached_rows(f"functions 2 {_versions()} {scope}", wanted, _parse_new)
    listed = rows.select(files["file"], "entries").filter(pl.col("entries").list.len() > 0)
    return listed.explode("entries").unnest("entries")


@cache
def _versions() -> str:
    from importlib.metadata import version

    from tracemend.readers.code.languages import DISTRIBUTIONS

    return " ".join(map(version, DISTRIBUTIONS))


def _parse_new(files: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Parse large batches in processes. Threads would not do: half of the work holds the GIL."""
    ends = files["body"].str.len_bytes().cast(pl.Int64).cum_sum()
    in_processes = WORKERS > 1 and ends[-1] > 2 * _MIN_BYTES_FOR_A_PROCESS
    size = min(max(ends[-1] // WORKERS + 1, _MIN_BYTES_FOR_A_PROCESS), _MAX_BYTES_AT_ONCE)
    blocks = files.with_columns(block=ends // size).partition_by("block")
    parsed = thread_imap(_parse_in_process, blocks) if in_processes else map(_parse_here, blocks)
    with progress("Parsing code", files.height) as advance:
        for block, outlines in zip(blocks, parsed, strict=True):
            advance(block.height)
            # Polars reads nested values much faster from JSON than from Python's objects.
            yield block.select("key", entries=pl.Series(outlines).str.json_decode(pl.List(_ENTRY)))


def _parse_here(files: pl.DataFrame) -> list[str]:
    from tracemend.readers.code.worker import outline_as_json

    return outline_as_json(files[_ARGUMENTS].iter_rows())


def _parse_in_process(files: pl.DataFrame) -> list[str]:
    request = json.dumps(files[_ARGUMENTS].rows()).encode()
    reply = run_module("tracemend.readers.code.worker", request)
    return reply.decode().split("\n") if reply else _parse_here(files)
