"""The commit that is being made, and the few before it. The history as a whole is not read."""

import os
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tracemend.core.artifacts import Artifacts
from tracemend.read.git.changes import (
    DIFF_BYTES,
    DIFF_BYTES_PER_FILE,
    MOST_PATHS,
    NOT_WRITTEN_HERE,
)
from tracemend.read.git.repository import LARGEST_DIFFED_FILE, OFFLINE, open_repository

STAGED = "staged"
RECENT_COMMITS = 100

_IDENTITY = re.compile(r"(.*) <(.*)>")
_SCISSORS = re.compile(r"^. -+ >8 -+$", re.MULTILINE)


def read_staged(clone: Path, message: str) -> Artifacts:
    """The staged changes as the first commit, with the id `STAGED`, and then the latest ones."""
    with open_repository(clone) as repository:
        head, projects = repository.resolve("HEAD"), repository.projects()
        arguments = ("log", "--stdin", f"-{RECENT_COMMITS}", "--no-merges", "--no-renames")
        shape = "--format=%x00%H%x01%ct%x01%an%x01%ae%x01%s%x01"
        listed = repository.records(
            *arguments, "--name-only", shape, lines=head or (), separator=b"\0"
        )
        recent = [_recent(record) for record in listed if record] if head else []
    rows = [_staged(clone, message, head[0] if head else None), *recent]
    columns = {name: [row.get(name) for row in rows] for name in rows[0]}
    same = {"kind": "commit", "projects": projects, "date_only": False}
    columns |= {name: [value] * len(rows) for name, value in same.items()}
    return Artifacts.of(columns | {"created": columns["committed"]}, f"staged {clone}")


def branch_of(clone: Path) -> str:
    return _git(clone, "symbolic-ref", "--quiet", "--short", "HEAD").strip()


def is_merging(clone: Path) -> bool:
    return bool(_git(clone, "rev-parse", "--verify", "--quiet", "MERGE_HEAD"))


def _staged(clone: Path, message: str, head: str | None) -> dict[str, Any]:
    base = head or _git(clone, "hash-object", "-t", "tree", os.devnull).strip()
    compare = ("diff-index", "--cached", "--no-renames", "--no-ext-diff", "--no-textconv")
    paths = _git(clone, *compare, "--name-only", "-z", base, "--").split("\0")[:-1]
    files = ("\n" + _git(clone, *compare, "-U0", "-D", base, "--")).split("\ndiff --git ")[1:]
    hunks = [
        file[file.find("\n@@ ") :]
        for file in files
        if "\n@@ " in file and not NOT_WRITTEN_HERE.search(file.partition("\n")[0].encode())
    ]
    share = min(DIFF_BYTES_PER_FILE, DIFF_BYTES // max(len(hunks), 1))
    # Git's comments name the branch and the files, and `commit --verbose` adds the diff.
    lines = _SCISSORS.split(message)[0].splitlines()
    text = "\n".join(line for line in lines if not re.match(r"#(?!\d)", line))
    title, _, body = text.strip().partition("\n")
    identity = _IDENTITY.match(_git(clone, "var", "GIT_AUTHOR_IDENT"))
    return {
        "id": STAGED,
        "committed": datetime.now(UTC),
        "author": identity and identity[1],
        "email": identity and identity[2],
        "title": title,
        "body": body.strip(),
        "paths": paths[:MOST_PATHS],
        "diff": "".join(hunk[:share] for hunk in hunks),
    }


def _recent(record: bytes) -> dict[str, Any]:
    commit, seconds, author, email, *title, paths = record.decode(errors="replace").split("\1")
    return {
        "id": commit,
        "committed": datetime.fromtimestamp(int(seconds), UTC),
        "author": author,
        "email": email,
        "title": " ".join(title),
        "paths": paths.strip().splitlines()[:MOST_PATHS],
    }


def _git(clone: Path, *arguments: str) -> str:
    """With git's own variables, as `commit --all` stages in an index that only they name."""
    settings = ("-c", "core.fsmonitor=false", "-c", f"core.bigFileThreshold={LARGEST_DIFFED_FILE}")
    offline = os.environ | OFFLINE
    done = subprocess.run(
        ["git", *settings, *arguments], cwd=clone, env=offline, capture_output=True, check=False
    )
    return done.stdout.decode(errors="replace")
