"""Rules that waive whole kinds of artifact, such as a bot's commits."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from tracemend.core.artifacts import unqualified_ids
from tracemend.read.git.changes import MOST_PATHS

CONDITIONS = ("author", "title", "paths", "type", "id")


@dataclass(frozen=True)
class Rule:
    reason: str
    on: str  # commits, issues, sources, targets, or a level
    conditions: Mapping[str, Sequence[str]]  # all must hold, each by one of its patterns

    def applies(self, names: Collection[str]) -> pl.Expr:
        """To each artifact of the side that goes by these names."""
        is_meant = (pl.col("kind") + "s" == self.on) | pl.lit(self.on in names)
        held = (_holds(name, _regex(patterns)) for name, patterns in self.conditions.items())
        return pl.all_horizontal(is_meant, *held).fill_null(False)


def first_reason(rules: Sequence[Rule], names: Collection[str]) -> pl.Expr:
    """That of the first rule that applies to each artifact, or null."""
    reasons = (pl.when(rule.applies(names)).then(pl.lit(rule.reason)) for rule in rules)
    return pl.coalesce(*reasons, pl.lit(None, pl.String))


def _holds(condition: str, regex: str) -> pl.Expr:
    match condition:
        case "author":
            return pl.any_horizontal(pl.col("author", "email").str.contains(regex))
        case "id":
            return pl.col("id").str.contains(regex) | unqualified_ids().str.contains(regex)
        case "paths":
            # At the cap, the commit may have changed further files that were not listed.
            paths = pl.col("paths").list
            fit = paths.eval(pl.element().str.contains(regex)).list.all()
            return fit & paths.len().is_between(1, MOST_PATHS - 1)
        case _:
            return pl.col(condition).str.contains(regex)


def _regex(patterns: Sequence[str]) -> str:
    """Only `*` is special, so that `dependabot[bot]` and `[release]` mean what they say."""
    choices = (".*".join(map(pl.escape_regex, pattern.split("*"))) for pattern in patterns)
    return rf"(?is)\A(?:{'|'.join(choices)})\z"
