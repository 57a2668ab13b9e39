"""Who made each commit, when, and with which message."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from tracemend.core.artifacts import MOMENT
from tracemend.core.cache import cached_rows
from tracemend.core.threads import streamed
from tracemend.read.git.repository import Repository, batches

# The capitals ask git to apply the .mailmap.
_FIELDS = {
    "key": "%H",
    "tree": "%T",
    "parents": "%P",
    "created": "%at",
    "committed": "%ct",
    "author": "%aN",
    "email": "%aE",
    "committer": "%cN",
    "message": "%B",
}
_LAST_SECOND = 253_402_300_799  # of the year 9999


def read_log(repository: Repository, ids: list[str], tip: str) -> pl.DataFrame:
    """A row for each commit, with names as the `.mailmap` at `tip` and on disk has them. Only new
    commits are read."""
    blob, file = f"{tip}:.mailmap", repository.path.resolve() / ".mailmap"
    arguments = (
        *("-c", f"mailmap.blob={blob}", "-c", f"mailmap.file={file}"),
        *("log", "--stdin", "--no-walk=unsorted", "-z", "--encoding=UTF-8"),
        "--format=" + "%x00".join(_FIELDS.values()),
    )

    def read_batch(commits: pl.Series) -> pl.DataFrame:
        fields = repository.records(*arguments, lines=commits, separator=b"\0")
        values = [field.decode(errors="replace") for field in fields]
        table = pl.DataFrame({name: values[at :: len(_FIELDS)] for at, name in enumerate(_FIELDS)})
        seconds = pl.col("created", "committed").cast(pl.Int64, strict=False).clip(0, _LAST_SECOND)
        return table.with_columns(
            (seconds * 1000).cast(MOMENT), pl.col("parents").str.extract_all(r"\w+")
        )

    def read(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        return streamed(read_batch, (new["key"][rows] for rows in batches(new.height)))

    query = ("cat-file", "--batch-check=%(objectname)")
    (answer,) = repository.records(*query, lines=[blob], separator=b"\n")
    mailmap = hashlib.sha256(b"" if answer.endswith(b" missing") else answer)
    with suppress(OSError):
        mailmap.update(file.read_bytes() if file.is_file() else b"")
    shelf = f"log 1 {repository.shelf} {mailmap.hexdigest()}"
    return cached_rows(shelf, pl.DataFrame({"key": ids}), read).rename({"key": "id"})
