"""The measures against the paper's published values, dit and scipy."""

from collections import Counter
from pathlib import Path

import dit
import numpy as np
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy import special, stats
from scipy.spatial.distance import jensenshannon

import tracemend
from tests.models.similarity.projects import random_texts
from tracemend.core.artifacts import STRING_LIST
from tracemend.core.pairs import Pairs
from tracemend.explanation import target_entropy, word_distributions
from tracemend.explanation.measures import MEASURES, PairMeasures
from tracemend.text.term_matrix import BagsOfWords

PARITY = Path(__file__).parents[3] / "shared" / "data" / "parity"
REVERSE = ("extra_bits", "cross_entropy_reverse", "kl_divergence_reverse")

texts = st.lists(st.lists(st.sampled_from("abcdefg"), max_size=12), min_size=1, max_size=3)
seeded = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def measured(sources, targets):
    measures = PairMeasures(
        BagsOfWords.from_sequences(pl.Series(sources + targets, dtype=STRING_LIST), len(sources))
    )
    blocks = [columns for _, columns in measures.with_all_targets(np.arange(len(sources)))]
    table = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    return measures, table


def assert_rows(table, expected):
    for name in expected[0]:
        wanted = [row[name] for row in expected]
        np.testing.assert_allclose(table[name], wanted, atol=1e-9, rtol=0, err_msg=name)


def by_dit(measure, counts, otherwise):
    if not counts:
        return otherwise
    shares = [count / counts.total() for count in counts.values()]
    return measure(dit.Distribution([(word,) for word in counts], shares))


@seeded
@given(texts, texts)
@example([[], ["a"]], [[], ["a"], ["b", "b"]])
@example([[]], [[]])
def test_the_papers_measures_are_dits(sources, targets):
    def expected(x, y):
        h_x, h_y, pooled = (by_dit(dit.shannon.entropy, c, 0) for c in (x, y, x + y))
        return {
            "h_source": h_x,
            "h_target": h_y,
            "h_pooled": pooled,
            "mi_pooled": h_x + h_y - pooled,
            "loss_pooled_minus_source": pooled - h_x,
            "noise_pooled_minus_target": pooled - h_y,
            "msi_entropy": by_dit(dit.shannon.entropy, x & y, np.nan),
            "msi_extropy": by_dit(dit.other.extropy, x & y, np.nan),
        }

    rows = [expected(Counter(x), Counter(y)) for x in sources for y in targets]
    assert_rows(measured(sources, targets)[1], rows)


@seeded
@given(texts, texts)
@example([[], ["a"]], [[], ["a"], ["b", "b"]])
@example([[]], [[]])
def test_the_sound_measures_are_scipys(sources, targets):
    def shares(text):
        return np.array([text.count(word) for word in "abcdefg"]) / max(len(text), 1)

    background = shares([word for text in sources + targets for word in text])

    def cross_entropy(p, q):
        return -special.xlogy(p, (q + background) / 2).sum() / np.log(2)

    def one_way(p, q):
        absent = special.entr(p[q == 0]).sum() / np.log(2)
        if not p.any():
            return absent, np.nan, np.nan
        return (
            absent,
            cross_entropy(p, q),
            special.rel_entr(p, (q + background) / 2).sum() / np.log(2),
        )

    rows = []
    for source in sources:
        p, needed = shares(source), np.log2(len(targets))
        costs = np.array([cross_entropy(p, shares(target)) for target in targets])
        posterior = special.softmax(-2 * np.cbrt(len(source)) * costs * np.log(2))
        for q, probability in zip(map(shares, targets), posterior, strict=True):
            rows.append(
                dict(
                    zip(("lost_bits", "cross_entropy", "kl_divergence"), one_way(p, q), strict=True)
                )
                | dict(zip(REVERSE, one_way(q, p), strict=True))
                | {
                    "shared_terms": np.count_nonzero(p * q),
                    "js_divergence": jensenshannon(p, q, 2) ** 2 if p.any() and q.any() else np.nan,
                    "pointwise_bits": np.log2(probability) + needed,
                    "bits_given": needed - stats.entropy(posterior, base=2),
                    "bits_needed": needed,
                }
            )
    assert_rows(measured(sources, targets)[1], rows)


def test_chosen_pairs_and_small_blocks_give_the_values_of_the_grid(monkeypatch):
    sources, targets = ([t.split() for t in random_texts(n, n)] for n in (150, 40))
    measures, whole = measured(sources, targets)
    assert list(whole) == list(MEASURES)
    monkeypatch.setattr(word_distributions, "_ENTRIES_AT_ONCE", 500)
    at = np.random.default_rng(0).permutation(150 * 40)[:700]
    some, in_blocks = measures.compute(Pairs(at // 40, at % 40)), measured(sources, targets)[1]
    for name, values in whole.items():
        np.testing.assert_allclose(some[name], values[at], atol=1e-12)
        np.testing.assert_allclose(in_blocks[name], values, atol=1e-12)
    assert not len(measures.compute(Pairs.empty())["h_source"])


def zipf_texts(count, length, rng):
    return [[f"w{n}" for n in rng.zipf(1.3, length) % 3000] for _ in range(count)]


def test_among_many_targets_the_estimated_bits_are_near_the_exact_ones(monkeypatch):
    rng = np.random.default_rng(0)
    sources, targets = [*zipf_texts(40, 20, rng), [], ["w1"]], zipf_texts(1500, 30, rng)
    for text, own in zip(targets, sources[:20], strict=False):
        text += own
    _, exact = measured(sources, targets)
    monkeypatch.setattr(target_entropy, "MAX_EXACT_TARGETS", 100)
    monkeypatch.setattr(target_entropy, "SAMPLED_TARGETS", 100)
    monkeypatch.setattr(target_entropy, "TOP_TARGETS", 20)
    monkeypatch.setattr(target_entropy, "MAX_POSTINGS", 300)
    _, estimated = measured(sources, targets)
    for name in ("bits_given", "pointwise_bits"):
        errors = np.abs(estimated[name] - exact[name])
        assert 0 < errors.mean() < 0.2
    assert exact["bits_given"].max() > 8


@pytest.mark.skipif(not PARITY.is_dir(), reason="needs TraceXplainer's published values")
@pytest.mark.parametrize("name", ["ebt", "albergate", "libest"])
def test_the_published_values_are_reproduced(name):
    expected = pl.read_csv(PARITY / name / "expected.csv").sort("source", "target")
    expected.filter(linked=1).select("source", "target").write_csv("links.csv")
    tracemend.explain(tokens=PARITY / name / "tokens.jsonl", links="links.csv", out="pairs.csv")
    found = pl.read_csv("pairs.csv")
    assert found[:, :3].rows() == expected[:, :3].rows()
    for column in expected.columns[3:]:
        np.testing.assert_allclose(found[column], expected[column], atol=1e-9, rtol=0)
