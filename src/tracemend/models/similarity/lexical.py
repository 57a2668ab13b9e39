"""The baselines that need only term counts."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse
from tracemend.core.matrices import by_rows, holders, shares, with_values
from tracemend.models.project import Project
from tracemend.models.similarity.base import Similarity
from tracemend.models.similarity.spaces import Cosine, DotProduct
from tracemend.text.bags import Bags, distributions, shared_sums
from tracemend.text.topics import topic_coordinates
from tracemend.text.weights import inverse_frequencies, tf_idf

SATURATION, LENGTH_WEIGHT = 1.2, 0.75  # BM25's k1 and b
TOPICS = 100


def tfidf(project: Project, bags: Bags) -> Similarity:
    return DotProduct(project, *_weighted(bags))


def bm25(project: Project, bags: Bags) -> Similarity:
    """Lucene's formula, as a share of what a target full of the source's terms would get."""
    queries, counts = bags.sources, bags.targets
    holding = holders(counts)
    rarity = np.log1p((counts.shape[0] - holding + 0.5) / (holding + 0.5)) * (holding > 0)
    lengths = counts.sum(axis=1).astype(float)
    relative = np.repeat(lengths / (lengths.mean() or 1), np.diff(counts.indptr))
    damping = SATURATION * (1 - LENGTH_WEIGHT + LENGTH_WEIGHT * relative)
    return DotProduct(
        project,
        shares(with_values(queries, queries.data * rarity[queries.indices])),
        with_values(counts, counts.data / (counts.data + damping)),
    )


def lsi(project: Project, bags: Bags, seed: int) -> Similarity:
    """The cosine of TF-IDF vectors, within the main directions of both sides."""
    weighted = sparse.vstack(_weighted(bags), "csr", float)
    if min(weighted.shape) <= TOPICS:  # every direction would be kept
        return tfidf(project, bags)
    return Cosine(project, topic_coordinates(weighted, TOPICS, seed))


class JensenShannon(Similarity):
    """One minus the divergence in bits, to which only shared terms contribute."""

    def __init__(self, project: Project, bags: Bags) -> None:
        super().__init__(project)
        self._sources, self._targets = distributions(bags.sources), distributions(bags.targets)

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        return shared_sums(
            self._sources[sources],
            self._targets[targets],
            lambda p, q: (p * np.log2(1 + q / p) + q * np.log2(1 + p / q)) / 2,
        )


def _weighted(bags: Bags) -> tuple[Sparse, Sparse]:
    rarity = inverse_frequencies(bags.sources, bags.targets)

    def weighted(counts: Sparse) -> Sparse:
        return by_rows(lambda rows: tf_idf(counts[rows].astype(float), rarity), counts.shape[0])

    return weighted(bags.sources), weighted(bags.targets)
