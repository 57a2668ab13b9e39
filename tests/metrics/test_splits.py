import numpy as np
import pytest

from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.metrics.splits import assign_folds, assign_periods


@pytest.mark.parametrize("seed", range(5))
def test_no_issue_commit_or_cherry_pick_is_in_two_folds(seed):
    changes = ["picked", None, "picked", None, None, None]
    commits = Artifacts.from_columns(
        {"id": list("abcdef"), "kind": ["commit"] * 6, "change": changes}
    )
    links = Pairs(np.array([0, 0, 1, 2, 3, 4, 5]), np.array([0, 1, 2, 3, 3, 4, 5]))
    folds = assign_folds(links, commits, 4, np.random.default_rng(seed))
    assert folds[0] == folds[1] == folds[2]
    assert folds[3] == folds[4]
    assert set(folds) == {0, 1, 2, 3}


def test_an_issue_belongs_to_the_period_of_its_last_commit():
    commits = Artifacts.from_columns({"id": list("abcde"), "kind": ["commit"] * 5})
    links = Pairs(np.array([0, 0, 1, 2, 3]), np.arange(5))
    periods = assign_periods(links, commits, np.array([1.0, 9, 5, 2, 7]), 2)
    assert periods.tolist() == [1, 1, 0, 0, 1]
