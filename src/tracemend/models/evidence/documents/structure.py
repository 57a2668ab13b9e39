"""How the documents of one side relate to each other."""

import re

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Sparse, incidence, sparse_of
from tracemend.core.artifacts import Artifacts
from tracemend.core.matrices import presence, shares, with_values
from tracemend.text.views import Views

NEIGHBOURS = 5  # on either side


def neighbours(artifacts: Artifacts, reach: float) -> Sparse:
    """For each artifact, weights on those before and after it, which sum to 1.

    Specifications are numbered by subject, and folders are sorted by it.
    """
    keys = [
        [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", i)]
        for i in artifacts["id"]
    ]
    order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
    steps = np.r_[-NEIGHBOURS:0, 1 : NEIGHBOURS + 1]
    places = np.arange(len(order))[:, None] + steps
    rows, columns = np.nonzero((places >= 0) & (places < len(order)))
    weights = np.exp(-np.abs(steps[columns]) / reach).astype(np.float32)
    return shares(
        sparse_of(weights, order[rows], order[places[rows, columns]], (len(order), len(order)))
    )


def uses(views: Views) -> Sparse:
    """Row `a` marks the targets whose name occurs in target `a`."""
    names = presence(views.counts["name"])
    # A name of several words must occur as one identifier.
    is_single = np.repeat(np.diff(names.indptr) == 1, np.diff(names.indptr))
    namesakes = np.bincount(names.indices, minlength=names.shape[1])
    # `index` or `utils` names too many files, or occurs in too many, to point at one.
    is_telling = (namesakes <= 3) & (views.is_whole | (views.rarity > 0.2))
    keys = with_values(
        names, (views.is_whole[names.indices] | is_single) & is_telling[names.indices]
    )
    found = sparse.csr_array(presence(views.counts["content"]) @ keys.T).tocoo()
    users, used = found.coords
    others = (users != used) & (found.data > 0)
    return incidence(users[others], used[others], found.shape)
