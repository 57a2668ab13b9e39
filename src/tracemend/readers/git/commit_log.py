"""List the commits of a history, and read their messages, people and times through the cache."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import TIMESTAMP
from tracemend.core.cache import RowCache
from tracemend.core.errors import InputError
from tracemend.core.parallel import thread_imap
from tracemend.readers.git.graph import CommitGraph
from tracemend.readers.git.repository import Repository, commit_batches

# The capitals ask git to apply the .mailmap.
_LOG_FIELDS = {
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


def read_log(repository: Repository, tips: Sequence[str]) -> pl.DataFrame:
    """Return a row for each commit that the tips reach, sorted by id.

    Git reads commits fastest in the order of their `position`, which says nothing else. The
    `.mailmap` of the first tip applies, and so does the one on disk.
    """
    blob, file, settings = _find_mailmaps(repository, tips[0])
    blob_id = repository.read_git("cat-file", "--batch-check=%(objectname)", lines=[blob])
    mailmap = hashlib.sha256(b"" if blob_id.endswith(b" missing\n") else blob_id)
    with suppress(OSError):
        mailmap.update(file.read_bytes() if file.is_file() else b"")
    cache = RowCache(f"log 3 {repository.namespace} {mailmap.hexdigest()}")
    tips = repository.list_commits(tips, "--no-walk").to_list()  # a tag gives its commit

    def read_batch(commits: pl.Series) -> pl.DataFrame:
        rows = _read_commits(repository, commits, settings)
        return rows.with_columns(was_tip=pl.col("key").is_in(tips))

    def read(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        keys = new.sort("position")["key"]
        return thread_imap(read_batch, (keys[rows] for rows in commit_batches(new.height)))

    ids = _list_through_cache(repository, tips, cache)
    if ids is None:
        ids = repository.list_commits(tips)
    start = pl.col("key").str.head(15).str.to_integer(base=16)  # numbers sort much faster
    wanted = ids.to_frame("key").with_row_index("position").sort(start, "key")
    commits = cache.get(wanted, read).drop("key", "was_tip")
    return commits.with_columns(wanted["position"], id=wanted["key"].set_sorted())


def read_latest(repository: Repository, tip: str, count: int) -> pl.DataFrame:
    """Return the newest commits that a tip reaches, sorted by id, without reading the others."""
    *_, settings = _find_mailmaps(repository, tip)
    ids = repository.list_commits([tip], f"--max-count={count}")
    return _read_commits(repository, ids, settings).rename({"key": "id"}).sort("id")


def split_messages(commits: pl.DataFrame) -> pl.DataFrame:
    """Replace the column `message` by `title` and `body`."""
    lines = commits["message"].str.strip_chars().str.splitn("\n", 2).struct.unnest()
    title, body = (part.str.strip_chars() for part in lines)
    return commits.drop("message").with_columns(title=title, body=body)


def _find_mailmaps(repository: Repository, tip: str) -> tuple[str, Path, Sequence[str]]:
    """Return the tip's `.mailmap`, the one on disk, and the settings that make git apply both."""
    blob, file = f"{tip}:.mailmap", repository.path.resolve() / ".mailmap"
    return blob, file, ("-c", f"mailmap.blob={blob}", "-c", f"mailmap.file={file}")


def _list_through_cache(
    repository: Repository, tips: Sequence[str], cache: RowCache
) -> pl.Series | None:
    """List the commits that the tips reach, while git walks only those since the earlier tips.

    A hash fixes a commit's parents, so what is cached stays true when a history is rewritten.
    If the cache lacks a part of the history, the result is None.
    """
    known = cache.read_columns("key", "parents", "was_tip")
    if known is None or not known["was_tip"].any():
        return None
    bounds = [*tips, *("^" + known["key"].filter(known["was_tip"]))]
    try:
        # Git may have pruned an earlier tip.
        arguments = ("rev-list", "--ignore-missing", "--parents", "--stdin")
        lines = _split(repository.read_git(*arguments, lines=bounds), "\n")
    except InputError:
        return None
    hashes = pl.col("line").str.split(" ").list
    new = lines.to_frame("line").select(key=hashes.first(), parents=hashes.slice(1))
    # Where clocks were wrong, git lists some known commits too.
    new = new.join(known.select("key"), "key", "anti", maintain_order="left")
    commits = pl.concat([new, known.select(new.columns)])
    return CommitGraph.from_commits(commits["key"], commits["parents"]).find_ancestors(tips)


def _read_commits(repository: Repository, ids: pl.Series, settings: Sequence[str]) -> pl.DataFrame:
    arguments = ("log", "--stdin", "--no-walk=unsorted", "-z", "--encoding=UTF-8")
    log_format = "--format=" + "%x00".join(_LOG_FIELDS.values())
    values = _split(repository.read_git(*settings, *arguments, log_format, lines=ids), "\0")
    table = pl.DataFrame(
        {name: values.gather_every(len(_LOG_FIELDS), at) for at, name in enumerate(_LOG_FIELDS)}
    )
    seconds = pl.col("created", "committed").cast(pl.Int64, strict=False).clip(0, _LAST_SECOND)
    return split_messages(table).with_columns(
        (seconds * 1000).cast(TIMESTAMP), pl.col("parents").str.extract_all(r"\w+")
    )


def _split(output: bytes, terminator: str) -> pl.Series:
    return pl.Series(output.decode(errors="replace").split(terminator)[:-1], dtype=pl.String)
