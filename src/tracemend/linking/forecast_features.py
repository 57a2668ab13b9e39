"""Describe how well each source's best targets fit it, as features for the forecast."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np

from tracemend.candidates import QUERY_TERMS
from tracemend.core.arrays import Floats, Indices, Sparse, logit, rank_within, slices
from tracemend.core.artifacts import IS_DECLINED, IS_DUPLICATE, IS_FIXED
from tracemend.core.linalg import (
    document_frequency,
    keep_top_k,
    l1_normalise,
    l2_normalise,
    pair_dots,
    top_k_entries,
)
from tracemend.core.pairs import Pairs
from tracemend.core.parallel import thread_map
from tracemend.models.base import Project, Scorer
from tracemend.models.evidence.document_features import neighbour_weights, order_as_read
from tracemend.text.term_matrix import tf_idf

SourceFeatures: TypeAlias = dict[str, Floats]

_SCORE_MARGIN = 1e-4  # beyond it, log-odds tell nothing more
_AVERAGED = 5  # of a source's best targets
_COSINE_FLOOR = 0.02
_NEIGHBOUR_DECAY = 2.5
_PRIOR_SOURCES = 3  # a pseudo-count, so that the best of a few sources does not stand out by chance
_MAX_POSTINGS, _SOURCES_AT_ONCE = 300, 256


@dataclass(frozen=True, eq=False)
class BestPartners:
    """A row for each artifact of one side, with its best partners in order and their scores."""

    partners: Indices  # 0 where there are no more, with a score of 0
    scores: Floats

    @classmethod
    def from_scores(cls, pairs: Pairs, scores: Floats, size: int, count: int) -> Self:
        """Keep the `count` best targets of each of `size` sources. Flip the pairs for targets."""
        ranks = rank_within(pairs.sources, scores)
        kept = ranks < count
        cells = pairs.sources[kept], ranks[kept]
        partners, best = np.zeros((size, count), np.int64), np.zeros((size, count))
        partners[cells], best[cells] = pairs.targets[kept], scores[kept]
        return cls(partners, best)

    @property
    def pairs(self) -> Pairs:
        return Pairs.grid(np.arange(len(self.partners)), self.partners)

    def to_shares(self, others: int) -> Sparse:
        """Return a matrix with a column for each of the `others`. Its rows sum to 1."""
        return l1_normalise(self.pairs.to_matrix(self.scores.ravel(), (len(self.scores), others)))


def describe_scores(targets: BestPartners) -> SourceFeatures:
    """Return the features that any kind of project has."""
    first, second = logit(targets.scores[:, :2].clip(_SCORE_MARGIN, 1 - _SCORE_MARGIN)).T
    return {"bias": np.ones(len(first)), "best score": first, "lead": first - second}


def describe_issues(project: Project) -> SourceFeatures:
    """Return how each issue was resolved."""
    ends = project.sources.table.select(fixed=IS_FIXED, dropped=IS_DECLINED | IS_DUPLICATE)
    return {name: ends[name].to_numpy().astype(float) for name in ends.columns}


def describe_documents(project: Project, model: Scorer, targets: BestPartners) -> SourceFeatures:
    """Return the signs that a source's best targets are its own, and not just the least bad.

    Scores alone cannot tell, since some target always comes first.
    """
    fields = project.fields
    best = BestPartners(targets.partners[:, :_AVERAGED], targets.scores[:, :_AVERAGED])
    weights = best.scores**2 / (np.sum(best.scores**2, axis=1, keepdims=True) + 1e-12)

    def average(values: Floats) -> Floats:
        return np.asarray(np.vecdot(values.reshape(weights.shape), weights))

    def find_cosines(pairs: Pairs) -> Floats:
        return np.asarray(pair_dots([fields.vectors["source"]], fields.vectors["target"], pairs)[0])

    cosines, highest = find_cosines(best.pairs), np.zeros(len(project.targets), np.float32)
    np.maximum.at(highest, project.candidates.targets, find_cosines(project.candidates))
    claim = average(cosines / (highest[best.pairs.targets] + _COSINE_FLOOR))
    standing = _standardise(average(logit(model.score(best.pairs))))
    vectors = tf_idf(fields.counts["source"], fields.idf)
    is_missing = fields.is_compound & (document_frequency(fields.counts["target"]) == 0)
    units, first_two = l2_normalise(fields.vectors["target"]), Pairs(*targets.partners[:, :2].T)
    neighbours = neighbour_weights(order_as_read(project.sources), _NEIGHBOUR_DECAY)
    return {
        "cosine": average(np.sqrt(cosines)),
        # A target that is more like another source probably belongs to that one.
        "claim": claim,
        "standing": standing,
        "neighbours' standing": neighbours @ (standing + _standardise(claim)),
        "nearest source": np.sqrt(_find_nearest_cosines(vectors)),
        "missing identifiers": (vectors * vectors) @ is_missing,
        "likeness of the first two": pair_dots([units], units, first_two)[0]
        * (best.scores[:, 1] > 0),
    }


def _standardise(values: Floats) -> Floats:
    """Return standard scores, which are shrunk where the values are few."""
    shrinkage = len(values) / (len(values) + _PRIOR_SOURCES)
    return np.asarray(shrinkage * (values - values.mean()) / (values.std() + 1e-6))


def _find_nearest_cosines(vectors: Sparse) -> Floats:
    """Return each row's highest cosine with another, in time that grows with the rows alone."""
    queries = keep_top_k(vectors, QUERY_TERMS)
    postings = keep_top_k(vectors.T.tocsr(), _MAX_POSTINGS)

    def search(block: slice) -> Floats:
        rows, cosines = top_k_entries(queries[block] @ postings, 2)
        is_other = rows != np.arange(block.start, block.stop)[:, None]
        return np.asarray((cosines * is_other).max(axis=1))

    return np.concatenate(thread_map(search, slices(vectors.shape[0], _SOURCES_AT_ONCE)))
