"""The DSSLink loop: pre-train, then infer pseudo-links, balance them and retrain, in rounds."""

from dataclasses import dataclass

import numpy as np

from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.learn.negatives import Sampler
from tracemend.learn.pseudo import INFERENCES
from tracemend.models.protocol import Examples, Lesson, Model


@dataclass(frozen=True)
class Course:
    """What a model can learn from."""

    links: Pairs
    spared: Pairs  # neither links to learn from nor non-links
    pool: Pairs  # unlabelled
    negatives: Sampler
    settings: Learning


@dataclass(frozen=True)
class Learnt:
    model: Model
    pseudo_links: tuple[int, ...] = ()  # how many each round found


def learn(model: Model, course: Course, learner: str, rng: np.random.Generator) -> Learnt:
    """The learner `none` makes as many updates as the others, from the labels alone."""
    settings, infer = course.settings, INFERENCES.get(learner)
    nothing = Examples.of(Pairs.none(), Pairs.none())

    def labelled() -> Examples:
        return Examples.of(course.links, course.negatives(course.links, course.spared, rng))

    def pseudo_labelled(known: Examples) -> Examples:
        if infer is None or not len(course.pool):
            return nothing
        weights = infer(model, known, course.pool, settings, rng)
        found = course.pool[weights > 0]
        # A pair that only just missed the mark is no example of a non-link.
        doubtful = course.pool[model.score(course.pool) > 1 - settings.threshold]
        spared = Pairs.concat(course.links, course.spared, doubtful)
        return Examples.of(found, course.negatives(found, spared, rng), weights[weights > 0])

    def retrained(known: Examples, pseudo: Examples) -> Model:
        if not len(known) + len(pseudo):
            return model
        lesson = Lesson(known, pseudo, settings.unlabelled_weight, settings.batch_ratio, rng)
        return model.update(lesson)

    model = retrained(labelled(), nothing)
    counts = []
    for _ in range(settings.rounds):
        known = labelled()
        pseudo = pseudo_labelled(known)
        model = retrained(known, pseudo)
        counts.append(int(pseudo.labels.sum()))
    return Learnt(model, tuple(counts))
