"""Link one project in a worker, unless its inputs are unchanged since the stored result."""

import hashlib
import json
import socket
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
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
from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import InputOptions
from tracemend.linking.pipeline import find_links
from tracemend.linking.ranking import LINK_SCHEMA
from tracemend.linking.unused_options import warn_of_unused_options
from tracemend.models.registry import load_model, pretrained_weights_path
from tracemend.output.tables import write_table
from tracemend.readers.git.repository import Repository, find_work_tree, open_repository
from tracemend.readers.input import parse_named_paths
from tracemend.readers.project import input_paths, read_inputs, read_side


@dataclass(frozen=True)
class _InputState:
    """A fingerprint of an input, taken without reading its history. Equal ones give equal rows."""

    revision: str | None = None  # a repository's commit
    sha256: str | None = None  # of a file, or of a folder's files
    besides: object = None  # anything else that the result depends on, as JSON values


def run_job(job: ProjectJob, folder: Path) -> dict[str, Any] | None:
    """Write the project's files into `folder` and return its record, or None if it is unchanged."""
    project, started = job.project, time.monotonic()
    _check_paths_exist(job)
    offline = project.options.get("offline", False)
    clones = {s: CachedClone(s, offline=offline) for s in project.sources if s.kind == "url"}
    # Taken before the inputs are read, so that the next run notices a change in between.
    states = {source: _read_input_state(source, project, clones) for source in project.sources}
    key = _compute_result_key(project, states)
    if key == job.stored_key:
        return None
    with ExitStack() as locks:
        # Always in the same order, so that no two projects wait for each other's lock.
        for source, clone in sorted(clones.items(), key=lambda item: item[1].path):
            revision = locks.enter_context(clone.checkout())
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
    """Run the steps of `link` that ignore the working directory, and return the counts."""
    model, settings, options = project.model(), project.settings(), project.representation()
    make_model = load_model(model, options, settings.seed)
    warn_of_unused_options([model], [settings.learner], settings, options)
    loaded = replace(read_inputs(project.input_options()), decisions=project.path("decisions"))
    result, eligible = find_links(loaded, make_model, settings), [LINK_SCHEMA.to_frame()]

    def iter_blocks() -> Iterator[pl.DataFrame]:
        yield LINK_SCHEMA.to_frame()
        for block in result.blocks():
            eligible.append(block.filter(IS_ELIGIBLE))
            yield block

    write_table(iter_blocks(), folder / LINKS_FILE)
    rows = pl.concat(eligible)
    functions = loaded.functions.artifacts(rows["target"])
    targets = Artifacts(pl.concat([loaded.targets.table, functions.table]))
    sample = sample_project(project.name, rows, loaded.sources, targets, settings.seed)
    write_table([sample], folder / SAMPLE_FILE)
    statuses = Counter(rows["status"])
    counts = {"sources": len(result.task.sources), "targets": len(result.task.project.targets)}
    return counts | {status: statuses[status] for status in ("declared", "suggested")}


def _read_input_state(
    source: ProjectInput, project: BatchProject, clones: Mapping[ProjectInput, CachedClone]
) -> _InputState:
    path, options = Path(source.location), project.options
    named_ranges = parse_named_paths(options.get("range"))
    ranges = [revisions for name, revisions in named_ranges if name in (None, source.name)]
    all_branches = options.get("all_branches", False)
    if clone := clones.get(source):
        refs = sorted(clone.refs.items()) if all_branches or ranges else []
        if not all_branches:  # only the refs that a range may name
            refs = [ref for ref in refs if ref[0].rpartition("/")[2] in " ".join(ranges)]
        return _InputState(clone.wanted_commit, besides=[source.place, refs])
    is_documents = source.option in ("sources", "targets")
    if path.is_file():
        if source.option not in MODEL_FILE_OPTIONS:  # before the long wait for its hash
            limits.TABLE.check(path, path.stat().st_size)
        # A document may include other files.
        content = _hash_documents(source, project) if is_documents else False
        history = _read_history_state(path.parent) if is_documents else None
        return _InputState(sha256=_hash_file(path), besides=[path.name, content, history])
    if not path.is_dir():
        raise InputError(f"{path}: not a file or a folder that can be read twice; save it as one")
    if source.option == "commits":
        return _read_repository_state(path, ranges, all_branches=all_branches)
    if is_documents:
        return _InputState(
            sha256=_hash_documents(source, project), besides=_read_history_state(path)
        )
    files = sorted(file for file in path.rglob("*") if file.is_file())
    hashes = [(file.relative_to(path).as_posix(), _hash_file(file)) for file in files]
    return _InputState(sha256=_hash_json(hashes))


def _compute_result_key(project: BatchProject, states: Mapping[ProjectInput, _InputState]) -> str:
    """Hash all that the result depends on. It includes no path, so a batch can be moved."""
    inputs = [(source.option, source.name, vars(states[source])) for source in project.sources]
    options = sorted(item for item in project.options.items() if item[0] != "offline")
    weights = [_hash_file(pretrained_weights_path(kind)) for kind in ("history", "documents")]
    return _hash_json([version("tracemend"), weights, options, inputs])


def _read_repository_state(path: Path, ranges: list[str], *, all_branches: bool) -> _InputState:
    with open_repository(path) as repository:
        head, mailmap = repository.resolve("HEAD"), path / ".mailmap"
        besides = [
            repository.branch_tips() if all_branches or not head else [],
            [repository.resolve(revisions) for revisions in ranges],
            repository.project_names(),
            _list_fetched_parts(repository),
            _hash_file(mailmap) if mailmap.is_file() else False,
        ]
    return _InputState(head[0] if head else None, besides=besides)


def _read_history_state(folder: Path) -> object:
    """Identify the history of the work tree around some documents, which is evidence for them."""
    if top := find_work_tree(folder):
        with suppress(InputError), open_repository(top) as repository:  # `link` does without, too
            return [repository.resolve("HEAD"), _list_fetched_parts(repository)]
    return None


def _list_fetched_parts(repository: Repository) -> list[str]:
    """List where a shallow clone ends, and the packs that a partial clone gains as it is used."""
    packs = (pack.name for pack in repository.objects.glob("pack/*.promisor"))
    return sorted([*repository.shallow, *packs])


def _hash_documents(source: ProjectInput, project: BatchProject) -> str:
    """Hash the documents as they are read, since reading skips some files and includes others."""
    inputs = project.input_options()
    alone = cast(InputOptions, {**inputs, source.option: Path(source.location)})
    [input] = read_side(alone, input_paths(inputs), [source.option]).inputs
    return _hash_json(input.rows.write_json())


def _hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _hash_json(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
