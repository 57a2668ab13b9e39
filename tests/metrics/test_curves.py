import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from tracemend.metrics.ranking import Curve, merged_score_steps
from tracemend.metrics.summary import bootstrap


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
        [metrics.fbeta_score(truths, scores >= bar, beta=2) for bar in curve.thresholds[:5]]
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


def test_a_thinned_curve_keeps_its_ends_and_its_shape():
    curve = Curve.from_scores(*scored(0, size=20_000, decimals=6))
    thin = curve.downsample(200)
    assert len(thin.thresholds) <= 200
    assert thin.thresholds[[0, -1]].tolist() == curve.thresholds[[0, -1]].tolist()
    assert thin.pr_trapezoid == pytest.approx(curve.pr_trapezoid, abs=0.002)


def test_the_interval_of_a_mean_equals_that_of_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    ours = bootstrap(lambda drawn: drawn @ values / drawn.sum(), len(values), draws=4000)
    assert ours == pytest.approx(list(theirs), abs=0.01)


def test_an_undefined_figure_has_no_interval_and_spoils_no_other():
    low, high = bootstrap(lambda drawn: [np.nan, 1 if drawn[0] else np.nan], 3)
    assert np.isnan([low[0], high[0]]).all()
    assert low[1] == high[1] == 1
