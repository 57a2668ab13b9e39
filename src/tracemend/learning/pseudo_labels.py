"""The two ways in which DSSLink infers links among unlabelled pairs."""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, slices, top_k_columns, unit_rows
from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.learning.sampling import map_blocks
from tracemend.models.base import Examples, Model

# MERGED:
# The two ways in which DSSLink infers links among unlabelled pairs.

# For each pair of the pool: its weight as a pseudo-link, or 0 if it is not taken for one.
PseudoLabeller: TypeAlias = Callable[
    [Model, Examples, Pairs, Learning, np.random.Generator], Floats
]


def self_training(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> Floats:
    """The pairs of which the model is confident, all with the same weight."""
    return (map_blocks(model.score, pool) > settings.threshold).astype(np.float32)


def label_propagation(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> Floats:
    """The pairs whose descriptors lie among those of links, weighted by how clearly they do."""
    from tracemend.learning.label_propagation import NeighbourGraph, find_neighbours, propagate

    units, labels = graph_nodes(model, labelled, pool, settings, rng)
    graph = NeighbourGraph(*find_neighbours(units, settings.neighbours))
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
    return map_blocks(lambda block: unit_rows(model.embed(block)), pairs), labelled.labels[seeds]


PSEUDO_LABELLERS: dict[str, PseudoLabeller] = {
    "self-training": self_training,
    "label-propagation": label_propagation,
}


# MERGED:
# TraceFUN: an unlabelled artifact inherits the links of a labelled one that reads like it.

_CELLS_AT_ONCE = 1 << 22


def inherit_links(
    vectors: Sequence[Sparse],
    links: Pairs,
    unlabelled: tuple[Indices, Indices],
    barred: Pairs,
    count: int,
) -> Pairs:
    """Up to `count` new links for the `unlabelled` sources and targets, the most alike first."""
    sources, targets = vectors
    wanted = count + len(barred)
    of_sources, source_likeness = _inherit_for_sources(sources, links, unlabelled[0], wanted)
    of_targets, target_likeness = _inherit_for_sources(
        targets, links.flipped(), unlabelled[1], wanted
    )
    order = np.argsort(-np.r_[source_likeness, target_likeness], kind="stable")
    found = Pairs.concat(of_sources, of_targets.flipped())[order] - barred
    return found[found.is_first_occurrence()][:count]


def _inherit_for_sources(
    vectors: Sparse, links: Pairs, unlabelled: Indices, count: int
) -> tuple[Pairs, Floats]:
    """The likeliest links with another source in place of their own, and how alike they are."""
    others = np.setdiff1d(unlabelled, links.sources)
    found, likeness = Pairs.empty(), np.empty(0, np.float32)
    if not count or not len(links):
        return found, likeness
    labelled = vectors[links.sources].T
    for block in slices(len(others), max(1, _CELLS_AT_ONCE // len(links))):
        cosines = (vectors[others[block]] @ labelled).tocoo()
        rows, columns = cosines.coords
        found = Pairs.concat(found, Pairs(others[block][rows], links.targets[columns]))
        likeness = np.r_[likeness, cosines.data]
        # A pair is found once for each link of its target, so some more are kept than are wanted.
        kept = np.sort(top_k_columns(likeness[None], count * np.bincount(links.targets).max())[0])
        found, likeness = found[kept], likeness[kept]
    return found, likeness
