"""The DSSLink loop: pre-train, then infer pseudo-links, balance them and retrain, in rounds."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Generic, TypeVar

import numpy as np

from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.learn.negatives import Sampler
from tracemend.learn.pool import blockwise
from tracemend.learn.pseudo import INFERENCES
from tracemend.models.protocol import Examples, Lesson, Model

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class Course:
    """What a model can learn from."""

    links: Pairs
    spared: Pairs  # neither links to learn from nor non-links
    pool: Pairs  # unlabelled
    negatives: Sampler
    settings: Learning
    rejected: Pairs = field(default_factory=Pairs.none)  # certain non-links
    # From the links, the pairs that are barred, and a count, to so many links of look-alikes.
    look_alikes: Callable[[Pairs, Pairs, int], Pairs] = lambda *_: Pairs.none()


@dataclass(frozen=True)
class Learnt(Generic[M]):
    model: M
    pseudo_links: tuple[int, ...] = ()  # how many each round found; TraceFUN has one pass
    lessons: int = 0  # how many are behind it: the pre-training, then one for each round


def learn(model: M, course: Course, learner: str, rng: np.random.Generator) -> Learnt[M]:
    """The learners `none` and `tracefun` make as many updates as the others."""
    return go_on(Learnt(model), course, learner, rng)


def go_on(start: Learnt[M], course: Course, learner: str, rng: np.random.Generator) -> Learnt[M]:
    """The state after the lessons that remain."""
    return deque(chain([start], lessons(start, course, learner, rng)), maxlen=1).pop()


def lessons(
    start: Learnt[M], course: Course, learner: str, rng: np.random.Generator
) -> Iterator[Learnt[M]]:
    """The state after each lesson. With `rng` as it then is, the loop can go on from there."""
    model, counts, settings = start.model, start.pseudo_links, course.settings
    infer, links = INFERENCES.get(learner), course.links
    pool, settled = course.pool - course.rejected, Pairs.concat(course.spared, course.rejected)
    nothing = Examples.of(Pairs.none(), Pairs.none())
    if learner == "tracefun":
        inherited = course.look_alikes(links, settled, round(settings.inherit * len(links)))
        links, counts = Pairs.concat(links, inherited), (len(inherited),)

    def pseudo_labelled(known: Examples) -> Examples:
        if infer is None or not len(pool):
            return nothing
        weights = infer(model, known, pool, settings, rng)
        found = pool[weights > 0]
        # A pair that only just missed the mark is no example of a non-link.
        rivals = pool[pool.of_sources(found.sources)]
        doubtful = rivals[blockwise(model.score, rivals) > 1 - settings.threshold]
        spared = Pairs.concat(links, settled, doubtful)
        return Examples.of(found, course.negatives(found, spared, rng), weights[weights > 0])

    for number in range(start.lessons, 1 + settings.rounds):
        non_links = Pairs.concat(course.negatives(links, settled, rng), course.rejected)
        known = Examples.of(links, non_links)
        pseudo = pseudo_labelled(known) if number else nothing
        if len(known) + len(pseudo):
            weight, ratio = settings.unlabelled_weight, settings.batch_ratio
            model = model.update(Lesson(known, pseudo, weight, ratio, rng, course.spared))
        if number and learner != "tracefun":
            counts += (int(pseudo.labels.sum()),)
        yield Learnt(model, counts, number + 1)
