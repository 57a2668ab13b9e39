import numpy as np
import pytest
from sklearn import metrics

from tracemend.metrics.ranking import (
    Curve,
    average_precisions,
    best_f1,
    calibration_error,
    log_losses,
    merged_score_steps,
)


def scored(seed, size=300, decimals=2):
    rng = np.random.default_rng(seed)
    scores = rng.random(size)
    return scores.round(decimals), rng.random(size) < scores**3


@pytest.mark.parametrize("decimals", [0, 1, 6])
@pytest.mark.parametrize("seed", range(3))
def test_curves_and_areas_equal_those_of_scikit_learn(seed, decimals):
    scores, truths = scored(seed, decimals=decimals)
    curve = Curve.from_scores(scores, truths)
    precision, recall, thresholds = metrics.precision_recall_curve(truths, scores)
    assert curve.thresholds == pytest.approx(thresholds[::-1])
    assert curve.precision == pytest.approx(precision[-2::-1])
    assert curve.recall == pytest.approx(recall[-2::-1])
    rates = metrics.roc_curve(truths, scores, drop_intermediate=False)[0]
    assert curve.false_positive_rate == pytest.approx(rates[1:])
    assert curve.pr_area == pytest.approx(metrics.average_precision_score(truths, scores))
    assert curve.pr_trapezoid == pytest.approx(metrics.auc(recall, precision))
    assert curve.roc_area == pytest.approx(metrics.roc_auc_score(truths, scores))
    assert curve.f_scores(2)[:5] == pytest.approx(
        [
            metrics.fbeta_score(truths, scores >= threshold, beta=2)
            for threshold in curve.thresholds[:5]
        ]
    )


@pytest.mark.parametrize("seed", range(5))
def test_weights_and_merged_steps_change_no_area(seed):
    scores, truths = scored(seed)
    weights = np.random.default_rng(seed).poisson(1, len(scores)).astype(float)
    curve = Curve.from_steps(*merged_score_steps(scores, truths), truths, weights)
    assert len(curve.thresholds) < len(set(scores))
    assert curve.pr_area == pytest.approx(
        metrics.average_precision_score(truths, scores, sample_weight=weights)
    )
    assert curve.roc_area == pytest.approx(
        metrics.roc_auc_score(truths, scores, sample_weight=weights)
    )
    assert curve.predicted_positives == pytest.approx(
        [weights[scores >= t].sum() for t in curve.thresholds]
    )


def test_pairs_that_were_not_scored_rank_last_and_are_never_found():
    scores, truths = scored(0)
    kept = scores > 0.4
    steps = merged_score_steps(scores[kept], truths[kept])
    curve = Curve.from_steps(
        *steps, truths[kept], np.ones(kept.sum()), truths.sum(), (~truths).sum()
    )
    assert curve.roc_area == pytest.approx(metrics.roc_auc_score(truths, scores * kept))
    assert curve.recall[-1] == pytest.approx(truths[kept].sum() / truths.sum())


@pytest.mark.parametrize("truths", [[], [False, False], [True, True]])
def test_without_both_classes_there_is_no_roc_area(truths):
    curve = Curve.from_scores(np.linspace(0, 1, len(truths)), np.array(truths, bool))
    assert np.isnan(curve.roc_area)
    assert curve.pr_area == any(truths)


def test_a_downsampled_curve_keeps_its_ends_and_its_shape():
    curve = Curve.from_scores(*scored(0, size=20_000, decimals=6))
    small = curve.downsample(200)
    assert len(small.thresholds) <= 200
    assert small.thresholds[[0, -1]].tolist() == curve.thresholds[[0, -1]].tolist()
    assert small.pr_trapezoid == pytest.approx(curve.pr_trapezoid, abs=0.002)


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
        max(metrics.f1_score(truths, tied >= threshold) for threshold in set(tied))
    )


def test_a_link_that_was_not_scored_counts_as_missed():
    found = average_precisions(
        np.array([0]), np.array([0.9]), np.array([True]), np.array([2, 0, 1])
    )
    assert found.tolist() == [0.5, 0]


def test_calibration_error_weighs_each_bin_by_its_size():
    scores, truths = np.array([1.0, 0.9, 0.95, 0.25]), np.array([True, True, False, True])
    assert calibration_error(scores, truths) == pytest.approx((0.85 + 0.75) / 4)
