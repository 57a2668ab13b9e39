"""What a network made of each artifact or pair, so that it reads none twice."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from tracemend.core.arrays import Floats, slices
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.models.deep.network import Network
from tracemend.models.deep.texts import Texts

_TEXTS_AT_ONCE = 256
_PAIRS_AT_ONCE = 2048


class Memo:
    """Valid for as long as the network is not trained."""

    def __init__(self, network: Network, texts: Texts) -> None:
        self._network, self._texts = network, texts
        sizes = (len(texts.sources), len(texts.messages)) if network.recipe.reads_apart else (0, 0)
        # By side. Rows take no memory until they are written.
        self._vectors = [np.empty((size, network.width), np.float32) for size in sizes]
        self._is_read = [np.zeros(size, bool) for size in sizes]
        # For networks that read a pair as one input.
        self._pairs, self._logits = Pairs.none(), np.empty(0, np.float32)

    @torch.no_grad()
    def logits(self, pairs: Pairs) -> Floats:
        if self._network.recipe.reads_apart:
            logits = [self._network.head(vectors).cpu().numpy() for vectors in self._blocks(pairs)]
            return np.concatenate([np.empty(0, np.float32), *logits])
        for _ in self._blocks((pairs - self._pairs).unique()):
            pass
        return self._logits[pairs.positions(self._pairs)]

    @torch.no_grad()
    def descriptors(self, pairs: Pairs) -> Floats:
        head = self._network.head
        return torch.cat([head.last_hidden(block) for block in self._blocks(pairs)]).cpu().numpy()

    def _blocks(self, pairs: Pairs) -> Iterator[Tensor]:
        """The pairs' vectors, a part at a time."""
        return self._apart(pairs) if self._network.recipe.reads_apart else self._together(pairs)

    def _apart(self, pairs: Pairs) -> Iterator[Tensor]:
        for side, rows in enumerate((pairs.sources, pairs.targets)):
            unread = np.unique(rows[~self._is_read[side][rows]])
            with progress("Encoding texts", len(unread)) as advance:
                for block in slices(len(unread), _TEXTS_AT_ONCE):
                    vectors = self._network.read_side(self._texts, side, unread[block])
                    self._vectors[side][unread[block]] = vectors.cpu().numpy()
                    advance(len(vectors))
            self._is_read[side][unread] = True
        for block in slices(len(pairs), _PAIRS_AT_ONCE):
            sides = self._vectors[0][pairs.sources[block]], self._vectors[1][pairs.targets[block]]
            yield torch.from_numpy(np.stack(sides, axis=1)).to(self._network.hardware.device)

    def _together(self, pairs: Pairs) -> Iterator[Tensor]:
        logits = [self._logits]
        with progress("Encoding pairs", len(pairs)) as advance:
            for block in slices(len(pairs), _TEXTS_AT_ONCE):
                vectors = self._network.vectors(self._texts, pairs[block])
                logits.append(self._network.head(vectors).cpu().numpy())
                advance(len(vectors))
                yield vectors
        if len(pairs):
            self._pairs, self._logits = Pairs.concat(self._pairs, pairs), np.concatenate(logits)
