"""Ways to find non-links to train on beside some links."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from tracemend.candidates import PAIRS_AT_ONCE
from tracemend.core.arrays import Floats, Indices, rank_within, slices
from tracemend.core.options import Learning
from tracemend.core.pairs import Pairs

# MERGED:
# Ways to find non-links to train on beside some links.

# From the links, and further pairs that must not be called non-links, to the non-links.
NegativeSampler: TypeAlias = Callable[[Pairs, Pairs, np.random.Generator], Pairs]


def random_negatives(targets: Indices) -> NegativeSampler:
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


def hard_negatives(candidates: Pairs) -> NegativeSampler:
    """All the other candidates of a linked source, for models to which random targets are easy.

    Links and non-links then stand in their true ratio, which keeps scores calibrated.
    """

    def sample(links: Pairs, spared: Pairs, rng: np.random.Generator) -> Pairs:
        return candidates[candidates.has_source_in(links.sources)] - Pairs.concat(links, spared)

    return sample


# MERGED:
# The unlabelled pool: cut to its size, and shown to a model a block at a time.

BEST_OF_EACH_SOURCE = 5

_MAX_RETRIEVED = 10  # times the pool's size


def pool_depth(size: int, sources: int, known: Pairs) -> int:
    """How many pairs a source may give. The usual pool takes a few; a larger one is filled."""
    if size <= Learning.pool_size:
        return BEST_OF_EACH_SOURCE
    unlabelled = max(sources - len(np.unique(known.sources)), 1)
    # Retrieval goes as deep for the labelled sources, which may be nearly all.
    return max(BEST_OF_EACH_SOURCE, min(-(-size // unlabelled), _MAX_RETRIEVED * size // sources))


def sample_pool(
    blocks: Iterable[Pairs],
    known: Pairs,
    score: Callable[[Pairs], Floats],
    size: int,
    rng: np.random.Generator,
    depth: int = BEST_OF_EACH_SOURCE,
) -> Pairs:
    """The pairs of sources with no known link. If they are more than `size`, the `depth` likeliest
    of each source are kept, and then as many sources, drawn at random, as fit.

    A block holds all the pairs of its sources.
    """
    cut: list[Pairs] = []
    whole, seen = [], 0
    for block in blocks:
        whole.append(block[~block.has_source_in(known.sources)])
        seen += len(whole[-1])
        if seen > size:
            cut += (p[rank_within(p.sources, map_blocks(score, p)) < depth] for p in whole)
            whole = []
    pool = Pairs.concat(*cut, *whole)
    places = rng.permutation(int(pool.sources.max(initial=0)) + 1)[pool.sources]
    return pool[np.argsort(places, kind="stable")[:size]].unique()


def map_blocks(measure: Callable[[Pairs], Floats], pairs: Pairs) -> Floats:
    """A value or a row for each pair. The evidence behind a million would take gigabytes."""
    blocks = slices(len(pairs), PAIRS_AT_ONCE)
    return np.concatenate([measure(pairs[block]) for block in blocks] or [np.empty(0)])
