"""The likely issues of one new commit, within about a second.

Nothing is learnt, and only the issues in work are ranked. The commits before it serve as rivals:
an issue that one of them fits better is probably done.
"""

import hashlib
import json
import logging
import os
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
from tracemend.core.options import Representation, StrPath
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.registry import load_model
from tracemend.output.tables import open_output
from tracemend.readers.git.repository import run_git
from tracemend.readers.input import Input
from tracemend.references.extract import mask_declared_links

log = logging.getLogger(__name__)


# MERGED:
# The likely issues of one new commit, within about a second.
#
# Nothing is learnt, and only the issues in work are ranked. The commits before it serve as rivals:
# an issue that one of them fits better is probably done.

# People commit a little after they close an issue, too.
_GRACE_PERIOD = timedelta(days=30)


def rank_issues(issues: Artifacts, commits: Artifacts, model: StrPath | None) -> pl.DataFrame:
    """`source`, `score` and `source_title` for the first of the commits, the best first."""
    is_old = pl.col("closed") < commits["committed"][0] - _GRACE_PERIOD
    in_work = issues.filter((pl.col("kind") == "issue") & ~is_old.fill_null(False))
    scores: Floats = np.empty(0)
    if count := len(in_work):
        project = Project(
            *mask_declared_links(in_work, commits), Pairs.empty(), np.zeros(len(commits), bool)
        )
        scorer = load_model(model or "evidence", Representation(offline=True), 0)(project)
        scores = scorer.score(Pairs(np.arange(count), np.zeros(count, int)))
    rows = in_work.table.select(
        source="id", score=pl.Series(scores, dtype=pl.Float64), source_title="title"
    )
    return rows.sort(-pl.col("score"), "source")


# MERGED:
# The evidence model that `train` last saved for a clone, with which the hook then scores.
#
# Its path and its hash are noted among the user's own data. So nothing in a repository can choose
# the
# model, and to delete or replace the file is to go back to the shipped one.

_RECORD_FORMAT = 1


def remember_model(model: Path, inputs: Iterable[Input]) -> None:
    about = {"format": _RECORD_FORMAT, "model": str(model.resolve()), "sha256": _file_sha256(model)}
    for part in inputs:
        if part.is_repository:
            path, oldest = _record_path(part.path), part.rows.sort("committed", "id")["id"][0]
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with atomic_write(path) as file:
                    file.write(json.dumps(about | {"commit": oldest}).encode())
            except OSError as error:
                log.warning("%s: %s, so the hook will not use this model", path, error.strerror)


def find_last_model(clone: Path) -> Path | None:
    """None too if another model has taken the file's place, or another project the clone's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        note = json.loads(_record_path(clone).read_bytes())
        model = Path(note["model"])
        if model.is_file() and _file_sha256(model) == note["sha256"]:
            return None if run_git(clone, "cat-file", "-e", note["commit"]).returncode else model
    return None


def _file_sha256(model: Path) -> str:
    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _record_path(clone: Path) -> Path:
    """The working trees of one clone share it, as they share their hooks."""
    common = os.fsdecode(run_git(clone, "rev-parse", "--git-common-dir").stdout).removesuffix("\n")
    digest = hashlib.sha256(os.fsencode((clone / common).resolve())).hexdigest()
    return data_folder() / "models" / f"{digest[:16]}.json"


# MERGED:
# The script that git runs.

_SCRIPT_HEADER = (
    "#!/bin/sh\n# Written by `tracemend hook --install`. Delete this file to remove it.\n"
)
_MANUAL_INSTALL = 'add the line `tracemend hook "$1" || true` to your commit-msg hook'


def install_hook(clone: Path) -> Path:
    places = run_git(clone, "rev-parse", "--git-path", "hooks", "--git-common-dir").stdout
    hooks, own = ((clone / place).resolve() for place in os.fsdecode(places).splitlines())
    path = hooks / "commit-msg"
    if own not in hooks.parents:
        raise InputError(
            f"{hooks}: core.hooksPath shares these hooks with others; {_MANUAL_INSTALL}"
        )
    if os.path.lexists(path) and not (
        path.is_file() and _SCRIPT_HEADER.encode() in path.read_bytes()
    ):
        raise InputError(f"{path}: there is a hook already; {_MANUAL_INSTALL}")
    # An editor's git may lack the PATH. With -P, no file of the repository is imported.
    command = f'{shlex.quote(sys.executable)} -P -m tracemend hook -- "$1"'
    hooks.mkdir(exist_ok=True)
    with open_output(path) as file:
        file.write(os.fsencode(f"{_SCRIPT_HEADER}{command}\nexit 0\n"))
    path.chmod(0o755)
    return path
