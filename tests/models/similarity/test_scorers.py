"""What every similarity promises as a `Scorer`."""

import numpy as np
import pytest
from scipy import sparse

from tests.models.similarity.projects import all_scores, project_of, random_texts
from tracemend.core.arrays import unit_rows
from tracemend.core.pairs import Pairs
from tracemend.models.similarity import base, wmd
from tracemend.models.similarity.base import TextFeatures
from tracemend.models.similarity.techniques import TECHNIQUES
from tracemend.models.similarity.wmd import LowerBounds, TermDistribution, lower_bound_costs
from tracemend.text.term_matrix import term_distributions

every_technique = pytest.mark.parametrize("name", TECHNIQUES)


def scorer_of(name, project):
    return TECHNIQUES[name].build(TextFeatures(project))


@every_technique
def test_candidates_are_the_true_best_with_ties_by_index(name, monkeypatch):
    monkeypatch.setattr(base, "_TILE_ROWS", 4)
    monkeypatch.setattr(base, "_TILE_COLUMNS", 5)
    sources, targets = random_texts(8, seed=1), random_texts(9, seed=2)
    project = project_of([*sources, "", sources[0]], ["", *targets, *targets[:3], sources[1]])
    scorer = scorer_of(name, project)
    scores = all_scores(scorer, project)
    for count in (0, 1, 3, 50, 2):
        for per, grid in (("source", scores), ("target", scores.T)):
            best = Pairs.grid(np.arange(len(grid)), np.argsort(-grid, kind="stable")[:, :count])
            expected = (best if per == "source" else best.flipped()).unique()
            found = scorer.find_candidates(count, per)
            assert np.array_equal(found.sources, expected.sources)
            assert np.array_equal(found.targets, expected.targets)
            assert np.array_equal(scorer.score(found), scores[found.sources, found.targets])


@every_technique
def test_scores_are_bounded_and_zero_for_texts_without_words(name):
    project = project_of(["", "of the 42", "cart", "cart price"], ["", "cart", "invoice email"])
    scores = all_scores(scorer_of(name, project), project)
    assert not scores[:2].any()
    assert not scores[:, 0].any()
    assert (np.abs(scores) <= 1).all()
    assert scores[2].argmax() == 1


@every_technique
def test_a_project_without_words_scores_zero(name):
    project = project_of(["1", "2"], ["3"])
    scorer = scorer_of(name, project)
    assert not all_scores(scorer, project).any()
    assert len(scorer.find_candidates(1, "source")) == 2


@pytest.mark.parametrize("name", ["tfidf", "wmd"])
def test_only_a_best_target_with_a_shared_word_is_claimed(name):
    project = project_of(["cart prices", "weather"], ["cart", "price of a cart", "email"])
    scorer, pairs = scorer_of(name, project), Pairs.grid(np.arange(2), np.arange(3))
    scores = scorer.score(pairs)
    assert list(scorer.predict(pairs, scores)) == [False, True, False, False, False, False]
    assert not scorer.predict(pairs[:1], scores[:1]).any()
    assert "'cart'" in scorer.explain(pairs[1:2])[0]


def test_wmd_solves_few_pairs_to_find_the_best(monkeypatch):
    solved, distance = [], wmd.distance
    monkeypatch.setattr(wmd, "distance", lambda *given: solved.append(1) or distance(*given))
    project = project_of(random_texts(5, seed=1), random_texts(100, seed=2))
    assert len(scorer_of("wmd", project).find_candidates(3, "source")) == 15
    assert 15 <= len(solved) < 50


@pytest.mark.parametrize("seed", range(5))
def test_no_bound_of_wmd_exceeds_the_distance(seed):
    rng = np.random.default_rng(seed)
    units = unit_rows(rng.normal(size=(30, 2 + 4 * seed)) + seed % 2 * 20)
    counts = rng.poisson(rng.random((40, 1)), (40, 30)) + np.eye(40, 30) + np.eye(40, 30, -30)
    texts = term_distributions(sparse.csr_array(counts))
    query, rows = TermDistribution.from_row(texts, 0), np.arange(40)
    bounds = LowerBounds(query, texts, lower_bound_costs(units.astype(np.float32), query.terms))
    distances = [wmd.distance(query, TermDistribution.from_row(texts, row), units) for row in rows]
    for found in (bounds.rough(), bounds.tight(rows), np.array([*map(bounds.close, rows)])):
        assert (found <= np.add(distances, 1e-12)).all()
        assert found.sum() > sum(distances) / 4
