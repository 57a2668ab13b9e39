"""The evidence model that `train` last saved for a clone, with which the hook then scores.

Its path and its hash are noted among the user's own data. So nothing in a repository can choose the
model, and to delete or replace the file is to go back to the shipped one.
"""

import hashlib
import json
import logging
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from tracemend.core.files import replacing
from tracemend.core.places import data_folder
from tracemend.read.git.repository import ask
from tracemend.read.parts import Input

log = logging.getLogger(__name__)

FORMAT = 1


def remember_model(model: Path, inputs: Iterable[Input]) -> None:
    about = {"format": FORMAT, "model": str(model.resolve()), "sha256": _digest(model)}
    for part in inputs:
        if part.is_repository:
            path, oldest = _note_of(part.path), part.rows.sort("committed", "id")["id"][0]
            try:
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with replacing(path) as file:
                    file.write(json.dumps(about | {"commit": oldest}).encode())
            except OSError as error:
                log.warning("%s: %s, so the hook will not use this model", path, error.strerror)


def last_model(clone: Path) -> Path | None:
    """None too if another model has taken the file's place, or another project the clone's."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        note = json.loads(_note_of(clone).read_bytes())
        model = Path(note["model"])
        if model.is_file() and _digest(model) == note["sha256"]:
            return None if ask(clone, "cat-file", "-e", note["commit"]).returncode else model
    return None


def _digest(model: Path) -> str:
    with model.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _note_of(clone: Path) -> Path:
    """The working trees of one clone share it, as they share their hooks."""
    common = os.fsdecode(ask(clone, "rev-parse", "--git-common-dir").stdout).removesuffix("\n")
    digest = hashlib.sha256(os.fsencode((clone / common).resolve())).hexdigest()
    return data_folder() / "models" / f"{digest[:16]}.json"
