"""Choose a learner by how well it predicts known links that it was not shown."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.learn.loop import Course, learn
from tracemend.metrics.measures import log_losses
from tracemend.models.protocol import Model

FOLDS = 3
FEWEST_SOURCES = 10  # with fewer, any difference is chance
ENOUGH_SOURCES = 200  # once so many have been held back, further folds are skipped

PRETRAINED = "pre-trained"
LEARNERS = ("none", "self-training", "label-propagation")


@dataclass(frozen=True)
class Choice:
    learner: str  # one of LEARNERS, or PRETRAINED for no learning at all
    held_back: int = 0  # sources
    losses: Mapping[str, float] = field(default_factory=dict)  # mean log loss of such a source


def choose(
    model: Model, course: Course, candidates: Pairs, folds: Indices, rng: np.random.Generator
) -> Choice:
    """Learning must beat the pre-trained model, and a learner a simpler one by a standard error."""
    if len(np.unique(course.links.sources)) < FEWEST_SOURCES or folds.max() < FOLDS - 1:
        return Choice(PRETRAINED)
    losses: dict[str, Floats] = {name: np.empty(0) for name in (PRETRAINED, *LEARNERS)}
    with progress("Trying learners", FOLDS * len(LEARNERS)) as advance:
        for fold in range(FOLDS):
            held = course.links[folds == fold]
            asked = candidates[candidates.of_sources(held.sources)] - course.spared
            shown = replace(course, links=course.links[folds != fold])
            for name in losses:
                trained = model if name == PRETRAINED else learn(model, shown, name, rng).model
                by_pair = log_losses(trained.score(asked), asked.within(held))
                by_source = np.bincount(np.unique(asked.sources, return_inverse=True)[1], by_pair)
                losses[name] = np.r_[losses[name], by_source]
                advance(name != PRETRAINED)
            if len(losses[PRETRAINED]) >= ENOUGH_SOURCES:
                break
    best = PRETRAINED
    for name in LEARNERS:
        gains = losses[best] - losses[name]
        error = 0 if best == PRETRAINED else gains.std(ddof=1) / np.sqrt(len(gains))
        if gains.mean() > error:
            best = name
    return Choice(best, len(losses[best]), {name: float(v.mean()) for name, v in losses.items()})
