"""The main directions of a term matrix, as latent semantic indexing uses them."""

import numpy as np

from tracemend.core.arrays import Floats, Sparse

_MOST_ROWS_EXACTLY = 1000
_REFINEMENTS = 6


def topic_coordinates(matrix: Sparse, count: int, seed: int = 0) -> Floats:
    """Each row along the first `count` singular directions.

    scipy's `svds` is not used: on texts from one template it differs from run to run.
    """
    matrix = matrix.astype(float)
    if matrix.shape[0] <= _MOST_ROWS_EXACTLY:
        squares, left = np.linalg.eigh((matrix @ matrix.T).toarray())
    else:  # subspace iteration, from random directions
        basis = np.random.default_rng(seed).standard_normal((matrix.shape[0], 2 * count))
        for _ in range(_REFINEMENTS):
            basis, _ = np.linalg.qr(matrix @ (matrix.T @ basis))
        squares, turns = np.linalg.eigh(basis.T @ (matrix @ (matrix.T @ basis)))
        left = basis @ turns
    # A row that lies outside all the topics must be zero, not rounding noise with a direction.
    return np.asarray(left[:, -count:] * np.sqrt(np.maximum(squares[-count:], 0))).round(7)
