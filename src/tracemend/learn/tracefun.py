"""TraceFUN: an unlabelled artifact inherits the links of a labelled one that reads like it."""

from collections.abc import Sequence

import numpy as np

from tracemend.core.arrays import Floats, Indices, Sparse, largest, slices
from tracemend.core.pairs import Pairs

_CELLS_AT_ONCE = 1 << 22


def inherited_links(
    vectors: Sequence[Sparse],
    links: Pairs,
    unlabelled: tuple[Indices, Indices],
    barred: Pairs,
    count: int,
) -> Pairs:
    """Up to `count` new links for the `unlabelled` sources and targets, the most alike first."""
    sources, targets = vectors
    wanted = count + len(barred)
    of_sources, source_likeness = _heirs(sources, links, unlabelled[0], wanted)
    of_targets, target_likeness = _heirs(targets, links.flipped(), unlabelled[1], wanted)
    order = np.argsort(-np.r_[source_likeness, target_likeness], kind="stable")
    found = Pairs.concat(of_sources, of_targets.flipped())[order] - barred
    return found[found.firsts()][:count]


def _heirs(vectors: Sparse, links: Pairs, unlabelled: Indices, count: int) -> tuple[Pairs, Floats]:
    """The likeliest links with another source in place of their own, and how alike they are."""
    others = np.setdiff1d(unlabelled, links.sources)
    found, likeness = Pairs.none(), np.empty(0, np.float32)
    if not count or not len(links):
        return found, likeness
    labelled = vectors[links.sources].T
    for block in slices(len(others), max(1, _CELLS_AT_ONCE // len(links))):
        cosines = (vectors[others[block]] @ labelled).tocoo()
        rows, columns = cosines.coords
        found = Pairs.concat(found, Pairs(others[block][rows], links.targets[columns]))
        likeness = np.r_[likeness, cosines.data]
        # A pair is found once for each link of its target, so some more are kept than are wanted.
        kept = np.sort(largest(likeness[None], count * np.bincount(links.targets).max())[0])
        found, likeness = found[kept], likeness[kept]
    return found, likeness
