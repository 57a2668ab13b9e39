"""The two ways in which DSSLink infers links among unlabelled pairs."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, unit_rows
from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.learn.pool import blockwise
from tracemend.models.protocol import Examples, Model

# For each pair of the pool: its weight as a pseudo-link, or 0 if it is not taken for one.
Inference: TypeAlias = Callable[[Model, Examples, Pairs, Learning, np.random.Generator], Floats]


def self_training(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> Floats:
    """The pairs of which the model is confident, all with the same weight."""
    return (blockwise(model.score, pool) > settings.threshold).astype(np.float32)


def label_propagation(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> Floats:
    """The pairs whose descriptors lie among those of links, weighted by how clearly they do."""
    from tracemend.learn.neighbours import nearest
    from tracemend.learn.propagation import Graph, propagate  # its solver is slow to import

    units, labels = graph_nodes(model, labelled, pool, settings, rng)
    graph = Graph(*nearest(units, settings.neighbours))
    shares, certainty = propagate(graph, labels, settings.alpha)
    return np.where(shares > 0.5, certainty, 0)[len(labels) :]


def graph_nodes(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """The descriptors, at length 1, of some labelled pairs and then the pool; and those labels."""
    # Classes are weighted by their size, so a sample of each stands for all of it.
    seeds = np.concatenate(
        [
            rng.permutation(np.flatnonzero(labelled.labels == label))[: settings.pool_size // 4 + 1]
            for label in (0, 1)
        ]
    )
    pairs = Pairs.concat(labelled.pairs[seeds], pool)
    return blockwise(lambda block: unit_rows(model.describe(block)), pairs), labelled.labels[seeds]


INFERENCES: dict[str, Inference] = {
    "self-training": self_training,
    "label-propagation": label_propagation,
}
