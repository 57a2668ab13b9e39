"""Metrics of scored pairs: precision-recall and ROC curves, ranks of links, and calibration."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, rank_within

_CALIBRATION_BINS = 10


@dataclass(frozen=True, eq=False)
class Curve:
    """The precision-recall and ROC curves, with a point for each distinct score, highest first.

    The totals may count pairs that were never scored. Those rank last, and are never predicted.
    """

    thresholds: Floats
    true_positives: Floats  # links that score at least the threshold
    predicted_positives: Floats  # all pairs that do
    links: float
    non_links: float

    @classmethod
    def from_scores(cls, scores: Floats, truths: Mask, links: float | None = None) -> Self:
        thresholds, steps = score_steps(scores)
        return cls.from_steps(thresholds, steps, truths, np.ones(len(scores)), links)

    @classmethod
    def from_steps(
        cls,
        thresholds: Floats,
        steps: Indices,
        truths: Mask,
        weights: Floats,
        links: float | None = None,
        non_links: float | None = None,
    ) -> Self:
        """Build a curve from `score_steps`, so that many weightings of the pairs share one sort."""
        true_positives = np.bincount(steps[truths], weights[truths], len(thresholds)).cumsum()
        predicted_positives = np.bincount(steps, weights, len(thresholds)).cumsum()
        found, scored = true_positives.max(initial=0), predicted_positives.max(initial=0)
        return cls(
            thresholds=thresholds,
            true_positives=true_positives,
            predicted_positives=predicted_positives,
            links=float(found if links is None else links),
            non_links=float(scored - found if non_links is None else non_links),
        )

    @property
    def precision(self) -> Floats:
        return safe_divide(self.true_positives, self.predicted_positives)

    @property
    def recall(self) -> Floats:
        return safe_divide(self.true_positives, self.links)

    @property
    def false_positive_rate(self) -> Floats:
        return safe_divide(self.predicted_positives - self.true_positives, self.non_links)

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
        return f_score(self.true_positives, self.predicted_positives, self.links, beta)

    def downsample(self, points: int = 200) -> Self:
        """Keep at most `points` points, evenly spaced along the precision-recall curve."""
        if len(self.thresholds) <= points:
            return self
        path = np.r_[0, (np.diff(self.recall) + np.abs(np.diff(self.precision))).cumsum()]
        marks = np.searchsorted(path, np.linspace(0, path[-1], points - 1))
        at = np.unique(np.r_[marks, len(path) - 1])
        return replace(
            self,
            thresholds=self.thresholds[at],
            true_positives=self.true_positives[at],
            predicted_positives=self.predicted_positives[at],
        )


@dataclass(frozen=True, eq=False)
class LinkRanks:
    """The ranks of links among their source's targets.

    Each metric has a value for each source, which is 0 for one that has no link.
    """

    sources: Indices  # of each link that was scored
    ranks: Indices  # of the same links, from 1
    link_counts: Indices  # by source; a link that was not scored counts as missed

    @classmethod
    def from_scores(
        cls, sources: Indices, scores: Floats, truths: Mask, link_counts: Indices
    ) -> Self:
        """Rank each source's pairs by score. Equal scores keep their order."""
        ranks = rank_within(sources, scores)[truths] + 1
        return cls(sources=sources[truths], ranks=ranks, link_counts=link_counts)

    def hits(self, depth: int) -> Floats:
        """Count the links among the first `depth` targets."""
        return self._sum_by_source((self.ranks <= depth).astype(float))

    def reciprocal_ranks(self) -> Floats:
        return self._sum_by_source((self._link_positions() == 1) / self.ranks)

    def average_precisions(self, depth: float = np.inf) -> Floats:
        """Return average precision as trec_eval does: a link below `depth` counts as missed."""
        return safe_divide(self._precision_sums(depth), self.link_counts.astype(float))

    def average_precisions_of_hits(self, depth: int) -> Floats:
        """Return average precision as the DSSLink paper does: a link below `depth` is ignored."""
        return safe_divide(self._precision_sums(depth), self.hits(depth))

    def _precision_sums(self, depth: float) -> Floats:
        return self._sum_by_source((self.ranks <= depth) * self._link_positions() / self.ranks)

    def _link_positions(self) -> Indices:
        """Return each link's position among the links of its source, from 1."""
        return rank_within(self.sources, -self.ranks.astype(float)) + 1

    def _sum_by_source(self, values: Floats) -> Floats:
        return np.bincount(self.sources, values, len(self.link_counts)).astype(float)


def average_precisions(
    sources: Indices, scores: Floats, truths: Mask, link_counts: Indices
) -> Floats:
    """Return the average precision of each source that has a link. Their mean is MAP."""
    ranks = LinkRanks.from_scores(sources, scores, truths, link_counts)
    return ranks.average_precisions()[link_counts > 0]


def best_f1(scores: Floats, truths: Mask, links: int) -> float:
    """Return F1 at the threshold that is best for these very pairs."""
    return float(Curve.from_scores(scores, truths, links).f_scores().max(initial=0))


def f_score(
    true_positives: Floats | float,
    predicted_positives: Floats | float,
    links: float,
    beta: float = 1,
) -> Floats:
    """Return the F-score in which recall counts `beta` times as much as precision."""
    return safe_divide((1 + beta**2) * true_positives, beta**2 * links + predicted_positives)


def log_losses(scores: Floats, truths: Mask) -> Floats:
    """Return each pair's log loss, in nats."""
    return np.asarray(-np.log(np.clip(np.where(truths, scores, 1 - scores), 1e-4, 1)))


def calibration_error(scores: Floats, truths: Mask, weights: Floats | None = None) -> float:
    """Return the expected calibration error over bins of equal width."""
    sizes, expected, found = calibration_bins(scores, truths, weights)
    return float(safe_divide(np.abs(expected - found).sum(), sizes.sum()))


def calibration_bins(scores: Floats, truths: Mask, weights: Floats | None = None) -> Floats:
    """Return three rows with a column for each bin: its pairs, expected links and actual links."""
    bins = np.clip((scores * _CALIBRATION_BINS).astype(int), 0, _CALIBRATION_BINS - 1)
    weights = np.ones(len(scores)) if weights is None else weights
    sums = [np.bincount(bins, weights * each, _CALIBRATION_BINS) for each in (1, scores, truths)]
    return np.array(sums)


def score_steps(scores: Floats) -> tuple[Floats, Indices]:
    """Return the distinct scores from the highest down, and each score's index among them."""
    negated, steps = np.unique(-scores, return_inverse=True)
    return -negated, steps


def merged_score_steps(scores: Floats, truths: Mask) -> tuple[Floats, Indices]:
    """Return `score_steps` with each run of non-links as one step. The curves keep their shape."""
    thresholds, steps = score_steps(scores)
    has_link = np.bincount(steps[truths], minlength=len(thresholds)) > 0
    ends_run = has_link | np.r_[has_link, True][1:]
    return thresholds[ends_run], (ends_run.cumsum() - ends_run)[steps]


def safe_divide(part: Floats | float, whole: Floats | float) -> Floats:
    """Divide `part` by `whole`, or by 1 where `whole` is 0."""
    return np.asarray(part / np.where(whole, whole, 1))
