"""Deal links into folds without letting one fold give away another."""

import numpy as np
from scipy.sparse.csgraph import connected_components

from tracemend.core.arrays import Indices, incidence
from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs


def folds_of(links: Pairs, targets: Artifacts, count: int, rng: np.random.Generator) -> Indices:
    """Each link's fold. Links that share a source, a commit or a cherry-picked change share one.

    A file serves many requirements, so sharing one does not count.
    """
    changes = targets["change"].fill_null(targets["id"]).rank("dense").to_numpy()[links.targets]
    joining = (targets["kind"] == "commit").to_numpy()[links.targets]
    nodes = int(links.sources.max(initial=0)) + 1
    size = nodes + len(targets) + 1
    graph = incidence(
        links.sources[joining], nodes + changes[joining].astype(np.int64), (size, size)
    )
    _, components = connected_components(graph, directed=False)
    distinct, groups = np.unique(components[links.sources], return_inverse=True)
    return rng.permutation(len(distinct))[groups] % count
