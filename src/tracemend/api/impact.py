"""Read the documents at both ends of `--range`, for the verbs that compare them."""

import re
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tracemend.api.inputs import InputLoader
from tracemend.audit.impact.links import RelationVersion
from tracemend.audit.impact.report import Impact
from tracemend.core.errors import InputError, quoted
from tracemend.decisions.known_links import DecisionApplier
from tracemend.decisions.store import Decision, DecisionStore
from tracemend.readers.git.ranges import Revision, find_range_ends
from tracemend.readers.input import FileVersions, join_name, parse_named_inputs, parse_named_paths
from tracemend.readers.project import LoadedInputs
from tracemend.readers.versions import DocumentRange, find_nearest_clone

_DECISION_TIME = re.compile(rb'"at": *"([^"]+)"')


@dataclass(frozen=True)
class Comparison:
    """The impact of a range, and each relation with the decisions that hold at its later end."""

    impact: Impact
    appliers: list[DecisionApplier]
    decisions: list[Decision]


def find_impact(loader: InputLoader) -> Impact | None:
    """Return the impact of the range, or None if there is none, or it is only about commits."""
    comparison = compare_revisions(loader, loader.load_version)
    return comparison.impact if comparison else None


def compare_revisions(
    loader: InputLoader, load_later: Callable[[FileVersions], list[LoadedInputs]]
) -> Comparison | None:
    """Compare the two ends of the range as `find_impact` does, reading the later one as given."""
    if (documents := _open_range(loader)) is None:
        return None
    decisions = DecisionStore(loader.decisions_file).read()
    with closing(documents):
        later = _to_appliers(load_later(documents.after))
        if not (later and documents.ends):
            return None
        earlier = _to_appliers(loader.load_version(documents.before))
        first, last = (
            documents.read_file(loader.decisions_file, is_after=end) for end in (False, True)
        )
    documents.warn_of_uncommitted()
    at_first = _select_made_by(decisions, *first) if first else decisions
    at_last = _select_applicable(decisions, [*later, *earlier], *last) if last else decisions
    versions = [
        (_apply(before, at_first), _apply(after, at_last))
        for before, after in zip(earlier, later, strict=True)
    ]
    title = ", ".join(join_name(*each) for each in parse_named_paths(loader.options.get("range")))
    return Comparison(Impact.from_versions(title, documents.ends, versions), later, at_last)


def _open_range(loader: InputLoader) -> DocumentRange | None:
    ranges = parse_named_paths(loader.options.get("range"))
    if not (ranges and loader.list_inputs("documents")):
        return None
    if not loader.has_only_documents:
        # The range is that of the commits, and so of the documents in their clones.
        clones = {
            Path(path).resolve(): written
            for name, written in ranges
            for own, path in loader.list_inputs("commits")
            if name in (None, own) and ".." in written
        }
        from_fork = partial(find_range_ends, from_fork=True)
        return DocumentRange(dict(clones.items()), from_fork) if loader.has_levels else None
    for option in ("sources", "targets", "links"):
        for *_, frame in parse_named_inputs(loader.options.get(option)):
            if frame:
                raise InputError(f"{frame}: a frame has no revisions to compare; leave --range out")
    by_clone: dict[Path | None, str] = {}
    for name, written in ranges:
        clone = _find_named_clone(loader, name) if name else None
        if by_clone.setdefault(clone, written) != written:
            raise InputError("--range compares two revisions of documents; give one for each clone")
    return DocumentRange(by_clone)


def _find_named_clone(loader: InputLoader, name: str) -> Path:
    paths = dict(loader.list_inputs("documents"))
    if name not in paths:
        raise InputError(f"--range: no input or level is named {quoted(name)}; write it as A..B")
    if (clone := find_nearest_clone(Path(paths[name]))) is None:
        raise InputError(f"{paths[name]}: not in a git repository; give it no --range")
    return clone


def _to_appliers(all_loaded: Sequence[LoadedInputs]) -> list[DecisionApplier]:
    return [
        DecisionApplier(loaded)
        for loaded in all_loaded
        if all(input.option != "commits" for input in loaded.inputs)
    ]


def _apply(applier: DecisionApplier, decisions: Sequence[Decision]) -> RelationVersion:
    return RelationVersion(applier.loaded, applier.known_links(decisions))


def _select_made_by(
    decisions: Sequence[Decision], file: bytes, revision: Revision
) -> list[Decision]:
    """Select the decisions that a revision's file has, or without one, the older ones."""
    if not file:
        return [decision for decision in decisions if decision.at <= revision.committed]
    times = {time.decode(errors="replace") for time in _DECISION_TIME.findall(file)}
    return [decision for decision in decisions if decision.written_time in times]


def _select_applicable(
    decisions: Sequence[Decision],
    appliers: Sequence[DecisionApplier],
    file: bytes,
    revision: Revision,
) -> list[Decision]:
    """Leave out what was accepted or waived since the range's end, on texts that it never had."""
    made = set(_select_made_by(decisions, file, revision))
    later = [
        decision
        for decision in decisions
        if decision.verdict in ("accept", "waive")
        and decision not in made
        and decision.at > revision.committed
    ]
    matches = (match for applier in appliers for match in applier.match_decisions(later))
    unfitting = set(later) - {match.decision for match in matches if not match.changed}
    return [decision for decision in decisions if decision not in unfitting]
