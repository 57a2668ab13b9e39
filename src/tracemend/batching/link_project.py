"""One project, in a worker: see whether it has changed, fetch it, and link it."""

import hashlib
import json
import socket
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import polars as pl

from tracemend.batching.fetch import CachedClone
from tracemend.batching.manifest import MODEL_FILE_OPTIONS, BatchProject, ProjectInput
from tracemend.batching.pool import LINKS_FILE, SAMPLE_FILE, ProjectJob
from tracemend.batching.sampling import IS_ELIGIBLE, sample_project
from tracemend.core import limits
from tracemend.core.errors import InputError
from tracemend.core.options import InputOptions
from tracemend.linking.pipeline import find_links
from tracemend.linking.ranking import LINK_SCHEMA
from tracemend.models.registry import load_model, pretrained_weights_path
from tracemend.output.tables import write_table
from tracemend.readers.git.repository import open_repository
from tracemend.readers.input import parse_named_paths
from tracemend.readers.project import input_paths, read_inputs, read_side

# MERGED:
# What a project's inputs are now, told without reading their history. Equal states, equal rows.


@dataclass(frozen=True)
class InputState:
    revision: str | None = None  # a repository's commit
    sha256: str | None = None  # of a file, or of a folder's files
    besides: object = None  # what else a result depends on


def read_input_state(
    source: ProjectInput, project: BatchProject, clones: Mapping[ProjectInput, CachedClone]
) -> InputState:
    path, options = Path(source.location), project.options
    ranges = [
        text for of, text in parse_named_paths(options.get("range")) if of in (None, source.name)
    ]
    is_all = options.get("all_branches", False)
    if clone := clones.get(source):
        refs = sorted(clone.refs.items()) if is_all or ranges else []
        used = [ref for ref in refs if is_all or ref[0].rpartition("/")[2] in " ".join(ranges)]
        return InputState(clone.wanted_commit, besides=[source.place, used])
    is_documents = source.option in ("sources", "targets")
    if path.is_file():
        if source.option not in MODEL_FILE_OPTIONS:  # before the long wait for its hash
            limits.TABLE.check(path, path.stat().st_size)
        read = is_documents and _hash_documents(source, project)  # a file may include others
        return InputState(sha256=_hash_file(path), besides=[path.name, read])
    if not path.is_dir():
        raise InputError(f"{path}: not a file or a folder that can be read twice; save it as one")
    if source.option == "commits":
        return _read_repository_state(path, ranges, is_all=is_all)
    if is_documents:
        return InputState(sha256=_hash_documents(source, project))
    files = sorted(file for file in path.rglob("*") if file.is_file())
    return InputState(
        sha256=_hash_json([(f.relative_to(path).as_posix(), _hash_file(f)) for f in files])
    )


def compute_result_key(project: BatchProject, states: Iterable[InputState]) -> str:
    """It holds no path, so a batch can be moved."""
    pairs = zip(project.sources, states, strict=True)
    inputs = [(source.option, source.name, vars(state)) for source, state in pairs]
    options = sorted(item for item in project.options.items() if item[0] != "offline")
    weights = [_hash_file(pretrained_weights_path(kind)) for kind in ("history", "documents")]
    return _hash_json([version("tracemend"), weights, options, inputs])


def _read_repository_state(path: Path, ranges: list[str], *, is_all: bool) -> InputState:
    with open_repository(path) as repository:
        head, mailmap = repository.resolve("HEAD"), path / ".mailmap"
        besides = [
            repository.branch_tips() if is_all or not head else [],
            [repository.resolve(revisions) for revisions in ranges],
            repository.project_names(),
            sorted(repository.shallow),
            mailmap.is_file() and _hash_file(mailmap),
            # A partial clone gains contents as it is used.
            sorted(pack.name for pack in repository.objects.glob("pack/*.promisor")),
        ]
    return InputState(head[0] if head else None, besides=besides)


def _hash_documents(source: ProjectInput, project: BatchProject) -> str:
    """Only reading tells which files count: some are ignored, and others are included."""
    inputs = project.input_options()
    alone = cast(InputOptions, {**inputs, source.option: Path(source.location)})
    [part] = read_side(alone, input_paths(inputs), [source.option]).inputs
    return _hash_json(part.rows.write_json())


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()


# MERGED:
# One project, in a worker: see whether it has changed, fetch it, and link it.


def run_job(job: ProjectJob, folder: Path) -> dict[str, Any] | None:
    """Write the project's files into the folder and return its record. None if it is done."""
    project, started = job.project, time.monotonic()
    _check_paths_exist(job)
    offline = project.options.get("offline", False)
    clones = {s: CachedClone(s, offline=offline) for s in project.sources if s.kind == "url"}
    # Taken before the reading, so that a change in between is redone and not missed.
    states = {source: read_input_state(source, project, clones) for source in project.sources}
    if (key := compute_result_key(project, map(states.__getitem__, project.sources))) == job.done:
        return None
    with ExitStack() as held:
        # In one order, so that no two projects wait for each other's lock.
        for source, clone in sorted(clones.items(), key=lambda item: item[1].path):
            revision = held.enter_context(clone.checkout())
            states[source] = replace(states[source], revision=revision)
        local = [replace(s, location=str(clones[s].path)) if s in clones else s for s in states]
        counts = _link(replace(project, sources=tuple(local)), folder)
    inputs = [
        {"option": source.option, "name": source.name, "place": source.place}
        | {"revision": state.revision, "sha256": state.sha256}
        | {"snapshot": Path(source.location).name if source.kind == "tracker" else None}
        for source, state in states.items()
    ]
    return counts | {
        "key": key,
        "inputs": inputs,
        "version": version("tracemend"),
        "finished": datetime.now(UTC).isoformat(),
        "seconds": round(time.monotonic() - started, 2),
    }


def _check_paths_exist(job: ProjectJob) -> None:
    if source := job.project.first_missing_input():
        raise InputError(
            f"{source.location}: the worker on {socket.gethostname()} has no such path; put it on "
            "a disk that all workers share, or give a URL or a tracker's address"
            if job.on_cluster
            else f"{source.location}: no such file or folder; correct the key {source.option!r}"
        )


def _link(project: BatchProject, folder: Path) -> dict[str, Any]:
    """The steps of `link`, less those that look at the working directory."""
    settings = project.settings()
    bind = load_model(project.model(), project.representation(), settings.seed)
    reading = replace(read_inputs(project.input_options()), decisions=project.path("decisions"))
    outcome, eligible = find_links(reading, bind, settings), [LINK_SCHEMA.to_frame()]

    def blocks() -> Iterator[pl.DataFrame]:
        yield LINK_SCHEMA.to_frame()
        for block in outcome.blocks():
            eligible.append(block.filter(IS_ELIGIBLE))
            yield block

    write_table(blocks(), folder / LINKS_FILE)
    rows = pl.concat(eligible)
    write_table([sample_project(project.name, rows, reading, settings.seed)], folder / SAMPLE_FILE)
    statuses = Counter(rows["status"])
    counts = {"sources": len(outcome.task.sources), "targets": len(reading.targets)}
    return counts | {status: statuses[status] for status in ("declared", "suggested")}
