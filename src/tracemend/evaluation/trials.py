"""A trial: what a method is shown, and what it is asked."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices, Mask
from tracemend.core.artifacts import SCHEMA, Artifacts
from tracemend.core.errors import InputError
from tracemend.core.pairs import Pairs
from tracemend.evaluation.options import Omission
from tracemend.linking.pipeline import Problem
from tracemend.metrics.splits import groups_of
from tracemend.models.project import Project

# The curves and their intervals need every judged pair at once: some gigabytes at this many.
MOST_PAIRS = 100_000_000

OMITTED: dict[Omission, tuple[str, ...]] = {
    "times": ("created", "closed", "committed", "merged", "date_only"),
    "people": ("author", "email", "assignee", "committer", "approvers"),
}


@dataclass(frozen=True, eq=False)
class Trial:
    project: Project  # it knows only the labels that are shown
    linked: Pairs  # those, and the other links of their sources
    hidden: Pairs
    asked: Indices  # the sources that are judged, in order; some may rightly have no link
    searched: Mask  # the targets that are judged
    neutral: Pairs = field(default_factory=Pairs.none)  # neither right nor wrong
    pairs: Pairs | None = None  # the pairs to score, if not those that `link` would
    pool: Pairs | None = None  # the unlabelled pairs to learn from, likewise


def project_without(project: Project, omissions: Iterable[Omission]) -> Project:
    """What it derives is computed here, once, so that all its trials share it."""
    columns = [column for omission in omissions for column in OMITTED[omission]]
    sources, targets = blanked(project.sources, columns), blanked(project.targets, columns)
    project = replace(project, sources=sources, targets=targets)
    _ = project.candidates
    return project


def blanked(artifacts: Artifacts, columns: Iterable[str]) -> Artifacts:
    return artifacts.with_columns(
        *(pl.lit("" if name == "body" else None, SCHEMA[name]).alias(name) for name in columns)
    )


def judged_links(problem: Problem, parts: int) -> Pairs:
    """The labels that can be hidden and looked for, if they are enough to make so many parts."""
    known, linked = problem.project.known, problem.linked
    links = known[problem.reading.reported()[known.targets]]
    if not len(links):
        raise InputError(
            "there are no known links to hide; give some with --links, or cite ids in commits"
        )
    groups = len(np.unique(groups_of(linked, problem.project.targets)[linked.within(links)]))
    if groups < parts:
        raise InputError(
            f"evaluate needs known links of {parts} separate sources for its folds, and has "
            f"{groups}; accept some in tracemend review, or add --links"
            + (", or lower --folds" if groups > 2 else "")
        )
    return links


def require_room(pairs: int, remedy: str) -> None:
    if pairs > MOST_PAIRS:
        raise InputError(
            f"evaluate would hold about {pairs:,} pairs, and its limit is {MOST_PAIRS:,}; {remedy}"
        )


def some_labels(links: Pairs, count: int, rng: np.random.Generator) -> Pairs:
    """The links of sources drawn until there are `count`. A source keeps all of its links or none,
    since its other targets serve as non-links."""
    sources, sizes = np.unique(links.sources, return_counts=True)
    order = rng.permutation(len(sources))
    before = sizes[order].cumsum() - sizes[order]
    return links[links.of_sources(sources[order[before < count]])]


def marks(indices: Indices, size: int) -> Mask:
    return np.bincount(indices, minlength=size) > 0
