"""The classifier on top of the encoders: from the vectors u and v of a pair to a logit."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

DROPOUT = 0.1

# The untrained head takes a pair for a link if it is this many standard deviations closer than
# random pairs are.
_CLOSENESS = 2.5
_SLOPE = 0.3  # of a hidden unit, for each standard deviation
_SUREST = 8.0  # logit
_NOISE = 0.15  # in a hidden unit, from its random weights


class Head(nn.Module):
    """[u, v, |u − v|], then layers of dropout, linear and tanh, then dropout and linear."""

    centres: Tensor
    spread: Tensor
    usual_gap: Tensor

    def __init__(self, width: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*io) for io in pairwise([3 * width, *hidden, 1]))
        self.register_buffer("centres", torch.zeros(2, width))
        self.register_buffer("spread", torch.ones(width))
        self.register_buffer("usual_gap", torch.zeros(()))

    def forward(self, vectors: Tensor) -> Tensor:
        """`vectors` is pairs × 2 × width."""
        logits: Tensor = self.layers[-1](self._dropped(self.last_hidden(vectors)))
        return logits[:, 0]

    def last_hidden(self, vectors: Tensor) -> Tensor:
        hidden = self._features(vectors)
        for layer in self.layers[:-1]:
            hidden = torch.tanh(layer(self._dropped(hidden)))
        return hidden

    @torch.no_grad()
    def start(self, deviation: float) -> None:
        """Begin as a measure of distance, given the standard `deviation` of random pairs' gaps.

        A random head needs hundreds of updates and links just to learn that like texts belong
        together, and spoils the encoder in the meantime.
        """
        width = len(self.spread)
        first, *middle, last = layers = [m for m in self.layers if isinstance(m, nn.Linear)]
        for layer in layers:
            layer.weight.normal_(0, _NOISE / layer.in_features**0.5)
            layer.bias.zero_()
        first.weight[:, -width:] -= _SLOPE / (width * max(deviation, 0.01))
        first.bias.fill_(-_SLOPE * _CLOSENESS)
        for layer in middle:
            layer.weight += 1 / layer.in_features
        last.weight += _SUREST / last.in_features

    @torch.no_grad()
    def standardise(self, vectors: Tensor, centres: Tensor) -> Tensor:
        """Scale the inputs by these random pairs, and return their gaps: the means of |u − v|."""
        self.centres.copy_(centres)
        spread = (vectors - self.centres).square().mean(dim=(0, 1)).sqrt()
        self.spread.copy_(spread + spread.mean() / 10 + 1e-6)
        self.usual_gap.zero_()
        gaps = self._features(vectors)[:, -len(spread) :].mean(dim=1)
        self.usual_gap.copy_(gaps.mean())
        return gaps

    def _features(self, vectors: Tensor) -> Tensor:
        standard = (vectors - self.centres) / self.spread
        u, v = nn.functional.rms_norm(standard, standard.shape[2:], eps=1e-6).unbind(dim=1)
        return torch.cat([u, v, (u - v).abs() - self.usual_gap], dim=1)

    def _dropped(self, values: Tensor) -> Tensor:
        return nn.functional.dropout(values, DROPOUT, self.training)
