"""Sample non-links to train on, and show many pairs to a model a block at a time."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from tracemend.candidates import PAIRS_AT_ONCE
from tracemend.core.arrays import Floats, Indices, rank_within, slices
from tracemend.core.pairs import Pairs

# It takes links, and further pairs that must not be drawn, and returns non-links.
NegativeSampler: TypeAlias = Callable[[Pairs, Pairs, np.random.Generator], Pairs]


def random_negatives(targets: Indices) -> NegativeSampler:
    """Return the paper's DRNS sampler: a source with n links gets n random other targets."""

    def sample(links: Pairs, excluded: Pairs, rng: np.random.Generator) -> Pairs:
        forbidden = links | excluded
        sources, wanted = np.unique(links.sources, return_counts=True)
        sizes = np.minimum(wanted + np.bincount(forbidden.sources)[sources], len(targets))
        per_source = (
            Pairs(np.full(size, source), rng.choice(targets, size, replace=False))
            for source, size in zip(sources, sizes, strict=True)
        )
        drawn = Pairs.concat(*per_source) - forbidden
        ranks = rank_within(drawn.sources, np.zeros(len(drawn)))
        return drawn[ranks < wanted[np.searchsorted(sources, drawn.sources)]]

    return sample


def hard_negatives(candidates: Pairs) -> NegativeSampler:
    """Return a sampler that takes all the other candidates of each linked source.

    It is for models that find random targets too easy. Links and non-links keep their true ratio,
    so scores stay calibrated.
    """

    def sample(links: Pairs, excluded: Pairs, rng: np.random.Generator) -> Pairs:
        return candidates[candidates.has_source_in(links.sources)] - Pairs.concat(links, excluded)

    return sample


def map_blocks(function: Callable[[Pairs], Floats], pairs: Pairs) -> Floats:
    """Apply `function` in blocks, as the features of a million pairs would take gigabytes."""
    blocks = slices(len(pairs), PAIRS_AT_ONCE)
    return np.concatenate([function(pairs[block]) for block in blocks] or [np.empty(0)])
