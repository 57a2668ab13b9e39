import sys

import numpy as np
import pytest

import tracemend
from tests.synthetic import history
from tracemend.core.arrays import unit_rows
from tracemend.core.errors import InputError
from tracemend.learning import label_propagation as neighbours
from tracemend.learning.label_propagation import approximate_neighbours, exact_neighbours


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
        neighbours,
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
