"""Weights for term counts."""

import numpy as np

from tracemend.core.arrays import Floats, Sparse
from tracemend.core.matrices import holders, normalised, with_values


def inverse_frequencies(*matrices: Sparse) -> Floats:
    """How rare each term is among the rows of all the matrices: near 0 in all, 1 in one alone."""
    rows, holding = sum(matrix.shape[0] for matrix in matrices), sum(map(holders, matrices))
    return np.asarray(np.log((rows + 2) / np.maximum(holding, 1)) / np.log(rows + 2), np.float32)


def tf_idf(counts: Sparse, weights: Floats) -> Sparse:
    """Rows of length 1, with sublinear counts."""
    return normalised(with_values(counts, (1 + np.log(counts.data)) * weights[counts.indices]))
