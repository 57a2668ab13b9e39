"""Read which files each commit of the main line changed, and hashes of the text that it added.

Text is recognised by its content and not by its place, so it keeps its origin when it is moved.
Code is cut into lines. Prose is cut into runs of three words, as its lines are wrapped anew.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from tracemend.core.arrays import slices
from tracemend.core.cache import cached_rows
from tracemend.core.errors import InputError
from tracemend.core.parallel import thread_imap
from tracemend.core.progress import progress
from tracemend.readers.git.repository import Repository, open_repository

MAX_COMMITS = 5000  # the latest; older text counts as having no history

_COMMITS_AT_ONCE = 200
_MAX_PATCH_BYTES = 4_000_000  # so large a commit says nothing about any one requirement
_MAX_MESSAGE_CHARACTERS = 2000
_MIN_LINE_LETTERS = 8  # shorter lines, such as `else`, stand everywhere

_DIFF_TREE = ("diff-tree", "--stdin", "-r", "--root", "--always", "-U0", "-M", "-D", "--no-prefix")
_ESCAPES = {r"\"": '"', r"\\": "\\", r"\t": "\t", r"\n": "\n", r"\r": "\r"}


@dataclass(frozen=True)
class FileHistory:
    """The commits that changed some files, oldest first."""

    commits: pl.DataFrame  # `id`, `message`, `is_merge`, and `is_cut` if a shallow clone ends there
    changes: pl.DataFrame  # `commit`, a row of `commits`; the file's `path` today; its `hashes`


def read_file_history(
    top: Path, pathspecs: Sequence[str], prose_extensions: Sequence[str]
) -> FileHistory | None:
    """Read the history of the files that the pathspecs match. It is None if git cannot give it.

    A merge is compared with its first parent, so it stands for its whole branch.
    """
    try:
        with open_repository(top) as repository:
            rows = _read_commits(repository, pathspecs, prose_extensions)
    except InputError:  # a partial clone lacks the contents to compare
        return None
    if rows is None:
        return None
    rows = rows.drop_nulls("changes").with_row_index("commit")
    changes = rows.select("commit", "changes").explode("changes").unnest("changes")
    return FileHistory(
        commits=rows.select("id", "message", "is_merge", "is_cut"),
        changes=changes.select("commit", "hashes", path=_follow_renames(changes)),
    )


def hash_lines(texts: pl.Series) -> pl.DataFrame:
    """Return the `row` and `hash` of each line of code, without its spacing and punctuation."""
    line = pl.col("text")
    return (
        texts.to_frame("text")
        .lazy()
        .select(line.str.replace_all(r"(?-u)[ -/:-@\[-`{-~\t\r]+", "").str.split("\n"))
        .with_row_index("row")
        .explode("text")
        .filter(line.str.len_bytes() >= _MIN_LINE_LETTERS)
        .select("row", hash=line.hash())
        .collect()
    )


def hash_phrases(texts: pl.Series) -> pl.DataFrame:
    """Return the `row` and `hash` of each run of three words."""
    word, row = pl.col("text"), pl.col("row")
    return (
        texts.to_frame("text")
        .lazy()
        .select(word.str.to_lowercase().str.extract_all(r"[^\W_]+"))
        .with_row_index("row")
        .explode("text")
        .with_columns(hash=word.hash(0) ^ word.shift(-1).hash(1) ^ word.shift(-2).hash(2))
        .filter(row == row.shift(-2))
        .select("row", "hash")
        .collect()
    )


def _read_commits(
    repository: Repository, pathspecs: Sequence[str], prose_extensions: Sequence[str]
) -> pl.DataFrame | None:
    """Return the main line's commits and their `changes`, oldest first, through the cache."""
    if not (head := repository.resolve("HEAD")):
        return None
    arguments = ("rev-list", "--stdin", "--first-parent", "--parents", f"-{MAX_COMMITS}")
    listed = repository.stream_git(*arguments, lines=head, separator=b"\n")
    hashes = pl.col("hashes")  # a commit's own, then those of its parents
    commits = pl.DataFrame({"hashes": [line.decode().split() for line in listed][::-1]}).select(
        key=hashes.list.head(2).list.join(" "),
        id=hashes.list.first(),
        is_merge=hashes.list.len() > 2,
        is_cut=hashes.list.first().is_in(repository.shallow),
    )

    def read(new: pl.DataFrame) -> Iterator[pl.DataFrame]:
        def read_batch(rows: slice) -> pl.DataFrame:
            return _read_batch(repository, new["key"][rows], pathspecs, prose_extensions)

        with progress("Reading history", new.height) as advance:
            for batch in thread_imap(read_batch, slices(new.height, _COMMITS_AT_ONCE)):
                advance(batch.height)
                yield batch

    namespace = f"file history 1 {pathspecs} {prose_extensions} {repository.namespace}"
    return commits.hstack(cached_rows(namespace, commits, read).drop("key"))


def _read_batch(
    repository: Repository,
    keys: pl.Series,
    pathspecs: Sequence[str],
    prose_extensions: Sequence[str],
) -> pl.DataFrame:
    """Return the `message` and the `changes` of each key: a commit, then its first parent."""
    # A message cannot hold a NUL, and one within a changed line comes after that line's + or -.
    arguments = (*_DIFF_TREE, "--format=%x00%H%n%B%x01%x00", "--encoding=UTF-8", "--", *pathspecs)
    patches = repository.stream_git(*arguments, lines=keys, separator=b"\n\0")
    texts = pl.Series([patch[:_MAX_PATCH_BYTES].decode(errors="replace") for patch in patches])
    parts = texts.str.splitn("\x01\0", 2).struct.rename_fields(["message", "patch"])
    commits = parts.struct.unnest().with_columns(key=keys)
    patch = pl.col("patch")
    files = (
        commits.select("key", patch.str.split("\ndiff --git "))
        .explode("patch")
        .select(
            "key",
            path=_unquote(patch.str.extract(r"\n(?:rename to|\+\+\+) ([^\t\n]+)")),
            old_path=_unquote(patch.str.extract(r"\nrename from (.+)")),
            added=patch.str.extract_all(r"\n\+.*").list.slice(1).list.join(""),
        )
        .drop_nulls("path")
        .with_row_index("row")
    )
    is_prose = pl.col("path").str.extract(r"\.\w+$", 0).is_in(prose_extensions)
    hashes = pl.concat(
        [
            hash_phrases(files.select(pl.when(is_prose).then("added")).to_series()),
            hash_lines(files.select(pl.when(~is_prose).then("added")).to_series()),
        ]
    )
    by_file = hashes.group_by("row").agg(hashes=pl.col("hash").unique())
    changes = (
        files.join(by_file, "row", "left", maintain_order="left")
        .group_by("key")
        .agg(changes=pl.struct("path", "old_path", "hashes"))
    )
    message = pl.col("message").str.replace(r"^.*\n", "").str.head(_MAX_MESSAGE_CHARACTERS)
    return commits.select("key", message).join(changes, "key", "left")


def _unquote(paths: pl.Expr) -> pl.Expr:
    """Undo the quotes that git puts around a path with a quote, backslash, tab or line break."""
    return paths.str.replace(r'^"(.*)"$', "$1").str.replace_many(_ESCAPES)


def _follow_renames(changes: pl.DataFrame) -> pl.Series:
    """Return the path that each change's file has today."""
    current: dict[str, str] = {}
    paths = []
    for path, old_path in changes["path", "old_path"].reverse().iter_rows():
        paths.append(current.get(path, path))
        if old_path:
            current[old_path] = paths[-1]
    return pl.Series(paths[::-1], dtype=pl.String)
