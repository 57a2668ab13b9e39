"""What is claimed at every threshold: the precision-recall and ROC curves, and their areas."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask


@dataclass(frozen=True, eq=False)
class Curve:
    """A point for each distinct score, from the highest down. Equal scores enter together.

    The totals may count pairs that were never scored. Those rank last, and are never claimed.
    """

    thresholds: Floats
    hits: Floats  # links that score at least the threshold
    claims: Floats  # all pairs that do
    links: float
    non_links: float

    @classmethod
    def of(cls, scores: Floats, truths: Mask, links: float | None = None) -> Self:
        thresholds, steps = score_steps(scores)
        return cls.of_steps(thresholds, steps, truths, np.ones(len(scores)), links)

    @classmethod
    def of_steps(
        cls,
        thresholds: Floats,
        steps: Indices,
        truths: Mask,
        weights: Floats,
        links: float | None = None,
        non_links: float | None = None,
    ) -> Self:
        """From `score_steps`, so that many weightings of the same pairs share one sort."""
        hits = np.bincount(steps[truths], weights[truths], len(thresholds)).cumsum()
        claims = np.bincount(steps, weights, len(thresholds)).cumsum()
        found, scored = hits.max(initial=0), claims.max(initial=0)
        links = found if links is None else links
        non_links = scored - found if non_links is None else non_links
        return cls(thresholds, hits, claims, float(links), float(non_links))

    @property
    def precision(self) -> Floats:
        return share(self.hits, self.claims)

    @property
    def recall(self) -> Floats:
        return share(self.hits, self.links)

    @property
    def false_positive_rate(self) -> Floats:
        return share(self.claims - self.hits, self.non_links)

    @property
    def pr_area(self) -> float:
        """Average precision: the precision at each link, and 0 for one that was not scored."""
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    @property
    def pr_trapezoid(self) -> float:
        """TraceXplainer's AUC. It joins points by straight lines, which flatters tied scores."""
        return float(np.trapezoid(np.r_[1, self.precision], np.r_[0, self.recall]))

    @property
    def roc_area(self) -> float:
        """The chance that a link outscores a non-link. It is NaN unless there are both."""
        if not (self.links and self.non_links):
            return np.nan
        rates = np.r_[0, self.false_positive_rate, 1]
        return float(np.trapezoid(np.r_[0, self.recall, 1], rates))

    def f_scores(self, beta: float = 1) -> Floats:
        return f_score(self.hits, self.claims, self.links, beta)

    def thinned(self, points: int = 200) -> Self:
        """For a chart: at most so many points, evenly spaced along the precision-recall curve."""
        if len(self.thresholds) <= points:
            return self
        path = np.r_[0, (np.diff(self.recall) + np.abs(np.diff(self.precision))).cumsum()]
        marks = np.searchsorted(path, np.linspace(0, path[-1], points - 1))
        at = np.unique(np.r_[marks, len(path) - 1])
        return type(self)(
            self.thresholds[at], self.hits[at], self.claims[at], self.links, self.non_links
        )


def score_steps(scores: Floats) -> tuple[Floats, Indices]:
    """The distinct scores from the highest down, and each score's place among them."""
    negated, steps = np.unique(-scores, return_inverse=True)
    return -negated, steps


def turning_steps(scores: Floats, truths: Mask) -> tuple[Floats, Indices]:
    """As `score_steps`, with each run of non-links as one step. The curves keep their shape."""
    thresholds, steps = score_steps(scores)
    has_link = np.bincount(steps[truths], minlength=len(thresholds)) > 0
    ends_run = has_link | np.r_[has_link, True][1:]
    return thresholds[ends_run], (ends_run.cumsum() - ends_run)[steps]


def f_score(hits: Floats | float, claims: Floats | float, links: float, beta: float = 1) -> Floats:
    """The weighted harmonic mean in which recall counts `beta` times as much as precision."""
    return share((1 + beta**2) * hits, beta**2 * links + claims)


def share(part: Floats | float, whole: Floats | float) -> Floats:
    """0 where the whole is."""
    return np.asarray(part / np.where(whole, whole, 1))
