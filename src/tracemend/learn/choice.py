"""Choose a learner by how well it predicts known links that it was not shown."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.core.threads import in_threads
from tracemend.learn.loop import Course, Learnt, go_on, lessons
from tracemend.learn.pseudo import INFERENCES
from tracemend.metrics.measures import average_precisions, log_losses
from tracemend.models.protocol import Model

FOLDS = 3
ENOUGH_SOURCES = 200  # once so many have been held back, further folds are skipped
TELLING_SOURCES = 10  # once so many have, a learner that is behind is dropped
MAP_TOLERANCE = 0.01

PRETRAINED = "pre-trained"
LEARNERS = ("none", "self-training", "label-propagation")

# For each method two rows, loss and average precision, with a column a held-back source.
_Results: TypeAlias = dict[str, Floats]


@dataclass(frozen=True)
class Choice:
    learner: str  # one of LEARNERS, or PRETRAINED for no learning at all
    held_back: int = 0  # sources
    losses: Mapping[str, float] = field(default_factory=dict)  # mean log loss of such a source
    note: str = ""  # what to tell the user, where the rest does not say it


def choose(
    model: Model, course: Course, candidates: Pairs, folds: Indices, rng: np.random.Generator
) -> Choice:
    if folds.max(initial=0) < FOLDS - 1:
        return Choice(PRETRAINED)
    results: _Results = {name: np.empty((2, 0)) for name in (PRETRAINED, *LEARNERS)}
    with progress("Trying learners", FOLDS) as advance:
        for fold in range(FOLDS):
            found = _tried(list(results), model, course, candidates, folds == fold, rng)
            results = {name: np.hstack([rows, found[name]]) for name, rows in results.items()}
            advance(1)
            if (held_back := results[PRETRAINED].shape[1]) >= ENOUGH_SOURCES:
                break
            if held_back >= TELLING_SOURCES:
                results = _contenders(results)
    losses = {name: float(rows[0].mean()) for name, rows in results.items()}
    return Choice(_best(results), held_back, losses)


def _best(results: _Results) -> str:
    """A learner must rank as well as the pre-trained model and have a lower loss. To replace a
    simpler learner, it must gain more than a standard error on it."""
    best, *learners = results
    for name in learners:
        gains = results[best][0] - results[name][0]
        error = 0 if best == PRETRAINED else gains.std(ddof=1) / np.sqrt(len(gains))
        ranks_as_well = (results[name][1] - results[PRETRAINED][1]).mean() > -MAP_TOLERANCE
        if gains.mean() > error and ranks_as_well:
            best = name
    return best


def _contenders(results: _Results) -> _Results:
    """Pseudo-links cost the most time, and a learner that they have put behind seldom recovers."""
    leading = results[_best(results)][0].mean()
    return {
        name: rows
        for name, rows in results.items()
        if name not in INFERENCES or rows[0].mean() <= leading
    }


def _tried(
    names: list[str],
    model: Model,
    course: Course,
    candidates: Pairs,
    is_held: Mask,
    rng: np.random.Generator,
) -> _Results:
    """The learners share their pre-training and their random numbers, so luck parts them less."""
    held = course.links[is_held]
    asked = candidates[candidates.of_sources(held.sources)] - course.spared
    rejected = course.rejected[~course.rejected.of_sources(held.sources)]
    shown = replace(course, links=course.links[~is_held], rejected=rejected)
    start = next(lessons(Learnt(model), shown, "none", rng))

    def judge(name: str) -> Floats:
        trained = model if name == PRETRAINED else go_on(start, shown, name, deepcopy(rng)).model
        return _judged(trained, asked, held)

    slowest_first = names[::-1]
    return dict(zip(slowest_first, in_threads(judge, slowest_first), strict=True))


def _judged(model: Model, asked: Pairs, links: Pairs) -> Floats:
    scores, truths, counts = model.score(asked), asked.within(links), np.bincount(links.sources)
    losses = np.bincount(asked.sources, log_losses(scores, truths), len(counts))
    return np.array([losses[counts > 0], average_precisions(asked.sources, scores, truths, counts)])
