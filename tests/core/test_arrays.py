import numpy as np
import pytest

from tracemend.core.arrays import rank_within, top_k_columns


@pytest.mark.parametrize("width", [1, 7, 64, 1000, 4099])
@pytest.mark.parametrize("count", [1, 5, 50])
@pytest.mark.parametrize("order", ["C", "F"])
def test_top_k_columns_are_those_of_a_full_sort(width, count, order):
    matrix = np.asarray(np.random.default_rng(0).integers(300, size=(9, width)), float, order=order)
    columns = top_k_columns(matrix, count)
    assert all(len(set(row)) == min(count, width) for row in columns)
    found = np.sort(np.take_along_axis(matrix, columns, 1))
    assert np.array_equal(found, np.sort(matrix)[:, -count:])
    assert top_k_columns(matrix[:0], count).shape == (0, min(count, width))


def test_ties_keep_their_order_and_what_is_undefined_comes_last():
    groups, values = np.array([2, 0, 2, 2, 2, 0]), np.array([np.nan, 1, 0.0, -0.0, 3, 1])
    assert rank_within(groups, values).tolist() == [3, 0, 1, 2, 0, 1]
