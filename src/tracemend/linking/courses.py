"""What a model may learn from, in one project."""

from collections.abc import Callable, Iterable

import numpy as np

from tracemend.core.arrays import Floats, Indices
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.learn.pool import pool_depth, unlabelled_pool
from tracemend.learn.tracefun import inherited_links
from tracemend.linking.pairings import pairs_by
from tracemend.models.project import Project
from tracemend.models.protocol import Scorer


def trainable(project: Project, pool: Pairs | None) -> tuple[Indices, Indices]:
    """The sources and the targets that training may see: all, unless a `pool` confines it."""
    if pool is None:
        return np.arange(len(project.sources)), np.arange(len(project.targets))
    pairs = Pairs.concat(pool, project.known, project.rejected)
    return np.unique(pairs.sources), np.unique(pairs.targets)


def pool_of(
    model: Scorer,
    likeness: Callable[[Pairs], Floats],
    project: Project,
    settings: Settings,
    given: Pairs | None,
    rng: np.random.Generator,
) -> Pairs:
    """The unlabelled pairs. Where they are too many, those that are most alike are kept."""
    pairing, size = settings.learning.pool or settings.pairing, settings.learning.pool_size
    depth = pool_depth(size, len(project.sources), project.known)
    blocks: Iterable[Pairs]
    if given is not None:
        blocks = [given]
    elif pairing == "retrieval":
        blocks = [model.shortlist(depth, "source")]
    else:
        blocks = pairs_by(pairing, model, project, settings.seed)
    unrejected = (block - project.rejected for block in blocks)
    return unlabelled_pool(unrejected, project.known, likeness, size, rng, depth)


def look_alikes(project: Project, pool: Pairs | None) -> Callable[[Pairs, Pairs, int], Pairs]:
    """TraceFUN's links, from the labelled links, the pairs that are barred, and how many to add."""
    return lambda links, barred, count: inherited_links(
        project.whole_vectors,
        links,
        trainable(project, pool),
        Pairs.concat(barred, project.selves),
        count,
    )
