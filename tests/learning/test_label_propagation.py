import sys

import numpy as np
import pytest
from scipy.stats import entropy
from threadpoolctl import threadpool_limits

import tracemend
from tests.synthetic import history
from tracemend.core.arrays import unit_rows
from tracemend.core.errors import InputError
from tracemend.learning import label_propagation
from tracemend.learning.label_propagation import (
    NeighbourGraph,
    approximate_neighbours,
    exact_neighbours,
    find_neighbours,
    propagate,
)


def make_graph(embeddings, k):
    return NeighbourGraph(*find_neighbours(unit_rows(embeddings), k))


def literal_graph(embeddings, k):
    """The paper's equation 4 and its normalisation, one node at a time."""
    units = embeddings / np.linalg.norm(embeddings, axis=1, keepdims=True)
    affinity = np.zeros((len(units), len(units)))
    for node, unit in enumerate(units):
        for other in [n for n in np.argsort(-units @ unit) if n != node][:k]:
            affinity[other, node] = max(units[other] @ unit, 0) ** 3
    weights = affinity + affinity.T
    degrees = weights.sum(axis=1)
    return weights / np.sqrt(np.outer(degrees, degrees))


@pytest.mark.parametrize("k", [3, 10, 100])
def test_it_equals_the_closed_form(k):
    embeddings = np.random.default_rng(k).normal(size=(40, 4))
    labels = np.array([1, 1, 0, 0, 0, 0])
    graph = literal_graph(embeddings, k)
    ours = make_graph(embeddings, k)
    assert np.array([ours @ row for row in np.eye(40)]) == pytest.approx(graph, abs=1e-6)

    seeds = np.zeros((40, 2))
    seeds[:2, 1], seeds[2:6, 0] = 1 / 2, 1 / 4
    spread = np.linalg.solve(np.eye(40) - 0.7 * graph, seeds)
    expected = spread / spread.sum(axis=1, keepdims=True)
    weights = 1 - entropy(expected, base=2, axis=1)
    shares, certainty = propagate(ours, labels, 0.7)
    assert shares == pytest.approx(expected[:, 1], abs=1e-2)
    assert certainty == pytest.approx(weights / weights.max(), abs=1e-2)


def test_a_node_that_no_label_reaches_is_undecided():
    embeddings = np.array([[1.0, 0], [1, 0.1], [-1, 0], [0, 0]])
    shares, certainty = propagate(make_graph(embeddings, 50), np.array([1]), 0.99)
    assert shares.tolist() == [1, 1, 0.5, 0.5]
    assert certainty == pytest.approx([1, 1, 0, 0])


def test_the_solution_is_the_same_for_any_number_of_threads():
    rng = np.random.default_rng(0)
    embeddings = rng.random((600, 72), np.float32)
    long = NeighbourGraph(rng.integers(30_000, size=(30_000, 3)), rng.random((30_000, 3)))
    solutions = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            for graph in (long, make_graph(embeddings, 50)):
                solutions.add(propagate(graph, np.arange(100) % 2, 0.99)[0].tobytes())
    assert len(solutions) == 2


def vectors(nodes, width):
    return unit_rows(np.random.default_rng(0).normal(size=(nodes, width)).astype(np.float32))


@pytest.mark.parametrize("width", [4, 32])
def test_the_index_finds_nearly_all_neighbours_however_the_vectors_lie(width):
    units = vectors(3000, width)
    (others, cosines), (true, _) = approximate_neighbours(units, 10), exact_neighbours(units, 10)
    assert (others[:, :, None] == true[:, None]).any(axis=2).mean() > 0.95
    assert cosines == pytest.approx(np.einsum("nd,nkd->nk", units, units[others]), abs=1e-5)
    assert "faiss" not in sys.modules


def test_the_number_of_threads_changes_nothing(monkeypatch):
    found = []
    for threads in ("1", "3"):
        monkeypatch.setenv("POLARS_MAX_THREADS", threads)
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(approximate_neighbours(vectors(7000, 6), 5))
    assert all(map(np.array_equal, *found))


def test_equal_vectors_find_each_other_and_empty_ones_are_like_none():
    units = np.vstack([np.tile([0.6, 0.8], (3000, 1)), np.zeros((30, 2)), vectors(100, 2)])
    others, cosines = approximate_neighbours(units, 5)
    assert (others[:3000] != np.arange(3000)[:, None]).all()
    assert cosines[:3000] == pytest.approx(1)
    assert cosines[3000:3030].max() < 1e-6


def test_where_others_are_too_few_the_node_fills_its_row_without_weight():
    others, cosines = approximate_neighbours(vectors(4, 3), 4)
    assert np.sort(others).tolist() == [[0, 1, 2, 3]] * 4
    assert cosines[others == np.arange(4)[:, None]].tolist() == [-1] * 4


def test_an_index_that_dies_is_reported(tmp_path, monkeypatch):
    (tmp_path / "faiss.py").write_text("import os; os._exit(9)")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match="50,000 pairs ended early, with status 9"):
        approximate_neighbours(vectors(50_000, 4), 5)


def test_link_fills_a_large_pool_and_searches_it_through_the_index(monkeypatch):
    sizes = []
    monkeypatch.setattr(
        label_propagation,
        "approximate_neighbours",
        lambda units, k: sizes.append(len(units)) or approximate_neighbours(units, k),
    )
    learning = tracemend.Learning(pool_size=12_000, rounds=1)
    links = tracemend.link(
        learner="label-propagation", learning=learning, **history(150, cited=30).inputs()
    )
    assert len(sizes) == 1
    assert sizes[0] > 12_000
    assert "pseudo-links by round" in links.summary()


def test_only_a_large_pool_needs_faiss(monkeypatch):
    monkeypatch.setitem(sys.modules, "faiss", None)
    options = {"learner": "label-propagation", **history(cited=10).inputs()}
    tracemend.link(learning=tracemend.Learning(pool_size=6666, rounds=1), **options)
    with pytest.raises(InputError, match="needs the extra 'propagation'"):
        tracemend.link(learning=tracemend.Learning(pool_size=6667), **options)
