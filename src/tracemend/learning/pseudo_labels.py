"""Infer links among unlabelled pairs: by DSSLink's two methods, and by TraceFUN's."""

from collections.abc import Callable, Sequence
from importlib.util import find_spec
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, slices, top_k_columns, unit_rows
from tracemend.core.errors import import_optional
from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs
from tracemend.learning.label_propagation import (
    MAX_EXACT_NODES,
    NeighbourGraph,
    find_neighbours,
    propagate,
)
from tracemend.learning.sampling import map_blocks
from tracemend.models.base import Examples, Model

# It returns each pool pair's weight as a pseudo-link, or 0 if the pair is not taken for one.
PseudoLabeller: TypeAlias = Callable[
    [Model, Examples, Pairs, Learning, np.random.Generator], Floats
]

_CELLS_AT_ONCE = 1 << 22


def self_training(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> Floats:
    """Give the weight 1 to each pair that the model scores above the threshold."""
    return (map_blocks(model.score, pool) > settings.threshold).astype(np.float32)


def label_propagation(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> Floats:
    """Weight the pairs whose embeddings lie among those of links by how clearly they do."""
    units, labels = graph_nodes(model, labelled, pool, settings, rng)
    graph = NeighbourGraph(*find_neighbours(units, settings.neighbours))
    shares, certainty = propagate(graph, labels, settings.alpha)
    return np.where(shares > 0.5, certainty, 0)[len(labels) :]


def graph_nodes(
    model: Model, labelled: Examples, pool: Pairs, settings: Learning, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Return the unit embeddings of some labelled pairs and then the pool, and those labels."""
    # Classes are weighted by their size, so a sample of each stands for all of it.
    count = _seeds_per_class(settings)
    seeds = np.concatenate(
        [rng.permutation(np.flatnonzero(labelled.labels == label))[:count] for label in (0, 1)]
    )
    pairs = Pairs.concat(labelled.pairs[seeds], pool)
    return map_blocks(lambda block: unit_rows(model.embed(block)), pairs), labelled.labels[seeds]


def require_neighbour_index(settings: Learning) -> None:
    """Raise `InputError` if label propagation may need faiss, and it is not installed.

    The pool's size bounds the graph, however many links a project has.
    """
    max_nodes = settings.pool_size + 2 * _seeds_per_class(settings)
    # Only a missing faiss is imported, for the error: it must not be loaded in this process.
    if max_nodes > MAX_EXACT_NODES and not find_spec("faiss"):
        import_optional("faiss")


def _seeds_per_class(settings: Learning) -> int:
    return settings.pool_size // 4 + 1


def inherit_links(
    vectors: Sequence[Sparse],
    links: Pairs,
    unlabelled: tuple[Indices, Indices],
    excluded: Pairs,
    count: int,
) -> Pairs:
    """Return up to `count` links by TraceFUN's method, the most similar first.

    An `unlabelled` source or target inherits the links of a labelled one with a similar text.
    """
    sources, targets = vectors
    wanted = count + len(excluded)
    by_source, source_cosines = _inherit_for_sources(sources, links, unlabelled[0], wanted)
    by_target, target_cosines = _inherit_for_sources(
        targets, links.flipped(), unlabelled[1], wanted
    )
    order = np.argsort(-np.r_[source_cosines, target_cosines], kind="stable")
    found = Pairs.concat(by_source, by_target.flipped())[order] - excluded
    return found[found.is_first_occurrence()][:count]


def _inherit_for_sources(
    vectors: Sparse, links: Pairs, unlabelled: Indices, count: int
) -> tuple[Pairs, Floats]:
    """Return links with a similar source in place of their own, and the two sources' cosines."""
    others = np.setdiff1d(unlabelled, links.sources)
    found, similarity = Pairs.empty(), np.empty(0, np.float32)
    if not count or not len(links):
        return found, similarity
    labelled = vectors[links.sources].T
    for block in slices(len(others), max(1, _CELLS_AT_ONCE // len(links))):
        cosines = (vectors[others[block]] @ labelled).tocoo()
        rows, columns = cosines.coords
        found = Pairs.concat(found, Pairs(others[block][rows], links.targets[columns]))
        similarity = np.r_[similarity, cosines.data]
        # A pair is found once for each link of its target, so some more are kept than are wanted.
        kept = np.sort(top_k_columns(similarity[None], count * np.bincount(links.targets).max())[0])
        found, similarity = found[kept], similarity[kept]
    return found, similarity


PSEUDO_LABELLERS: dict[str, PseudoLabeller] = {
    "self-training": self_training,
    "label-propagation": label_propagation,
}
