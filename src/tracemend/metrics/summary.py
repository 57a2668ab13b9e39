"""All the measures of one set of answers, for any weighting of its sources."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tracemend.core.arrays import Floats, Indices, Mask, rank_within
from tracemend.metrics.ranking import (
    Curve,
    LinkRanks,
    calibration_bins,
    calibration_error,
    f_score,
    merged_score_steps,
    safe_divide,
)

# MERGED:
# How far a figure could move, had the project been another sample of its kind.

BOOTSTRAP_DRAWS = 400
CONFIDENCE_LEVEL = 0.95


def bootstrap(
    measure: Callable[[Floats], ArrayLike], units: int, seed: int = 0, draws: int = BOOTSTRAP_DRAWS
) -> Floats:
    """The low and the high end of the percentile interval of each figure that `measure` gives.

    `measure` gets how often each unit was drawn. Let a unit be a source, not a pair: the pairs of
    one source are not independent. A draw in which a figure is NaN is left out of its interval.
    """
    rng = np.random.default_rng(seed)
    counts = (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(draws))
    figures = np.array([measure(drawn.astype(float)) for drawn in counts], float)
    undefined = np.isnan(figures).all(axis=0)
    ends = np.nanquantile(
        np.where(undefined, 0, figures), [0.5 - CONFIDENCE_LEVEL / 2, 0.5 + CONFIDENCE_LEVEL / 2], 0
    )
    return np.where(undefined, np.nan, ends)


# MERGED:
# All the measures of one set of answers, for any weighting of its sources.

MetricValues = dict[str, float]


@dataclass(frozen=True, eq=False)
class Predictions:
    """What a model said about the sources that it was asked about, numbered from 0."""

    sources: Indices  # by pair that was scored
    scores: Floats
    predicted: Mask
    truths: Mask
    links: Indices  # by source, scored or not
    non_links: Indices  # likewise

    @classmethod
    def concat(cls, parts: Sequence["Predictions"]) -> Self:
        starts = np.cumsum([0, *(len(part.links) for part in parts)])
        sources = [part.sources + start for part, start in zip(parts, starts, strict=False)]
        others = ([getattr(part, each.name) for part in parts] for each in fields(cls)[1:])
        return cls(np.concatenate(sources), *map(np.concatenate, others))


class Scorecard:
    """Sorts once, so that each of a bootstrap's draws is a few sums."""

    def __init__(self, answers: Predictions, *, is_calibrated: bool = True) -> None:
        self.predictions, self.is_calibrated = answers, is_calibrated
        sources, scores, truths = answers.sources, answers.scores, answers.truths
        self._steps = merged_score_steps(scores, truths)
        self._first = np.flatnonzero(rank_within(sources, scores) == 0)
        self._hits, self._claims = (
            np.bincount(sources[which], minlength=len(answers.links))
            for which in (answers.predicted & truths, answers.predicted)
        )
        ranks = LinkRanks.from_scores(sources, scores, truths, answers.links)
        self._by_linked_source = {
            "MAP": ranks.average_precisions(),
            "MAP@3": ranks.average_precisions(3),
            "MRR": ranks.reciprocal_ranks(),
            "P@1": ranks.hits(1),
            "Hit@10": np.minimum(ranks.hits(10), 1),
        }
        self._as_in_paper = ranks.average_precisions_of_hits(3)

    def __len__(self) -> int:
        return len(self.predictions.links)

    def metrics(self, weights: Floats | None = None) -> MetricValues:
        """`weights` has how often each source counts."""
        weights = np.ones(len(self)) if weights is None else weights
        curve, linked = self.curve(weights), weights @ (self.predictions.links > 0)
        hits, claims = weights @ self._hits, weights @ self._claims
        figures: dict[str, Floats | float] = {
            "precision": safe_divide(hits, claims),
            "recall": safe_divide(hits, curve.links),
            "F1": f_score(hits, claims, curve.links),
            "F2": f_score(hits, claims, curve.links, 2),
            **_at_best(curve),
            **{
                name: safe_divide(weights @ own, linked)
                for name, own in self._by_linked_source.items()
            },
            "paper's MAP@3": safe_divide(weights @ self._as_in_paper, weights.sum()),
            "PR area": curve.pr_area,
            "ROC area": curve.roc_area,
            "ECE": calibration_error(*self._at_rank_1(weights)) if self.is_calibrated else np.nan,
        }
        return {name: float(value) for name, value in figures.items()}

    def curve(self, weights: Floats | None = None) -> Curve:
        answers, weights = self.predictions, np.ones(len(self)) if weights is None else weights
        totals = float(weights @ answers.links), float(weights @ answers.non_links)
        return Curve.from_steps(*self._steps, answers.truths, weights[answers.sources], *totals)

    def calibration(self) -> Floats | None:
        """The `calibration_bins` of each source's best pair, if scores are probabilities."""
        if not self.is_calibrated:
            return None
        return calibration_bins(*self._at_rank_1(np.ones(len(self))))

    def _at_rank_1(self, weights: Floats) -> tuple[Floats, Mask, Floats]:
        """Among all pairs, the mass of plain non-links would hide any error."""
        answers, first = self.predictions, self._first
        return answers.scores[first], answers.truths[first], weights[answers.sources[first]]


def estimate_intervals(
    cards: Sequence[Scorecard], seed: int
) -> dict[str, tuple[float, float, float]]:
    """Each measure's mean over the cards, and the low and high end of its interval."""
    ends = np.cumsum([len(card) for card in cards])

    def means(weights: Floats) -> Floats:
        shares = zip(cards, np.split(weights, ends[:-1]), strict=True)
        rows = [list(card.metrics(own).values()) for card, own in shares if own.any()]
        return np.asarray(np.mean(rows, axis=0))

    columns = np.vstack([means(np.ones(ends[-1])), bootstrap(means, ends[-1], seed)]).T
    return dict(zip(cards[0].metrics(), map(tuple, columns.tolist()), strict=True))


def _at_best(curve: Curve) -> MetricValues:
    """At the thresholds that suit these very pairs: one for F2, and F1's for the rest."""
    f1 = np.r_[0, curve.f_scores()]  # the first point is to claim nothing
    at = f1.argmax()
    return {
        "best threshold": np.r_[np.nan, curve.thresholds][at],
        "precision at best": np.r_[0, curve.precision][at],
        "recall at best": np.r_[0, curve.recall][at],
        "best F1": f1[at],
        "best F2": curve.f_scores(2).max(initial=0),
    }
