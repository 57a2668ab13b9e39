"""Word Mover's Distance d between texts, as the similarity 1 / (1 + d). Its values are gensim's.

Distances between terms are a metric, so weight that both texts have on a term can stay where it is.
Cancelling it first makes the transport problems smaller, and their lower bounds much tighter.
"""

import heapq
from collections.abc import Callable
from functools import partial

import numpy as np

from tracemend.core.arrays import Floats, Indices, unit_rows
from tracemend.core.extras import optional
from tracemend.core.options import Per
from tracemend.core.pairs import Pairs
from tracemend.models.project import Project
from tracemend.models.similarity.base import STEPS, Similarity, in_steps
from tracemend.models.similarity.wmd_bounds import Bounds, Text, least_costs, surpluses
from tracemend.text.bags import Bags, distributions

_MOST_PIVOTS = 100_000_000  # POT's own limit would stop short of the optimum for long texts
_CELLS_AT_ONCE = 1 << 18  # of the cost matrices that are bounded together


class WordMovers(Similarity):
    _searched_at_once = 16  # they share many terms, and one pass over all the vectors

    def __init__(self, project: Project, bags: Bags, vectors: Floats) -> None:
        super().__init__(project)
        known = np.flatnonzero(vectors.any(axis=1))  # other terms are left out of the texts
        self._units = unit_rows(vectors[known].astype(float))
        self._rough_units = self._units.astype(np.float32)
        self._sources = distributions(bags.sources[:, known])
        self._targets = distributions(bags.targets[:, known])
        self._solved: dict[tuple[int, int], int] = {}  # the scores of shortlisted pairs

    def grid(self, sources: Indices, targets: Indices) -> Floats:
        return self.score(Pairs.grid(sources, targets)).reshape(len(sources), len(targets))

    def score(self, pairs: Pairs) -> Floats:
        steps = map(self._steps, zip(pairs.sources.tolist(), pairs.targets.tolist(), strict=True))
        return np.fromiter(steps, np.float64) / STEPS

    def _steps(self, pair: tuple[int, int]) -> int:
        if pair in self._solved:
            return self._solved[pair]
        left, right = Text.at(self._sources, pair[0]), Text.at(self._targets, pair[1])
        if not (len(left.terms) and len(right.terms)):
            return 0
        return _steps_at(distance(left, right, self._units))

    def _best(self, own: Indices, others: int, count: int, per: Per) -> Indices:
        sides = self._sources, self._targets
        queries, texts = sides if per == "source" else sides[::-1]

        def pair(query: int, other: int) -> tuple[int, int]:
            return (query, other) if per == "source" else (other, query)

        def steps(query: int, other: int) -> int:
            return self._steps(pair(query, other))

        best = np.tile(np.arange(count), (len(own), 1))  # for a query without terms, all are equal
        terms = np.unique(queries[own].indices)
        costs = least_costs(self._rough_units, terms)
        for at, row in enumerate(own.tolist()):
            if len((query := Text.at(queries, row)).terms):
                bounds = Bounds(query, texts, costs[np.searchsorted(terms, query.terms)])
                cells = len(query.terms) * np.diff(texts.indptr)
                found = _nearest(bounds, cells, partial(steps, row), count)
                self._solved |= {pair(row, other): score for other, score in found.items()}
                best[at] = list(found)
        return best


def _nearest(
    bounds: Bounds, cells: Indices, steps: Callable[[int], int], count: int
) -> dict[int, int]:
    """The `count` best texts with their scores, the best first.

    The text at the head of the queue gets a better bound each time, and at last its score. So a
    text is solved only when no bound can keep it behind the others.
    """
    ceilings = in_steps(1 / (1 + bounds.rough()))
    waiting = np.argsort(-ceilings, kind="stable")
    queue: list[tuple[int, int, str]] = []  # a ceiling or score, negated; the text; which it is
    found: dict[int, int] = {}
    while len(found) < count:
        if len(waiting) and (not queue or ceilings[waiting[0]] >= -queue[0][0]):
            size = 1 + np.searchsorted(cells[waiting].cumsum(), _CELLS_AT_ONCE)
            rows, waiting = waiting[:size], waiting[size:]
            if len(filled := rows[cells[rows] > 0]):
                tight = in_steps(1 / (1 + bounds.tight(filled)))
                ceilings[filled] = np.minimum(ceilings[filled], tight)
            for row, ceiling in zip(rows.tolist(), ceilings[rows].tolist(), strict=True):
                heapq.heappush(queue, (-ceiling, row, "tight" if cells[row] else "score"))
            continue
        match heapq.heappop(queue):
            case _, row, "tight":
                heapq.heappush(queue, (-_steps_at(bounds.close(row)), row, "close"))
            case _, row, "close":
                heapq.heappush(queue, (-steps(row), row, "score"))
            case negated, row, _:
                found[row] = -negated
    return found


def _steps_at(distance: float) -> int:
    return round(STEPS / (1 + distance))


def distance(left: Text, right: Text, units: Floats) -> float:
    rows, supply, columns, demand = surpluses(left, right)
    if not (len(supply) and len(demand)):
        return 0
    cosines = units[left.terms[rows]] @ units[right.terms[columns]].T
    costs = np.sqrt(np.maximum(2 - 2 * cosines, 0))
    plan = optional("ot").emd(
        supply, demand, costs, _MOST_PIVOTS, center_dual=False, check_marginals=False
    )
    return float(np.vdot(plan, costs))
