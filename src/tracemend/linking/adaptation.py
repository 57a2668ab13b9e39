"""Fit a model to one project."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.learn.choice import FOLDS, PRETRAINED, Choice, choose
from tracemend.learn.loop import Course, Learnt, learn
from tracemend.learn.negatives import hard_negatives
from tracemend.learn.pool import unlabelled_pool
from tracemend.linking.calibration import calibrated
from tracemend.linking.pairings import pairs_by
from tracemend.metrics.splits import folds_of
from tracemend.models.catalogue import Unbound
from tracemend.models.project import Project
from tracemend.models.protocol import Model, Scorer


@dataclass(frozen=True)
class Fitted:
    model: Scorer
    score: Callable[[Pairs], Floats]  # the model's, calibrated
    choice: Choice | None = None  # None for a model that cannot learn
    pseudo_links: tuple[int, ...] = ()


def fit(project: Project, bind: Unbound, linked: Pairs, settings: Settings) -> Fitted:
    """`linked` holds all that is known to be a link, of which `project.known` are the labels."""
    model = bind(project)
    if not isinstance(model, Model):
        if settings.learner not in ("auto", "none"):
            raise InputError(
                f"--learner {settings.learner} needs a model that can learn, such as evidence"
            )
        return Fitted(model, calibrated(model, project, linked))
    choice, learnt = adapt(model, project, linked - project.known, settings)
    score = calibrated(learnt.model, project, linked)
    return Fitted(learnt.model, score, choice, learnt.pseudo_links)


def adapt(
    model: Model, project: Project, spared: Pairs, settings: Settings
) -> tuple[Choice, Learnt]:
    """Run the DSSLink loop with the learner that was asked for, or that proves best."""
    if not len(project.known) and settings.learner != "self-training":
        return Choice(PRETRAINED), Learnt(model)
    rng, learning = np.random.default_rng(settings.seed), settings.learning
    blocks = pairs_by(learning.pool or settings.pairing, model, project, settings.seed)
    pool = unlabelled_pool(blocks, project.known, model, learning.pool_size, rng)
    # A link that retrieval missed would only teach that poor matches are good ones.
    links = project.known[project.known.within(project.candidates)]
    course = Course(links, spared, pool, hard_negatives(project.candidates), learning)
    choice = Choice(settings.learner)
    if settings.learner == "auto":
        folds = folds_of(links, project.targets, FOLDS, rng)
        choice = choose(model, course, project.candidates, folds, rng)
    if choice.learner == PRETRAINED:
        return choice, Learnt(model)
    return choice, learn(model, course, choice.learner, rng)
