"""Fine-tune a deep model on one project, as the DSSLink paper does."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

from tracemend.core.arrays import Floats
from tracemend.core.errors import InputError
from tracemend.core.notices import notice
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.core.products import dots
from tracemend.learn.choice import PRETRAINED, Choice
from tracemend.learn.loop import Course, Learnt, lessons
from tracemend.learn.negatives import random_negatives
from tracemend.learn.pseudo import INFERENCES
from tracemend.linking.checkpoints import Checkpoint
from tracemend.linking.courses import look_alikes, pool_of, trainable
from tracemend.models.project import Project
from tracemend.models.protocol import Tunable, Work

LONG_RUN = 30  # seconds


def fine_tune(
    model: Tunable,
    project: Project,
    spared: Pairs,
    settings: Settings,
    pool: Pairs | None = None,
    checkpoint: Path | None = None,
) -> tuple[Choice, Learnt[Tunable]]:
    """With a `checkpoint` the model is only trained, and no pair is expected to be scored."""
    choice, rng = _choice(model, project, settings), np.random.default_rng(settings.seed)
    (sources, targets), unlabelled = trainable(project, pool), Pairs.none()
    if choice.learner in INFERENCES:
        unlabelled = pool_of(model, partial(_shared_words, project), project, settings, pool, rng)
    course = Course(
        project.known,
        Pairs.concat(spared, project.selves),
        unlabelled - project.selves,
        random_negatives(targets),
        settings.learning,
        project.rejected,
        look_alikes(project, pool),
    )
    kept = checkpoint and Checkpoint.of(checkpoint, model, course, choice.learner, settings.seed)
    resumed = kept.resume(model, rng) if kept else None
    learnt, warms_up = resumed or Learnt(model), model.wants_warm_start and not resumed
    left = 0 if choice.learner == PRETRAINED else 1 + settings.learning.rounds - learnt.lessons
    asked = (0, 0) if kept or pool is not None else _asked(project, settings)
    _estimate(model, _work(course, warms_up, left, asked))

    def stages() -> Iterator[Learnt[Tunable]]:
        start = learnt
        if warms_up or not start.model.is_trained:
            yield (start := Learnt(model.prepared(sources, targets, rng)))
        if left:
            yield from lessons(start, course, choice.learner, rng)

    for stage in stages():
        learnt = stage
        if kept:
            kept.keep(learnt, rng)
    return choice, learnt


def _choice(model: Tunable, project: Project, settings: Settings) -> Choice:
    """Trying each learner, as `auto` does for the evidence model, would take ten times as long."""
    has_links, is_auto = len(project.known) > 0, settings.learner == "auto"
    if not (has_links or model.is_trained or model.wants_warm_start):
        raise InputError(
            f"{model.name} learns from known links, and there are none; add --links, or "
            "--warm-start 200 to learn from the commits alone, or leave --model out"
        )
    is_finished = model.is_trained and not model.wants_warm_start
    if has_links and not (is_auto and is_finished):
        return Choice("none" if is_auto else settings.learner)
    if settings.learner == "self-training":
        return Choice(settings.learner)
    if model.wants_warm_start:
        return Choice(PRETRAINED, note="Learnt from the commits' own messages and diffs alone.")
    return Choice(PRETRAINED, note="Used the saved model as it is.")


def _shared_words(project: Project, pairs: Pairs) -> Floats:
    """What a large pool is cut by: the model is slow, and has yet to be trained."""
    vectors = project.views.vectors
    return np.asarray(dots([vectors["source"]], vectors["target"], pairs)[0])


def _asked(project: Project, settings: Settings) -> tuple[int, int]:
    """How many pairs will be scored in the end, and how many artifacts they hold."""
    sources, targets = len(project.sources), len(project.targets)
    is_all = "all" in (settings.pairing, settings.top)
    return sources * targets if is_all else len(project.candidates), sources + targets


def _work(course: Course, warms_up: bool, left: int, asked: tuple[int, int]) -> Work:
    pool, rounds = course.pool, min(left, course.settings.rounds)
    sources, targets = len(np.unique(pool.sources)), len(np.unique(pool.targets))
    examples = 2 * (len(course.links) + sources) + len(course.rejected)
    pairs, artifacts = asked[0] + rounds * len(pool), asked[1] + rounds * (sources + targets)
    return Work(warms_up, left, max(examples, 1), pairs, artifacts)


def _estimate(model: Tunable, work: Work) -> None:
    if (seconds := model.seconds(work)) >= LONG_RUN:
        hours, minutes = divmod(max(1, round(seconds / 60)), 60)
        time = f"{hours} h {minutes} min" if hours else f"{minutes} min"
        notice(
            f"{model.name} will take about {time} here. A smaller --encoder, or fewer --max-tokens "
            "or --updates, takes less."
        )
