"""Establish, mask, learn, pair, score, rank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import KnownLinks, find_known_links
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.pair_selection import iter_blocks
from tracemend.linking.ranking import Ranker, to_pairs
from tracemend.models.base import Project
from tracemend.models.registry import ModelFactory
from tracemend.readers.project import LoadedInputs
from tracemend.references.extract import mask_declared_links
from tracemend.references.masking import add_discussion_text


@dataclass(frozen=True)
class LinkingTask:
    """All that is known before a model is asked."""

    loaded: LoadedInputs
    sources: Artifacts  # the linkable ones, as read; `project` has them masked, row for row
    links: pl.DataFrame  # the established links of those sources
    linked: Pairs  # the same links, row for row
    project: Project
    known: KnownLinks

    def with_decisions(self, known: KnownLinks) -> "LinkingTask":
        """The same problem after further decisions. No text is read or tokenised again."""
        return _with_links(self.loaded, self.sources, self.project, known)


@dataclass(frozen=True)
class LinkingResult:
    task: LinkingTask
    fitted: FittedModel
    blocks: Callable[[], Iterator[pl.DataFrame]]  # the rows, scored when they are asked for


def find_links(
    loaded: LoadedInputs, make_model: ModelFactory, settings: LinkSettings
) -> LinkingResult:
    return fit_and_rank(prepare(loaded), make_model, settings)


def prepare(loaded: LoadedInputs, known: KnownLinks | None = None) -> LinkingTask:
    known = known or find_known_links(loaded)
    sources, targets = loaded.linkable_sources(), loaded.targets
    if not len(sources):
        raise InputError(f"{loaded.inputs[0].path}: it holds no issues; export the issues too")
    found = known.declared
    dangling = found.dangling.join(
        targets.table.filter(kind="commit").select(target="id"), "target", "semi"
    )
    cites_unknown = targets["id"].is_in(dangling["target"].implode()).to_numpy()
    seen = mask_declared_links(*add_discussion_text(sources, targets, found.pull_requests))
    leads = to_pairs(found.hinted_links, sources, targets)
    project = Project(*seen, Pairs.empty(), cites_unknown, hinted_links=leads)
    if len(project.self_pairs) == len(sources) * len(targets):
        raise InputError("the only target is the source itself; give other --targets")
    return _with_links(loaded, sources, project, known)


def _with_links(
    reading: LoadedInputs, sources: Artifacts, project: Project, established: KnownLinks
) -> LinkingTask:
    def pairs(rows: pl.DataFrame) -> Pairs:
        return to_pairs(rows, sources, reading.targets)

    is_linkable = pl.col("source").is_in(sources["id"].implode())
    links = established.links.filter(is_linkable)
    # A revert is related to its issue, and a merge's commits share in its link, but neither
    # shows what the commit that authors would cite looks like.
    labels = links.filter(
        ~pl.col("inherited"),
        pl.col("relation").ne_missing("reverts"),
        pl.col("status") != "suspect",
    )
    project = project.with_labels(
        pairs(labels),
        rejected=pairs(established.rejected.filter(is_linkable)),
        accepted=pairs(links.join(established.declared.links, ["source", "target"], "anti")),
    )
    return LinkingTask(reading, sources, links, pairs(links), project, established)


def fit_and_rank(
    task: LinkingTask, make_model: ModelFactory, settings: LinkSettings
) -> LinkingResult:
    project, linked, reading = task.project, task.linked, task.loaded
    fitted = fit(project, make_model, linked, settings)
    ranker = Ranker(reading, task.sources, task.known, fitted, settings)
    to_score = partial(
        iter_blocks, fitted.model, project, linked, reading.in_range_mask(), settings
    )
    return LinkingResult(task, fitted, lambda: chain.from_iterable(map(ranker.rank, to_score())))
