"""All the metrics of a set of predictions, with bootstrap confidence intervals."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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

CONFIDENCE_LEVEL = 0.95
_BOOTSTRAP_DRAWS = 400


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's predictions for the sources that it was tested on, which are numbered from 0."""

    sources: Indices  # this and the next three have a value for each scored pair
    scores: Floats
    predicted: Mask
    truths: Mask
    links: Indices  # how many each source has, scored or not
    non_links: Indices  # likewise

    @classmethod
    def concat(cls, parts: Sequence["Predictions"]) -> Self:
        starts = np.cumsum([0, *(len(part.links) for part in parts)])
        sources = [part.sources + start for part, start in zip(parts, starts, strict=False)]
        return cls(
            sources=np.concatenate(sources),
            scores=np.concatenate([part.scores for part in parts]),
            predicted=np.concatenate([part.predicted for part in parts]),
            truths=np.concatenate([part.truths for part in parts]),
            links=np.concatenate([part.links for part in parts]),
            non_links=np.concatenate([part.non_links for part in parts]),
        )


class Scorecard:
    """Computes metrics for any weighting of the sources. It sorts once, so each draw is cheap."""

    def __init__(self, predictions: Predictions, *, is_calibrated: bool = True) -> None:
        self.predictions, self.is_calibrated = predictions, is_calibrated
        sources, scores, truths = predictions.sources, predictions.scores, predictions.truths
        self._thresholds, self._steps = merged_score_steps(scores, truths)
        self._first = np.flatnonzero(rank_within(sources, scores) == 0)
        self._true_positives, self._predicted_positives = (
            np.bincount(sources[which], minlength=len(predictions.links))
            for which in (predictions.predicted & truths, predictions.predicted)
        )
        ranks = LinkRanks.from_scores(sources, scores, truths, predictions.links)
        self._by_source = {
            "MAP": ranks.average_precisions(),
            "MAP@3": ranks.average_precisions(3),
            "MRR": ranks.reciprocal_ranks(),
            "P@1": ranks.hits(1),
            "Hit@10": np.minimum(ranks.hits(10), 1),
        }
        self._paper_precisions = ranks.average_precisions_of_hits(3)

    def __len__(self) -> int:
        return len(self.predictions.links)

    def metrics(self, weights: Floats | None = None) -> dict[str, float]:
        """Return the metrics by name. `weights` says how often each source counts."""
        weights = np.ones(len(self)) if weights is None else weights
        curve, linked = self.curve(weights), weights @ (self.predictions.links > 0)
        correct, predicted = weights @ self._true_positives, weights @ self._predicted_positives
        values: dict[str, Floats | float] = {
            "precision": safe_divide(correct, predicted),
            "recall": safe_divide(correct, curve.links),
            "F1": f_score(correct, predicted, curve.links),
            "F2": f_score(correct, predicted, curve.links, 2),
            **_metrics_at_best_threshold(curve),
            **{name: safe_divide(weights @ own, linked) for name, own in self._by_source.items()},
            "paper's MAP@3": safe_divide(weights @ self._paper_precisions, weights.sum()),
            "PR area": curve.pr_area,
            "ROC area": curve.roc_area,
            "ECE": calibration_error(*self._at_rank_1(weights)) if self.is_calibrated else np.nan,
        }
        return {name: float(value) for name, value in values.items()}

    def curve(self, weights: Floats | None = None) -> Curve:
        predictions = self.predictions
        weights = np.ones(len(self)) if weights is None else weights
        return Curve.from_steps(
            self._thresholds,
            self._steps,
            predictions.truths,
            weights[predictions.sources],
            links=float(weights @ predictions.links),
            non_links=float(weights @ predictions.non_links),
        )

    def calibration(self) -> Floats | None:
        """Return the `calibration_bins` of each source's best pair, if scores are probabilities."""
        if not self.is_calibrated:
            return None
        return calibration_bins(*self._at_rank_1(np.ones(len(self))))

    def _at_rank_1(self, weights: Floats) -> tuple[Floats, Mask, Floats]:
        """Select each source's best pair. Among all pairs, easy non-links would hide any error."""
        pairs, first = self.predictions, self._first
        return pairs.scores[first], pairs.truths[first], weights[pairs.sources[first]]


def estimate_intervals(
    cards: Sequence[Scorecard], seed: int
) -> dict[str, tuple[float, float, float]]:
    """Return each metric's mean over the cards, and the low and high end of its interval."""
    ends = np.cumsum([len(card) for card in cards])

    def means(weights: Floats) -> Floats:
        card_weights = zip(cards, np.split(weights, ends[:-1]), strict=True)
        rows = [list(card.metrics(own).values()) for card, own in card_weights if own.any()]
        return np.asarray(np.mean(rows, axis=0))

    columns = np.vstack([means(np.ones(ends[-1])), bootstrap(means, ends[-1], seed)]).T
    return dict(zip(cards[0].metrics(), map(tuple, columns.tolist()), strict=True))


def bootstrap(
    measure: Callable[[Floats], ArrayLike], units: int, seed: int = 0, draws: int = _BOOTSTRAP_DRAWS
) -> Floats:
    """Return the low and high end of the percentile interval of each value that `measure` gives.

    `measure` gets how often each unit was drawn. Let a unit be a source, not a pair: the pairs of
    one source are not independent. A draw in which a value is NaN is left out of its interval.
    """
    rng = np.random.default_rng(seed)
    counts = (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(draws))
    values = np.array([measure(drawn.astype(float)) for drawn in counts], float)
    undefined = np.isnan(values).all(axis=0)
    quantiles = [0.5 - CONFIDENCE_LEVEL / 2, 0.5 + CONFIDENCE_LEVEL / 2]
    ends = np.nanquantile(np.where(undefined, 0, values), quantiles, 0)
    return np.where(undefined, np.nan, ends)


def _metrics_at_best_threshold(curve: Curve) -> dict[str, float]:
    """Return the metrics at the best threshold for these very pairs: F2's own, and else F1's."""
    f1 = np.r_[0, curve.f_scores()]  # the first point is to predict nothing
    at = f1.argmax()
    return {
        "best threshold": np.r_[np.nan, curve.thresholds][at],
        "precision at best": np.r_[0, curve.precision][at],
        "recall at best": np.r_[0, curve.recall][at],
        "best F1": f1[at],
        "best F2": curve.f_scores(2).max(initial=0),
    }
