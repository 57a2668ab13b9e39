"""Read the input as it was at the revision of `check --since`."""

import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

import polars as pl

from tracemend.api.inputs import InputLoader
from tracemend.audit.impact.links import RelationVersion
from tracemend.core.errors import InputError, quoted
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import Decision, DecisionStore
from tracemend.readers.git.ranges import RangeEnds, find_ends_since, list_commits_before
from tracemend.readers.git.repository import open_repository
from tracemend.readers.input import FileVersions, Input, parse_named_paths
from tracemend.readers.project import LoadedInputs, distinct_inputs
from tracemend.readers.versions import DocumentRange, find_nearest_clone

_DOCUMENT_OPTIONS = ("sources", "targets")


@dataclass(frozen=True)
class EarlierVersion:
    """Each relation as it was, and the time of the revision, or of the oldest of several."""

    relations: list[RelationVersion]
    time: datetime


def load_earlier(
    loader: InputLoader,
    since: Sequence[str],
    today: Sequence[DecisionApplier],
    load: Callable[[FileVersions], list[LoadedInputs]],
) -> EarlierVersion:
    """Read the documents, links and decisions of a revision, and keep the commits that it has."""
    inputs = distinct_inputs(each.loaded for each in today)
    revisions = _assign_revisions(since, inputs)
    ends, commits = _read_histories(revisions, inputs)
    has_documents = any(input.option in _DOCUMENT_OPTIONS for input in inputs)
    # Beside commits, a file of links or decisions may lie in any clone, or in none.
    by_clone = {clone: name for clone, name in revisions.items() if clone or has_documents}
    files = DocumentRange(by_clone, find_ends_since, option="--since", needs_git=has_documents)
    with closing(files):
        appliers = today
        if any(input.option in (*_DOCUMENT_OPTIONS, "links") for input in inputs):
            appliers = list(map(DecisionApplier, load(files.before)))
        if not has_documents:
            files.include(loader.decisions_file)
        time = min(each.before.committed for each in (*ends, *files.ends))
        decisions = _read_decisions(loader.decisions_file, files, time)
    return EarlierVersion([_apply(each, decisions, commits) for each in appliers], time)


def _assign_revisions(since: Sequence[str], inputs: Sequence[Input]) -> dict[Path | None, str]:
    """Return the revision of each clone, and under None that of all the others."""
    versioned = [input for input in inputs if input.option in (*_DOCUMENT_OPTIONS, "commits")]
    if not versioned:
        raise InputError("--since needs commits or documents in a git repository; leave it out")
    # Today's links may name documents that the revision lacks.
    has_documents = any(input.option in _DOCUMENT_OPTIONS for input in inputs)
    links = [input for input in inputs if input.option == "links" and has_documents]
    for input in (*versioned, *links):
        if input.frame or (input.option == "commits" and not input.is_repository):
            raise InputError(f"{input.path}: it has no revisions to compare; leave --since out")
    clones = {input.name: _find_clone(input) for input in versioned if input.name}
    revisions: dict[Path | None, str] = {}
    for name, written in parse_named_paths(since):
        if name and not clones.get(name):
            raise InputError(f"--since: no input or level in git is named {quoted(name)}")
        if revisions.setdefault(clones[name] if name else None, written) != written:
            raise InputError("--since takes one revision for each repository, as NAME=REV")
    for input in versioned:
        if (clone := _find_clone(input)) not in revisions and None not in revisions:
            raise InputError(f"{input.path}: --since has no revision for it; add one, as NAME=REV")
        if input.is_repository and clone not in revisions:
            revisions[clone] = revisions[None]
    return revisions


def _find_clone(input: Input) -> Path | None:
    return input.path.resolve() if input.is_repository else find_nearest_clone(input.path)


def _read_histories(
    revisions: dict[Path | None, str], inputs: Sequence[Input]
) -> tuple[list[RangeEnds], pl.Series]:
    """Find the revision in each repository of commits, and list the commits that it reaches."""
    ends, ids = [], [pl.Series(dtype=pl.String)]
    for input in (input for input in inputs if input.is_repository):
        written = revisions[input.path.resolve()]
        with open_repository(input.path) as repository:
            ends.append(find_ends_since(repository, written))
            ids.append(input.prefix + list_commits_before(repository, written))
    return ends, pl.concat(ids)


def _read_decisions(path: Path, files: DocumentRange, time: datetime) -> list[Decision]:
    """Read the decisions that the revision has, or if it has no such file, the older ones."""
    content, _ = files.read_file(path, is_after=False) or (b"", None)
    if not content:
        return [decision for decision in DecisionStore(path).read() if decision.at <= time]
    with tempfile.TemporaryDirectory(prefix="tracemend-") as folder:
        (copy := Path(folder, path.name)).write_bytes(content)
        try:
            return DecisionStore(copy).read()
        except InputError as error:
            raise InputError(f"at --since: {error}".replace(str(copy), str(path))) from None


def _apply(
    applier: DecisionApplier, decisions: Sequence[Decision], commits: pl.Series
) -> RelationVersion:
    """Apply the decisions, and leave out the later commits, with their links and reverts."""
    loaded, known = applier.loaded, applier.known_links(decisions)
    if "commit" not in loaded.targets["kind"]:
        return RelationVersion(loaded, known)
    targets = loaded.targets.filter(pl.col("id").is_in(commits.implode()))
    links = known.links.filter(pl.col("target").is_in(commits.implode()))
    return RelationVersion(replace(loaded, targets=targets), replace(known, links=links))
