"""The steps of `link`: find the known links, mask them, fit a model, then score and rank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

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
    """The artifacts to link and their known links, before any model is fitted."""

    loaded: LoadedInputs
    sources: Artifacts  # the linkable ones, as read; `project` has them masked, row for row
    links: pl.DataFrame  # the known links of those sources
    linked: Pairs  # the same links, row for row
    project: Project
    known: KnownLinks

    def with_decisions(self, known: KnownLinks) -> "LinkingTask":
        """Return this task after further decisions. No text is read or tokenised again."""
        return _with_links(self.loaded, self.sources, self.project, known)


@dataclass(frozen=True)
class LinkingResult:
    """A task, the model that was fitted to it, and the ranked rows."""

    task: LinkingTask
    fitted: FittedModel
    blocks: Callable[[], Iterator[pl.DataFrame]]  # the rows, scored when they are asked for


def find_links(
    loaded: LoadedInputs, make_model: ModelFactory, settings: LinkSettings
) -> LinkingResult:
    """Run all the steps on the loaded inputs."""
    return fit_and_rank(prepare(loaded), make_model, settings)


def prepare(loaded: LoadedInputs, known: KnownLinks | None = None) -> LinkingTask:
    """Find the known links, unless they are given, and mask them in the texts."""
    known = known or find_known_links(loaded)
    sources, targets = loaded.linkable_sources(), loaded.targets
    if not len(sources):
        raise InputError(f"{loaded.inputs[0].path}: it holds no issues; export the issues too")
    declared = known.declared
    dangling = declared.dangling.join(
        targets.table.filter(kind="commit").select(target="id"), "target", "semi"
    )
    cites_unknown = targets["id"].is_in(dangling["target"].implode()).to_numpy()
    masked_sources, masked_targets = mask_declared_links(
        *add_discussion_text(sources, targets, declared.pull_requests)
    )
    project = Project(
        sources=masked_sources,
        targets=masked_targets,
        known=Pairs.empty(),
        cites_unknown=cites_unknown,
        hinted_links=to_pairs(declared.hinted_links, sources, targets),
    )
    if len(project.self_pairs) == len(sources) * len(targets):
        raise InputError("the only target is the source itself; give other --targets")
    return _with_links(loaded, sources, project, known)


def fit_and_rank(
    task: LinkingTask, make_model: ModelFactory, settings: LinkSettings
) -> LinkingResult:
    """Fit a model to the task. The rows are scored only when the result's blocks are read."""
    project, linked, loaded = task.project, task.linked, task.loaded
    fitted = fit(project, make_model, linked, settings)
    ranker = Ranker(loaded, task.sources, task.known, fitted, settings)

    def iter_rows() -> Iterator[pl.DataFrame]:
        for block in iter_blocks(fitted.model, project, linked, loaded.in_range_mask(), settings):
            yield from ranker.rank(block)

    return LinkingResult(task=task, fitted=fitted, blocks=iter_rows)


def _with_links(
    loaded: LoadedInputs, sources: Artifacts, project: Project, known: KnownLinks
) -> LinkingTask:
    def pairs(rows: pl.DataFrame) -> Pairs:
        return to_pairs(rows, sources, loaded.targets)

    is_linkable = pl.col("source").is_in(sources["id"].implode())
    links = known.links.filter(is_linkable)
    # A revert is related to its issue, and a merge's commits share in its link, but neither
    # shows what the commit that authors would cite looks like.
    labels = links.filter(
        ~pl.col("inherited"),
        pl.col("relation").ne_missing("reverts"),
        pl.col("status") != "suspect",
    )
    project = project.with_labels(
        pairs(labels),
        rejected=pairs(known.rejected.filter(is_linkable)),
        accepted=pairs(links.join(known.declared.links, ["source", "target"], "anti")),
    )
    return LinkingTask(
        loaded=loaded,
        sources=sources,
        links=links,
        linked=pairs(links),
        project=project,
        known=known,
    )
