"""The steps of `link`: find the known links, mask them, fit a model, then score and rank."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.errors import InputError
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import start_in_thread
from tracemend.decisions.known_links import KnownLinks, find_known_links
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.pair_selection import iter_blocks
from tracemend.linking.ranking import Ranker
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import RankedTargets, to_pairs
from tracemend.models.base import Project
from tracemend.models.changes import Changes
from tracemend.models.registry import ModelFactory
from tracemend.readers.git.document_history import read_document_history
from tracemend.readers.project import LoadedInputs
from tracemend.references.blame import find_blamed_commits
from tracemend.references.extract import mask_declared_links
from tracemend.references.masking import add_discussion_text
from tracemend.text.fields import target_names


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


def prepare(
    loaded: LoadedInputs, known: KnownLinks | None = None, ranked: RankedTargets | None = None
) -> LinkingTask:
    """Find the known links, unless they are given, and mask them in the texts.

    The targets are in the inputs' unit, unless `ranked` gives others.
    """
    ranked = ranked or RankedTargets.from_inputs(loaded)
    sources, targets = loaded.linkable_sources(), ranked.artifacts
    if not len(sources):
        raise InputError(f"{loaded.inputs[0].path}: it holds no issues; export the issues too")
    blamed = start_in_thread(find_blamed_commits, sources, targets)
    changes = start_in_thread(Changes.from_commits, targets)
    known = known or find_known_links(loaded)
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
        blamed=to_pairs(blamed.result(), sources, targets),
        unmasked_changes=changes.result(),
        read_history=cache(
            lambda: read_document_history(loaded.inputs, masked_sources, masked_targets)
        ),
        read_linked_names=cache(lambda: _read_linked_names(loaded, sources)),
    )
    if len(project.self_pairs) == len(sources) * len(targets):
        raise InputError("the only target is the source itself; give other --targets")
    return LinkingTask.from_known(known, sources, ranked, project)


def _read_linked_names(loaded: LoadedInputs, sources: Artifacts) -> pl.Series | None:
    """Return the names of what each source is linked to on the other levels below it."""
    texts = []
    for known in map(find_known_links, loaded.read_siblings()):
        links = known.links.filter(pl.col("relation").ne_missing("mentions"))
        texts.append(join_linked_names(links, sources, known.targets))
    return pl.select(pl.concat_str(texts, separator="\n")).to_series() if texts else None


def join_linked_names(links: pl.DataFrame, sources: Artifacts, targets: Artifacts) -> pl.Series:
    """Return a text for each source, with the names of the targets that it is linked to."""
    names = target_names(targets).gather(targets.indices(links["target"]))
    joined = (
        links.select(id="source", name=names)
        .group_by("id")
        .agg(pl.col("name").sort().str.join("\n"))
    )
    return (
        sources.table.select("id")
        .join(joined, "id", "left", maintain_order="left")["name"]
        .fill_null("")
    )


def fit_and_rank(
    task: LinkingTask, make_model: ModelFactory, settings: LinkSettings
) -> LinkingResult:
    """Fit a model to the task. The rows are scored only when the result's blocks are read."""
    project, linked = task.project, task.linked
    fitted = fit(project, make_model, linked, settings)
    ranker = Ranker(task, fitted, settings)

    def iter_rows() -> Iterator[pl.DataFrame]:
        in_range = task.targets.in_range
        return ranker.rank(iter_blocks(fitted.model, project, linked, in_range, settings))

    return LinkingResult(task=task, fitted=fitted, blocks=iter_rows)
