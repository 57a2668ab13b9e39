"""Word Mover's Distance d between texts, as the similarity 1 / (1 + d). Its values are gensim's.

Distances between terms are a metric, so weight that both texts have on a term can stay where it is.
Cancelling it first makes the transport problems smaller, and their lower bounds much tighter.
"""

import heapq
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, unit_rows
from tracemend.core.errors import import_optional
from tracemend.core.linalg import row_indices, with_data
from tracemend.core.options import Side
from tracemend.core.pairs import Pairs
from tracemend.models.base import Project
from tracemend.models.similarity.base import SCORE_SCALE, Similarity, quantise
from tracemend.text.term_matrix import BagsOfWords, term_distributions

_NEGLIGIBLE = 1e-12
_BLUR, _SCALINGS = 0.02, 12  # Sinkhorn's; they decide only how close its bound is
_ROUNDING = 1e-4  # more than single precision loses in a product of unit vectors, or in a sum
_PROHIBITIVE_COST = np.float32(8)  # a cost that never decides a price, as no distance is above 2

_MAX_PIVOTS = 100_000_000  # POT's own limit would stop short of the optimum for long texts
_CELLS_AT_ONCE = 1 << 18  # of the cost matrices that are bounded together


class TermDistribution(NamedTuple):
    """A text's terms, and each one's share of its weight."""

    terms: Indices
    shares: Floats

    @classmethod
    def from_row(cls, texts: Sparse, row: int) -> "TermDistribution":
        span = slice(texts.indptr[row], texts.indptr[row + 1])
        return cls(texts.indices[span], texts.data[span])


class WordMovers(Similarity):
    """The WMD similarity. Its search solves only the pairs that lower bounds cannot rule out."""

    _searched_at_once = 16  # they share many terms, and one pass over all the vectors

    def __init__(self, project: Project, bags: BagsOfWords, vectors: Floats) -> None:
        super().__init__(project)
        known = np.flatnonzero(vectors.any(axis=1))  # other terms are left out of the texts
        self._units = unit_rows(vectors[known].astype(float))
        self._rough_units = self._units.astype(np.float32)
        self._sources = term_distributions(bags.sources[:, known])
        self._targets = term_distributions(bags.targets[:, known])
        self._solved: dict[tuple[int, int], int] = {}  # the scores of the pairs that a search found

    def score_grid(self, sources: Indices, targets: Indices) -> Floats:
        return self.score(Pairs.grid(sources, targets)).reshape(len(sources), len(targets))

    def score(self, pairs: Pairs) -> Floats:
        scores = map(
            self._quantised_score, zip(pairs.sources.tolist(), pairs.targets.tolist(), strict=True)
        )
        return np.fromiter(scores, np.float64) / SCORE_SCALE

    def _quantised_score(self, pair: tuple[int, int]) -> int:
        if pair in self._solved:
            return self._solved[pair]
        left = TermDistribution.from_row(self._sources, pair[0])
        right = TermDistribution.from_row(self._targets, pair[1])
        if not (len(left.terms) and len(right.terms)):
            return 0
        return _quantise_distance(distance(left, right, self._units))

    def _top_indices(self, own: Indices, others: int, count: int, per: Side) -> Indices:
        sides = self._sources, self._targets
        queries, texts = sides if per == "source" else sides[::-1]

        def pair(query: int, other: int) -> tuple[int, int]:
            return (query, other) if per == "source" else (other, query)

        def score_pair(query: int, other: int) -> int:
            return self._quantised_score(pair(query, other))

        best = np.tile(np.arange(count), (len(own), 1))  # for a query without terms, all are equal
        terms = np.unique(queries[own].indices)
        costs = lower_bound_costs(self._rough_units, terms)
        for at, row in enumerate(own.tolist()):
            if len((query := TermDistribution.from_row(queries, row)).terms):
                bounds = LowerBounds(query, texts, costs[np.searchsorted(terms, query.terms)])
                cells = len(query.terms) * np.diff(texts.indptr)
                found = _search_nearest(bounds, cells, partial(score_pair, row), count)
                self._solved |= {pair(row, other): score for other, score in found.items()}
                best[at] = list(found)
        return best


def distance(left: TermDistribution, right: TermDistribution, units: Floats) -> float:
    """Return the exact Word Mover's Distance."""
    rows, supply, columns, demand = surpluses(left, right)
    if not (len(supply) and len(demand)):
        return 0
    cosines = units[left.terms[rows]] @ units[right.terms[columns]].T
    costs = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    plan = import_optional("ot").emd(
        supply, demand, costs, _MAX_PIVOTS, center_dual=False, check_marginals=False
    )
    return float(np.vdot(plan, costs))


def surpluses(left: TermDistribution, right: TermDistribution) -> tuple[Mask, Floats, Mask, Floats]:
    """Return, for each text, which terms weigh more than in the other text, and by how much."""
    _, at_left, at_right = np.intersect1d(left.terms, right.terms, True, return_indices=True)
    supply, demand = left.shares.copy(), right.shares.copy()
    supply[at_left] -= right.shares[at_right]
    demand[at_right] -= left.shares[at_left]
    rows, columns = supply > _NEGLIGIBLE, demand > _NEGLIGIBLE
    return rows, supply[rows], columns, demand[columns]


def lower_bound_costs(units: Floats, terms: Indices) -> Floats:
    """Return the distances from these terms (rows) to all terms, or a little less."""
    squares = (-2 * units[terms]) @ units.T
    squares += 2 - _ROUNDING
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


class LowerBounds:
    """Lower bounds on the distance from a non-empty query to many texts, in single precision."""

    def __init__(self, query: TermDistribution, texts: Sparse, costs: Floats) -> None:
        self._query, self._texts, self._costs = query, texts, costs
        self._query_shares, self._places = np.zeros(texts.shape[1]), np.full(texts.shape[1], -1)
        self._query_shares[query.terms], self._places[query.terms] = query.shares, range(len(costs))
        costs[np.arange(len(costs)), query.terms] = 2  # no weight moves from a term to itself

    def rough(self) -> Floats:
        """Bound all texts: a surplus travels at least to the query's nearest other term."""
        texts = self._texts
        surplus = np.maximum(texts.data - self._query_shares[texts.indices], 0)
        travelled = with_data(texts, surplus)
        return np.where(np.diff(texts.indptr), travelled @ self._costs.min(axis=0), np.inf)

    def tight(self, rows: Indices) -> Floats:
        """Bound non-empty texts by a feasible dual solution, found greedily from either side.

        The texts' cost matrices stand side by side, with a column for each term.
        """
        texts = self._texts[rows]
        starts, sizes = texts.indptr[:-1], np.diff(texts.indptr)
        places, owners = self._places[texts.indices], row_indices(texts)
        supply, shared = np.repeat(self._query.shares[:, None], len(rows), axis=1), places >= 0
        supply[places[shared], owners[shared]] -= texts.data[shared]
        supply = np.maximum(supply, 0)
        demand = np.maximum(texts.data - self._query_shares[texts.indices], 0)
        costs = self._costs.take(texts.indices, axis=1)
        costs += np.repeat(_PROHIBITIVE_COST * (supply == 0), sizes, axis=1)
        costs += _PROHIBITIVE_COST * (demand == 0)

        def value(supply_prices: Floats, demand_prices: Floats) -> Floats:
            paid = np.add.reduceat(demand * demand_prices, starts)
            return np.asarray((supply * supply_prices).sum(axis=0) + paid)

        prices = np.minimum.reduceat(costs, starts, axis=1) * (supply > 0)
        forth = value(prices, (costs - np.repeat(prices, sizes, axis=1)).min(axis=0))
        prices = costs.min(axis=0) * (demand > 0)
        back = value(np.minimum.reduceat(costs - prices, starts, axis=1), prices)
        return np.maximum(np.maximum(forth, back) - _ROUNDING, 0)

    def close(self, row: int) -> float:
        """Bound one text: Sinkhorn's scaling finds nearly the best prices, then made feasible."""
        text = TermDistribution.from_row(self._texts, row)
        rows, supply, columns, demand = surpluses(self._query, text)
        if not (len(supply) and len(demand)):
            return 0
        costs = self._costs.take(text.terms[columns], axis=1)[rows].astype(float)
        kernel, scales = np.exp(costs / -_BLUR), supply
        for _ in range(_SCALINGS):
            scales = supply / (kernel @ (demand / (scales @ kernel)))
        demand_prices = (costs - _BLUR * np.log(scales)[:, None]).min(axis=0)
        return max(float(supply @ (costs - demand_prices).min(axis=1) + demand @ demand_prices), 0)


def _search_nearest(
    bounds: LowerBounds, cells: Indices, score: Callable[[int], int], count: int
) -> dict[int, int]:
    """Return the `count` best texts with their scores, the best first.

    The text at the head of the queue gets a better bound each time, and at last its score. So a
    text is solved only when no bound can keep it behind the others.
    """
    ceilings = quantise(1 / (1 + bounds.rough()))
    waiting = np.argsort(-ceilings, kind="stable")
    queue: list[tuple[int, int, str]] = []  # a ceiling or score, negated; the text; which it is
    found: dict[int, int] = {}
    while len(found) < count:
        if len(waiting) and (not queue or ceilings[waiting[0]] >= -queue[0][0]):
            size = 1 + np.searchsorted(cells[waiting].cumsum(), _CELLS_AT_ONCE)
            rows, waiting = waiting[:size], waiting[size:]
            if len(filled := rows[cells[rows] > 0]):
                tight = quantise(1 / (1 + bounds.tight(filled)))
                ceilings[filled] = np.minimum(ceilings[filled], tight)
            for row, ceiling in zip(rows.tolist(), ceilings[rows].tolist(), strict=True):
                heapq.heappush(queue, (-ceiling, row, "tight" if cells[row] else "score"))
            continue
        match heapq.heappop(queue):
            case _, row, "tight":
                heapq.heappush(queue, (-_quantise_distance(bounds.close(row)), row, "close"))
            case _, row, "close":
                heapq.heappush(queue, (-score(row), row, "score"))
            case negated, row, _:
                found[row] = -negated
    return found


def _quantise_distance(distance: float) -> int:
    return round(SCORE_SCALE / (1 + distance))
