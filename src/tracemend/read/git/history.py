"""A repository's commits as artifacts."""

import logging
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from tracemend.core.artifacts import TEXTS
from tracemend.core.errors import InputError, quoted
from tracemend.core.threads import in_threads
from tracemend.read.git.changes import read_changes
from tracemend.read.git.log import read_log
from tracemend.read.git.repository import Repository, open_repository

log = logging.getLogger(__name__)

EVERY_COMMIT = pl.lit(True)


def read_history(
    path: Path,
    *,
    ranges: Sequence[str] = (),
    all_branches: bool = False,
    diffed: pl.Expr = EVERY_COMMIT,
) -> tuple[pl.DataFrame, list[str]]:
    """The commits that HEAD and `ranges` reach, newest first, and the ids of those in `ranges`.

    `diffed` picks the commits whose changes are read, by their columns and by `in_range`.
    """
    with open_repository(path) as repository:
        bounds = [_bounds(repository, revisions) for revisions in ranges]
        head = repository.resolve("HEAD") or []
        tips = head + [tip for bound in bounds for tip in bound if not tip.startswith("^")]
        if all_branches or not head:
            tips += repository.branches()
        if not tips:
            raise InputError(f"{path}: the repository has no commits; give one with a history")
        ids, *spans = in_threads(repository.commits, [tips, *bounds])
        in_range = [commit for span in spans for commit in span]
        commits = read_log(repository, ids, tips[0])
        asked = commits.with_columns(in_range=pl.col("id").is_in(in_range) if ranges else True)
        changes = read_changes(repository, asked, diffed)
        commits = commits.join(changes, "id", "left", maintain_order="left")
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
