import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tracemend.core.pairs import Pairs

PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)))


def listed(pairs):
    return list(zip(pairs.sources.tolist(), pairs.targets.tolist(), strict=True))


@settings(derandomize=True)
@given(PAIRS, PAIRS)
def test_pairs_behave_as_sets(left, right):
    a, b = (Pairs(*np.array(side, int).reshape(-1, 2).T) for side in (left, right))
    assert listed(a | b) == sorted({*left, *right})
    assert listed(a - b) == [pair for pair in left if pair not in right]
    assert a.positions_in(b).tolist() == [right.index(p) if p in right else -1 for p in left]
