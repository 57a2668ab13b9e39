import numpy as np
import polars as pl
import pytest
from scipy import stats
from sklearn.metrics import auc, average_precision_score, precision_recall_curve, roc_auc_score

import tracemend
from tests.models.similarity.projects import random_texts
from tests.synthetic import write_jsonl, write_links
from tracemend.explanation import statistics
from tracemend.explanation.statistics import is_bimodal


@pytest.fixture
def inputs():
    """Source n draws on target n. The first link is left out, and the last shares no word."""
    targets = [
        f"{a} {b}" for a, b in zip(random_texts(90, 1, 500), random_texts(90, 2), strict=True)
    ]
    noise = random_texts(59, 3, 500)
    sources = [f"{' '.join(t.split()[:6])} {n}" for t, n in zip(targets, noise, strict=False)]
    sources[0] = targets[0] = "quokka wombat numbat bilby"
    sides = {"sources": ("R", [*sources, "zebra crossing"]), "targets": ("T", targets)}
    return {
        side: write_jsonl(
            f"{side}.jsonl", [{"id": f"{p}{n:02}", "text": t} for n, t in enumerate(texts)]
        )
        for side, (p, texts) in sides.items()
    } | {"links": write_links("links.csv", [(f"R{n:02}", f"T{n:02}") for n in range(1, 60)])}


def test_areas_means_and_correlations_are_those_of_the_libraries(inputs):
    found = tracemend.explain(**inputs)
    pairs, truths = found.sample.table, found.table["linked"]
    assert found.sample.is_whole
    for row in found.techniques.to_dicts():
        scores = pairs[row["score"]].fill_null(-1).round(9)
        precision, recall, _ = precision_recall_curve(truths, scores)
        assert row["roc_area"] == pytest.approx(roc_auc_score(truths, scores))
        assert row["pr_area"] == pytest.approx(average_precision_score(truths, scores))
        assert row["pr_trapezoid"] == pytest.approx(auc(recall, precision))

    defined = pairs.drop_nulls("msi_entropy").with_columns(pl.col("msi_entropy").round(9))
    (row,) = found.correlations.filter(similarity="bm25", measure="msi_entropy").to_dicts()
    assert row["pearson"] == pytest.approx(
        stats.pearsonr(defined["bm25"], defined["msi_entropy"])[0]
    )
    assert row["spearman"] == pytest.approx(
        stats.spearmanr(defined["bm25"], defined["msi_entropy"])[0]
    )

    values = defined.filter(linked=1)["msi_entropy"].to_numpy()
    (row,) = found.distributions.filter(measure="msi_entropy", group="links").to_dicts()
    assert (row["pairs"], row["mean"], row["sd"]) == pytest.approx(
        (58, values.mean(), values.std())
    )
    interval = stats.norm.interval(0.95, values.mean(), stats.sem(values))
    assert (row["low"], row["high"]) == pytest.approx(interval, abs=0.04)


def test_a_weighted_sample_stands_for_all_pairs(inputs, monkeypatch):
    whole = tracemend.explain(**inputs, technique="tfidf")
    assert whole.sample.is_whole
    monkeypatch.setattr(statistics, "MAX_RANDOM_PAIRS", 1000)
    sampled = tracemend.explain(**inputs, technique="tfidf")
    assert len(sampled.sample.pairs) < 2500
    assert sampled.sample.weights.sum() == pytest.approx(60 * 90)
    assert sampled.curves["tfidf"].pr_area == pytest.approx(whole.curves["tfidf"].pr_area, abs=0.03)
    np.testing.assert_allclose(
        sampled.distributions["mean"], whole.distributions["mean"], 0.05, 0.05
    )


def test_the_cases(inputs):
    found = tracemend.explain(**inputs)
    cases, links = found.cases, found.table.filter(linked=1)
    assert cases["unshared"].rows.select("source", "lost_words").rows() == [
        ("R59", ["crossing", "zebra"])
    ]
    assert cases["missing"].rows.row(0)[:2] == ("R00", "T00")
    for name, values in {
        "loss": pl.col("lost_bits"),
        "noise": pl.col("extra_bits"),
        "imbalance": pl.col("h_target") - pl.col("h_source"),
    }.items():
        ordered = links.select(values).to_series().sort(descending=True).to_list()
        shown = cases[name].rows.select(values).to_series().to_list()
        assert shown == pytest.approx(ordered[:10] + ordered[-10:])


def test_a_rejected_pair_is_not_called_missing(inputs):
    tracemend.reject("R00", "T00", by="tester", **inputs)
    assert "R00" not in tracemend.explain(**inputs).cases["missing"].rows["source"]


@pytest.mark.parametrize("size", [300, 50_000])
def test_two_peaks_are_told_from_one_however_skewed(size):
    rng = np.random.default_rng(0)
    two = np.r_[rng.normal(0.2, 0.05, size), rng.normal(0.7, 0.05, size // 4)]
    assert is_bimodal(two)
    for one in (rng.normal(size=size), rng.lognormal(size=size), rng.random(size), np.ones(size)):
        assert not is_bimodal(np.r_[one, np.zeros(size)])
