"""Split links into folds so that no fold leaks the links of another."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, count_matrix
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.references.changes import find_changes


def assign_folds(links: Pairs, targets: Artifacts, count: int, rng: np.random.Generator) -> Indices:
    """Return each link's fold. Whole groups of links are assigned at random."""
    groups = group_links(links, targets)
    return rng.permutation(int(groups.max(initial=-1)) + 1)[groups] % count


def assign_periods(links: Pairs, targets: Artifacts, times: Floats, count: int) -> Indices:
    """Return each link's period, from 0 for the earliest. A group has its last link's time."""
    groups = group_links(links, targets)
    last = np.full(groups.max(initial=-1) + 1, -np.inf)
    np.fmax.at(last, groups, times)
    ranks = np.argsort(np.argsort(last, kind="stable"))
    return np.asarray(ranks[groups] * count // len(last))


def group_links(links: Pairs, targets: Artifacts) -> Indices:
    """Return each link's group. Links that share a source, a change or a cherry-pick form one.

    A file serves many requirements, so sharing one does not count.
    """
    from scipy.sparse.csgraph import connected_components  # slow to import, and seldom needed

    copies = targets["change"].fill_null(targets["id"]).rank("dense").to_numpy()[links.targets]
    changes = len(targets) + 1 + find_changes(targets)[links.targets]
    joining = (targets["kind"] == "commit").to_numpy()[links.targets]
    nodes = int(links.sources.max(initial=0)) + 1
    size = nodes + 2 * len(targets) + 1
    ends = nodes + np.r_[copies[joining], changes[joining]]
    graph = count_matrix(np.tile(links.sources[joining], 2), ends, (size, size))
    _, components = connected_components(graph, directed=False)
    return np.unique(components[links.sources], return_inverse=True)[1]
