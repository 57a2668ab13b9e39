"""Read a repository's commits: its history, its merges, and the commit that is being made."""

import logging
import os
import re
import subprocess
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl

from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.core.errors import InputError, quoted
from tracemend.core.parallel import thread_map
from tracemend.readers.git.commit_log import read_log
from tracemend.readers.git.diffs import (
    DIFF_BYTES,
    DIFF_BYTES_PER_FILE,
    MAX_PATHS,
    VENDORED_OR_GENERATED,
    read_changes,
)
from tracemend.readers.git.graph import CommitGraph
from tracemend.readers.git.repository import (
    MAX_DIFFED_FILE_BYTES,
    OFFLINE_ENVIRONMENT,
    Repository,
    open_repository,
)

log = logging.getLogger(__name__)

EVERY_COMMIT = pl.lit(True)

STAGED_ID = "staged"
RECENT_COMMITS = 100

_IDENTITY = re.compile(r"(.*) <(.*)>")


def read_history(
    path: Path,
    *,
    ranges: Sequence[str] = (),
    all_branches: bool = False,
    needs_diff: pl.Expr = EVERY_COMMIT,
) -> tuple[pl.DataFrame, list[str]]:
    """Return the commits that HEAD and `ranges` reach, sorted by id, and the ids in `ranges`.

    `needs_diff` selects the commits whose changes are read, by their columns and by `in_range`.
    """
    with open_repository(path) as repository:
        bounds = [resolve_range(repository, revisions) for revisions in ranges]
        head = repository.resolve("HEAD") or []
        tips = head + [tip for bound in bounds for tip in bound if not tip.startswith("^")]
        if all_branches or not head:
            tips += repository.branch_tips()
        if not tips:
            raise InputError(f"{path}: the repository has no commits; give one with a history")
        spans = thread_map(repository.list_commits, bounds)
        in_range = [commit for span in spans for commit in span]
        commits = read_log(repository, tips)
        marked = commits.with_columns(in_range=pl.col("id").is_in(in_range) if ranges else True)
        commits = commits.hstack(read_changes(repository, marked, needs_diff))
        if ranges and not in_range:
            log.warning("%s has no commits in %s", path, " or ".join(ranges))
        _warn_of_gaps(repository, commits)
        projects = pl.lit(repository.project_names(), STRING_LIST)
    commits = commits.drop("tree", "position", "provisional")
    return commits.with_columns(projects=projects, date_only=False), in_range


def find_merges(ids: pl.Series, parents: pl.Series) -> pl.Series:
    """Return for each commit the id of the merge that brought it in, or None on a main line."""
    if not (parents.list.len() > 1).any():
        return pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    return CommitGraph.from_commits(ids, parents).find_merges()


def read_staged(clone: Path, message: str) -> Artifacts:
    """Return the staged changes as a commit with the id `STAGED_ID`, then the latest commits."""
    with open_repository(clone) as repository:
        head, projects = repository.resolve("HEAD"), repository.project_names()
        arguments = ("log", "--stdin", f"-{RECENT_COMMITS}", "--no-merges", "--no-renames")
        log_format = "--format=%x00%H%x01%ct%x01%an%x01%ae%x01%s%x01"
        listed = repository.stream_git(
            *arguments, "--name-only", log_format, lines=head or (), separator=b"\0"
        )
        recent = [_parse_recent_commit(record) for record in listed if record] if head else []
    rows = [_staged_commit(clone, message, head[0] if head else None), *recent]
    columns = {name: [row.get(name) for row in rows] for name in rows[0]}
    same = {"kind": "commit", "projects": projects, "date_only": False}
    columns |= {name: [value] * len(rows) for name, value in same.items()}
    return Artifacts.from_columns(columns | {"created": columns["committed"]}, f"staged {clone}")


def current_branch(clone: Path) -> str:
    return _run_git_in_hook(clone, "symbolic-ref", "--quiet", "--short", "HEAD").strip()


def is_merging(clone: Path) -> bool:
    return bool(_run_git_in_hook(clone, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"))


def resolve_range(repository: Repository, revisions: str) -> list[str]:
    # Git reads `..HEAD` as `HEAD..HEAD`, in which no commit could ever fail a gate.
    if not revisions.strip() or revisions.lstrip().startswith(".."):
        raise InputError(
            f"{repository.path}: the range {quoted(revisions)} has no start, as if a variable was "
            "not set; write it as A..B, with a tag, a branch or a hash before the dots"
        )
    bounds = repository.resolve(revisions)
    if bounds is None:
        raise InputError(
            f"{repository.path}: the range {quoted(revisions)} names a revision that git does not "
            "know; write it as A..B, with tags, branches or hashes that have been fetched"
            + (
                ", or run `git fetch --unshallow` in this shallow clone"
                if repository.shallow
                else ""
            )
        )
    return bounds


def _warn_of_gaps(repository: Repository, commits: pl.DataFrame) -> None:
    if repository.shallow:
        log.warning(
            "%s is a shallow clone, so older commits cannot be linked; "
            "`git fetch --unshallow` brings them",
            repository.path,
        )
    incomplete = commits["id"].filter(commits["provisional"])
    gaps = (~incomplete.is_in(list(repository.shallow))).sum()
    if gaps:
        log.warning(
            "%s lacks some file contents, so %d of its %d commits are read without their full diff",
            repository.path,
            gaps,
            commits.height,
        )


def _staged_commit(clone: Path, message: str, head: str | None) -> dict[str, Any]:
    base = head or _run_git_in_hook(clone, "hash-object", "-t", "tree", os.devnull).strip()
    compare = ("diff-index", "--cached", "--no-renames", "--no-ext-diff", "--no-textconv")
    paths = _run_git_in_hook(clone, *compare, "--name-only", "-z", base, "--").split("\0")[:-1]
    patch = _run_git_in_hook(clone, *compare, "-U0", "-D", base, "--")
    files = ("\n" + patch).split("\ndiff --git ")[1:]
    hunks = [
        file[file.find("\n@@ ") :]
        for file in files
        if "\n@@ " in file and not VENDORED_OR_GENERATED.search(file.partition("\n")[0].encode())
    ]
    share = min(DIFF_BYTES_PER_FILE, DIFF_BYTES // max(len(hunks), 1))
    title, _, body = message.strip().partition("\n")
    identity = _IDENTITY.match(_run_git_in_hook(clone, "var", "GIT_AUTHOR_IDENT"))
    return {
        "id": STAGED_ID,
        "committed": datetime.now(UTC),
        "author": identity[1] if identity else None,
        "email": identity[2] if identity else None,
        "title": title,
        "body": body.strip(),
        "paths": paths[:MAX_PATHS],
        "diff": "".join(hunk[:share] for hunk in hunks),
    }


def _parse_recent_commit(record: bytes) -> dict[str, Any]:
    commit, seconds, author, email, *title, paths = record.decode(errors="replace").split("\1")
    return {
        "id": commit,
        "committed": datetime.fromtimestamp(int(seconds), UTC),
        "author": author,
        "email": email,
        "title": " ".join(title),
        "paths": paths.strip().splitlines()[:MAX_PATHS],
    }


def _run_git_in_hook(clone: Path, *arguments: str) -> str:
    """Run git with its own variables, as `commit --all` stages in an index that only they name."""
    threshold = f"core.bigFileThreshold={MAX_DIFFED_FILE_BYTES}"
    settings = ("-c", "core.fsmonitor=false", "-c", threshold)
    offline = os.environ | OFFLINE_ENVIRONMENT
    done = subprocess.run(
        ["git", *settings, *arguments], cwd=clone, env=offline, capture_output=True, check=False
    )
    return done.stdout.decode(errors="replace")
