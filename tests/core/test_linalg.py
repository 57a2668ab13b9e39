import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from tracemend.core.linalg import Postings, pair_dots
from tracemend.core.pairs import Pairs


@settings(derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), width=st.sampled_from([1, 7, 200_000]), count=st.integers(0, 50))
def test_pair_dots_equal_those_of_the_full_product(seed, width, count):
    rng = np.random.default_rng(seed)
    *lefts, right = (
        sparse.random_array((9, width), density=min(1, 400 / width) / 2, rng=rng, format="csr")
        for _ in range(3)
    )
    pairs = Pairs(*rng.integers(9, size=(2, count)))
    expected = [(left @ right.T).toarray()[pairs.sources, pairs.targets] for left in lefts]
    assert pair_dots(lefts, right, pairs) == pytest.approx(np.array(expected), rel=1e-4)


@settings(derandomize=True, deadline=None)
@given(seed=st.integers(0, 999), count=st.sampled_from([1, 7, 300]))
def test_postings_give_the_full_product(seed, count):
    rng = np.random.default_rng(seed)
    shares = np.geomspace(1, 0.001, 60)  # common terms and rare ones
    queries, rows = (
        sparse.csr_array(rng.random((size, 60)) * (rng.random((size, 60)) < share))
        for size, share in ((5, 0.3), (count, shares))
    )
    assert Postings(rows).dots(queries) == pytest.approx((queries @ rows.T).toarray())
