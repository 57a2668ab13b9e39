"""How good scores are."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask
from tracemend.metrics.curves import Curve, share
from tracemend.metrics.ranks import Ranks

BINS = 10


def log_losses(scores: Floats, truths: Mask) -> Floats:
    """The surprise at each outcome, in nats. Its sum is least for sharp, calibrated scores."""
    return np.asarray(-np.log(np.clip(np.where(truths, scores, 1 - scores), 1e-4, 1)))


def calibration_error(scores: Floats, truths: Mask, weights: Floats | None = None) -> float:
    """The gap between score and share of links in bins of equal width, weighted by their sizes."""
    sizes, expected, found = calibration_bins(scores, truths, weights)
    return float(share(np.abs(expected - found).sum(), sizes.sum()))


def calibration_bins(scores: Floats, truths: Mask, weights: Floats | None = None) -> Floats:
    """Three rows with a column a bin: its pairs, the links that their scores promise, its links."""
    places = np.clip((scores * BINS).astype(int), 0, BINS - 1)
    weights = np.ones(len(scores)) if weights is None else weights
    return np.array([np.bincount(places, weights * each, BINS) for each in (1, scores, truths)])


def average_precisions(
    sources: Indices, scores: Floats, truths: Mask, link_counts: Indices
) -> Floats:
    """The average precision of each source that has a link. Their mean is MAP."""
    return Ranks.of(sources, scores, truths, link_counts).average_precisions()[link_counts > 0]


def best_f1(scores: Floats, truths: Mask, links: int) -> float:
    """F1 at the threshold that suits these very pairs best. Equal scores enter together."""
    return float(Curve.of(scores, truths, links).f_scores().max(initial=0))
