"""A repository's commits as artifacts."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import MOMENT, TEXTS
from tracemend.core.errors import InputError, quoted
from tracemend.read.git.changes import read_changes
from tracemend.read.git.repository import Repository, open_repository

log = logging.getLogger(__name__)

# The capitals ask git to apply the .mailmap.
_FIELDS = {
    "id": "%H",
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


def read_history(
    path: Path, *, ranges: Sequence[str] = (), all_branches: bool = False
) -> tuple[pl.DataFrame, list[str]]:
    """The commits that HEAD and `ranges` reach, newest first, and the ids of those in `ranges`."""
    with open_repository(path) as repository:
        bounds = [_bounds(repository, revisions) for revisions in ranges]
        head = repository.resolve("HEAD") or []
        tips = head + [tip for bound in bounds for tip in bound if not tip.startswith("^")]
        if all_branches or not head:
            tips += repository.branches()
        if not tips:
            raise InputError(f"{path}: the repository has no commits; give one with a history")
        commits = _log(repository, tips)
        commits = commits.hstack(read_changes(repository, commits))
        in_range = [
            commit.decode()
            for bound in bounds
            for commit in repository.records("rev-list", "--stdin", lines=bound, separator=b"\n")
        ]
        if ranges and not in_range:
            log.warning("%s has no commits in %s", path, " or ".join(ranges))
        _warn_of_gaps(repository, commits)
        projects = pl.lit(repository.projects(), TEXTS)
    return commits.drop("tree", "provisional").with_columns(
        projects=projects, date_only=False
    ), in_range


def _bounds(repository: Repository, revisions: str) -> list[str]:
    bounds = repository.resolve(revisions)
    if bounds is None:
        raise InputError(
            f"{repository.path}: the range {quoted(revisions)} names a revision that git does not "
            "know; write it as A..B, with tags, branches or hashes that have been fetched"
        )
    return bounds


def _log(repository: Repository, tips: list[str]) -> pl.DataFrame:
    fields = repository.records(
        *("-c", f"mailmap.blob={tips[0]}:.mailmap"),
        *("-c", f"mailmap.file={repository.path.resolve() / '.mailmap'}"),
        *("log", "--stdin", "-z", "--encoding=UTF-8", "--format=" + "%x00".join(_FIELDS.values())),
        lines=tips,
        separator=b"\0",
    )
    values = [field.decode(errors="replace") for field in fields]
    table = pl.DataFrame({name: values[at :: len(_FIELDS)] for at, name in enumerate(_FIELDS)})
    seconds = pl.col("created", "committed").cast(pl.Int64, strict=False).clip(0, _LAST_SECOND)
    return table.with_columns(
        (seconds * 1000).cast(MOMENT), pl.col("parents").str.extract_all(r"\w+")
    )


def _warn_of_gaps(repository: Repository, commits: pl.DataFrame) -> None:
    if repository.shallow:
        log.warning(
            "%s is a shallow clone, so older commits cannot be linked; "
            "`git fetch --unshallow` brings them",
            repository.path,
        )
    gaps = commits.filter("provisional", ~pl.col("id").is_in(list(repository.shallow))).height
    if gaps:
        log.warning(
            "%s lacks some file contents, so %d of its %d commits are read without their full diff",
            *(repository.path, gaps, commits.height),
        )
