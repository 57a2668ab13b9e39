import ir_measures
import numpy as np
import pytest
from ir_measures import AP, RR, P, Qrel, ScoredDoc, Success
from scipy import stats
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tracemend.metrics.summary import Predictions, Scorecard, bootstrap, estimate_intervals

SOURCES, TARGETS = 25, 40


def grid(seed):
    """Scores and truths, a row a source. The first source has no link."""
    rng = np.random.default_rng(seed)
    scores = rng.random((SOURCES, TARGETS))
    truths = rng.random(scores.shape) < 0.02 + 0.5 * scores**12
    truths[0] = False
    return scores, truths


def predictions(scores, truths, scored=None):
    scored = np.ones_like(truths) if scored is None else scored
    return Predictions(
        sources=np.nonzero(scored)[0],
        scores=scores[scored],
        predicted=scores[scored] > 0.9,
        truths=truths[scored],
        links=truths.sum(axis=1),
        non_links=(~truths).sum(axis=1),
    )


@pytest.mark.parametrize("seed", range(5))
def test_ranking_measures_equal_those_of_ir_measures(seed):
    scores, truths = grid(seed)
    scored = scores > 0.3
    measures = {"MAP": AP, "MAP@3": AP @ 3, "MRR": RR, "P@1": P @ 1, "Hit@10": Success @ 10}
    theirs = ir_measures.calc_aggregate(
        measures.values(),
        [Qrel(str(s), str(t), 1) for s, t in np.argwhere(truths)],
        [ScoredDoc(str(s), str(t), scores[s, t]) for s, t in np.argwhere(scored)],
    )
    ours = Scorecard(predictions(scores, truths, scored)).metrics()
    for name, measure in measures.items():
        assert ours[name] == pytest.approx(theirs[measure]), name


@pytest.mark.parametrize("seed", range(3))
def test_decisions_areas_and_calibration_equal_those_of_scikit_learn(seed):
    scores, truths = grid(seed)
    scores **= np.linspace(1, 60, SOURCES)[:, None]  # so that the best scores fill several bins
    ours = Scorecard(predictions(scores, truths)).metrics()
    y, p = truths.ravel(), scores.ravel()
    precision, recall, _ = metrics.precision_recall_curve(y, p)
    best = p >= ours["best threshold"]
    firsts, right = scores.max(axis=1), truths[np.arange(SOURCES), scores.argmax(axis=1)]
    shares, means = calibration_curve(right, firsts, n_bins=10)
    sizes = np.unique((firsts * 10).astype(int), return_counts=True)[1]
    theirs = {
        "precision": metrics.precision_score(y, p > 0.9),
        "recall": metrics.recall_score(y, p > 0.9),
        "F1": metrics.f1_score(y, p > 0.9),
        "F2": metrics.fbeta_score(y, p > 0.9, beta=2),
        "precision at best": metrics.precision_score(y, best),
        "recall at best": metrics.recall_score(y, best),
        "best F1": max(2 * precision * recall / (precision + recall + 1e-12)),
        "best F2": max(5 * precision * recall / (4 * precision + recall + 1e-12)),
        "PR area": metrics.average_precision_score(y, p),
        "ROC area": metrics.roc_auc_score(y, p),
        "ECE": np.average(abs(shares - means), weights=sizes),
    }
    assert {name: ours[name] for name in theirs} == pytest.approx(theirs)


def test_the_papers_map_divides_by_the_hits_and_counts_sources_without_links():
    scores = np.tile([0.9, 0.8, 0.7, 0.6], (2, 1))
    values = Scorecard(predictions(scores, np.array([[0, 1, 1, 1], [0, 0, 0, 0]], bool))).metrics()
    assert values["MAP@3"] == pytest.approx((1 / 2 + 2 / 3) / 3)
    assert values["paper's MAP@3"] == pytest.approx((1 / 2 + 2 / 3) / 2 / 2)


def test_a_weight_is_as_good_as_repeating_the_source():
    scores, truths = grid(0)
    drawn = np.random.default_rng(0).integers(SOURCES, size=SOURCES)
    weighted = Scorecard(predictions(scores, truths)).metrics(np.bincount(drawn, minlength=SOURCES))
    repeated = Predictions.concat([predictions(scores[[s]], truths[[s]]) for s in drawn])
    assert weighted == pytest.approx(Scorecard(repeated).metrics())


def test_an_estimate_is_the_mean_of_the_cards_within_its_interval():
    cards = [Scorecard(predictions(*grid(seed)), is_calibrated=False) for seed in range(2)]
    found = estimate_intervals(cards, seed=0)
    value, low, high = found["MAP"]
    assert value == pytest.approx(np.mean([card.metrics()["MAP"] for card in cards]))
    assert value - 0.15 < low < value - 0.03 < value + 0.03 < high < value + 0.15
    assert np.isnan(found["ECE"]).all()


def test_nothing_scored_is_nothing_found():
    scores, truths = grid(0)
    values = Scorecard(predictions(scores, truths, np.zeros_like(truths))).metrics()
    assert values["best F1"] == values["MAP"] == values["recall"] == values["PR area"] == 0
    assert values["ROC area"] == 0.5


def test_the_interval_of_a_mean_equals_that_of_scipy():
    values = np.random.default_rng(0).exponential(size=200)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=1).confidence_interval
    ours = bootstrap(lambda drawn: drawn @ values / drawn.sum(), len(values), draws=4000)
    assert ours == pytest.approx(list(theirs), abs=0.01)


def test_an_undefined_value_has_no_interval_and_spoils_no_other():
    low, high = bootstrap(lambda drawn: [np.nan, 1 if drawn[0] else np.nan], 3)
    assert np.isnan([low[0], high[0]]).all()
    assert low[1] == high[1] == 1
