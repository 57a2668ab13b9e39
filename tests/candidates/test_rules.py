import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tracemend.candidates import _MAX_WINDOW_COMMITS, random_pairs, window_pairs
from tracemend.core.artifacts import Timeline

TIMES = st.one_of(st.integers(0, 12).map(float), st.just(np.nan))


def timeline(lifetimes, times):
    times = np.array(times, float)
    created, closed = np.array(lifetimes, float).T
    merges = np.full(len(times), -1)
    return Timeline(
        created=created, closed=closed, authored=times, committed=times, landed=times, merges=merges
    )


def listed(pairs):
    return list(zip(pairs.sources.tolist(), pairs.targets.tolist(), strict=True))


@settings(derandomize=True)
@given(st.lists(st.tuples(TIMES, TIMES), min_size=1), st.lists(TIMES, min_size=1))
def test_the_window_is_the_papers(lifetimes, times):
    assert listed(window_pairs(timeline(lifetimes, times))) == [
        (issue, commit)
        for issue, (created, closed) in enumerate(lifetimes)
        for commit, time in enumerate(times)
        if created <= time <= closed
    ]


def test_an_overfull_window_is_dropped():
    lifetimes = [(1, _MAX_WINDOW_COMMITS), (0, _MAX_WINDOW_COMMITS)]
    assert set(window_pairs(timeline(lifetimes, range(200))).sources) == {0}


def test_random_pairs_are_distinct_and_no_more_than_exist():
    rng = np.random.default_rng(0)
    assert len(set(listed(random_pairs(20, 5, 7, rng)))) == 20
    assert listed(random_pairs(99, 2, 2, rng)) == [(0, 0), (0, 1), (1, 0), (1, 1)]
