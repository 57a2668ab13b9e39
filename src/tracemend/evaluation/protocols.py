"""A trial: what a method is shown, and what it is asked."""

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
from tracemend.linking.pipeline import LinkingTask, prepare
from tracemend.linking.ranking import to_pairs
from tracemend.metrics.splits import assign_folds, assign_periods, group_links
from tracemend.models.base import Project
from tracemend.readers.project import LoadedInputs
from tracemend.references.extract import mask_declared_links

# MERGED:
# A trial: what a method is shown, and what it is asked.

# The curves and their intervals need every judged pair at once: some gigabytes at this many.
MAX_PAIRS = 100_000_000

_OMITTED_COLUMNS: dict[HiddenEvidence, tuple[str, ...]] = {
    "times": ("created", "closed", "committed", "merged", "date_only"),
    "people": ("author", "email", "assignee", "committer", "approvers"),
}


@dataclass(frozen=True, eq=False)
class Fold:
    project: Project  # it knows only the labels that are shown
    linked: Pairs  # those, and the other links of their sources
    hidden: Pairs
    test_sources: Indices  # the sources that are judged, in order; some may rightly have no link
    is_test_target: Mask  # the targets that are judged
    ignored: Pairs = field(default_factory=Pairs.empty)  # neither right nor wrong
    test_pairs: Pairs | None = None  # the pairs to score, if not those that `link` would
    pool: Pairs | None = None  # the unlabelled pairs to learn from, likewise


def _omit_columns(project: Project, omissions: Iterable[HiddenEvidence]) -> Project:
    """What it derives is computed here, once, so that all its trials share it."""
    columns = [column for omission in omissions for column in _OMITTED_COLUMNS[omission]]
    sources, targets = (
        blank_columns(project.sources, columns),
        blank_columns(project.targets, columns),
    )
    project = replace(project, sources=sources, targets=targets)
    _ = project.candidates
    return project


def blank_columns(artifacts: Artifacts, columns: Iterable[str]) -> Artifacts:
    return artifacts.with_columns(
        *(pl.lit("" if name == "body" else None, SCHEMA[name]).alias(name) for name in columns)
    )


def _links_to_hide(problem: LinkingTask, parts: int) -> Pairs:
    """The labels that can be hidden and looked for, if they are enough to make so many parts."""
    known, linked = problem.project.known, problem.linked
    links = known[problem.loaded.in_range_mask()[known.targets]]
    if not len(links):
        raise InputError(
            "there are no known links to hide; give some with --links, or cite ids in commits"
        )
    groups = len(np.unique(group_links(linked, problem.project.targets)[linked.is_in(links)]))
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
    """The links of sources drawn until there are `count`. A source keeps all of its links or none,
    since its other targets serve as non-links."""
    sources, sizes = np.unique(links.sources, return_counts=True)
    order = rng.permutation(len(sources))
    before = sizes[order].cumsum() - sizes[order]
    return links[links.has_source_in(sources[order[before < count]])]


def indices_to_mask(indices: Indices, size: int) -> Mask:
    return np.bincount(indices, minlength=size) > 0


# MERGED:
# Trials that are like use: the whole project is searched for links that seem never written.


def _holdout_folds(problem: LinkingTask, design: EvaluationDesign, seed: int) -> Iterator[Fold]:
    """At random, each fold learns from all the others. By time, from the periods before it."""
    rng, by_time = np.random.default_rng(seed), design.protocol == "time"
    parts = design.folds + by_time  # the first period has nothing to learn from
    judged, linked = _links_to_hide(problem, parts), problem.linked
    project = _omit_columns(problem.project, design.without)
    # A link of any kind, also a merge's or a revert's, ties its source to the commit's others.
    part_of = np.full(len(project.sources), -1)
    part_of[linked.sources] = (
        assign_periods(linked, project.targets, _link_times(problem, linked), parts)
        if by_time
        else assign_folds(linked, project.targets, parts, rng)
    )
    # An issue that was declined should get nothing, and whatever it gets is an error.
    declined = project.sources.table.select(IS_DECLINED).to_series().to_numpy()
    declined = np.setdiff1d(np.flatnonzero(declined), linked.sources)
    declined_parts = rng.permutation(len(declined)) % parts
    for part in range(by_time, parts):
        if not len(hidden := judged[part_of[judged.sources] == part]):
            continue
        is_training = part_of < part if by_time else part_of != part
        training = project.known[is_training[project.known.sources]]
        labels = _sample_by_source(training, design.count_labelled(len(training)), rng)
        shown = linked[linked.has_source_in(labels.sources)]
        asked = np.union1d(hidden.sources, declined[declined_parts == part])
        seen = _hide_links(project, labels, linked - shown, asked, rng)
        neutral = linked[linked.has_source_in(asked)] - hidden
        yield Fold(seen, shown, hidden, asked, problem.loaded.in_range_mask(), neutral)


def _link_times(problem: LinkingTask, links: Pairs) -> Floats:
    line = problem.project.timeline
    times = line.committed[links.targets]
    times = np.where(np.isnan(times), np.fmax(line.created, line.closed)[links.sources], times)
    if np.isnan(times).any():
        source = problem.sources["id"][int(links.sources[np.isnan(times).argmax()])]
        raise InputError(
            f"--protocol time needs dates, and a link of {quoted(source)} has none at either end; "
            "use --protocol random"
        )
    return times


def _hide_links(
    project: Project, labels: Pairs, unshown: Pairs, asked: Indices, rng: np.random.Generator
) -> Project:
    """The project as it would be, had nobody written the other links.

    A commit that cites an issue beyond the export is ruled out as a rival. Such citations are
    hidden at the same rate as links, or the hidden links could be found by elimination.
    """
    size = len(project.targets)
    stays = rng.random(size) < len(labels) / len(project.known)
    return project.with_labels(
        labels,
        rejected=project.rejected[~project.rejected.has_source_in(asked)],
        accepted=project.accepted - unshown,
        cites_unknown=project.cites_unknown & stays & ~indices_to_mask(unshown.targets, size),
    )


# MERGED:
# The DSSLink paper's protocol: few labels, and test artifacts that are never trained on.

# The paper sets a fifth of the training links aside. We select no round on them: they are unused.
_VALIDATION_SHARE = 0.2


def _paper_folds(
    problem: LinkingTask, design: EvaluationDesign, pairing: Pairing | None, seed: int
) -> Iterator[Fold]:
    """Each fold's sources against its targets. `pairing` makes the unlabelled pool."""
    links = _links_to_hide(problem, design.folds)
    project = _bare_project(problem, design)
    folds = assign_folds(links, project.targets, design.folds, np.random.default_rng(seed))
    for fold in range(design.folds):
        rng = np.random.default_rng([seed, fold])
        hidden, training = links[folds == fold], links[folds != fold]
        aside = _sample_by_source(training, round(_VALIDATION_SHARE * len(training)), rng)
        training -= aside
        labels = _sample_by_source(training, design.count_labelled(len(training)), rng)
        is_source, is_target = (~used for used in _artifact_masks(project, hidden | aside | labels))
        if project.kind == "documents":  # a file serves many sources
            is_target[:] = True
        if design.unlabelled_ratio is not None:
            few = _sample_by_source(training - labels, design.unlabelled_ratio * len(labels), rng)
            is_source, is_target = _artifact_masks(project, few)
        pool = _unlabelled_pool(problem, project, is_source, is_target, pairing, rng)
        sources, targets = np.unique(hidden.sources), np.unique(hidden.targets)
        _require_within_limit(design.folds * len(sources) * len(targets), "use --protocol random")
        tested = Pairs.grid(sources, targets) - project.self_pairs - (problem.linked - hidden)
        yield _fold_from_test_pairs(project.with_labels(labels), hidden, tested, pool)


def _fixed_split_folds(
    problem: LinkingTask,
    listed: pl.DataFrame,
    design: EvaluationDesign,
    pairing: Pairing | None,
    seed: int,
) -> Iterator[Fold]:
    """Where the authors fixed the training and test pairs, folds differ only in the labels."""
    project = _bare_project(problem, design)
    links, non_links, hidden, tested = (
        to_pairs(listed.filter(*wanted), problem.sources, project.targets).unique()
        for part, is_link in [(pl.col("part"), pl.col("is_link"))]
        for wanted in (
            (part == "TRAIN", is_link),
            (part == "TRAIN", ~is_link),
            (part == "TEST", is_link),
            (part == "TEST",),
        )
    )
    if not len(hidden):
        raise InputError("the set's TEST file has no pair with the label 1; get the file again")
    links, non_links = links - tested, non_links - tested
    for fold in range(design.folds):
        rng = np.random.default_rng([seed, fold])
        labels = _sample_by_source(links, design.count_labelled(len(links)), rng)
        count = len(non_links) * len(labels) // max(len(links), 1)
        rejected = non_links[rng.permutation(len(non_links))[:count]]
        pool = (links - labels) | (non_links - rejected)
        if design.unlabelled_ratio is not None:
            pool = _sample_by_source(pool, design.unlabelled_ratio * (len(labels) + count), rng)
        if pairing is not None:
            pool = (
                _unlabelled_pool(
                    problem, project, *_artifact_masks(project, pool), pairing, rng, len(pool)
                )
                - tested
            )
        yield _fold_from_test_pairs(
            project.with_labels(labels, rejected=rejected), hidden, tested, pool
        )


def _bare_project(problem: LinkingTask, design: EvaluationDesign) -> Project:
    """The paper's models get artifacts and labels, and no other citations, leads or decisions."""
    project = problem.project
    plain = Project(
        project.sources, project.targets, Pairs.empty(), np.zeros_like(project.cites_unknown)
    )
    return _omit_columns(plain, design.without)


def _fold_from_test_pairs(project: Project, hidden: Pairs, tested: Pairs, pool: Pairs) -> Fold:
    asked, searched = (
        np.unique(tested.sources),
        indices_to_mask(tested.targets, len(project.targets)),
    )
    return Fold(project, project.known, hidden, asked, searched, test_pairs=tested, pool=pool)


def _artifact_masks(project: Project, pairs: Pairs) -> tuple[Mask, Mask]:
    return indices_to_mask(pairs.sources, len(project.sources)), indices_to_mask(
        pairs.targets, len(project.targets)
    )


def _unlabelled_pool(
    problem: LinkingTask,
    project: Project,
    is_source: Mask,
    is_target: Mask,
    pairing: Pairing | None,
    rng: np.random.Generator,
    usual_size: int | None = None,
) -> Pairs:
    """Pairs of these artifacts: by default those in the time window, where there are times.

    Asked for by name, the window uses even times that the model does not see, as the paper's did.
    """
    line = (project if pairing is None else problem.project).timeline
    sources, targets = np.flatnonzero(is_source), np.flatnonzero(is_target)
    window = window_pairs(
        replace(
            line,
            created=np.where(is_source, line.created, np.nan),
            committed=np.where(is_target, line.committed, np.nan),
        )
    )
    found = project.candidates
    found = found[is_source[found.sources] & is_target[found.targets]]
    usual = window if len(window) else found
    match pairing:
        case None:
            return usual
        case "retrieval":
            return found
        case "window":
            if not len(window):
                raise InputError("no unlabelled pair lies in a time window; leave --pool out")
            return window
        case "random":
            drawn = random_pairs(usual_size or len(usual), len(sources), len(targets), rng)
            return Pairs(sources[drawn.sources], targets[drawn.targets])
        case "all":
            _require_within_limit(len(sources) * len(targets), "choose another --pool")
            return Pairs.grid(sources, targets)


# MERGED:
# From an input and a design to trials.


def prepare_dataset(reading: LoadedInputs) -> LinkingTask:
    """A data set's links are those that its authors list, whatever else its messages cite."""
    sources, targets = mask_declared_links(reading.sources, reading.targets)
    return prepare(replace(reading, sources=sources, targets=targets))


def make_folds(
    task: LinkingTask,
    design: EvaluationDesign,
    settings: LinkSettings,
    labelled_pairs: pl.DataFrame | None = None,
) -> list[Fold]:
    pool, seed = settings.learning.pool, settings.seed
    if design.protocol != "paper":
        trials = list(_holdout_folds(task, design, seed))
        if "all" in (settings.top, settings.pairing):
            pairs = sum(
                len(trial.test_sources) * int(trial.is_test_target.sum()) for trial in trials
            )
            _require_within_limit(pairs, "give a number as --top, and leave --pairing out")
    elif labelled_pairs is None:
        trials = list(_paper_folds(task, design, pool, seed))
    else:
        trials = list(_fixed_split_folds(task, labelled_pairs, design, pool, seed))
    if not trials:
        raise InputError("all links in --range are in the earliest period; use --protocol random")
    return trials
