"""Find the two commits between which a range compares files."""

import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError, printable, quoted
from tracemend.readers.git.history import resolve_range
from tracemend.readers.git.repository import Repository, run_git

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Revision:
    """A commit, under the name that the user gave."""

    name: str
    commit: str
    committed: datetime


@dataclass(frozen=True)
class RangeEnds:
    """The revisions that are compared in one clone."""

    clone: Path
    before: Revision
    after: Revision | None  # None for the work tree


def find_range_ends(repository: Repository, written: str, *, from_fork: bool = False) -> RangeEnds:
    """Read a range as `git diff` does: `A..B`, `A...B` from where the two parted, or `A` alone.

    With `from_fork`, two dots mean the same as three, as they do for the commits of a range.
    """
    resolve_range(repository, written)
    first, dots, last = written.partition("..." if "..." in written else "..")
    before = _find_revision(repository, first, written)
    if not dots:
        return RangeEnds(repository.path, before, None)
    after = _find_revision(repository, last or "HEAD", written)
    fork = _run(repository, "merge-base", before.commit, after.commit)
    if fork == before.commit:
        return RangeEnds(repository.path, before, after)
    if dots == "..." or from_fork:
        if not fork:
            raise InputError(
                f"{repository.path}: the ends of {quoted(written)} have no commit in common here; "
                "run `git fetch --unshallow`, or compare them directly with two dots"
            )
        before = _find_revision(repository, fork, written, f"where {after.name} left {first}")
    elif fork == after.commit:
        raise InputError(
            f"{repository.path}: the range {quoted(written)} runs backwards; "
            "put the older revision first"
        )
    elif fork:
        log.warning(
            "%s has commits that %s lacks, so their changes show as undone; "
            "three dots compare from where the two parted",
            *map(printable, (before.name, after.name)),
        )
    return RangeEnds(repository.path, before, after)


def find_ends_since(repository: Repository, written: str) -> RangeEnds:
    """Compare the work tree with a revision, or with where HEAD left it, as `--since` does."""
    commit = _resolve_since(repository, written)
    fork = _run(repository, "merge-base", commit, "HEAD")
    if not fork:
        remedy = "run `git fetch --unshallow`" if repository.shallow else "give one of this branch"
        raise InputError(
            f"{repository.path}: --since {quoted(written)} has no commit in common with HEAD "
            f"here; {remedy}"
        )
    if fork != commit and [fork] == repository.resolve("HEAD"):
        raise InputError(
            f"{repository.path}: --since {quoted(written)} is later than HEAD; give an older one"
        )
    return RangeEnds(repository.path, _find_revision(repository, fork, written, written), None)


def list_commits_before(repository: Repository, written: str) -> pl.Series:
    """List the revision of `--since`, and all the commits that it reaches."""
    return repository.list_commits([_resolve_since(repository, written)])


def _resolve_since(repository: Repository, written: str) -> str:
    match repository.resolve(f"{written}^{{commit}}"):
        case [commit] if not commit.startswith("^"):
            return commit
    if repository.shallow:
        raise InputError(
            f"{repository.path}: a shallow clone, which lacks {quoted(written)} of --since; "
            "run `git fetch --unshallow --tags`"
        )
    raise InputError(
        f"{repository.path}: --since {quoted(written)} is no revision here; "
        "give one tag, branch or hash, or fetch it"
    )


def _find_revision(repository: Repository, name: str, written: str, shown: str = "") -> Revision:
    match repository.resolve(f"{name}^{{commit}}"):
        case [commit]:
            seconds = _run(repository, "rev-list", "-1", "--timestamp", commit, "--").split()[0]
            return Revision(shown or name, commit, datetime.fromtimestamp(int(seconds), UTC))
    raise InputError(
        f"{repository.path}: the range {quoted(written)} does not name two commits; "
        "write it as A..B, with tags, branches or hashes"
    )


def _run(repository: Repository, *arguments: str) -> str:
    return run_git(repository.path, *arguments).stdout.decode().strip()
