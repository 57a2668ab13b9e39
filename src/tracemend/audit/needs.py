"""The commits whose changes an audit must read. Diffs take nine tenths of a first reading."""

from collections.abc import Sequence

import polars as pl

from tracemend.audit.rules import Rule
from tracemend.decisions.records import Decision


def diffed(rules: Sequence[Rule], decisions: Sequence[Decision], name: str | None) -> pl.Expr:
    """Of the log of the repository with this name. The result is that of reading them all."""
    needed = pl.col("in_range") & any("paths" in rule.conditions for rule in rules)
    ends = (d.target.id.rpartition(":") for d in decisions if d.target and d.target.authored)
    decided = {(owner or name, commit) for owner, _, commit in ends}
    if not decided:
        return needed
    # A decision holds for a commit's copies too, which have its author and time.
    may_be_copy = (
        pl.col("id").is_in([commit for _, commit in decided]).any().over("email", "created")
    )
    # A commit that is gone is followed by its change, which any other may now have.
    own = {commit for owner, commit in decided if name in (owner, None)}
    is_any_gone = pl.col("id").is_in(list(own)).sum() < len(own)
    return needed | may_be_copy | is_any_gone
