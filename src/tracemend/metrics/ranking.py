"""What is claimed at every threshold: the precision-recall and ROC curves, and their areas."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, rank_within

# MERGED:
# What is claimed at every threshold: the precision-recall and ROC curves, and their areas.


@dataclass(frozen=True, eq=False)
class Curve:
    """A point for each distinct score, from the highest down. Equal scores enter together.

    The totals may count pairs that were never scored. Those rank last, and are never claimed.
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
        """From `score_steps`, so that many weightings of the same pairs share one sort."""
        hits = np.bincount(steps[truths], weights[truths], len(thresholds)).cumsum()
        claims = np.bincount(steps, weights, len(thresholds)).cumsum()
        found, scored = hits.max(initial=0), claims.max(initial=0)
        links = found if links is None else links
        non_links = scored - found if non_links is None else non_links
        return cls(thresholds, hits, claims, float(links), float(non_links))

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
        """For a chart: at most so many points, evenly spaced along the precision-recall curve."""
        if len(self.thresholds) <= points:
            return self
        path = np.r_[0, (np.diff(self.recall) + np.abs(np.diff(self.precision))).cumsum()]
        marks = np.searchsorted(path, np.linspace(0, path[-1], points - 1))
        at = np.unique(np.r_[marks, len(path) - 1])
        return type(self)(
            self.thresholds[at],
            self.true_positives[at],
            self.predicted_positives[at],
            self.links,
            self.non_links,
        )


def score_steps(scores: Floats) -> tuple[Floats, Indices]:
    """The distinct scores from the highest down, and each score's place among them."""
    negated, steps = np.unique(-scores, return_inverse=True)
    return -negated, steps


def merged_score_steps(scores: Floats, truths: Mask) -> tuple[Floats, Indices]:
    """As `score_steps`, with each run of non-links as one step. The curves keep their shape."""
    thresholds, steps = score_steps(scores)
    has_link = np.bincount(steps[truths], minlength=len(thresholds)) > 0
    ends_run = has_link | np.r_[has_link, True][1:]
    return thresholds[ends_run], (ends_run.cumsum() - ends_run)[steps]


def f_score(
    true_positives: Floats | float,
    predicted_positives: Floats | float,
    links: float,
    beta: float = 1,
) -> Floats:
    """The weighted harmonic mean in which recall counts `beta` times as much as precision."""
    return safe_divide((1 + beta**2) * true_positives, beta**2 * links + predicted_positives)


def safe_divide(part: Floats | float, whole: Floats | float) -> Floats:
    """0 where the whole is."""
    return np.asarray(part / np.where(whole, whole, 1))


# MERGED:
# Where a source's links stand among its targets.


@dataclass(frozen=True, eq=False)
class LinkRanks:
    """Each measure has a value for each source, and 0 for one that has no link."""

    sources: Indices  # by link that was scored
    ranks: Indices  # likewise, from 1
    link_counts: Indices  # by source; a link that was not scored counts as missed

    @classmethod
    def from_scores(
        cls, sources: Indices, scores: Floats, truths: Mask, link_counts: Indices
    ) -> Self:
        """Pairs with equal scores keep their order."""
        return cls(sources[truths], rank_within(sources, scores)[truths] + 1, link_counts)

    def hits(self, depth: int) -> Floats:
        """How many links are among the first `depth` targets."""
        return self._summed((self.ranks <= depth).astype(float))

    def reciprocal_ranks(self) -> Floats:
        return self._summed((self._places() == 1) / self.ranks)

    def average_precisions(self, depth: float = np.inf) -> Floats:
        """As trec_eval has it: a link below `depth` counts as missed."""
        return safe_divide(self._precision_sums(depth), self.link_counts.astype(float))

    def average_precisions_of_hits(self, depth: int) -> Floats:
        """As the DSSLink paper has it: a link below `depth` does not count at all."""
        return safe_divide(self._precision_sums(depth), self.hits(depth))

    def _precision_sums(self, depth: float) -> Floats:
        return self._summed((self.ranks <= depth) * self._places() / self.ranks)

    def _places(self) -> Indices:
        """Each link's place among those of its source, from 1."""
        return rank_within(self.sources, -self.ranks.astype(float)) + 1

    def _summed(self, values: Floats) -> Floats:
        return np.bincount(self.sources, values, len(self.link_counts)).astype(float)


# MERGED:
# How good scores are.

BINS = 10


def log_losses(scores: Floats, truths: Mask) -> Floats:
    """The surprise at each outcome, in nats. Its sum is least for sharp, calibrated scores."""
    return np.asarray(-np.log(np.clip(np.where(truths, scores, 1 - scores), 1e-4, 1)))


def calibration_error(scores: Floats, truths: Mask, weights: Floats | None = None) -> float:
    """The gap between score and share of links in bins of equal width, weighted by their sizes."""
    sizes, expected, found = calibration_bins(scores, truths, weights)
    return float(safe_divide(np.abs(expected - found).sum(), sizes.sum()))


def calibration_bins(scores: Floats, truths: Mask, weights: Floats | None = None) -> Floats:
    """Three rows with a column a bin: its pairs, the links that their scores promise, its links."""
    places = np.clip((scores * BINS).astype(int), 0, BINS - 1)
    weights = np.ones(len(scores)) if weights is None else weights
    return np.array([np.bincount(places, weights * each, BINS) for each in (1, scores, truths)])


def average_precisions(
    sources: Indices, scores: Floats, truths: Mask, link_counts: Indices
) -> Floats:
    """The average precision of each source that has a link. Their mean is MAP."""
    return LinkRanks.from_scores(sources, scores, truths, link_counts).average_precisions()[
        link_counts > 0
    ]


def best_f1(scores: Floats, truths: Mask, links: int) -> float:
    """F1 at the threshold that suits these very pairs best. Equal scores enter together."""
    return float(Curve.from_scores(scores, truths, links).f_scores().max(initial=0))
