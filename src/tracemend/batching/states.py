"""What a project's inputs are now, told without reading their history. Equal states, equal rows."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import cast

from tracemend.batching.clones import Clone
from tracemend.batching.projects import MODEL_FILES, Project, Source
from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.core.options import Inputs
from tracemend.models.catalogue import shipped_weights
from tracemend.read.git.repository import open_repository
from tracemend.read.inputs import places_in, read_side
from tracemend.read.parts import named_places


@dataclass(frozen=True)
class State:
    revision: str | None = None  # a repository's commit
    sha256: str | None = None  # of a file, or of a folder's files
    besides: object = None  # what else a result depends on


def state_of(source: Source, project: Project, clones: Mapping[Source, Clone]) -> State:
    path, options = Path(source.location), project.options
    ranges = [text for of, text in named_places(options.get("range")) if of in (None, source.name)]
    is_all = options.get("all_branches", False)
    if clone := clones.get(source):
        refs = sorted(clone.refs.items()) if is_all or ranges else []
        used = [ref for ref in refs if is_all or ref[0].rpartition("/")[2] in " ".join(ranges)]
        return State(clone.wanted, besides=[source.place, used])
    is_documents = source.option in ("sources", "targets")
    if path.is_file():
        if source.option not in MODEL_FILES:  # before the long wait for its hash
            limits.TABLE.check(path, path.stat().st_size)
        read = is_documents and _of_documents(source, project)  # a file may include others
        return State(sha256=_of_file(path), besides=[path.name, read])
    if not path.is_dir():
        raise InputError(f"{path}: not a file or a folder that can be read twice; save it as one")
    if source.option == "commits":
        return _of_repository(path, ranges, is_all=is_all)
    if is_documents:
        return State(sha256=_of_documents(source, project))
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return State(sha256=_digest([(f.relative_to(path).as_posix(), _of_file(f)) for f in files]))


def key_of(project: Project, states: Iterable[State]) -> str:
    """It holds no path, so a batch can be moved."""
    pairs = zip(project.sources, states, strict=True)
    inputs = [(source.option, source.name, vars(state)) for source, state in pairs]
    options = sorted(item for item in project.options.items() if item[0] != "offline")
    weights = [_of_file(shipped_weights(kind)) for kind in ("history", "documents")]
    return _digest([version("tracemend"), weights, options, inputs])


def _of_repository(path: Path, ranges: list[str], *, is_all: bool) -> State:
    with open_repository(path) as repository:
        head, mailmap = repository.resolve("HEAD"), path / ".mailmap"
        besides = [
            repository.branches() if is_all or not head else [],
            [repository.resolve(revisions) for revisions in ranges],
            repository.projects(),
            sorted(repository.shallow),
            mailmap.is_file() and _of_file(mailmap),
            # A partial clone gains contents as it is used.
            sorted(pack.name for pack in repository.objects.glob("pack/*.promisor")),
        ]
    return State(head[0] if head else None, besides=besides)


def _of_documents(source: Source, project: Project) -> str:
    """Only reading tells which files count: some are ignored, and others are included."""
    inputs = project.inputs()
    alone = cast(Inputs, {**inputs, source.option: Path(source.location)})
    [part] = read_side(alone, places_in(inputs), [source.option]).inputs
    return _digest(part.rows.write_json())


def _of_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
