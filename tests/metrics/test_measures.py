import numpy as np
import pytest
from sklearn import metrics

from tracemend.core.artifacts import Artifacts
from tracemend.core.pairs import Pairs
from tracemend.metrics.ranking import average_precisions, best_f1, calibration_error, log_losses
from tracemend.metrics.splits import assign_folds, assign_periods


@pytest.mark.parametrize("seed", range(5))
def test_measures_equal_those_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    sources, scores = np.repeat(np.arange(4), 30), rng.uniform(0.01, 0.99, 120)
    truths = rng.random(120) < scores
    assert log_losses(scores, truths).mean() == pytest.approx(metrics.log_loss(truths, scores))
    counts = np.bincount(sources[truths])
    assert average_precisions(sources, scores, truths, counts) == pytest.approx(
        [
            metrics.average_precision_score(truths[sources == s], scores[sources == s])
            for s in range(4)
        ]
    )
    tied = scores.round(1)
    assert best_f1(tied, truths, truths.sum()) == pytest.approx(
        max(metrics.f1_score(truths, tied >= bar) for bar in set(tied))
    )


def test_a_link_that_was_not_scored_counts_as_missed():
    found = average_precisions(
        np.array([0]), np.array([0.9]), np.array([True]), np.array([2, 0, 1])
    )
    assert found.tolist() == [0.5, 0]


def test_calibration_error_weighs_each_bin_by_its_size():
    scores, truths = np.array([1.0, 0.9, 0.95, 0.25]), np.array([True, True, False, True])
    assert calibration_error(scores, truths) == pytest.approx((0.85 + 0.75) / 4)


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
