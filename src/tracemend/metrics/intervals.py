"""How far a figure could move, had the project been another sample of its kind."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from tracemend.core.arrays import Floats

DRAWS = 400
LEVEL = 0.95


def bootstrap(
    measure: Callable[[Floats], ArrayLike], units: int, seed: int = 0, draws: int = DRAWS
) -> Floats:
    """The low and the high end of the percentile interval of each figure that `measure` gives.

    `measure` gets how often each unit was drawn. Let a unit be a source, not a pair: the pairs of
    one source are not independent. A draw in which a figure is NaN is left out of its interval.
    """
    rng = np.random.default_rng(seed)
    counts = (np.bincount(rng.integers(units, size=units), minlength=units) for _ in range(draws))
    figures = np.array([measure(drawn.astype(float)) for drawn in counts], float)
    undefined = np.isnan(figures).all(axis=0)
    ends = np.nanquantile(np.where(undefined, 0, figures), [0.5 - LEVEL / 2, 0.5 + LEVEL / 2], 0)
    return np.where(undefined, np.nan, ends)
