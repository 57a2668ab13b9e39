"""What all similarities share: from scores for a grid of pairs to a `Scorer`."""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from tracemend.core.arrays import Floats, Indices, Mask, largest, rank_within, slices
from tracemend.core.options import Per
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.core.threads import in_threads
from tracemend.models.project import Project

# Scores are whole millionths, as they are written. So a shortlist has the ties that the output
# has, and the shape of a matrix product cannot reorder anything.
STEPS = 1_000_000

_TILE_ROWS, _TILE_COLUMNS = 256, 4096
_SCATTERED = 100


def in_steps(scores: Floats) -> Indices:
    return np.rint(np.clip(scores, -1, 1) * STEPS).astype(np.int64)


class Similarity(ABC):
    """Scores lie between -1 and 1, and are 0 for a text without terms."""

    is_calibrated = False
    _searched_at_once = _TILE_ROWS  # Ctrl-C waits for so many

    def __init__(self, project: Project) -> None:
        self._project = project
        self._deepest: dict[Per, tuple[int, Pairs]] = {}  # a search serves shallower ones too

    @abstractmethod
    def grid(self, sources: Indices, targets: Indices) -> Floats:
        """The scores of these sources (rows) with these targets (columns)."""

    def shortlist(self, count: int, per: Per) -> Pairs:
        """Exactly the `count` best of each source or target. Among equals the first wins."""
        depth, found = self._deepest.get(per, (0, Pairs.none()))
        if count > depth:
            self._deepest[per] = count, (found := self._search(count, per))
        groups = found.sources if per == "source" else found.targets
        return found[rank_within(groups, np.zeros(len(found))) < count].unique()

    def score(self, pairs: Pairs) -> Floats:
        scores = np.empty(len(pairs))
        by_source = np.argsort(pairs.sources, kind="stable")
        starts = np.flatnonzero(np.diff(pairs.sources[by_source], prepend=-1))
        # Where sources have few targets in common, most of a tall tile would be wasted.
        is_scattered = _SCATTERED * len(pairs) < len(starts) * len(self._project.targets)
        height = _TILE_ROWS // 8 if is_scattered else _TILE_ROWS
        for members in np.split(by_source, starts[height::height]):
            sources, rows = np.unique(pairs.sources[members], return_inverse=True)
            targets, columns = np.unique(pairs.targets[members], return_inverse=True)
            for span in slices(len(targets), _TILE_COLUMNS):
                inside = (columns >= span.start) & (columns < span.stop)
                tile = self.grid(sources, targets[span])
                scores[members[inside]] = tile[rows[inside], columns[inside] - span.start]
        return in_steps(scores) / STEPS

    def claims(self, pairs: Pairs, scores: Floats) -> Mask:
        """Each source's best target, if they share a word: without labels no threshold is known."""
        claimed = pairs.within(self._favourites) & (scores > 0)
        claimed[claimed] = [bool(reason) for reason in self.reasons(pairs[claimed])]
        return claimed

    def reasons(self, pairs: Pairs) -> list[str]:
        shared = self._project.views.shared_words("target", pairs)
        return [f"shares {words}" if words else "" for words in shared]

    def _best(self, own: Indices, others: int, count: int, per: Per) -> Indices:
        """For some of one side, the indices of the `count` best of `others`, the best first."""
        # A key orders by score and then by index, and still tells the index.
        keys = np.empty((len(own), 0), np.int64)
        for span in slices(others, _TILE_COLUMNS):
            other = np.arange(span.start, span.stop)
            tile = self.grid(own, other) if per == "source" else self.grid(other, own).T
            keys = np.hstack([keys, in_steps(tile) * others - other])
            keys = np.take_along_axis(keys, largest(keys.astype(float), count), axis=1)
        return np.sort(-keys) % others

    @cached_property
    def _favourites(self) -> Pairs:
        return self.shortlist(1, "source")

    def _search(self, count: int, per: Per) -> Pairs:
        """At least the `count` best of each source or target, the best first."""
        sizes = len(self._project.sources), len(self._project.targets)
        size, others = sizes if per == "source" else sizes[::-1]
        # Where both sides have an artifact, it is its own best match and takes a place.
        selves = self._project.selves
        spare = np.bincount(selves.sources if per == "source" else selves.targets).max(initial=0)

        def search(block: slice) -> Pairs:
            own = np.arange(block.start, block.stop)
            best = Pairs.grid(own, self._best(own, others, min(count + spare, others), per))
            advance(len(own))
            return best

        with progress("Comparing texts", size) as advance:
            found = Pairs.concat(*in_threads(search, slices(size, self._searched_at_once)))
        return (found if per == "source" else found.flipped()) - selves
