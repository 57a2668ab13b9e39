"""Word Mover's Distance d between texts, as the similarity 1 / (1 + d). Its values are gensim's.

Distances between terms are a metric, so weight that both texts have on a term can stay where it is.
Cancelling it first makes the transport problems smaller, and their lower bounds much tighter.
"""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, unit_rows
from tracemend.core.extras import optional
from tracemend.core.options import Per
from tracemend.core.pairs import Pairs
from tracemend.models.project import Project
from tracemend.models.similarity.base import STEPS, Similarity
from tracemend.text.bags import Bags, distributions

_NEGLIGIBLE = 1e-12
_MOST_PIVOTS = 100_000_000  # POT's own limit would stop short of the optimum for long texts


class Text(NamedTuple):
    terms: Indices
    shares: Floats


@dataclass(frozen=True, eq=False)
class Transport:
    supply: Floats
    demand: Floats
    costs: Floats  # a row for each supply, a column for each demand

    def lower_bound(self) -> float:
        """The value of a feasible dual solution, found greedily from either side."""
        if not self.costs.size:
            return 0
        sides = (self.supply, self.demand, self.costs), (self.demand, self.supply, self.costs.T)
        bounds = []
        for first, second, costs in sides:
            prices = costs.min(axis=1)
            bounds.append(first @ prices + second @ (costs - prices[:, None]).min(axis=0))
        return float(max(bounds))

    def distance(self) -> float:
        if not self.costs.size:
            return 0
        costs = np.ascontiguousarray(self.costs)
        plan = optional("ot").emd(
            self.supply, self.demand, costs, _MOST_PIVOTS, center_dual=False, check_marginals=False
        )
        return float(np.vdot(plan, costs))


class WordMovers(Similarity):
    def __init__(self, project: Project, bags: Bags, vectors: Floats) -> None:
        super().__init__(project)
        known = np.flatnonzero(vectors.any(axis=1))  # other terms are left out of the texts
        self._units = unit_rows(vectors[known].astype(float))
        self._sources = distributions(bags.sources[:, known])
        self._targets = distributions(bags.targets[:, known])
        self._solved: dict[tuple[int, int], int] = {}  # the scores of shortlisted pairs

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        return self.score(Pairs.grid(sources, targets)).reshape(len(sources), len(targets))

    def score(self, pairs: Pairs) -> Floats:
        indices = zip(pairs.sources.tolist(), pairs.targets.tolist(), strict=True)
        steps = (self._solved.get(pair) or self._solve(*pair) for pair in indices)
        return np.fromiter(steps, np.float64) / STEPS

    def _solve(self, source: int, target: int) -> int:
        left, right = _text(self._sources, source), _text(self._targets, target)
        if not (len(left.terms) and len(right.terms)):
            return 0
        rows, supply, columns, demand = _surpluses(left, right)
        costs = _distances(self._units[left.terms[rows]], self._units[right.terms[columns]])
        return _steps(Transport(supply, demand, costs).distance())

    def _best(self, own: Indices, others: int, count: int, per: Per) -> Indices:
        sides = self._sources, self._targets
        queries, texts = sides if per == "source" else sides[::-1]
        best = []
        for query in own.tolist():
            for other, steps in islice(self._by_nearness(_text(queries, query), texts), count):
                self._solved[(query, other) if per == "source" else (other, query)] = steps
                best.append(other)
        return np.reshape(best, (len(own), count))

    def _by_nearness(self, query: Text, texts: Sparse) -> Iterator[tuple[int, int]]:
        """Each text's row and score, the best first.

        The text at the head of the queue gets a tighter bound, and next time its distance. So a
        text is solved only when no bound can keep it behind the others.
        """
        if not len(query.terms):
            yield from enumerate([0] * texts.shape[0])
            return
        costs = _distances(self._units[query.terms], self._units)

        def refinements(row: int) -> Iterator[float]:
            text = _text(texts, row)
            if len(text.terms):
                rows, supply, columns, demand = _surpluses(query, text)
                transport = Transport(supply, demand, costs[:, text.terms[columns]][rows])
                yield transport.lower_bound()
                yield transport.distance()

        bounds = _rough_bounds(query, texts, costs).tolist()
        queue = [(-_steps(bound), row, refinements(row)) for row, bound in enumerate(bounds)]
        heapq.heapify(queue)
        while queue:
            negated, row, remaining = heapq.heappop(queue)
            if (distance := next(remaining, None)) is None:
                yield row, -negated
            else:
                heapq.heappush(queue, (-_steps(distance), row, remaining))


def _steps(distance: float) -> int:
    return round(STEPS / (1 + distance))


def _rough_bounds(query: Text, texts: Sparse, costs: Floats) -> Floats:
    """For all texts at once: a surplus travels at least to the query's nearest other term."""
    terms, shares = query
    to_others = costs.copy()
    to_others[np.arange(len(terms)), terms] = 2  # no two unit vectors are further apart
    held = np.zeros(texts.shape[1])
    held[terms] = shares
    surplus = texts.copy()
    surplus.data = np.maximum(texts.data - held[texts.indices], 0)
    return np.where(np.diff(texts.indptr), surplus @ to_others.min(axis=0), np.inf)


def _surpluses(left: Text, right: Text) -> tuple[Mask, Floats, Mask, Floats]:
    """For each text: which of its terms weigh more than in the other, and by how much."""
    _, at_left, at_right = np.intersect1d(left.terms, right.terms, True, return_indices=True)
    supply, demand = left.shares.copy(), right.shares.copy()
    supply[at_left] -= right.shares[at_right]
    demand[at_right] -= left.shares[at_left]
    rows, columns = supply > _NEGLIGIBLE, demand > _NEGLIGIBLE
    return rows, supply[rows], columns, demand[columns]


def _text(texts: Sparse, row: int) -> Text:
    span = slice(texts.indptr[row], texts.indptr[row + 1])
    return Text(texts.indices[span], texts.data[span])


def _distances(left: Floats, right: Floats) -> Floats:
    """Between unit vectors."""
    return np.sqrt(np.maximum(2 - 2 * (left @ right.T), 0))
