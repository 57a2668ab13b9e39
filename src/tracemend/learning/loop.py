"""The DSSLink loop: pre-train, then infer pseudo-links, balance them and retrain, in rounds."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Generic, TypeAlias, TypeVar

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.core.progress import progress
from tracemend.learning.pseudo_labels import PSEUDO_LABELLERS
from tracemend.learning.sampling import NegativeSampler, map_blocks
from tracemend.metrics.ranking import average_precisions, log_losses
from tracemend.models.base import Examples, Model, TrainingRound

# MERGED:
# The DSSLink loop: pre-train, then infer pseudo-links, balance them and retrain, in rounds.

M = TypeVar("M", bound=Model)


@dataclass(frozen=True)
class TrainingData:
    """What a model can learn from."""

    links: Pairs
    excluded_from_negatives: Pairs  # neither links to learn from nor non-links
    pool: Pairs  # unlabelled
    sample_negatives: NegativeSampler
    settings: Learning
    rejected: Pairs = field(default_factory=Pairs.empty)  # certain non-links
    # From the links, the pairs that are barred, and a count, to so many links of look-alikes.
    look_alikes: Callable[[Pairs, Pairs, int], Pairs] = lambda *_: Pairs.empty()


@dataclass(frozen=True)
class TrainingState(Generic[M]):
    model: M
    pseudo_links: tuple[int, ...] = ()  # how many each round found; TraceFUN has one pass
    rounds_done: int = 0  # how many are behind it: the pre-training, then one for each round


def train_rounds(
    model: M, course: TrainingData, learner: str, rng: np.random.Generator
) -> TrainingState[M]:
    """The learners `none` and `tracefun` make as many updates as the others."""
    return resume(TrainingState(model), course, learner, rng)


def resume(
    start: TrainingState[M], course: TrainingData, learner: str, rng: np.random.Generator
) -> TrainingState[M]:
    """The state after the lessons that remain."""
    return deque(chain([start], iter_rounds(start, course, learner, rng)), maxlen=1).pop()


def iter_rounds(
    start: TrainingState[M], course: TrainingData, learner: str, rng: np.random.Generator
) -> Iterator[TrainingState[M]]:
    """The state after each lesson. With `rng` as it then is, the loop can go on from there."""
    model, counts, settings = start.model, start.pseudo_links, course.settings
    infer, links = PSEUDO_LABELLERS.get(learner), course.links
    pool, settled = (
        course.pool - course.rejected,
        Pairs.concat(course.excluded_from_negatives, course.rejected),
    )
    nothing = Examples.from_pairs(Pairs.empty(), Pairs.empty())
    if learner == "tracefun":
        inherited = course.look_alikes(links, settled, round(settings.inherit * len(links)))
        links, counts = Pairs.concat(links, inherited), (len(inherited),)

    def pseudo_labelled(known: Examples) -> Examples:
        if infer is None or not len(pool):
            return nothing
        weights = infer(model, known, pool, settings, rng)
        found = pool[weights > 0]
        # A pair that only just missed the mark is no example of a non-link.
        rivals = pool[pool.has_source_in(found.sources)]
        doubtful = rivals[map_blocks(model.score, rivals) > 1 - settings.threshold]
        spared = Pairs.concat(links, settled, doubtful)
        return Examples.from_pairs(
            found, course.sample_negatives(found, spared, rng), weights[weights > 0]
        )

    for number in range(start.rounds_done, 1 + settings.rounds):
        non_links = Pairs.concat(course.sample_negatives(links, settled, rng), course.rejected)
        known = Examples.from_pairs(links, non_links)
        pseudo = pseudo_labelled(known) if number else nothing
        if len(known) + len(pseudo):
            weight, ratio = settings.unlabelled_weight, settings.batch_ratio
            model = model.partial_fit(
                TrainingRound(known, pseudo, weight, ratio, rng, course.excluded_from_negatives)
            )
        if number and learner != "tracefun":
            counts += (int(pseudo.labels.sum()),)
        yield TrainingState(model, counts, number + 1)


# MERGED:
# Choose a learner by how well it predicts known links that it was not shown.

FOLDS = 3
ENOUGH_SOURCES = 200  # once so many have been held back, further folds are skipped
MIN_SOURCES_TO_DROP = 10  # once so many have, a learner that is behind is dropped
MAP_TOLERANCE = 0.01

PRETRAINED = "pre-trained"
LEARNERS = ("none", "self-training", "label-propagation")

# For each method two rows, loss and average precision, with a column a held-back source.
_LearnerScores: TypeAlias = dict[str, Floats]


@dataclass(frozen=True)
class LearnerChoice:
    learner: str  # one of LEARNERS, or PRETRAINED for no learning at all
    held_back: int = 0  # sources
    losses: Mapping[str, float] = field(default_factory=dict)  # mean log loss of such a source
    note: str = ""  # what to tell the user, where the rest does not say it


def choose_learner(
    model: Model, course: TrainingData, candidates: Pairs, folds: Indices, rng: np.random.Generator
) -> LearnerChoice:
    if folds.max(initial=0) < FOLDS - 1:
        return LearnerChoice(PRETRAINED)
    results: _LearnerScores = {name: np.empty((2, 0)) for name in (PRETRAINED, *LEARNERS)}
    with progress("Trying learners", FOLDS) as advance:
        for fold in range(FOLDS):
            found = _run_fold(list(results), model, course, candidates, folds == fold, rng)
            results = {name: np.hstack([rows, found[name]]) for name, rows in results.items()}
            advance(1)
            if (held_back := results[PRETRAINED].shape[1]) >= ENOUGH_SOURCES:
                break
            if held_back >= MIN_SOURCES_TO_DROP:
                results = _drop_losing_learners(results)
    losses = {name: float(rows[0].mean()) for name, rows in results.items()}
    return LearnerChoice(_best_learner(results), held_back, losses)


def _best_learner(results: _LearnerScores) -> str:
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


def _drop_losing_learners(results: _LearnerScores) -> _LearnerScores:
    """Pseudo-links cost the most time, and a learner that they have put behind seldom recovers."""
    leading = results[_best_learner(results)][0].mean()
    return {
        name: rows
        for name, rows in results.items()
        if name not in PSEUDO_LABELLERS or rows[0].mean() <= leading
    }


def _run_fold(
    names: list[str],
    model: Model,
    course: TrainingData,
    candidates: Pairs,
    is_held: Mask,
    rng: np.random.Generator,
) -> _LearnerScores:
    """The learners share their pre-training and their random numbers, so luck parts them less."""
    held = course.links[is_held]
    asked = candidates[candidates.has_source_in(held.sources)] - course.excluded_from_negatives
    rejected = course.rejected[~course.rejected.has_source_in(held.sources)]
    shown = replace(course, links=course.links[~is_held], rejected=rejected)
    start = next(iter_rounds(TrainingState(model), shown, "none", rng))

    def judge(name: str) -> Floats:
        trained = model if name == PRETRAINED else resume(start, shown, name, deepcopy(rng)).model
        return _score_held_out(trained, asked, held)

    slowest_first = names[::-1]
    return dict(zip(slowest_first, thread_map(judge, slowest_first), strict=True))


def _score_held_out(model: Model, asked: Pairs, links: Pairs) -> Floats:
    scores, truths, counts = model.score(asked), asked.is_in(links), np.bincount(links.sources)
    losses = np.bincount(asked.sources, log_losses(scores, truths), len(counts))
    return np.array([losses[counts > 0], average_precisions(asked.sources, scores, truths, counts)])
