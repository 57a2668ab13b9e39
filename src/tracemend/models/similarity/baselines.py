"""The similarities other than WMD: those of term counts, of dense vectors, and soft cosine."""

import numpy as np
from scipy import sparse

from tracemend.core.arrays import Floats, Indices, Sparse, slices, unit_rows
from tracemend.core.linalg import (
    build_in_row_blocks,
    divide_rows,
    document_frequency,
    find_nearest_rows,
    l1_normalise,
    with_float32_data,
)
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.models.base import Project
from tracemend.models.similarity.base import Similarity
from tracemend.text.term_matrix import (
    BagsOfWords,
    compute_idf,
    sum_over_shared_terms,
    term_distributions,
    tf_idf,
    truncated_svd,
)

BM25_K1, BM25_B = 1.2, 0.75
LSI_TOPICS = 100

NEIGHBOURS = 100

_ROWS_AT_ONCE = 256


class DotProduct(Similarity):
    """The dot product of sparse vectors."""

    def __init__(self, project: Project, sources: Sparse, targets: Sparse) -> None:
        super().__init__(project)
        # A product takes the wider type, so the many targets need no copy.
        self._sources, self._targets = sources.astype(float), targets

    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        return np.transpose((self._targets[targets] @ self._sources[sources].T).toarray())


class DenseSimilarity(Similarity):
    """A similarity of vectors: a row for each source, then each target; zeros for empty texts."""

    def __init__(self, project: Project, vectors: Floats) -> None:
        super().__init__(project)
        self._sources, self._targets = np.split(vectors.astype(float), [len(project.sources)])


class Cosine(DenseSimilarity):
    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        return unit_rows(self._sources[sources]) @ unit_rows(self._targets[targets]).T


class Euclidean(DenseSimilarity):
    """1 / (1 + distance)."""

    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        left, right = self._sources[sources], self._targets[targets]
        across, down = (right**2).sum(axis=1), (left**2).sum(axis=1, keepdims=True)
        distances = np.sqrt(np.maximum(down + across - 2 * left @ right.T, 0))
        return np.where(down * across > 0, 1 / (1 + distances), 0)


def tfidf(project: Project, bags: BagsOfWords) -> Similarity:
    return DotProduct(project, *_tfidf_matrices(bags))


def bm25(project: Project, bags: BagsOfWords) -> Similarity:
    """Return BM25 by Lucene's formula, as a share of the highest score that a source can give."""
    queries, counts = bags.sources, bags.targets
    frequencies = document_frequency(counts)
    idf = np.log1p((counts.shape[0] - frequencies + 0.5) / (frequencies + 0.5)) * (frequencies > 0)
    lengths = counts.sum(axis=1).astype(float)
    relative = np.repeat(lengths / (lengths.mean() or 1), np.diff(counts.indptr))
    damping = BM25_K1 * (1 - BM25_B + BM25_B * relative)
    return DotProduct(
        project,
        l1_normalise(with_float32_data(queries, queries.data * idf[queries.indices])),
        with_float32_data(counts, counts.data / (counts.data + damping)),
    )


def lsi(project: Project, bags: BagsOfWords, seed: int) -> Similarity:
    """Return the cosine of TF-IDF vectors, projected on the main directions of both sides."""
    weighted = sparse.vstack(_tfidf_matrices(bags), "csr", float)
    if min(weighted.shape) <= LSI_TOPICS:  # every direction would be kept
        return tfidf(project, bags)
    return Cosine(project, truncated_svd(weighted, LSI_TOPICS, seed))


class JensenShannon(Similarity):
    """One minus the divergence in bits, to which only shared terms contribute."""

    def __init__(self, project: Project, bags: BagsOfWords) -> None:
        super().__init__(project)
        self._sources, self._targets = (
            term_distributions(bags.sources),
            term_distributions(bags.targets),
        )

    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        return sum_over_shared_terms(
            self._sources[sources],
            self._targets[targets],
            lambda p, q: (p * np.log2(1 + q / p) + q * np.log2(1 + p / q)) / 2,
        )


def _tfidf_matrices(bags: BagsOfWords) -> tuple[Sparse, Sparse]:
    idf = compute_idf(bags.sources, bags.targets)

    def weighted(counts: Sparse) -> Sparse:
        return build_in_row_blocks(
            lambda rows: tf_idf(counts[rows].astype(float), idf), counts.shape[0]
        )

    return weighted(bags.sources), weighted(bags.targets)


class SoftCosine(Similarity):
    """The soft cosine of raw counts, in which similar terms partly match. It equals gensim's."""

    def __init__(self, project: Project, bags: BagsOfWords, term_similarity: Sparse) -> None:
        super().__init__(project)
        self._term_similarity = term_similarity
        self._sources = self._normalise(bags.sources.astype(float))
        self._targets = self._normalise(bags.targets.astype(float))

    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        left, right = self._sources[sources], self._targets[targets]
        if len(sources) > len(targets):  # expanding is the costly step, so the fewer get it
            return np.asarray(left @ self._expand(right).T)
        return np.asarray(right @ self._expand(left).T).T

    def _expand(self, counts: Sparse) -> Floats:
        """Spread each text's weight to the terms that are similar to its own."""
        return (counts @ self._term_similarity).toarray()

    def _normalise(self, counts: Sparse) -> Sparse:
        def squares(rows: slice) -> Floats:
            return np.asarray((counts[rows] * self._expand(counts[rows])).sum(axis=1))

        lengths = np.sqrt(
            np.concatenate(thread_map(squares, slices(counts.shape[0], _ROWS_AT_ONCE)))
        )
        return divide_rows(counts, lengths)


def term_similarity_matrix(vectors: Floats) -> Sparse:
    """Return the squared cosines of near terms. A term without a vector matches only itself.

    As in gensim, terms choose in turn among their nearest, up to `NEIGHBOURS` partners each.
    """
    size = len(vectors)
    if not size:
        return sparse.csr_array((0, 0))
    neighbours, cosines = _nearest_terms(unit_rows(vectors))
    chosen, room = np.zeros(neighbours.shape, bool), np.full(size, NEIGHBOURS)
    for term in range(size):
        near = neighbours[term, : room[term]]
        is_partner = (chosen[near] & (neighbours[near] == term)).any(axis=1)
        is_new = (cosines[term, : len(near)] > 0) & (room[near] > 0) & ~is_partner
        chosen[term, : len(near)] = is_new
        room[near[is_new]] -= 1
        room[term] -= is_new.sum()
    half = Pairs(chosen.nonzero()[0], neighbours[chosen]).to_matrix(
        cosines[chosen] ** 2, (size, size)
    )
    return sparse.csr_array(half + half.T + sparse.eye_array(size))


def _nearest_terms(units: Floats) -> tuple[Indices, Floats]:
    """Return each term's nearest others, the nearest first, and their cosines."""
    near, cosines = find_nearest_rows(units, np.arange(len(units)), NEIGHBOURS)
    order = np.argsort(-cosines)
    return np.take_along_axis(near, order, 1), np.take_along_axis(cosines, order, 1)
