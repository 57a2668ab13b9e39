"""Install the git hook, choose its model, and rank the issues for one new commit."""

import hashlib
import json
import logging
import os
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats
from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.files import atomic_write, data_folder
from tracemend.core.model_names import DEFAULT_MODEL
from tracemend.core.options import Representation, StrPath
from tracemend.core.pairs import Pairs
from tracemend.output.tables import open_output
from tracemend.readers.git.repository import run_git
from tracemend.readers.input import Input
from tracemend.references.extract import mask_declared_links

log = logging.getLogger(__name__)

# People commit a little after they close an issue, too.
_GRACE_PERIOD = timedelta(days=30)

# With a low threshold, most commits that have no issue would get a hint. See docs/benchmarks.md.
MIN_HINT_SCORE = 0.7

_RECORD_FORMAT = 1

_SCISSORS = re.compile(r"^\S+ -+ >8 -+$", re.MULTILINE)
_AUTOMATIC_COMMENT = re.compile(r"[#;@!$%^&|:](?:\s|$)")

_SCRIPT_HEADER = (
    "#!/bin/sh\n# Written by `tracemend hook --install`. Delete this file to remove it.\n"
)
_MANUAL_INSTALL = 'add the line `tracemend hook "$1" || true` to your commit-msg hook'


def install_hook(clone: Path) -> Path:
    """Write the `commit-msg` hook and return its path. Another's hook is never overwritten."""
    folders = run_git(clone, "rev-parse", "--git-path", "hooks", "--git-common-dir").stdout
    hooks, git_folder = ((clone / folder).resolve() for folder in os.fsdecode(folders).splitlines())
    path = hooks / "commit-msg"
    if git_folder not in hooks.parents:
        raise InputError(
            f"{hooks}: core.hooksPath shares these hooks with others; {_MANUAL_INSTALL}"
        )
    is_ours = path.is_file() and _SCRIPT_HEADER.encode() in path.read_bytes()
    if os.path.lexists(path) and not is_ours:
        raise InputError(f"{path}: there is a hook already; {_MANUAL_INSTALL}")
    # An editor's git may lack the PATH. With -P, no file of the repository is imported.
    command = f'{shlex.quote(sys.executable)} -P -m tracemend hook -- "$1"'
    hooks.mkdir(exist_ok=True)
    with open_output(path) as file:
        file.write(os.fsencode(f"{_SCRIPT_HEADER}{command}\nexit 0\n"))
    path.chmod(0o755)
    return path


def strip_comments(clone: Path, message: str) -> str:
    """Remove what git will not keep: its comments, which name the branch, and a verbose diff."""
    pattern = r"^core\.comment(char|string)$"
    settings = os.fsdecode(run_git(clone, "config", "--get-regexp", pattern).stdout).splitlines()
    mark = settings[-1].partition(" ")[2] if settings else "#"
    scissors = _SCISSORS.search(message)
    lines = message[: scissors.start() if scissors else None].splitlines()
    if mark.lower() == "auto":  # git picks one that starts none of the user's lines
        last = scissors[0] if scissors else next(filter(None, reversed(lines)), "")
        mark = last[0] if _AUTOMATIC_COMMENT.match(last) else "#"
    # Without an editor git writes no comments, and keeps a line such as `#12 Round the total`.
    if scissors or any(line.partition(" ")[0] == mark for line in lines):
        lines = [line for line in lines if not line.startswith(mark)]
    return "\n".join(lines).strip()


def rank_issues(issues: Artifacts, commits: Artifacts, model: StrPath | None) -> pl.DataFrame:
    """Return `source`, `score` and `source_title` for the first of the commits, the best first.

    To take about a second, this learns nothing and ranks only open or lately closed issues. The
    earlier commits compete for them: an issue that one of those fits better is probably done.
    """
    # Most commits cite their issue, and the hook must not load the models for those.
    from tracemend.models.base import Project
    from tracemend.models.registry import load_model

    is_old = pl.col("closed") < commits["committed"][0] - _GRACE_PERIOD
    active = issues.filter((pl.col("kind") == "issue") & ~is_old.fill_null(False))
    scores: Floats = np.empty(0)
    if count := len(active):
        sources, targets = mask_declared_links(active, commits)
        project = Project(
            sources=sources,
            targets=targets,
            known=Pairs.empty(),
            cites_unknown=np.zeros(len(commits), bool),
        )
        scorer = load_model(model or DEFAULT_MODEL, Representation(offline=True), 0)(project)
        scores = scorer.score(Pairs(np.arange(count), np.zeros(count, int)))
    rows = active.table.select(
        source="id", score=pl.Series(scores, dtype=pl.Float64), source_title="title"
    )
    return rows.sort(-pl.col("score"), "source")


def remember_model(model: Path, inputs: Iterable[Input]) -> None:
    """Record a model that `train` saved as the one for the hook of each clone in its input.

    The record lies among the user's own data, so nothing in a repository can choose the model.
    """
    record = {
        "format": _RECORD_FORMAT,
        "model": str(model.resolve()),
        "sha256": _file_sha256(model),
    }
    for input in inputs:
        if input.is_repository:
            path, oldest = _record_path(input.path), input.rows.sort("committed", "id")["id"][0]
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(json.dumps(record | {"commit": oldest}).encode())
            except OSError as error:
                log.warning("%s: %s, so the hook will not use this model", path, error.strerror)


def find_last_model(clone: Path) -> Path | None:
    """Return the model that was recorded for a clone, unless it or the clone was replaced."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(_record_path(clone).read_bytes())
        model = Path(record["model"])
        if model.is_file() and _file_sha256(model) == record["sha256"]:
            return None if run_git(clone, "cat-file", "-e", record["commit"]).returncode else model
    return None


def _file_sha256(model: Path) -> str:
    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record_path(clone: Path) -> Path:
    """Return where a clone's model is recorded. Its working trees share this, like their hooks."""
    common = os.fsdecode(run_git(clone, "rev-parse", "--git-common-dir").stdout).removesuffix("\n")
    digest = hashlib.sha256(os.fsencode((clone / common).resolve())).hexdigest()
    return data_folder() / "models" / f"{digest[:16]}.json"
