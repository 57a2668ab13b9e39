"""Establish, mask, learn, pair, score, rank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import Established, establish
from tracemend.linking.fit import Fitted, fit
from tracemend.linking.pair_selection import rows_to_score
from tracemend.linking.ranking import Ranker, pairs_of
from tracemend.models.base import Project
from tracemend.models.registry import Unbound
from tracemend.readers.project import Reading
from tracemend.references.extract import masked
from tracemend.references.masking import in_context


@dataclass(frozen=True)
class Problem:
    """All that is known before a model is asked."""

    reading: Reading
    sources: Artifacts  # the linkable ones, as read; `project` has them masked, row for row
    links: pl.DataFrame  # the established links of those sources
    linked: Pairs  # the same links, row for row
    project: Project
    established: Established

    def given(self, established: Established) -> "Problem":
        """The same problem after further decisions. No text is read or tokenised again."""
        return _posed(self.reading, self.sources, self.project, established)


@dataclass(frozen=True)
class Outcome:
    problem: Problem
    fitted: Fitted
    blocks: Callable[[], Iterator[pl.DataFrame]]  # the rows, scored when they are asked for


def find_links(reading: Reading, bind: Unbound, settings: Settings) -> Outcome:
    return solve(pose(reading), bind, settings)


def pose(reading: Reading, established: Established | None = None) -> Problem:
    established = established or establish(reading)
    sources, targets = reading.linkable(), reading.targets
    if not len(sources):
        raise InputError(f"{reading.inputs[0].path}: it holds no issues; export the issues too")
    found = established.declarations
    dangling = found.dangling.join(
        targets.table.filter(kind="commit").select(target="id"), "target", "semi"
    )
    cites_unknown = targets["id"].is_in(dangling["target"].implode()).to_numpy()
    seen = masked(*in_context(sources, targets, found.requests))
    leads = pairs_of(found.leads, sources, targets)
    project = Project(*seen, Pairs.none(), cites_unknown, leads=leads)
    if len(project.selves) == len(sources) * len(targets):
        raise InputError("the only target is the source itself; give other --targets")
    return _posed(reading, sources, project, established)


def _posed(
    reading: Reading, sources: Artifacts, project: Project, established: Established
) -> Problem:
    def pairs(rows: pl.DataFrame) -> Pairs:
        return pairs_of(rows, sources, reading.targets)

    is_linkable = pl.col("source").is_in(sources["id"].implode())
    links = established.links.filter(is_linkable)
    # A revert is related to its issue, and a merge's commits share in its link, but neither
    # shows what the commit that authors would cite looks like.
    labels = links.filter(
        ~pl.col("inherited"),
        pl.col("relation").ne_missing("reverts"),
        pl.col("status") != "suspect",
    )
    project = project.knowing(
        pairs(labels),
        rejected=pairs(established.rejected.filter(is_linkable)),
        accepted=pairs(links.join(established.declarations.links, ["source", "target"], "anti")),
    )
    return Problem(reading, sources, links, pairs(links), project, established)


def solve(problem: Problem, bind: Unbound, settings: Settings) -> Outcome:
    project, linked, reading = problem.project, problem.linked, problem.reading
    fitted = fit(project, bind, linked, settings)
    ranker = Ranker(reading, problem.sources, problem.established, fitted, settings)
    to_score = partial(rows_to_score, fitted.model, project, linked, reading.reported(), settings)
    return Outcome(problem, fitted, lambda: chain.from_iterable(map(ranker.rank, to_score())))
