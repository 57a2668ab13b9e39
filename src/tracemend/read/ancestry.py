"""Which merge brought each commit in."""

from collections.abc import Sequence


def merges_of(ids: Sequence[str], parents: Sequence[Sequence[str] | None]) -> list[str | None]:
    """For each commit the innermost merge that made it reachable, or None on a main line.

    Lines of first parents are walked from their oldest commit, so a commit belongs to the first
    merge that reached it. Merging main back into a branch therefore brings nothing in.
    """
    parents_of = {commit: found or () for commit, found in zip(ids, parents, strict=True)}
    with_children = {parent for found in parents_of.values() for parent in found}
    merged_by: dict[str, str | None] = {}
    lines: list[tuple[str, str | None]] = [(c, None) for c in ids if c not in with_children][::-1]
    while lines:
        commit, merge = lines.pop()
        while commit in parents_of and commit not in merged_by:
            merged_by[commit] = merge
            first, *others = parents_of[commit] or ("",)
            lines += [(other, commit) for other in others]
            commit = first
    return [merged_by.get(commit) for commit in ids]
