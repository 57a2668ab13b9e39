"""The DSSLink loop.

The loop trains on the known links. Each later round infers pseudo-links among unlabelled pairs,
samples non-links for them, and trains on both.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.learning.pseudo_labels import PSEUDO_LABELLERS
from tracemend.learning.sampling import NegativeSampler, map_blocks
from tracemend.models.base import Examples, Model, TrainingRound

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
    inherited_links: Pairs = field(default_factory=Pairs.empty)  # the learner `tracefun` adds them


@dataclass(frozen=True)
class TrainingState(Generic[M]):
    """A model part of the way through the loop, or at its end."""

    model: M
    pseudo_links: tuple[int, ...] = ()  # how many each round found; TraceFUN has one pass
    rounds_done: int = 0  # the first training, on labels alone, counts as one


def train_rounds(
    model: M, data: TrainingData, learner: str, rng: np.random.Generator
) -> TrainingState[M]:
    """Run the whole loop. The learners `none` and `tracefun` make as many updates as the others."""
    return deque(iter_rounds(TrainingState(model), data, learner, rng), maxlen=1).pop()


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
