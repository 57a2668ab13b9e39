"""How good scores are."""

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, rank_within


def log_losses(scores: Floats, truths: Mask) -> Floats:
    """The surprise at each outcome, in nats. Its sum is least for sharp, calibrated scores."""
    return np.asarray(-np.log(np.clip(np.where(truths, scores, 1 - scores), 1e-4, 1)))


def calibration_error(scores: Floats, truths: Mask, bins: int = 10) -> float:
    """The gap between score and share of links in bins of equal width, weighted by their sizes."""
    places = np.minimum((scores * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, scores - truths)).sum() / max(len(scores), 1))


def average_precisions(
    sources: Indices, scores: Floats, truths: Mask, link_counts: Indices
) -> Floats:
    """The average precision of each source that has a link. Their mean is MAP.

    `link_counts` has each source's number of links, so one that was not scored counts as missed.
    """
    ranks = rank_within(sources, scores)[truths] + 1
    hits = rank_within(sources[truths], -ranks.astype(float)) + 1
    sums = np.bincount(sources[truths], hits / ranks, len(link_counts))
    return np.asarray(sums[link_counts > 0] / link_counts[link_counts > 0])


def best_f1(scores: Floats, truths: Mask, links: int) -> float:
    """F1 at the threshold that suits these very pairs best. Equal scores enter together."""
    order = np.argsort(-scores)
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    return float((2 * np.cumsum(truths[order])[ends] / (ends + 1 + links)).max(initial=0))
