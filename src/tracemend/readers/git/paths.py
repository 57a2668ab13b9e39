"""Read only the paths that some commits changed, which is much quicker than their diffs."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import STRING_LIST
from tracemend.core.cache import cached_rows
from tracemend.core.errors import InputError
from tracemend.core.parallel import thread_imap
from tracemend.readers.git.diffs import LIST_FILES, MAX_PATHS
from tracemend.readers.git.repository import Repository, commit_batches, open_repository

_SCHEMA = pl.Schema({"key": pl.String(), "paths": STRING_LIST, "provisional": pl.Boolean()})


def read_paths(clone: Path, commits: pl.DataFrame) -> pl.Series:
    """Return the paths of each commit, by its `id` and `parents`, as `read_changes` gives them."""
    first_parent = pl.col("parents").list.first()
    wanted = commits.select(key=pl.concat_str("id", first_parent, separator=" ", ignore_nulls=True))
    with open_repository(clone) as repository:

        def read(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
            batches = (new["key"][rows] for rows in commit_batches(new.height))
            return thread_imap(lambda keys: _read_batch(repository, keys), batches)

        return cached_rows(f"paths 1 {repository.namespace}", wanted, read)["paths"]


def _read_batch(repository: Repository, keys: pl.Series) -> pl.DataFrame:
    listed: list[list[bytes]] = []
    fields = repository.stream_git(*LIST_FILES, lines=keys, separator=b"\0")
    try:
        for entry in fields:
            if entry.startswith(b":"):
                listed[-1].append(next(fields))
            else:
                listed.append([])
    except InputError:  # a partial clone may lack the trees
        return pl.DataFrame([(key, [], True) for key in keys], _SCHEMA, orient="row")
    joined = [b"\0".join(paths[:MAX_PATHS]).decode(errors="replace") for paths in listed]
    paths = pl.Series(joined).str.extract_all(r"[^\x00]+")  # lists are slow to hand to polars
    return pl.DataFrame({"key": keys, "paths": paths, "provisional": False}, _SCHEMA)
