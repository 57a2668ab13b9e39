"""The `[check]` section of the config."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields
from fractions import Fraction
from typing import Any, Self

import polars as pl

from tracemend.audit.scope import IssueFilters
from tracemend.core.artifacts import Relation, unqualified_ids
from tracemend.core.errors import quoted
from tracemend.decisions.store import Decision
from tracemend.readers.config import check_keys, config_error
from tracemend.readers.git.diffs import MAX_PATHS
from tracemend.readers.levels import Levels

# MERGED:
# Rules that waive whole kinds of artifact, such as a bot's commits.

CONDITIONS = ("author", "title", "paths", "type", "id")


@dataclass(frozen=True)
class WaiverRule:
    reason: str
    on: str  # commits, issues, sources, targets, or a level
    conditions: Mapping[str, Sequence[str]]  # all must hold, each by one of its patterns

    def matches(self, names: Collection[str]) -> pl.Expr:
        """To each artifact of the side that goes by these names."""
        is_meant = (pl.col("kind") + "s" == self.on) | pl.lit(self.on in names)
        held = (_holds(name, _regex(patterns)) for name, patterns in self.conditions.items())
        return pl.all_horizontal(is_meant, *held).fill_null(False)


def first_waiver_reason(rules: Sequence[WaiverRule], names: Collection[str]) -> pl.Expr:
    """That of the first rule that applies to each artifact, or null."""
    reasons = (pl.when(rule.matches(names)).then(pl.lit(rule.reason)) for rule in rules)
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
            return fit & paths.len().is_between(1, MAX_PATHS - 1)
        case _:
            return pl.col(condition).str.contains(regex)


def _regex(patterns: Sequence[str]) -> str:
    """Only `*` is special, so that `dependabot[bot]` and `[release]` mean what they say."""
    choices = (".*".join(map(pl.escape_regex, pattern.split("*"))) for pattern in patterns)
    return rf"(?is)\A(?:{'|'.join(choices)})\z"


# MERGED:
# The `[check]` section of the config.

COVERAGE_LIMITS = ("source-coverage", "target-coverage")
COUNTED_FINDINGS = ("suspect", "dangling", "unreleased", "unverified", "self-approved")

_LIMITS = (*COVERAGE_LIMITS, *(f"max-{finding}" for finding in COUNTED_FINDINGS))
_FILTERS = [field.name for field in fields(IssueFilters)]
_KEYS = (*_LIMITS, *_FILTERS, "results", "attributes", "waive", "between")
_SIDES = ("commits", "issues", "sources", "targets")

# By key. A percentage is a fraction, so that 95% of 20 is exactly 19.
CheckLimits = Mapping[str, Fraction]


@dataclass(frozen=True)
class Policy:
    limits: CheckLimits
    limits_between: Mapping[Relation, CheckLimits]
    filters: IssueFilters
    rules: Sequence[WaiverRule]
    results: Sequence[str]  # JUnit files
    attributes: Sequence[str] | None  # those that the matrix carries; None for all

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        table = config.get("check", {})
        check_keys(table, _KEYS, "[check]")
        levels = Levels.from_config(config) if "levels" in config else None
        texts = {key: _texts(table, key, "[check]") for key in (*_FILTERS, "results", "attributes")}
        rules = table.get("waive", [])
        if not isinstance(rules, list):
            raise config_error("[check]", "waive must be a list; start each with [[check.waive]]")
        sides = [*_SIDES, *(levels.options if levels else ())]
        return cls(
            _limits(table, "[check]"),
            _limits_between(table.get("between", {}), list(levels.links) if levels else []),
            IssueFilters(*(texts[name] for name in _FILTERS)),
            [_rule(rule, sides, f"waiver rule {n}") for n, rule in enumerate(rules, 1)],
            texts["results"],
            texts["attributes"] if "attributes" in table else None,
        )


def _limits_between(tables: Any, relations: Sequence[Relation]) -> dict[Relation, CheckLimits]:
    named = {relation.key: relation for relation in relations}
    if tables and not named:
        raise config_error("[check.between]", "there are no levels; set the limits in [check]")
    check_keys(tables, named, "[check.between]")
    limits = {}
    for name, table in tables.items():
        within = f'[check.between."{name}"]'
        check_keys(table, _LIMITS, within)
        limits[named[name]] = _limits(table, within)
    return limits


def _limits(table: Mapping[str, Any], within: str) -> CheckLimits:
    return {
        key: (_percentage if key in COVERAGE_LIMITS else _count)(key, table[key], within)
        for key in _LIMITS
        if key in table
    }


def _percentage(key: str, value: object, within: str) -> Fraction:
    text = str(value).strip()
    with suppress(ValueError, ZeroDivisionError):
        number = Fraction(text.removesuffix("%"))
        # A bare 0.9 or 1 is likelier a share, and would then pass almost anything.
        if 0 <= number <= 100 and (text.endswith("%") or not 0 < number <= 1):
            return number
    raise config_error(within, f'{key} cannot be {quoted(value)}; give a percentage, such as "90%"')


def _count(key: str, value: object, within: str) -> Fraction:
    if type(value) is not int or value < 0:
        raise config_error(within, f"{key} cannot be {quoted(value)}; give a whole number from 0")
    return Fraction(value)


def _rule(table: Any, sides: Sequence[str], within: str) -> WaiverRule:
    check_keys(table, ("reason", "on", *CONDITIONS), within)
    reason, on = table.get("reason"), table.get("on", "commits")
    if not isinstance(reason, str) or not reason.strip():
        raise config_error(within, "it has no reason; say why these need no link")
    if on not in sides:
        raise config_error(within, f"on must be one of {', '.join(sides)}, not {quoted(on)}")
    conditions = {key: _texts(table, key, within) for key in CONDITIONS if key in table}
    if not conditions:
        raise config_error(within, f"it would waive everything; add {' or '.join(CONDITIONS)}")
    return WaiverRule(reason.strip(), on, conditions)


def _texts(table: Mapping[str, Any], key: str, within: str) -> list[str]:
    value = table.get(key, [])
    texts = value if isinstance(value, list) else [value]
    if not all(isinstance(text, str) for text in texts):
        problem = f"{key} cannot be {quoted(value)}; give a string in quotes, or a list of them"
        raise config_error(within, problem)
    return texts


# MERGED:
# The commits whose changes an audit must read. Diffs take nine tenths of a first reading.


def commits_needing_diffs(
    rules: Sequence[WaiverRule], decisions: Sequence[Decision], name: str | None
) -> pl.Expr:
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
