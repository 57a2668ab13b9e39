"""The four architectures: which encoder reads which texts."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from tracemend.core.arrays import Indices
from tracemend.core.pairs import Pairs
from tracemend.models.deep.encoder import Encoder
from tracemend.models.deep.hardware import Hardware
from tracemend.models.deep.head import Head
from tracemend.models.deep.recipe import Recipe
from tracemend.models.deep.texts import Texts

_BYTES_IN_A_TOKEN = 4


class Network(nn.Module):
    """Whatever the architecture, a pair becomes a vector for each side, which the head compares."""

    def __init__(self, recipe: Recipe, encoders: Sequence[Encoder], hardware: Hardware) -> None:
        super().__init__()
        self.recipe, self.encoders, self.hardware = recipe, list(encoders), hardware
        self.stack = nn.ModuleList(encoders)
        if recipe.architecture == "btlink":
            self.width = sum(encoder.width for encoder in encoders)
            self.head = Head(self.width, [self.width // 2, self.width // 4])
        else:
            self.width = encoders[0].width
            self.head = Head(self.width, [self.width])
        for encoder in encoders:
            encoder.freeze(recipe.frozen_layers)
        self.to(hardware.device).eval()

    def copy(self) -> Self:
        """One to train on. What training does not change is shared."""
        frozen = [parameter for parameter in self.parameters() if not parameter.requires_grad]
        shared = [*frozen, *(encoder.tokenizer for encoder in self.encoders)]
        return deepcopy(self, {id(part): part for part in shared})

    def vectors(self, texts: Texts, pairs: Pairs) -> Tensor:
        """Pairs × 2 × width."""
        with self.hardware.precision():
            if not self.recipe.reads_apart:
                return self._read_together(texts, pairs)
            sides = []
            for side, rows in enumerate((pairs.sources, pairs.targets)):
                distinct, places = np.unique(rows, return_inverse=True)
                # Unlike indexing, this sums its gradients in a fixed order.
                at = torch.from_numpy(places).to(self.hardware.device)
                sides.append(nn.functional.embedding(at, self.read_side(texts, side, distinct)))
            return torch.stack(sides, dim=1)

    def read_side(self, texts: Texts, side: int, rows: Indices) -> Tensor:
        """The vectors of some sources (side 0) or targets (side 1), each read alone."""
        encoder = self.encoders[-side]  # a siamese network's last encoder is its first
        with self.hardware.precision():
            means: Tensor = encoder((texts.sources, texts.targets)[side].gather(rows).to_list())
        return means[:, 0]

    def tokens(self, texts: Texts, pairs: Pairs) -> Indices:
        """About how many the encoders read for each pair."""
        sources, targets = (
            side.gather(rows).str.len_bytes().to_numpy().astype(np.int64) // _BYTES_IN_A_TOKEN + 2
            for side, rows in ((texts.sources, pairs.sources), (texts.targets, pairs.targets))
        )
        inputs = [sources, targets] if self.recipe.reads_apart else [sources + targets]
        copies = 2 if self.recipe.architecture == "btlink" else 1
        return np.asarray(np.minimum(inputs, self.encoders[0].max_tokens).sum(axis=0) * copies)

    def _read_together(self, texts: Texts, pairs: Pairs) -> Tensor:
        is_btlink = self.recipe.architecture == "btlink"
        others = [texts.messages, texts.code] if is_btlink else [texts.targets]
        sources = texts.sources.gather(pairs.sources)
        means = [
            encoder(list(zip(sources, other.gather(pairs.targets), strict=True)))
            for encoder, other in zip(self.encoders, others, strict=True)
        ]
        return torch.cat(means, dim=2)
