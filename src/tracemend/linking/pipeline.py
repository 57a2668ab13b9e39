"""Establish, mask, learn, pair, score, rank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.linking.adaptation import Fitted, fit
from tracemend.linking.pairings import rows_to_score
from tracemend.linking.ranking import Ranker, pairs_of
from tracemend.models.catalogue import Unbound
from tracemend.models.project import Project
from tracemend.read.inputs import Reading
from tracemend.references.sides import declarations_between, masked


@dataclass(frozen=True)
class Problem:
    """All that is known before a model is asked."""

    reading: Reading
    sources: Artifacts  # the linkable ones, as read; `project` has them masked, row for row
    links: pl.DataFrame  # the established links of those sources
    linked: Pairs  # the same links, row for row
    project: Project


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    fitted: Fitted
    blocks: Callable[[], Iterator[pl.DataFrame]]  # the rows, scored when they are asked for


def find_links(reading: Reading, bind: Unbound, settings: Settings) -> Outcome:
    return solve(pose(reading), bind, settings)


def pose(reading: Reading) -> Problem:
    declarations = declarations_between(reading.sources, reading.targets, reading.links)
    sources, targets = reading.linkable(), reading.targets
    if not len(sources):
        raise InputError(f"{reading.inputs[0].path}: it holds no issues; export the issues too")
    links = declarations.links.filter(pl.col("source").is_in(sources["id"].implode()))
    # A revert is related to its issue, and a merge's commits share in its link, but neither
    # shows what the commit that authors would cite looks like.
    is_label = ~pl.col("inherited") & pl.col("relation").ne_missing("reverts")
    labels = pairs_of(links.filter(is_label), sources, targets)
    cites_unknown = targets["id"].is_in(declarations.dangling["target"].implode()).to_numpy()
    project = Project(*masked(sources, targets), labels, cites_unknown)
    if len(project.selves) == len(sources) * len(targets):
        raise InputError("the only target is the source itself; give other --targets")
    return Problem(reading, sources, links, pairs_of(links, sources, targets), project)


def solve(problem: Problem, bind: Unbound, settings: Settings) -> Outcome:
    project, linked, reported = problem.project, problem.linked, problem.reading.reported()
    fitted = fit(project, bind, linked, settings)
    ranker = Ranker(
        problem.sources, problem.reading.targets, problem.links, linked, fitted, settings
    )
    return Outcome(
        problem,
        fitted,
        lambda: map(ranker.rank, rows_to_score(fitted.model, project, linked, reported, settings)),
    )
