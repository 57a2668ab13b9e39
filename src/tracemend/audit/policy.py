"""The config's `[check]` section: limits, filters, and rules that waive findings."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Self, TypeAlias

import polars as pl

from tracemend.audit.attributes import AttributeCondition, patterns_to_regex
from tracemend.audit.counts import COUNTED_CHECKS
from tracemend.audit.scope import FILTER_NAMES, IssueFilters
from tracemend.core.artifacts import Relation, unqualified_ids
from tracemend.decisions.store import Decision
from tracemend.readers.config import config_error, config_place
from tracemend.readers.git.diffs import MAX_PATHS
from tracemend.readers.input import as_sequence
from tracemend.readers.levels import Levels

COVERAGE_LIMITS = ("source-coverage", "target-coverage")

_COUNT_LIMITS = [counted.limit_key for counted in COUNTED_CHECKS]
_WAIVABLE_FINDINGS = [counted.name for counted in COUNTED_CHECKS if counted.is_waivable]
_CONDITIONS = ("author", "title", "paths", "type", "id")
_SIDES = ("commits", "issues", "sources", "targets")

# Limits by their key in the config. A percentage is a Fraction, so that 95% of 20 is exactly 19.
CheckLimits: TypeAlias = Mapping[str, Fraction]


@dataclass(frozen=True)
class WaiverRule:
    """A rule that waives a whole kind of artifact or finding, such as a bot's commits."""

    reason: str
    on: str  # commits, issues, sources, targets, a level, or a counted check
    conditions: Mapping[str, Sequence[str]]  # all must hold, each by one of its patterns
    where: AttributeCondition = field(default_factory=AttributeCondition)

    def matches(self, names: Collection[str]) -> pl.Expr:
        """Tell for each artifact of the side with these names whether the rule applies to it."""
        is_meant = (pl.col("kind") + "s" == self.on) | pl.lit(self.on in names)
        held = (
            _holds(name, patterns_to_regex(patterns)) for name, patterns in self.conditions.items()
        )
        return pl.all_horizontal(is_meant, *held, self.where.surely_holds()).fill_null(False)


@dataclass(frozen=True)
class Policy:
    """All that the `[check]` section says."""

    limits: CheckLimits = field(default_factory=dict)
    limits_between: Mapping[Relation, CheckLimits] = field(default_factory=dict)
    filters: IssueFilters = field(default_factory=IssueFilters)
    # For a relation with `where`, the artifacts that need its links.
    required_where: Mapping[Relation, AttributeCondition] = field(default_factory=dict)
    rules: Sequence[WaiverRule] = ()
    results: Sequence[str] = ()  # JUnit files
    since: Sequence[str] = ()  # a revision, or one for each clone, whose findings do not fail
    attributes: Sequence[str] | None = None  # those that the matrix carries; None for all

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Self:
        levels = Levels.from_config(config) if "levels" in config else Levels({}, {}, {})
        if "check" not in config and not levels.conditions:
            return cls()
        from tracemend.readers.validation import ANY_STRINGS, ANYTHING, STRINGS, validate_table

        schemas = _limit_schemas() | dict.fromkeys(FILTER_NAMES, ANY_STRINGS)
        schemas |= {"results": STRINGS, "since": STRINGS, "attributes": ANY_STRINGS}
        schemas |= dict.fromkeys(("where", "waive", "between"), ANYTHING)
        table = validate_table(config.get("check", {}), schemas, config_place("[check]"))
        if not isinstance(rules := table.get("waive", []), list):
            raise config_error("[check]", "waive must be a list; start each with [[check.waive]]")
        sides = [*_SIDES, *levels.options, *_WAIVABLE_FINDINGS]
        filters = {name: as_sequence(table.get(name, [])) for name in FILTER_NAMES}
        where = AttributeCondition.from_config(table.get("where"), "[check]")
        return cls(
            limits=_select_limits(table),
            limits_between=_parse_limits_between(table.get("between", {}), levels.links),
            filters=IssueFilters(**filters, where=where),
            required_where={
                relation: AttributeCondition.from_config(condition, f"relation {relation}")
                for relation, condition in levels.conditions.items()
            },
            rules=[_parse_rule(rule, sides, f"waiver rule {n}") for n, rule in enumerate(rules, 1)],
            results=as_sequence(table.get("results", [])),
            since=as_sequence(table.get("since", [])),
            attributes=as_sequence(table["attributes"]) if "attributes" in table else None,
        )

    def condition_for(self, relation: Relation | None) -> AttributeCondition:
        """Return what an artifact must fit to need the relation's links."""
        return (relation and self.required_where.get(relation)) or AttributeCondition()


def first_waiver_reason(rules: Sequence[WaiverRule], names: Collection[str]) -> pl.Expr:
    """Give each artifact the reason of the first rule that applies to it, or null."""
    reasons = (pl.when(rule.matches(names)).then(pl.lit(rule.reason)) for rule in rules)
    return pl.coalesce(*reasons, pl.lit(None, pl.String))


def commits_needing_diffs(
    rules: Sequence[WaiverRule], decisions: Sequence[Decision], name: str | None
) -> pl.Expr:
    """Select the commits whose diffs an audit needs, in the log of the repository with this name.

    Diffs take nine tenths of a first reading. The audit's result is the same as with all of them.
    """
    needed = pl.col("in_range") & any("paths" in rule.conditions for rule in rules)
    ends = (d.target.id.rpartition(":") for d in decisions if d.target and d.target.authored)
    decided = {(owner or name, commit) for owner, _, commit in ends}
    if not decided:
        return needed
    # A decision holds for a commit's copies too, which have its author and time.
    may_be_copy = (
        pl.col("id").is_in([commit for _, commit in decided]).any().over("email", "created")
    )
    # A commit that is gone is matched by its diff, which any other commit may now have.
    own = {commit for owner, commit in decided if name in (owner, None)}
    is_any_gone = pl.col("id").is_in(list(own)).sum() < len(own)
    return needed | may_be_copy | is_any_gone


def _limit_schemas() -> dict[str, Any]:
    from tracemend.readers.validation import COUNT, parsed_by

    percentage = parsed_by(_parse_percentage, 'a percentage, such as "90%"')
    return dict.fromkeys(COVERAGE_LIMITS, percentage) | dict.fromkeys(_COUNT_LIMITS, COUNT)


def _parse_percentage(value: object) -> Fraction:
    text = str(value).strip()
    try:
        number = Fraction(text.removesuffix("%"))
    except ZeroDivisionError:
        raise ValueError from None
    # A bare 0.9 or 1 is more likely meant as a share, and would then pass almost anything.
    if not 0 <= number <= 100 or (0 < number <= 1 and not text.endswith("%")):
        raise ValueError
    return number


def _select_limits(table: Mapping[str, Any]) -> CheckLimits:
    return {key: Fraction(table[key]) for key in (*COVERAGE_LIMITS, *_COUNT_LIMITS) if key in table}


def _parse_limits_between(
    section: object, relations: Collection[Relation]
) -> dict[Relation, CheckLimits]:
    from tracemend.readers.validation import ANYTHING, validate_table

    if section and not relations:
        raise config_error("[check.between]", "there are no levels; set the limits in [check]")
    by_key = {relation.key: relation for relation in relations}
    schemas = dict.fromkeys(by_key, ANYTHING)
    limits = {}
    for key, table in validate_table(section, schemas, config_place("[check.between]")).items():
        place = config_place(f'[check.between."{key}"]')
        limits[by_key[key]] = _select_limits(validate_table(table, _limit_schemas(), place))
    return limits


def _parse_rule(entry: object, sides: Sequence[str], within: str) -> WaiverRule:
    from tracemend.readers.validation import (
        ANY_STRING,
        ANY_STRINGS,
        ANYTHING,
        one_of,
        validate_table,
    )

    schemas = {"reason": ANY_STRING, "on": one_of(sides)} | dict.fromkeys(_CONDITIONS, ANY_STRINGS)
    table = validate_table(entry, schemas | {"where": ANYTHING}, config_place(within))
    if not (reason := table.get("reason", "").strip()):
        raise config_error(within, "it has no reason; say why these are waived")
    conditions = {key: as_sequence(table[key]) for key in _CONDITIONS if key in table}
    where = AttributeCondition.from_config(table.get("where"), within)
    if not (conditions or where):
        raise config_error(
            within, f"it would waive everything; add {', '.join(_CONDITIONS)} or where"
        )
    on = table.get("on", "commits")
    if where and on == "commits":
        raise config_error(
            within, 'commits have no attributes; say what it is for, as in on = "sources"'
        )
    return WaiverRule(reason=reason, on=on, conditions=conditions, where=where)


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
