"""Follow the parents of commits: find what some tips reach, and which merge brought what in."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Indices

_ABSENT = -1  # the row of a commit that the graph lacks


@dataclass(frozen=True)
class CommitGraph:
    """Commits and their parents, by row number."""

    ids: pl.Series
    parents: Indices  # those of all commits, one after the other
    starts: Indices  # where each commit's parents start, and then the end

    @classmethod
    def from_commits(cls, ids: pl.Series, parents: pl.Series) -> Self:
        """Build the graph of distinct `ids`, each with its list of `parents`."""
        listed = parents.explode(empty_as_null=False, keep_nulls=False).to_frame("id")
        rows = listed.join(ids.to_frame("id").with_row_index(), "id", "left", maintain_order="left")
        counts = parents.list.len().fill_null(0).cast(pl.Int64).to_numpy()
        found = rows["index"].cast(pl.Int64).fill_null(_ABSENT).to_numpy()
        return cls(ids=ids, parents=found, starts=np.r_[0, np.cumsum(counts)])

    def find_ancestors(self, tips: Sequence[str]) -> pl.Series | None:
        """Return the tips and all that they reach, or None if the graph lacks any of those.

        Nearly every commit is reached, so it is quicker to remove the others, from the newest.
        """
        is_tip = self.ids.is_in(tips).to_numpy()
        uses = self._count_children() + is_tip
        unused = np.flatnonzero(uses == 0).tolist()
        while unused:
            for parent in self._parents_of(unused.pop()):
                if parent != _ABSENT:
                    uses[parent] -= 1
                    if not uses[parent]:
                        unused.append(parent)
        is_reached = uses > 0
        parents = self.parents[is_reached.repeat(np.diff(self.starts))]
        is_complete = is_tip.sum() == len(set(tips)) and _ABSENT not in parents
        return self.ids.filter(is_reached) if is_complete else None

    def find_merges(self) -> pl.Series:
        """Return for each commit the innermost merge that brought it in, or None on a main line.

        Chains of first parents are walked from their oldest commit, so a commit belongs to the
        first merge that reached it. Merging main back into a branch therefore brings nothing in.
        """
        merged_by: dict[int, int | None] = {}
        lines: list[tuple[int, int | None]] = [(tip, None) for tip in self._find_tips()]
        while lines:
            start, merge = lines.pop()
            for commit in self._follow_first_parents(start, until=merged_by):
                merged_by[commit] = merge
                if commit in self._other_parents:
                    lines += [(other, commit) for other in self._other_parents[commit]]
        rows = pl.Series(list(map(merged_by.get, range(len(self.ids)))), dtype=pl.UInt32)
        return self.ids.gather(rows)

    def _find_tips(self) -> list[int]:
        """List the commits without children. The last has the most merges, and is the main line."""
        tips: list[int] = np.flatnonzero(self._count_children() == 0).tolist()
        if len(tips) < 2:
            return tips
        merges: dict[int, int] = {}
        for tip in tips:
            for commit in reversed(self._follow_first_parents(tip, until=merges)):
                earlier = merges.get(self._first_parents[commit], 0)
                merges[commit] = earlier + len(self._other_parents.get(commit, ()))
        return sorted(tips, key=lambda tip: (merges[tip], self.ids[tip]))

    def _follow_first_parents(self, commit: int, until: Container[int]) -> list[int]:
        """List a commit and its first parents, newest first."""
        line: dict[int, None] = {}  # a file of commits can hold a cycle
        while commit != _ABSENT and commit not in until and commit not in line:
            line[commit] = None
            commit = self._first_parents[commit]
        return list(line)

    def _count_children(self) -> Indices:
        return np.bincount(self.parents[self.parents != _ABSENT], minlength=len(self.ids))

    def _parents_of(self, commit: int) -> list[int]:
        return list(self.parents[self.starts[commit] : self.starts[commit + 1]].tolist())

    @cached_property
    def _first_parents(self) -> list[int]:
        first = np.r_[self.parents, _ABSENT][self.starts[:-1]]
        return list(np.where(np.diff(self.starts) > 0, first, _ABSENT).tolist())

    @cached_property
    def _other_parents(self) -> Mapping[int, list[int]]:
        merges = np.flatnonzero(np.diff(self.starts) > 1).tolist()
        return {merge: self._parents_of(merge)[1:] for merge in merges}
