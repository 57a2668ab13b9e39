"""A small committee of feed-forward networks, in numpy."""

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
_MAX_Z_SCORE = 6  # standard deviations; a new project must not push an input off the map


@dataclass(frozen=True, eq=False)
class MLPEnsemble:
    """Members, trained apart, whose logits are averaged. With one layer it is a linear model."""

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
        sizes = [inputs.shape[1], *widths, 1]
        shapes = [(members, *shape) for shape in pairwise(sizes)]
        weights = [rng.standard_normal(shape, np.float32) * shape[1] ** -0.5 for shape in shapes]
        biases = [np.zeros((members, 1, shape[2]), np.float32) for shape in shapes]
        biases[-1] -= 3  # most pairs are not links
        spread = inputs.std(axis=0, dtype=float).astype(np.float32) + 0.05
        return cls(
            inputs.mean(axis=0, dtype=float).astype(np.float32),
            spread,
            tuple(weights),
            tuple(biases),
        )

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Floats], prefix: str) -> Self:
        layers = sum(name.startswith(f"{prefix}.weights.") for name in arrays)
        weights, biases = (
            tuple(arrays[f"{prefix}.{kind}.{depth}"] for depth in range(layers))
            for kind in ("weights", "biases")
        )
        return cls(arrays[f"{prefix}.mean"], arrays[f"{prefix}.spread"], weights, biases)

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
        """All members' side by side. A linear model has only its standardised inputs."""
        layer = self._forward(self.standardise(inputs))[-2]
        return layer if layer.ndim == 2 else np.hstack(list(layer))

    def standardise(self, inputs: Floats) -> Floats:
        return np.clip((inputs - self.mean) / self.std, -_MAX_Z_SCORE, _MAX_Z_SCORE)

    def gradients(self, batch: MiniBatch) -> list[Floats]:
        """Of the members' summed, weighted cross-entropy: for the weights, then for the biases."""
        inputs, labels, weights = batch
        layers = self._forward(self.standardise(inputs))
        error = (sigmoid(layers[-1]) - labels[:, None]) * weights[:, None]
        of_weights, of_biases = [], []
        for depth in reversed(range(len(self.weights))):
            of_weights.append(layers[depth].mT @ error)
            of_biases.append(error.sum(axis=1, keepdims=True))
            if depth:
                back = self.weights[depth].mT
                error = error * back if back.shape[1] == 1 else error @ back  # the same, but faster
                error *= layers[depth] > 0
        return [*reversed(of_weights), *reversed(of_biases)]

    def fit(self, batches: Iterable[MiniBatch], steps: int, rate: float, decay: float = 0) -> Self:
        """A copy after `steps` steps of AdamW, at a rate that falls linearly to 0."""
        weights, biases = (
            tuple(a.copy() for a in arrays) for arrays in (self.weights, self.biases)
        )
        network, parameters = replace(self, weights=weights, biases=biases), [*weights, *biases]
        momenta, energies = ([np.zeros_like(p) for p in parameters] for _ in range(2))
        with one_blas_thread():
            for step, batch in zip(range(1, steps + 1), batches, strict=False):
                size = rate * (1 - (step - 1) / steps)
                unbiased = size * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
                for parameter, gradient, momentum, energy in zip(
                    parameters, network.gradients(batch), momenta, energies, strict=True
                ):
                    momentum += 0.1 * (gradient - momentum)
                    energy += 0.001 * (gradient**2 - energy)
                    parameter -= unbiased * momentum / (np.sqrt(energy) + 1e-8)
                for weight in weights:
                    weight *= 1 - size * decay
        return network

    def _forward(self, standardised: Floats) -> list[Floats]:
        layers = [standardised]
        for weight, bias in zip(self.weights, self.biases, strict=True):
            layer = layers[-1] @ weight
            layer += bias
            layers.append(layer if weight is self.weights[-1] else np.maximum(layer, 0, out=layer))
        return layers
