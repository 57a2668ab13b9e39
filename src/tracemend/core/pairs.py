"""Pairs of a source and a target, as two arrays of indices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, Sparse, build_sparse, find_sorted


@dataclass(frozen=True, eq=False)
class Pairs:
    """Pair `n` is row `sources[n]` of the sources with row `targets[n]` of the targets."""

    sources: Indices
    targets: Indices

    @classmethod
    def empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))

    @classmethod
    def grid(cls, sources: Indices, targets: Indices) -> Self:
        """Pair each source with its own row of `targets`, or with all if `targets` is 1-D."""
        rows = np.broadcast_to(targets, (len(sources), targets.shape[-1]))
        return cls(np.repeat(sources, rows.shape[1]), rows.ravel())

    @classmethod
    def concat(cls, *parts: "Pairs") -> Self:
        everything = [Pairs.empty(), *parts]
        return cls(
            np.concatenate([part.sources for part in everything]),
            np.concatenate([part.targets for part in everything]),
        )

    def __len__(self) -> int:
        return len(self.sources)

    def __getitem__(self, which: Indices | Mask | slice) -> Self:
        return type(self)(self.sources[which], self.targets[which])

    def __or__(self, other: "Pairs") -> Self:
        return self.concat(self, other).unique()

    def __sub__(self, other: "Pairs") -> Self:
        return self[~self.is_in(other)]

    def flipped(self) -> Self:
        return type(self)(self.targets, self.sources)

    def to_matrix(self, values: Floats, shape: tuple[int, int]) -> Sparse:
        """Build a sparse matrix of sources by targets that holds each pair's value."""
        return build_sparse(values, self.sources, self.targets, shape)

    def unique(self) -> Self:
        """Return each pair once, ordered by source and then by target."""
        keys = np.sort(self._keys)
        keys = keys[np.diff(keys, prepend=-1) != 0]
        return type(self)(keys >> 32, keys & 0xFFFFFFFF)

    def is_first_occurrence(self) -> Mask:
        return np.asarray(self.positions_in(self) == np.arange(len(self)))

    def positions_in(self, other: "Pairs") -> Indices:
        """Return the first position of each of these pairs in `other`, or -1."""
        keys, order = other._sorted
        at = find_sorted(keys, self._keys)
        return at if order is None else np.where(at >= 0, order[at], -1)

    def is_in(self, other: "Pairs") -> Mask:
        return self.positions_in(other) >= 0

    def has_source_in(self, sources: Indices) -> Mask:
        return np.isin(self.sources, sources)

    @cached_property
    def _keys(self) -> Indices:
        return self.sources.astype(np.int64) << 32 | self.targets

    @cached_property
    def _sorted(self) -> tuple[Indices, Indices | None]:
        """The sorted keys, and the order that sorts them unless they were sorted already."""
        if (self._keys[1:] >= self._keys[:-1]).all():
            return self._keys, None
        order = np.argsort(self._keys, kind="stable")
        return self._keys[order], order
