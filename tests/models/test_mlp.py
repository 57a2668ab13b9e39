from itertools import repeat

import numpy as np
import pytest

from tracemend.core.arrays import sigmoid
from tracemend.models.mlp import MLPEnsemble


def test_gradients_equal_finite_differences():
    rng = np.random.default_rng(0)
    inputs, labels, weights = rng.normal(size=(20, 4)), rng.integers(2, size=20), rng.random(20)
    made = MLPEnsemble.initialise(inputs, rng, members=1, widths=(5, 3))
    arrays = {name: a + rng.normal(0, 0.1, a.shape) for name, a in made.to_arrays("n").items()}
    network = MLPEnsemble.from_arrays(arrays, "n")

    def loss():
        logits = (network.last_hidden(inputs) @ network.weights[-1] + network.biases[-1]).ravel()
        return weights @ (np.logaddexp(0, logits) - labels * logits)

    gradients = network.gradients((inputs, labels, weights))
    for parameter, gradient in zip([*network.weights, *network.biases], gradients, strict=True):
        for at in np.ndindex(parameter.shape):
            before = loss()
            parameter[at] += 1e-6
            assert gradient[at] == pytest.approx((loss() - before) / 1e-6, abs=1e-4)


def test_training_recovers_known_probabilities_and_leaves_the_original():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 2)).astype(np.float32)
    chances = sigmoid(2 * np.abs(inputs[:, 0]) - 2 + inputs[:, 1])
    untrained = MLPEnsemble.initialise(inputs, rng)
    before = untrained.logits(inputs)
    batch = (inputs, chances, np.full(2000, 1 / 2000, np.float32))
    trained = untrained.fit(repeat(batch), steps=200, rate=0.02)
    assert np.abs(sigmoid(trained.logits(inputs)) - chances).mean() < 0.02
    assert np.array_equal(untrained.logits(inputs), before)
