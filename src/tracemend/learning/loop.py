"""The DSSLink loop, and the choice of a learner for it.

The loop trains on the known links. Each later round infers pseudo-links among unlabelled pairs,
samples non-links for them, and trains on both.
"""

from collections import deque
from collections.abc import Iterator, Mapping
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

M = TypeVar("M", bound=Model)

FOLDS = 3
ENOUGH_SOURCES = 200  # once so many have been held back, further folds are skipped
MIN_SOURCES_TO_DROP = 10  # once so many have, a learner that is behind is dropped
MAP_TOLERANCE = 0.01

PRETRAINED = "pre-trained"
LEARNERS = ("none", "self-training", "label-propagation")

# For each learner a row of losses and a row of average precisions, by held-back source.
_LearnerScores: TypeAlias = dict[str, Floats]


@dataclass(frozen=True)
class TrainingData:
    """What a model can learn from."""

    links: Pairs
    excluded_from_negatives: Pairs  # neither links to learn from nor non-links
    pool: Pairs  # unlabelled
    sample_negatives: NegativeSampler
    settings: Learning
    rejected: Pairs = field(default_factory=Pairs.empty)  # certain non-links
    inherited_links: Pairs = field(default_factory=Pairs.empty)  # the learner `tracefun` adds them


@dataclass(frozen=True)
class TrainingState(Generic[M]):
    """A model part of the way through the loop, or at its end."""

    model: M
    pseudo_links: tuple[int, ...] = ()  # how many each round found; TraceFUN has one pass
    rounds_done: int = 0  # the first training, on labels alone, counts as one


@dataclass(frozen=True)
class LearnerChoice:
    """The learner to use, and the cross-validation results that led to it."""

    learner: str  # one of LEARNERS, or PRETRAINED for no learning at all
    held_back: int = 0  # sources
    losses: Mapping[str, float] = field(default_factory=dict)  # mean log loss of such a source
    note: str = ""  # what to tell the user, where the rest does not say it


def train_rounds(
    model: M, data: TrainingData, learner: str, rng: np.random.Generator
) -> TrainingState[M]:
    """Run the whole loop. The learners `none` and `tracefun` make as many updates as the others."""
    return _finish_rounds(TrainingState(model), data, learner, rng)


def iter_rounds(
    start: TrainingState[M], data: TrainingData, learner: str, rng: np.random.Generator
) -> Iterator[TrainingState[M]]:
    """Yield the state after each round. With `rng` as it then is, the loop can resume there."""
    model, counts, settings = start.model, start.pseudo_links, data.settings
    labeller, links = PSEUDO_LABELLERS.get(learner), data.links
    pool = data.pool - data.rejected
    excluded = Pairs.concat(data.excluded_from_negatives, data.rejected)
    if learner == "tracefun":
        links, counts = Pairs.concat(links, data.inherited_links), (len(data.inherited_links),)

    def pseudo_label(labelled: Examples) -> Examples:
        if labeller is None or not len(pool):
            return Examples.empty()
        weights = labeller(model, labelled, pool, settings, rng)
        found = pool[weights > 0]
        # A pair that only just missed the threshold is no example of a non-link.
        same_source = pool[pool.has_source_in(found.sources)]
        doubtful = same_source[map_blocks(model.score, same_source) > 1 - settings.threshold]
        non_links = data.sample_negatives(found, Pairs.concat(links, excluded, doubtful), rng)
        return Examples.from_pairs(found, non_links, weights[weights > 0])

    for number in range(start.rounds_done, 1 + settings.rounds):
        non_links = Pairs.concat(data.sample_negatives(links, excluded, rng), data.rejected)
        labelled = Examples.from_pairs(links, non_links)
        pseudo = pseudo_label(labelled) if number else Examples.empty()
        if len(labelled) + len(pseudo):
            training_round = TrainingRound(
                labelled=labelled,
                pseudo=pseudo,
                unlabelled_weight=settings.unlabelled_weight,
                batch_ratio=settings.batch_ratio,
                rng=rng,
                excluded_from_negatives=data.excluded_from_negatives,
            )
            model = model.partial_fit(training_round)
        if number and learner != "tracefun":
            counts += (int(pseudo.labels.sum()),)
        yield TrainingState(model, pseudo_links=counts, rounds_done=number + 1)


def _finish_rounds(
    start: TrainingState[M], data: TrainingData, learner: str, rng: np.random.Generator
) -> TrainingState[M]:
    """Run the rounds that remain, and return the last state."""
    return deque(chain([start], iter_rounds(start, data, learner, rng)), maxlen=1).pop()


def choose_learner(
    model: Model, data: TrainingData, candidates: Pairs, folds: Indices, rng: np.random.Generator
) -> LearnerChoice:
    """Choose the learner that best predicts known links that it was not shown.

    `folds` has the fold of each of `data.links`, or -1 for a link that is never held back.
    """
    if folds.max(initial=0) < FOLDS - 1:
        return LearnerChoice(PRETRAINED)
    results: _LearnerScores = {name: np.empty((2, 0)) for name in (PRETRAINED, *LEARNERS)}
    with progress("Trying learners", FOLDS) as advance:
        for fold in range(FOLDS):
            found = _run_fold(list(results), model, data, candidates, folds == fold, rng)
            results = {name: np.hstack([rows, found[name]]) for name, rows in results.items()}
            advance(1)
            if (held_back := results[PRETRAINED].shape[1]) >= ENOUGH_SOURCES:
                break
            if held_back >= MIN_SOURCES_TO_DROP:
                results = _drop_losing_learners(results)
    losses = {name: float(rows[0].mean()) for name, rows in results.items()}
    return LearnerChoice(_best_learner(results), held_back=held_back, losses=losses)


def _best_learner(results: _LearnerScores) -> str:
    """Return the best learner, preferring the simpler ones.

    A learner must rank as well as the pre-trained model and have a lower loss. To replace a simpler
    learner, it must gain more than a standard error on it.
    """
    best, *learners = results
    for name in learners:
        gains = results[best][0] - results[name][0]
        error = 0 if best == PRETRAINED else gains.std(ddof=1) / np.sqrt(len(gains))
        ranks_as_well = (results[name][1] - results[PRETRAINED][1]).mean() > -MAP_TOLERANCE
        if gains.mean() > error and ranks_as_well:
            best = name
    return best


def _drop_losing_learners(results: _LearnerScores) -> _LearnerScores:
    """Drop the pseudo-labelling learners that are behind: they are slow, and seldom recover."""
    leading = results[_best_learner(results)][0].mean()
    return {
        name: rows
        for name, rows in results.items()
        if name not in PSEUDO_LABELLERS or rows[0].mean() <= leading
    }


def _run_fold(
    names: list[str],
    model: Model,
    data: TrainingData,
    candidates: Pairs,
    is_held_back: Mask,
    rng: np.random.Generator,
) -> _LearnerScores:
    """Score each learner on one fold. To lessen noise they share round 0 and random numbers."""
    held = data.links[is_held_back]
    pairs = candidates[candidates.has_source_in(held.sources)] - data.excluded_from_negatives
    rejected = data.rejected[~data.rejected.has_source_in(held.sources)]
    training = replace(data, links=data.links[~is_held_back], rejected=rejected)
    start = next(iter_rounds(TrainingState(model), training, "none", rng))

    def evaluate(name: str) -> Floats:
        trained = (
            model
            if name == PRETRAINED
            else _finish_rounds(start, training, name, deepcopy(rng)).model
        )
        return _score_held_out(trained, pairs, held)

    slowest_first = names[::-1]
    return dict(zip(slowest_first, thread_map(evaluate, slowest_first), strict=True))


def _score_held_out(model: Model, pairs: Pairs, links: Pairs) -> Floats:
    scores, labels, counts = model.score(pairs), pairs.is_in(links), np.bincount(links.sources)
    losses = np.bincount(pairs.sources, log_losses(scores, labels), len(counts))
    return np.array([losses[counts > 0], average_precisions(pairs.sources, scores, labels, counts)])
