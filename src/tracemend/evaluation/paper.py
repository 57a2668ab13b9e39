"""The DSSLink paper's protocol: few labels, and test artifacts that are never trained on."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from tracemend.core.arrays import Mask
from tracemend.core.errors import InputError
from tracemend.core.options import Pairing
from tracemend.core.pairs import Pairs
from tracemend.evaluation.options import Design
from tracemend.evaluation.trials import (
    Trial,
    judged_links,
    marks,
    project_without,
    require_room,
    some_labels,
)
from tracemend.linking.pipeline import Problem
from tracemend.linking.ranking import pairs_of
from tracemend.metrics.splits import folds_of
from tracemend.models.project import Project
from tracemend.pairing.rules import at_random, in_window

# The paper sets a fifth of the training links aside. We select no round on them: they are unused.
_VALIDATION_SHARE = 0.2


def paper_trials(
    problem: Problem, design: Design, pairing: Pairing | None, seed: int
) -> Iterator[Trial]:
    """Each fold's sources against its targets. `pairing` makes the unlabelled pool."""
    links = judged_links(problem, design.folds)
    project = _plain(problem, design)
    folds = folds_of(links, project.targets, design.folds, np.random.default_rng(seed))
    for fold in range(design.folds):
        rng = np.random.default_rng([seed, fold])
        hidden, training = links[folds == fold], links[folds != fold]
        aside = some_labels(training, round(_VALIDATION_SHARE * len(training)), rng)
        training -= aside
        labels = some_labels(training, design.shown(len(training)), rng)
        is_source, is_target = (~used for used in _ends(project, hidden | aside | labels))
        if project.kind == "documents":  # a file serves many sources
            is_target[:] = True
        if design.unlabelled_ratio is not None:
            few = some_labels(training - labels, design.unlabelled_ratio * len(labels), rng)
            is_source, is_target = _ends(project, few)
        pool = _pool(problem, project, is_source, is_target, pairing, rng)
        sources, targets = np.unique(hidden.sources), np.unique(hidden.targets)
        require_room(design.folds * len(sources) * len(targets), "use --protocol random")
        tested = Pairs.grid(sources, targets) - project.selves - (problem.linked - hidden)
        yield _trial(project.knowing(labels), hidden, tested, pool)


def listed_trials(
    problem: Problem, listed: pl.DataFrame, design: Design, pairing: Pairing | None, seed: int
) -> Iterator[Trial]:
    """Where the authors fixed the training and test pairs, folds differ only in the labels."""
    project = _plain(problem, design)
    links, non_links, hidden, tested = (
        pairs_of(listed.filter(*wanted), problem.sources, project.targets).unique()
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
        labels = some_labels(links, design.shown(len(links)), rng)
        count = len(non_links) * len(labels) // max(len(links), 1)
        rejected = non_links[rng.permutation(len(non_links))[:count]]
        pool = (links - labels) | (non_links - rejected)
        if design.unlabelled_ratio is not None:
            pool = some_labels(pool, design.unlabelled_ratio * (len(labels) + count), rng)
        if pairing is not None:
            pool = _pool(problem, project, *_ends(project, pool), pairing, rng, len(pool)) - tested
        yield _trial(project.knowing(labels, rejected=rejected), hidden, tested, pool)


def _plain(problem: Problem, design: Design) -> Project:
    """The paper's models get artifacts and labels, and no other citations, leads or decisions."""
    project = problem.project
    plain = Project(
        project.sources, project.targets, Pairs.none(), np.zeros_like(project.cites_unknown)
    )
    return project_without(plain, design.without)


def _trial(project: Project, hidden: Pairs, tested: Pairs, pool: Pairs) -> Trial:
    asked, searched = np.unique(tested.sources), marks(tested.targets, len(project.targets))
    return Trial(project, project.known, hidden, asked, searched, pairs=tested, pool=pool)


def _ends(project: Project, pairs: Pairs) -> tuple[Mask, Mask]:
    return marks(pairs.sources, len(project.sources)), marks(pairs.targets, len(project.targets))


def _pool(
    problem: Problem,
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
    window = in_window(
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
            drawn = at_random(usual_size or len(usual), len(sources), len(targets), rng)
            return Pairs(sources[drawn.sources], targets[drawn.targets])
        case "all":
            require_room(len(sources) * len(targets), "choose another --pool")
            return Pairs.grid(sources, targets)
