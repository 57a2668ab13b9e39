"""Split a project's known links into folds: at random, by time, or as the DSSLink paper does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from tracemend.candidates import random_pairs, window_pairs
from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.core.artifacts import IS_DECLINED, SCHEMA, Artifacts
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import EvaluationDesign, HiddenEvidence, LinkSettings, Pairing
from tracemend.core.pairs import Pairs
from tracemend.linking.pipeline import prepare
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import to_pairs
from tracemend.metrics.splits import assign_folds, assign_periods, group_links
from tracemend.models.base import Project
from tracemend.readers.project import LoadedInputs
from tracemend.references.extract import mask_declared_links

# The curves and their intervals need every judged pair at once: some gigabytes at this many.
MAX_PAIRS = 100_000_000

_OMITTED_COLUMNS: dict[HiddenEvidence, tuple[str, ...]] = {
    "times": ("created", "closed", "committed", "merged", "date_only"),
    "people": ("author", "email", "assignee", "committer", "approvers", "approver_names"),
}

# The paper sets a fifth of the training links aside. So do we, but we leave them unused.
_VALIDATION_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Fold:
    """What a method may learn from, and what it is tested on."""

    project: Project  # it knows only the labels that are shown
    linked: Pairs  # those, and the other links of their sources
    hidden: Pairs
    test_sources: Indices  # the sources that are judged, in order; some may rightly have no link
    is_test_target: Mask  # the targets that are judged
    ignored: Pairs = field(default_factory=Pairs.empty)  # neither right nor wrong
    test_pairs: Pairs | None = None  # the pairs to score, if not those that `link` would
    pool: Pairs | None = None  # the unlabelled pairs to learn from, if not those of `link`


def make_folds(
    task: LinkingTask,
    design: EvaluationDesign,
    settings: LinkSettings,
    labelled_pairs: pl.DataFrame | None = None,
) -> list[Fold]:
    """Return the design's folds. `labelled_pairs` is a data set's own split, if it has one."""
    pool, seed = settings.learning.pool, settings.seed
    if design.protocol != "paper":
        folds = list(_holdout_folds(task, design, seed))
        if "all" in (settings.top, settings.pairing):
            pairs = sum(len(fold.test_sources) * int(fold.is_test_target.sum()) for fold in folds)
            _require_within_limit(pairs, "give a number as --top, and leave --pairing out")
    elif labelled_pairs is None:
        folds = list(_paper_folds(task, design, pool, seed))
    else:
        folds = list(_fixed_split_folds(task, labelled_pairs, design, pool, seed))
    if not folds:
        raise InputError("all links in --range are in the earliest period; use --protocol random")
    return folds


def prepare_dataset(loaded: LoadedInputs) -> LinkingTask:
    """Make a task whose only links are those that the data set lists, whatever its texts cite."""
    sources, targets = mask_declared_links(loaded.sources, loaded.targets)
    return prepare(replace(loaded, sources=sources, targets=targets))


def blank_columns(artifacts: Artifacts, columns: Iterable[str]) -> Artifacts:
    """Return the artifacts with these columns empty, as if the input had lacked them."""
    return artifacts.with_columns(
        *(pl.lit("" if name == "body" else None, SCHEMA[name]).alias(name) for name in columns)
    )


def indices_to_mask(indices: Indices, size: int) -> Mask:
    return np.bincount(indices, minlength=size) > 0


def _holdout_folds(task: LinkingTask, design: EvaluationDesign, seed: int) -> Iterator[Fold]:
    """Yield folds that are like real use: the whole project is searched for the hidden links.

    At random, each fold learns from all the others. By time, it learns from the periods before it.
    """
    rng, by_time = np.random.default_rng(seed), design.protocol == "time"
    first = 1 if by_time else 0  # the earliest period has nothing to learn from
    parts = design.folds + first
    hideable, linked = _links_to_hide(task, parts), task.linked
    project = _omit_columns(task.project, design.without)
    # A link of any kind, also a merge's or a revert's, ties its source to the commit's others.
    part_of = np.full(len(project.sources), -1)
    part_of[linked.sources] = (
        assign_periods(linked, project.targets, _link_times(task, linked), parts)
        if by_time
        else assign_folds(linked, project.targets, parts, rng)
    )
    # An issue that was declined should get nothing, and whatever it gets is an error.
    declined = project.sources.table.select(IS_DECLINED).to_series().to_numpy()
    declined = np.setdiff1d(np.flatnonzero(declined), linked.sources)
    declined_parts = rng.permutation(len(declined)) % parts
    for part in range(first, parts):
        if not len(hidden := hideable[part_of[hideable.sources] == part]):
            continue
        is_training = part_of < part if by_time else part_of != part
        training = project.known[is_training[project.known.sources]]
        labels = _sample_by_source(training, design.count_labelled(len(training)), rng)
        shown = linked[linked.has_source_in(labels.sources)]
        test_sources = np.union1d(hidden.sources, declined[declined_parts == part])
        visible = _hide_links(project, labels, linked - shown, test_sources, rng)
        ignored = linked[linked.has_source_in(test_sources)] - hidden
        yield Fold(
            project=visible,
            linked=shown,
            hidden=hidden,
            test_sources=test_sources,
            is_test_target=task.targets.in_range,
            ignored=ignored,
        )


def _link_times(task: LinkingTask, links: Pairs) -> Floats:
    timeline = task.project.timeline
    times = timeline.committed[links.targets]
    times = np.where(
        np.isnan(times), np.fmax(timeline.created, timeline.closed)[links.sources], times
    )
    if np.isnan(times).any():
        source = task.sources["id"][int(links.sources[np.isnan(times).argmax()])]
        raise InputError(
            f"--protocol time needs dates, and a link of {quoted(source)} has none at either end; "
            "use --protocol random"
        )
    return times


def _hide_links(
    project: Project, labels: Pairs, hidden: Pairs, test_sources: Indices, rng: np.random.Generator
) -> Project:
    """Return the project as it would be if nobody had written the hidden links.

    A commit that cites an issue beyond the export is ruled out as a candidate. Such citations are
    hidden at the same rate as links, or the hidden links could be found by elimination.
    """
    size = len(project.targets)
    stays = rng.random(size) < len(labels) / len(project.known)
    return project.with_labels(
        labels,
        rejected=project.rejected[~project.rejected.has_source_in(test_sources)],
        accepted=project.accepted - hidden,
        cites_unknown=project.cites_unknown & stays & ~indices_to_mask(hidden.targets, size),
    )


def _paper_folds(
    task: LinkingTask, design: EvaluationDesign, pairing: Pairing | None, seed: int
) -> Iterator[Fold]:
    """Yield the paper's folds: few labels, and test artifacts that are never trained on.

    Each fold's sources are scored against its own targets only. `pairing` makes the unlabelled
    pool.
    """
    links = _links_to_hide(task, design.folds)
    project = _bare_project(task, design)
    fold_of = assign_folds(links, project.targets, design.folds, np.random.default_rng(seed))
    for number in range(design.folds):
        rng = np.random.default_rng([seed, number])
        hidden, training = links[fold_of == number], links[fold_of != number]
        validation = _sample_by_source(training, round(_VALIDATION_SHARE * len(training)), rng)
        training -= validation
        labels = _sample_by_source(training, design.count_labelled(len(training)), rng)
        is_source, is_target = (
            ~used for used in _artifact_masks(project, hidden | validation | labels)
        )
        if project.kind == "documents":  # a file serves many sources
            is_target[:] = True
        if design.unlabelled_ratio is not None:
            unlabelled = _sample_by_source(
                training - labels, design.unlabelled_ratio * len(labels), rng
            )
            is_source, is_target = _artifact_masks(project, unlabelled)
        pool = _unlabelled_pool(task, project, is_source, is_target, pairing, rng)
        sources, targets = np.unique(hidden.sources), np.unique(hidden.targets)
        _require_within_limit(design.folds * len(sources) * len(targets), "use --protocol random")
        test_pairs = Pairs.grid(sources, targets) - project.self_pairs - (task.linked - hidden)
        yield _fold_from_test_pairs(project.with_labels(labels), hidden, test_pairs, pool)


def _fixed_split_folds(
    task: LinkingTask,
    labelled_pairs: pl.DataFrame,
    design: EvaluationDesign,
    pairing: Pairing | None,
    seed: int,
) -> Iterator[Fold]:
    """Yield folds of a set with fixed training and test pairs. They differ only in their labels."""
    project = _bare_project(task, design)

    def select(**wanted: str | bool) -> Pairs:
        return to_pairs(labelled_pairs.filter(**wanted), task.sources, project.targets).unique()

    links, non_links = select(part="TRAIN", is_link=True), select(part="TRAIN", is_link=False)
    hidden, test_pairs = select(part="TEST", is_link=True), select(part="TEST")
    if not len(hidden):
        raise InputError("the set's TEST file has no pair with the label 1; get the file again")
    links, non_links = links - test_pairs, non_links - test_pairs
    for number in range(design.folds):
        rng = np.random.default_rng([seed, number])
        labels = _sample_by_source(links, design.count_labelled(len(links)), rng)
        count = len(non_links) * len(labels) // max(len(links), 1)
        rejected = non_links[rng.permutation(len(non_links))[:count]]
        pool = (links - labels) | (non_links - rejected)
        if design.unlabelled_ratio is not None:
            pool = _sample_by_source(pool, design.unlabelled_ratio * (len(labels) + count), rng)
        if pairing is not None:
            is_source, is_target = _artifact_masks(project, pool)
            pool = _unlabelled_pool(task, project, is_source, is_target, pairing, rng, len(pool))
            pool -= test_pairs
        yield _fold_from_test_pairs(
            project.with_labels(labels, rejected=rejected), hidden, test_pairs, pool
        )


def _bare_project(task: LinkingTask, design: EvaluationDesign) -> Project:
    """Keep only the artifacts: the paper's models see no other citations, hints or decisions."""
    project = task.project
    bare = Project(
        sources=project.sources,
        targets=project.targets,
        known=Pairs.empty(),
        cites_unknown=np.zeros_like(project.cites_unknown),
    )
    return _omit_columns(bare, design.without)


def _fold_from_test_pairs(project: Project, hidden: Pairs, test_pairs: Pairs, pool: Pairs) -> Fold:
    return Fold(
        project=project,
        linked=project.known,
        hidden=hidden,
        test_sources=np.unique(test_pairs.sources),
        is_test_target=indices_to_mask(test_pairs.targets, len(project.targets)),
        test_pairs=test_pairs,
        pool=pool,
    )


def _unlabelled_pool(
    task: LinkingTask,
    project: Project,
    is_source: Mask,
    is_target: Mask,
    pairing: Pairing | None,
    rng: np.random.Generator,
    default_size: int | None = None,
) -> Pairs:
    """Pair these artifacts: by default those in the time window, where there are times.

    Asked for by name, the window uses even times that the model does not see, as the paper's did.
    """
    timeline = (project if pairing is None else task.project).timeline
    sources, targets = np.flatnonzero(is_source), np.flatnonzero(is_target)
    window = window_pairs(
        replace(
            timeline,
            created=np.where(is_source, timeline.created, np.nan),
            committed=np.where(is_target, timeline.committed, np.nan),
        )
    )
    retrieved = project.candidates
    retrieved = retrieved[is_source[retrieved.sources] & is_target[retrieved.targets]]
    default = window if len(window) else retrieved
    match pairing:
        case None:
            return default
        case "retrieval":
            return retrieved
        case "window":
            if not len(window):
                raise InputError("no unlabelled pair lies in a time window; leave --pool out")
            return window
        case "random":
            drawn = random_pairs(default_size or len(default), len(sources), len(targets), rng)
            return Pairs(sources[drawn.sources], targets[drawn.targets])
        case "all":
            _require_within_limit(len(sources) * len(targets), "choose another --pool")
            return Pairs.grid(sources, targets)


def _artifact_masks(project: Project, pairs: Pairs) -> tuple[Mask, Mask]:
    is_source = indices_to_mask(pairs.sources, len(project.sources))
    return is_source, indices_to_mask(pairs.targets, len(project.targets))


def _omit_columns(project: Project, without: Iterable[HiddenEvidence]) -> Project:
    """Return the project without the kinds of evidence that `--without` names."""
    columns = [column for evidence in without for column in _OMITTED_COLUMNS[evidence]]
    sources = blank_columns(project.sources, columns)
    targets = blank_columns(project.targets, columns)
    project = replace(project, sources=sources, targets=targets)
    _ = project.candidates  # computed once here, so that all folds share them
    if project.kind == "history":
        project.by_change()  # likewise
    return project


def _links_to_hide(task: LinkingTask, parts: int) -> Pairs:
    """Return the known links that can be hidden, and refuse if they are too few for the parts."""
    known, linked = task.project.known, task.linked
    links = known[task.targets.in_range[known.targets]]
    if not len(links) and len(task.links.covered) and task.targets.unit == "function":
        raise InputError(
            "the known links end at files or classes, so none to a function can be hidden; "
            "use --unit file"
        )
    if not len(links):
        raise InputError(
            "there are no known links to hide; give some with --links, or cite ids in commits"
        )
    groups = len(np.unique(group_links(linked, task.project.targets)[linked.is_in(links)]))
    if groups < parts:
        raise InputError(
            f"evaluate needs known links of {parts} separate sources for its folds, and has "
            f"{groups}; accept some in tracemend review, or add --links"
            + (", or lower --folds" if groups > 2 else "")
        )
    return links


def _require_within_limit(pairs: int, remedy: str) -> None:
    if pairs > MAX_PAIRS:
        raise InputError(
            f"evaluate would hold about {pairs:,} pairs, and its limit is {MAX_PAIRS:,}; {remedy}"
        )


def _sample_by_source(links: Pairs, count: int, rng: np.random.Generator) -> Pairs:
    """Draw sources until they have `count` links, and return those links.

    A source keeps all of its links or none, since its other targets serve as non-links.
    """
    sources, sizes = np.unique(links.sources, return_counts=True)
    order = rng.permutation(len(sources))
    before = sizes[order].cumsum() - sizes[order]
    return links[links.has_source_in(sources[order[before < count]])]
