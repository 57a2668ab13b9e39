"""How good scores are."""

import numpy as np

from tracemend.core.arrays import Floats, Mask


def log_losses(scores: Floats, truths: Mask) -> Floats:
    """The surprise at each outcome, in nats. Its sum is least for sharp, calibrated scores."""
    return -np.log(np.clip(np.where(truths, scores, 1 - scores), 1e-4, 1))


def calibration_error(scores: Floats, truths: Mask, bins: int = 10) -> float:
    """The gap between score and share of links in bins of equal width, weighted by their sizes."""
    places = np.minimum((scores * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(places, scores - truths)).sum() / max(len(scores), 1))
