"""Ways to find non-links to train on beside some links."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tracemend.core.arrays import Indices, rank_within
from tracemend.core.pairs import Pairs

# From the links, and further pairs that must not be called non-links, to the non-links.
Sampler: TypeAlias = Callable[[Pairs, Pairs, np.random.Generator], Pairs]


def random_negatives(targets: Indices) -> Sampler:
    """The paper's DRNS: a source with n links gets n other targets, afresh at every call."""

    def sample(links: Pairs, spared: Pairs, rng: np.random.Generator) -> Pairs:
        barred = links | spared
        sources, wanted = np.unique(links.sources, return_counts=True)
        sizes = np.minimum(wanted + np.bincount(barred.sources)[sources], len(targets))
        drawn = (
            Pairs.concat(
                *(
                    Pairs(np.full(size, source), rng.choice(targets, size, replace=False))
                    for source, size in zip(sources, sizes, strict=True)
                )
            )
            - barred
        )
        places = rank_within(drawn.sources, np.zeros(len(drawn)))
        return drawn[places < wanted[np.searchsorted(sources, drawn.sources)]]

    return sample


def hard_negatives(candidates: Pairs) -> Sampler:
    """All the other candidates of a linked source, for models to which random targets are easy.

    Links and non-links then stand in their true ratio, which keeps scores calibrated.
    """

    def sample(links: Pairs, spared: Pairs, rng: np.random.Generator) -> Pairs:
        return candidates[candidates.of_sources(links.sources)] - Pairs.concat(links, spared)

    return sample
