"""A small ensemble of multilayer perceptrons, in numpy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, sigmoid, slices
from tracemend.core.parallel import one_blas_thread

# Inputs, labels, and each row's weight in the loss.
MiniBatch = tuple[Floats, Floats, Floats]

_ROWS_AT_ONCE = 1024
_MAX_Z_SCORE = 6  # so that a new project cannot push an input far outside the trained range


@dataclass(frozen=True, eq=False)
class MLPEnsemble:
    """Separately trained networks whose logits are averaged. With one layer it is linear."""

    mean: Floats
    std: Floats
    weights: tuple[Floats, ...]  # by layer: members × inputs × outputs
    biases: tuple[Floats, ...]  # by layer: members × 1 × outputs

    @classmethod
    def initialise(
        cls,
        inputs: Floats,
        rng: np.random.Generator,
        members: int = 3,
        widths: tuple[int, int] = (48, 24),
    ) -> Self:
        """Return an untrained ensemble that standardises by the statistics of `inputs`."""
        sizes = [inputs.shape[1], *widths, 1]
        shapes = [(members, *shape) for shape in pairwise(sizes)]
        weights = [rng.standard_normal(shape, np.float32) * shape[1] ** -0.5 for shape in shapes]
        biases = [np.zeros((members, 1, shape[2]), np.float32) for shape in shapes]
        biases[-1] -= 3  # most pairs are not links
        std = inputs.std(axis=0, dtype=float).astype(np.float32) + 0.05
        mean = inputs.mean(axis=0, dtype=float).astype(np.float32)
        return cls(mean=mean, std=std, weights=tuple(weights), biases=tuple(biases))

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], prefix: str) -> Self:
        layers = sum(name.startswith(f"{prefix}.weights.") for name in arrays)
        weights, biases = (
            tuple(arrays[f"{prefix}.{kind}.{depth}"] for depth in range(layers))
            for kind in ("weights", "biases")
        )
        mean, std = arrays[f"{prefix}.mean"], arrays[f"{prefix}.spread"]
        return cls(mean=mean, std=std, weights=weights, biases=biases)

    def to_arrays(self, prefix: str) -> dict[str, Floats]:
        return {
            f"{prefix}.mean": self.mean,
            f"{prefix}.spread": self.std,
            **{f"{prefix}.weights.{depth}": array for depth, array in enumerate(self.weights)},
            **{f"{prefix}.biases.{depth}": array for depth, array in enumerate(self.biases)},
        }

    @one_blas_thread()
    def logits(self, inputs: Floats) -> Floats:
        logits = np.empty(len(inputs), np.float32)
        for rows in slices(len(inputs), _ROWS_AT_ONCE):
            logits[rows] = self._forward(self.standardise(inputs[rows]))[-1].mean(axis=0)[:, 0]
        return logits

    @one_blas_thread()
    def last_hidden(self, inputs: Floats) -> Floats:
        """Return all members' last hidden layers side by side, or a linear model's inputs."""
        layer = self._forward(self.standardise(inputs))[-2]
        return layer if layer.ndim == 2 else np.hstack(list(layer))

    def standardise(self, inputs: Floats) -> Floats:
        return np.clip((inputs - self.mean) / self.std, -_MAX_Z_SCORE, _MAX_Z_SCORE)

    def gradients(self, batch: MiniBatch) -> list[Floats]:
        """Return the weighted cross-entropy's gradients for the weights, then for the biases."""
        inputs, labels, weights = batch
        layers = self._forward(self.standardise(inputs))
        error = (sigmoid(layers[-1]) - labels[:, None]) * weights[:, None]
        weight_gradients, bias_gradients = [], []
        for depth in reversed(range(len(self.weights))):
            weight_gradients.append(layers[depth].mT @ error)
            bias_gradients.append(error.sum(axis=1, keepdims=True))
            if depth:
                back = self.weights[depth].mT
                error = error * back if back.shape[1] == 1 else error @ back  # the same, but faster
                error *= layers[depth] > 0
        return [*reversed(weight_gradients), *reversed(bias_gradients)]

    def fit(self, batches: Iterable[MiniBatch], steps: int, rate: float, decay: float = 0) -> Self:
        """Return a copy after `steps` steps of AdamW, at a rate that falls linearly to 0."""
        weights, biases = (
            tuple(a.copy() for a in arrays) for arrays in (self.weights, self.biases)
        )
        network, parameters = replace(self, weights=weights, biases=biases), [*weights, *biases]
        first_moments, second_moments = ([np.zeros_like(p) for p in parameters] for _ in range(2))
        with one_blas_thread():
            for step, batch in zip(range(1, steps + 1), batches, strict=False):
                current_rate = rate * (1 - (step - 1) / steps)
                step_size = current_rate * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                for parameter, gradient, first_moment, second_moment in zip(
                    parameters, network.gradients(batch), first_moments, second_moments, strict=True
                ):
                    first_moment += 0.1 * (gradient - first_moment)
                    second_moment += 0.001 * (gradient**2 - second_moment)
                    parameter -= step_size * first_moment / (np.sqrt(second_moment) + 1e-8)
                for weight in weights:
                    weight *= 1 - current_rate * decay
        return network

    def _forward(self, standardised: Floats) -> list[Floats]:
        layers = [standardised]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layer = layers[-1] @ weight
            layer += bias
            if weight is not self.weights[-1]:
                layer.clip(0, np.inf, out=layer)  # three times as fast as `np.maximum`
            layers.append(layer)
        return layers
