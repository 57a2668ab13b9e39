"""Keep the unlabelled pool small enough to learn from in seconds."""

from collections.abc import Callable, Iterable

import numpy as np

from tracemend.core.arrays import Floats, rank_within
from tracemend.core.pairs import Pairs

BEST_OF_EACH_SOURCE = 5


def unlabelled_pool(
    blocks: Iterable[Pairs],
    known: Pairs,
    score: Callable[[Pairs], Floats],
    size: int,
    rng: np.random.Generator,
) -> Pairs:
    """The pairs of sources with no known link. If they are more than `size`, the likeliest few of
    each source are kept, and then as many sources, drawn at random, as fit."""
    parts, seen = [], 0
    for block in blocks:
        parts.append(block[~block.of_sources(known.sources)])
        seen += len(parts[-1])
        if seen > size:
            pool = Pairs.concat(*parts)
            parts = [pool[rank_within(pool.sources, score(pool)) < BEST_OF_EACH_SOURCE]]
    pool = Pairs.concat(*parts)
    places = rng.permutation(int(pool.sources.max(initial=0)) + 1)[pool.sources]
    return pool[np.argsort(places, kind="stable")[:size]].unique()
