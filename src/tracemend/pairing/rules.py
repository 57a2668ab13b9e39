"""The pairing rules of the DSSLink paper, and all pairs."""

from collections.abc import Iterator

import numpy as np

from tracemend.core.arrays import Indices, slices
from tracemend.core.pairs import Pairs
from tracemend.core.timeline import Timeline

FULLEST_WINDOW = 100
PAIRS_AT_ONCE = 100_000


def in_window(timeline: Timeline) -> Pairs:
    """Each closed issue with the commits between its creation and its closing, both included.

    As in the authors' code, an issue with more than `FULLEST_WINDOW` of them gets none.
    """
    by_time = np.argsort(timeline.committed, kind="stable")  # unknown times come last
    times = timeline.committed[by_time]
    starts = np.searchsorted(times, timeline.created, "left")
    sizes = np.searchsorted(times, timeline.closed, "right") - starts
    sizes[np.isnan(timeline.created + timeline.closed) | (sizes < 0) | (sizes > FULLEST_WINDOW)] = 0
    sources = np.repeat(np.arange(len(sizes)), sizes)
    offsets = np.arange(len(sources)) - (np.cumsum(sizes) - sizes)[sources]
    return Pairs(sources, by_time[starts[sources] + offsets]).unique()


def at_random(count: int, sources: int, targets: int, rng: np.random.Generator) -> Pairs:
    """`count` different pairs, all equally likely: the paper's control for its window."""
    cells = rng.choice(sources * targets, min(count, sources * targets), replace=False)
    return Pairs(cells // targets, cells % targets).unique()


def all_pairs(sources: Indices, targets: Indices) -> Iterator[Pairs]:
    """Every pair, in blocks of whole sources."""
    for block in slices(len(sources), max(1, PAIRS_AT_ONCE // max(len(targets), 1))):
        yield Pairs.grid(sources[block], targets)
