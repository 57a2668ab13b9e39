"""Fit a model to one project."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.errors import InputError
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.learn.choice import FOLDS, PRETRAINED, Choice, choose
from tracemend.learn.loop import Course, Learnt, learn
from tracemend.learn.negatives import hard_negatives
from tracemend.linking.calibration import calibrated
from tracemend.linking.courses import look_alikes, pool_of, trainable
from tracemend.linking.tuning import fine_tune
from tracemend.metrics.splits import folds_of
from tracemend.models.catalogue import Unbound
from tracemend.models.project import Project
from tracemend.models.protocol import Model, Scorer, Tunable


@dataclass(frozen=True)
class Fitted:
    model: Scorer
    score: Callable[[Pairs], Floats]  # the model's, calibrated
    choice: Choice | None = None  # None for a model that cannot learn
    pseudo_links: tuple[int, ...] = ()


def fit(
    project: Project,
    bind: Unbound,
    linked: Pairs,
    settings: Settings,
    *,
    pool: Pairs | None = None,
    checkpoint: Path | None = None,
) -> Fitted:
    """`linked` holds all that is known to be a link, of which `project.known` are the labels.

    A `pool` takes the place of the unlabelled pairs that the settings ask for. A model that is slow
    to train keeps its state in `checkpoint`, and goes on from there if it finds one.
    """
    model = bind(project)
    if not isinstance(model, Model):
        if settings.learner not in ("auto", "none"):
            raise InputError(
                f"--learner {settings.learner} needs a model that can learn, such as evidence"
            )
        return Fitted(model, calibrated(model, project, linked))
    spared = linked - project.known
    choice, learnt = (
        fine_tune(model, project, spared, settings, pool, checkpoint)
        if isinstance(model, Tunable)
        else adapt(model, project, spared, settings, pool)
    )
    score = calibrated(learnt.model, project, linked)
    return Fitted(learnt.model, score, choice, learnt.pseudo_links)


def adapt(
    model: Model, project: Project, spared: Pairs, settings: Settings, pool: Pairs | None = None
) -> tuple[Choice, Learnt[Model]]:
    """Run the DSSLink loop with the learner that was asked for, or that proves best."""
    if not len(project.known) + len(project.rejected) and settings.learner != "self-training":
        return Choice(PRETRAINED), Learnt(model)
    rng, learning = np.random.default_rng(settings.seed), settings.learning
    unlabelled = pool_of(model, model.score, project, settings, pool, rng)
    # A link that retrieval missed would only teach that poor matches are good ones.
    links = project.known[project.known.within(project.candidates)]
    # Of a source with only accepted links, more may be waiting for their turn.
    unfinished = np.setdiff1d(project.known.sources, (project.known - project.accepted).sources)
    candidates = project.candidates[~project.candidates.of_sources(unfinished)]
    negatives = hard_negatives(candidates[np.isin(candidates.targets, trainable(project, pool)[1])])
    course = Course(
        links, spared, unlabelled, negatives, learning, project.rejected, look_alikes(project, pool)
    )
    choice = Choice(settings.learner)
    if settings.learner == "auto":
        folds, can_judge = np.full(len(links), -1), ~links.of_sources(unfinished)
        folds[can_judge] = folds_of(links[can_judge], project.targets, FOLDS, rng)
        choice = choose(model, course, project.candidates, folds, rng)
    if choice.learner == PRETRAINED:
        return choice, Learnt(model)
    return choice, learn(model, course, choice.learner, rng)
