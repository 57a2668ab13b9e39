"""Lower bounds on the Word Mover's Distance from one text to many, in single precision."""

from typing import NamedTuple

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, Sparse
from tracemend.core.matrices import filled, rows_of_entries

_NEGLIGIBLE = 1e-12
_BLUR, _SCALINGS = 0.02, 12  # Sinkhorn's; they decide only how close its bound is
_ROUNDING = 1e-4  # more than single precision loses in a product of unit vectors, or in a sum
_BARRED = np.float32(8)  # a cost that never decides a price, as no distance is above 2


class Text(NamedTuple):
    terms: Indices
    shares: Floats

    @classmethod
    def at(cls, texts: Sparse, row: int) -> "Text":
        span = slice(texts.indptr[row], texts.indptr[row + 1])
        return cls(texts.indices[span], texts.data[span])


def surpluses(left: Text, right: Text) -> tuple[Mask, Floats, Mask, Floats]:
    """For each text: which of its terms weigh more than in the other, and by how much."""
    _, at_left, at_right = np.intersect1d(left.terms, right.terms, True, return_indices=True)
    supply, demand = left.shares.copy(), right.shares.copy()
    supply[at_left] -= right.shares[at_right]
    demand[at_right] -= left.shares[at_left]
    rows, columns = supply > _NEGLIGIBLE, demand > _NEGLIGIBLE
    return rows, supply[rows], columns, demand[columns]


def least_costs(units: Floats, terms: Indices) -> Floats:
    """From these terms (rows) to all: their distances, or a little less."""
    squares = (-2 * units[terms]) @ units.T
    squares += 2 - _ROUNDING
    return np.asarray(np.sqrt(np.maximum(squares, 0, out=squares), out=squares))


class Bounds:
    """For a query that has terms, given their `least_costs`."""

    def __init__(self, query: Text, texts: Sparse, costs: Floats) -> None:
        self._query, self._texts, self._costs = query, texts, costs
        self._held, self._places = np.zeros(texts.shape[1]), np.full(texts.shape[1], -1)
        self._held[query.terms], self._places[query.terms] = query.shares, range(len(costs))
        costs[np.arange(len(costs)), query.terms] = 2  # no weight moves from a term to itself

    def rough(self) -> Floats:
        """For all texts: a surplus travels at least to the query's nearest other term."""
        texts = self._texts
        surplus = np.maximum(texts.data - self._held[texts.indices], 0)
        travelled = filled(texts, surplus)
        return np.where(np.diff(texts.indptr), travelled @ self._costs.min(axis=0), np.inf)

    def tight(self, rows: Indices) -> Floats:
        """For texts that have terms: the value of a feasible dual solution, found greedily from
        either side. The texts' cost matrices stand side by side, with a column for each term."""
        texts = self._texts[rows]
        starts, sizes = texts.indptr[:-1], np.diff(texts.indptr)
        places, owners = self._places[texts.indices], rows_of_entries(texts)
        supply, shared = np.repeat(self._query.shares[:, None], len(rows), axis=1), places >= 0
        supply[places[shared], owners[shared]] -= texts.data[shared]
        supply = np.maximum(supply, 0)
        demand = np.maximum(texts.data - self._held[texts.indices], 0)
        costs = self._costs.take(texts.indices, axis=1)
        costs += np.repeat(_BARRED * (supply == 0), sizes, axis=1)
        costs += _BARRED * (demand == 0)

        def value(of_supply: Floats, of_demand: Floats) -> Floats:
            paid = np.add.reduceat(demand * of_demand, starts)
            return np.asarray((supply * of_supply).sum(axis=0) + paid)

        prices = np.minimum.reduceat(costs, starts, axis=1) * (supply > 0)
        forth = value(prices, (costs - np.repeat(prices, sizes, axis=1)).min(axis=0))
        prices = costs.min(axis=0) * (demand > 0)
        back = value(np.minimum.reduceat(costs - prices, starts, axis=1), prices)
        return np.maximum(np.maximum(forth, back) - _ROUNDING, 0)

    def close(self, row: int) -> float:
        """For one text: Sinkhorn's scaling finds nearly the best prices, then made feasible."""
        text = Text.at(self._texts, row)
        rows, supply, columns, demand = surpluses(self._query, text)
        if not (len(supply) and len(demand)):
            return 0
        costs = self._costs.take(text.terms[columns], axis=1)[rows].astype(float)
        kernel, scales = np.exp(costs / -_BLUR), supply
        for _ in range(_SCALINGS):
            scales = supply / (kernel @ (demand / (scales @ kernel)))
        of_demand = (costs - _BLUR * np.log(scales)[:, None]).min(axis=0)
        return max(float(supply @ (costs - of_demand).min(axis=1) + demand @ of_demand), 0)
