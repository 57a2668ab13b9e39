import numpy as np
import pytest
from scipy.stats import entropy
from threadpoolctl import threadpool_limits

from tracemend.core.arrays import unit_rows
from tracemend.learning.label_propagation import NeighbourGraph, find_neighbours, propagate


def graph_of(descriptors, k):
    return NeighbourGraph(*find_neighbours(unit_rows(descriptors), k))


def literal_graph(descriptors, k):
    """The paper's equation 4 and its normalisation, one node at a time."""
    units = descriptors / np.linalg.norm(descriptors, axis=1, keepdims=True)
    affinity = np.zeros((len(units), len(units)))
    for node, unit in enumerate(units):
        for other in [n for n in np.argsort(-units @ unit) if n != node][:k]:
            affinity[other, node] = max(units[other] @ unit, 0) ** 3
    weights = affinity + affinity.T
    degrees = weights.sum(axis=1)
    return weights / np.sqrt(np.outer(degrees, degrees))


@pytest.mark.parametrize("k", [3, 10, 100])
def test_it_equals_the_closed_form(k):
    descriptors = np.random.default_rng(k).normal(size=(40, 4))
    labels = np.array([1, 1, 0, 0, 0, 0])
    graph = literal_graph(descriptors, k)
    ours = graph_of(descriptors, k)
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
    descriptors = np.array([[1.0, 0], [1, 0.1], [-1, 0], [0, 0]])
    shares, certainty = propagate(graph_of(descriptors, 50), np.array([1]), 0.99)
    assert shares.tolist() == [1, 1, 0.5, 0.5]
    assert certainty == pytest.approx([1, 1, 0, 0])


def test_the_solution_is_the_same_for_any_number_of_threads():
    rng = np.random.default_rng(0)
    descriptors = rng.random((600, 72), np.float32)
    long = NeighbourGraph(rng.integers(30_000, size=(30_000, 3)), rng.random((30_000, 3)))
    solutions = set()
    for threads in (1, 2):
        with threadpool_limits(threads):
            for graph in (long, graph_of(descriptors, 50)):
                solutions.add(propagate(graph, np.arange(100) % 2, 0.99)[0].tobytes())
    assert len(solutions) == 2
