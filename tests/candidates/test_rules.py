import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tracemend.candidates import MAX_WINDOW_COMMITS, random_pairs, window_pairs
from tracemend.core.artifacts import Timeline
from tracemend.core.pairs import Pairs

MOMENTS = st.one_of(st.integers(0, 12).map(float), st.just(np.nan))
PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)))


def timeline(lifetimes, times):
    times = np.array(times, float)
    return Timeline(*np.array(lifetimes, float).T, times, times, times, np.full(len(times), -1))


def listed(pairs):
    return list(zip(pairs.sources.tolist(), pairs.targets.tolist(), strict=True))


@settings(derandomize=True)
@given(st.lists(st.tuples(MOMENTS, MOMENTS), min_size=1), st.lists(MOMENTS, min_size=1))
def test_the_window_is_the_papers(lifetimes, times):
    assert listed(window_pairs(timeline(lifetimes, times))) == [
        (issue, commit)
        for issue, (created, closed) in enumerate(lifetimes)
        for commit, time in enumerate(times)
        if created <= time <= closed
    ]


def test_an_overfull_window_is_dropped():
    lifetimes = [(1, MAX_WINDOW_COMMITS), (0, MAX_WINDOW_COMMITS)]
    assert set(window_pairs(timeline(lifetimes, range(200))).sources) == {0}


def test_random_pairs_are_distinct_and_no_more_than_exist():
    rng = np.random.default_rng(0)
    assert len(set(listed(random_pairs(20, 5, 7, rng)))) == 20
    assert listed(random_pairs(99, 2, 2, rng)) == [(0, 0), (0, 1), (1, 0), (1, 1)]


@settings(derandomize=True)
@given(PAIRS, PAIRS)
def test_pairs_behave_as_sets(left, right):
    a, b = (Pairs(*np.array(side, int).reshape(-1, 2).T) for side in (left, right))
    assert listed(a | b) == sorted({*left, *right})
    assert listed(a - b) == [pair for pair in left if pair not in right]
    assert a.positions_in(b).tolist() == [right.index(p) if p in right else -1 for p in left]
