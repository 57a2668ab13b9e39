"""Choose a learner by how well it predicts known links that it was not shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.learn.loop import Course, learn
from tracemend.metrics.measures import average_precisions, log_losses
from tracemend.models.protocol import Model

FOLDS = 3
ENOUGH_SOURCES = 200  # once so many have been held back, further folds are skipped
MAP_TOLERANCE = 0.01

PRETRAINED = "pre-trained"
LEARNERS = ("none", "self-training", "label-propagation")


@dataclass(frozen=True)
class Choice:
    learner: str  # one of LEARNERS, or PRETRAINED for no learning at all
    held_back: int = 0  # sources
    losses: Mapping[str, float] = field(default_factory=dict)  # mean log loss of such a source
    note: str = ""  # what to tell the user, where the rest does not say it


def choose(
    model: Model, course: Course, candidates: Pairs, folds: Indices, rng: np.random.Generator
) -> Choice:
    """A learner must rank as well as the pre-trained model and have a lower loss. To replace a
    simpler learner, it must gain more than a standard error on it."""
    if folds.max(initial=0) < FOLDS - 1:
        return Choice(PRETRAINED)
    # For each method two rows, loss and average precision, with a column a held-back source.
    results: dict[str, Floats] = {name: np.empty((2, 0)) for name in (PRETRAINED, *LEARNERS)}
    with progress("Trying learners", FOLDS * len(LEARNERS)) as advance:
        for fold in range(FOLDS):
            held = course.links[folds == fold]
            asked = candidates[candidates.of_sources(held.sources)] - course.spared
            rejected = course.rejected[~course.rejected.of_sources(held.sources)]
            shown = replace(course, links=course.links[folds != fold], rejected=rejected)
            for name in results:
                trained = model if name == PRETRAINED else learn(model, shown, name, rng).model
                results[name] = np.hstack([results[name], _judged(trained, asked, held)])
                advance(name != PRETRAINED)
            if results[PRETRAINED].shape[1] >= ENOUGH_SOURCES:
                break
    best = PRETRAINED
    for name in LEARNERS:
        gains = results[best][0] - results[name][0]
        error = 0 if best == PRETRAINED else gains.std(ddof=1) / np.sqrt(len(gains))
        ranks_as_well = (results[name][1] - results[PRETRAINED][1]).mean() > -MAP_TOLERANCE
        if gains.mean() > error and ranks_as_well:
            best = name
    losses = {name: float(rows[0].mean()) for name, rows in results.items()}
    return Choice(best, results[best].shape[1], losses)


def _judged(model: Model, asked: Pairs, links: Pairs) -> Floats:
    scores, truths, counts = model.score(asked), asked.within(links), np.bincount(links.sources)
    losses = np.bincount(asked.sources, log_losses(scores, truths), len(counts))
    return np.array([losses[counts > 0], average_precisions(asked.sources, scores, truths, counts)])
