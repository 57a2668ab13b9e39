"""Which merge brought each commit in."""

from collections.abc import Mapping, Sequence

import polars as pl


def merges_of(ids: pl.Series, parents: pl.Series) -> pl.Series:
    """For each commit the innermost merge that made it reachable, or None on a main line.

    Lines of first parents are walked from their oldest commit, so a commit belongs to the first
    merge that reached it. Merging main back into a branch therefore brings nothing in.
    """
    if not (parents.list.len() > 1).any():
        return pl.repeat(None, len(ids), dtype=pl.String, eager=True)
    parents_of = {c: found or () for c, found in zip(ids, parents.to_list(), strict=True)}
    merged_by: dict[str, str | None] = {}
    lines: list[tuple[str, str | None]] = [(tip, None) for tip in _tips(parents_of)]
    while lines:
        start, merge = lines.pop()
        for commit in _line(start, parents_of, until=merged_by):
            merged_by[commit] = merge
            lines += [(other, commit) for other in parents_of[commit][1:]]
    return pl.Series([merged_by.get(commit) for commit in ids], dtype=pl.String)


def _tips(parents_of: Mapping[str, Sequence[str]]) -> list[str]:
    """The commits without children. The last, with the most merges, is taken for the main line."""
    tips = parents_of.keys() - {parent for found in parents_of.values() for parent in found}
    merges: dict[str, int] = {}
    for tip in tips:
        for commit in reversed(_line(tip, parents_of, until=merges)):
            first, *others = parents_of[commit] or ("",)
            merges[commit] = merges.get(first, 0) + len(others)
    return sorted(tips, key=lambda tip: (merges[tip], tip))


def _line(
    commit: str, parents_of: Mapping[str, Sequence[str]], until: Mapping[str, object]
) -> list[str]:
    """A commit and its first parents, newest first."""
    line: dict[str, None] = {}  # a file of commits can hold a cycle
    while commit in parents_of and commit not in until and commit not in line:
        line[commit] = None
        commit = (parents_of[commit] or ("",))[0]
    return list(line)
