"""The network of a deep model: encoders in one of four architectures, and a classifier head."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from itertools import pairwise
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from tracemend.core.arrays import Floats, Indices, slices
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.models.deep.config import Recipe
from tracemend.models.deep.encoder import EncoderTexts, Hardware, TransformerEncoder

DROPOUT = 0.1

# The untrained head takes a pair for a link if it is this many standard deviations closer than
# random pairs are.
_CLOSENESS = 2.5
_SLOPE = 0.3  # of a hidden unit, for each standard deviation
_MAX_LOGIT = 8.0
_NOISE = 0.15  # in a hidden unit, from its random weights

_BYTES_IN_A_TOKEN = 4

_TEXTS_AT_ONCE = 256
_PAIRS_AT_ONCE = 2048


class PairNetwork(nn.Module):
    """Encodes a pair as a vector for each side, which the head compares."""

    def __init__(
        self, recipe: Recipe, encoders: Sequence[TransformerEncoder], hardware: Hardware
    ) -> None:
        super().__init__()
        self.recipe, self.encoders, self.hardware = recipe, list(encoders), hardware
        self.stack = nn.ModuleList(encoders)
        if recipe.architecture == "btlink":
            self.width = sum(encoder.width for encoder in encoders)
            self.head = ClassifierHead(self.width, [self.width // 2, self.width // 4])
        else:
            self.width = encoders[0].width
            self.head = ClassifierHead(self.width, [self.width])
        for encoder in encoders:
            encoder.freeze(recipe.frozen_layers)
        self.to(hardware.device).eval()

    def copy(self) -> Self:
        """Return a copy to train. What training does not change is shared."""
        frozen = [parameter for parameter in self.parameters() if not parameter.requires_grad]
        tokenizers = [encoder.tokenizer for encoder in self.encoders]
        shared = [*frozen, *tokenizers, *(encoder.kept_vectors for encoder in self.encoders)]
        return deepcopy(self, {id(part): part for part in shared})

    def encode_pairs(self, texts: EncoderTexts, pairs: Pairs) -> Tensor:
        """Return a tensor of pairs × 2 × width."""
        with self.hardware.precision():
            if not self.recipe.is_bi_encoder:
                return self._cross_encode(texts, pairs)
            sides = []
            for side, rows in enumerate((pairs.sources, pairs.targets)):
                distinct, places = np.unique(rows, return_inverse=True)
                # Unlike indexing, this sums its gradients in a fixed order.
                at = torch.from_numpy(places).to(self.hardware.device)
                sides.append(nn.functional.embedding(at, self.encode_side(texts, side, distinct)))
            return torch.stack(sides, dim=1)

    def encode_side(self, texts: EncoderTexts, side: int, rows: Indices) -> Tensor:
        """Return the vectors of some sources (side 0) or targets (side 1), each read alone.

        A recipe may have the title read on its own too, as a long body or diff outweighs it.
        """
        encoder = self.encoders[-side]  # a siamese network's last encoder is its first
        whole = (texts.sources, texts.targets)[side].gather(rows).to_list()
        with self.hardware.precision():
            if not self.recipe.title_share:
                return encoder.encode(whole)
            titles = texts.titles[side].gather(rows).to_list()
            vectors, title_vectors = encoder.encode(whole + titles).chunk(2)
        shares = vectors.new_tensor([self.recipe.title_share if title else 0 for title in titles])
        return vectors.lerp(title_vectors, shares[:, None])

    def estimate_tokens(self, texts: EncoderTexts, pairs: Pairs) -> Indices:
        """Estimate how many tokens the encoders read for each pair."""
        sources, targets = (
            side.gather(rows).str.len_bytes().to_numpy().astype(np.int64) // _BYTES_IN_A_TOKEN + 2
            for side, rows in ((texts.sources, pairs.sources), (texts.targets, pairs.targets))
        )
        inputs = [sources, targets] if self.recipe.is_bi_encoder else [sources + targets]
        copies = 2 if self.recipe.architecture == "btlink" else 1
        return np.asarray(np.minimum(inputs, self.encoders[0].max_tokens).sum(axis=0) * copies)

    def _cross_encode(self, texts: EncoderTexts, pairs: Pairs) -> Tensor:
        is_btlink = self.recipe.architecture == "btlink"
        others = [texts.messages, texts.code] if is_btlink else [texts.targets]
        sources = texts.sources.gather(pairs.sources)
        means = [
            encoder(list(zip(sources, other.gather(pairs.targets), strict=True)))
            for encoder, other in zip(self.encoders, others, strict=True)
        ]
        return torch.cat(means, dim=2)


class ClassifierHead(nn.Module):
    """Turns the vectors u and v of a pair into a logit.

    It standardises them, and takes [u, v, |u − v|] through layers of dropout, linear and tanh, then
    dropout and linear.
    """

    centres: Tensor
    whitening: Tensor
    usual_gap: Tensor

    def __init__(self, width: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(*io) for io in pairwise([3 * width, *hidden, 1]))
        self.register_buffer("centres", torch.zeros(2, width))
        self.register_buffer("whitening", torch.eye(width))
        self.register_buffer("usual_gap", torch.zeros(()))

    def forward(self, vectors: Tensor) -> Tensor:
        """`vectors` is pairs × 2 × width."""
        logits: Tensor = self.layers[-1](self._dropout(self.last_hidden(vectors)))
        return logits[:, 0]

    def last_hidden(self, vectors: Tensor) -> Tensor:
        hidden = self._features(vectors)
        for layer in self.layers[:-1]:
            hidden = torch.tanh(layer(self._dropout(hidden)))
        return hidden

    @torch.no_grad()
    def initialise(self, deviation: float) -> None:
        """Begin as a measure of distance, given the standard `deviation` of random pairs' gaps.

        A random head needs hundreds of updates and links just to learn that like texts belong
        together, and spoils the encoder in the meantime.
        """
        width = len(self.whitening)
        first, *middle, last = layers = [m for m in self.layers if isinstance(m, nn.Linear)]
        for layer in layers:
            layer.weight.normal_(0, _NOISE / layer.in_features**0.5)
            layer.bias.zero_()
        first.weight[:, -width:] -= _SLOPE / (width * max(deviation, 0.01))
        first.bias.fill_(-_SLOPE * _CLOSENESS)
        for layer in middle:
            layer.weight += 1 / layer.in_features
        last.weight += _MAX_LOGIT / last.in_features

    @torch.no_grad()
    def standardise(self, vectors: Tensor, centres: Tensor, whitening: Tensor) -> Tensor:
        """Set how inputs are transformed, and return these pairs' gaps: the means of |u − v|."""
        self.centres.copy_(centres)
        self.whitening.copy_(whitening)
        self.usual_gap.zero_()
        gaps = self._features(vectors)[:, -len(whitening) :].mean(dim=1)
        self.usual_gap.copy_(gaps.mean())
        return gaps

    def _features(self, vectors: Tensor) -> Tensor:
        standard = (vectors - self.centres) @ self.whitening
        u, v = nn.functional.rms_norm(standard, standard.shape[2:], eps=1e-6).unbind(dim=1)
        return torch.cat([u, v, (u - v).abs() - self.usual_gap], dim=1)

    def _dropout(self, values: Tensor) -> Tensor:
        return nn.functional.dropout(values, DROPOUT, self.training)


class EmbeddingCache:
    """A network's results for each artifact or pair. It is valid until the network is trained."""

    def __init__(self, network: PairNetwork, texts: EncoderTexts) -> None:
        self._network, self._texts = network, texts
        sizes = (
            (len(texts.sources), len(texts.messages)) if network.recipe.is_bi_encoder else (0, 0)
        )
        # By side. Rows take no memory until they are written.
        self._vectors = [np.empty((size, network.width), np.float32) for size in sizes]
        self._is_read = [np.zeros(size, bool) for size in sizes]
        # For networks that read a pair as one input.
        self._pairs, self._logits = Pairs.empty(), np.empty(0, np.float32)

    @torch.no_grad()
    def logits(self, pairs: Pairs) -> Floats:
        if self._network.recipe.is_bi_encoder:
            logits = [self._network.head(vectors).cpu().numpy() for vectors in self._blocks(pairs)]
            return np.concatenate([np.empty(0, np.float32), *logits])
        for _ in self._blocks((pairs - self._pairs).unique()):
            pass
        return self._logits[pairs.positions_in(self._pairs)]

    @torch.no_grad()
    def embeddings(self, pairs: Pairs) -> Floats:
        head = self._network.head
        return torch.cat([head.last_hidden(block) for block in self._blocks(pairs)]).cpu().numpy()

    def _blocks(self, pairs: Pairs) -> Iterator[Tensor]:
        """Yield the pairs' vectors, a block at a time."""
        return (
            self._bi_encoded_blocks(pairs)
            if self._network.recipe.is_bi_encoder
            else self._cross_encoded_blocks(pairs)
        )

    def _bi_encoded_blocks(self, pairs: Pairs) -> Iterator[Tensor]:
        for side, rows in enumerate((pairs.sources, pairs.targets)):
            unread = np.unique(rows[~self._is_read[side][rows]])
            with progress("Encoding texts", len(unread)) as advance:
                for block in slices(len(unread), _TEXTS_AT_ONCE):
                    vectors = self._network.encode_side(self._texts, side, unread[block])
                    self._vectors[side][unread[block]] = vectors.cpu().numpy()
                    advance(len(vectors))
            self._is_read[side][unread] = True
        for block in slices(len(pairs), _PAIRS_AT_ONCE):
            sides = self._vectors[0][pairs.sources[block]], self._vectors[1][pairs.targets[block]]
            yield torch.from_numpy(np.stack(sides, axis=1)).to(self._network.hardware.device)

    def _cross_encoded_blocks(self, pairs: Pairs) -> Iterator[Tensor]:
        logits = [self._logits]
        with progress("Encoding pairs", len(pairs)) as advance:
            for block in slices(len(pairs), _TEXTS_AT_ONCE):
                vectors = self._network.encode_pairs(self._texts, pairs[block])
                logits.append(self._network.head(vectors).cpu().numpy())
                advance(len(vectors))
                yield vectors
        if len(pairs):
            self._pairs, self._logits = Pairs.concat(self._pairs, pairs), np.concatenate(logits)
