"""The checks of each relation, and the report that gathers their findings."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from tracemend.audit import counts
from tracemend.audit.commits import (
    NamedRanges,
    find_unreleased,
    list_changes,
    refuse_unseen_commits,
)
from tracemend.audit.counts import CountedCheck
from tracemend.audit.coverage import (
    BY_RULE,
    Coverage,
    natural_sort_key,
)
from tracemend.audit.findings import (
    FINDINGS_SCHEMA,
    apply_rules,
    as_findings,
    describe_stale,
    find_shared,
)
from tracemend.audit.impact.report import Impact
from tracemend.audit.places import CITES
from tracemend.audit.policy import COVERAGE_LIMITS, CheckLimits, Policy
from tracemend.audit.scope import Touched
from tracemend.audit.verification.results import (
    add_results_of_items,
    find_test_links,
    find_unmatched_failures,
    match_cases,
    summarise_verification,
)
from tracemend.core.artifacts import WORDS_TYPE
from tracemend.core.errors import InputError
from tracemend.core.options import SIDES, Side
from tracemend.decisions.accepted_text import ChangedEnds
from tracemend.decisions.known_links import DECISION_TEXT
from tracemend.readers.config import config_error
from tracemend.readers.input import join_name
from tracemend.readers.results.reports import read_cases

log = logging.getLogger(__name__)

_NO_APPROVERS = "max-self-approved needs pull requests with approvers; add them to the issues"


_DIFFERENCES_SCHEMA = pl.Schema(
    dict.fromkeys(("between", "finding", *SIDES, "side", "before", "after"), pl.String())
    | {"words": WORDS_TYPE}
)
_LINK_SCHEMA = pl.Schema({"source": pl.String(), "target": pl.String()})
HAS_TARGET_SCHEMA = pl.Schema(
    {"between": pl.String, "source": pl.String, "has_target": pl.Float64, "meaning": pl.String}
)
_CHECKS_SCHEMA = {
    "between": pl.String,
    "check": pl.String,
    "findings": pl.Int64,
    "total": pl.Int64,
    "limit": pl.Float64,
    "passed": pl.Boolean,
    "old": pl.Int64,
}


@dataclass(frozen=True)
class Check:
    """One measurement of a relation, with its findings and the limit that it must keep."""

    name: str  # a coverage such as `source-coverage`, or a count such as `suspect`
    findings: pl.DataFrame  # see `FINDINGS_SCHEMA`
    limit: Fraction | None  # a minimum percentage or a maximum count; None only reports
    total: int | None = None  # for a coverage, the number of artifacts that need a link
    counted: CountedCheck | None = None  # for a count, its declaration
    # The findings that rules waive, each with its `reason`. They do not count.
    waived: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema=FINDINGS_SCHEMA | {"reason": pl.String})
    )
    # With `--since`, those that the earlier revision had too. They count, but never fail alone.
    old: pl.DataFrame = field(default_factory=lambda: pl.DataFrame(schema=FINDINGS_SCHEMA))

    @property
    def count(self) -> int:
        return self.findings.height + self.old.height

    @property
    def side(self) -> Side | None:
        """The side whose coverage this measures, or None for a count."""
        return dict(zip(COVERAGE_LIMITS, SIDES, strict=True)).get(self.name)

    @property
    def finding_kind(self) -> str:
        return "orphan" if self.side else self.name

    @property
    def passed(self) -> bool | None:
        if self.limit is None:
            return None
        if self.findings.is_empty():
            return True
        if self.total is None:
            return self.count <= self.limit
        return 100 * (self.total - self.count) >= self.limit * self.total


@dataclass(frozen=True)
class RelationChecks:
    """The checks of one relation, such as requirements to code."""

    coverage: Coverage
    policy: Policy
    test_results: pl.DataFrame
    # Findings about more than this relation, such as a level's, of which it reports its share.
    shared_findings: Mapping[CountedCheck, pl.DataFrame]
    # The links of the same sources to tests within a level of code. None for such a level itself,
    # if another relation verifies its sources.
    inline_test_links: Sequence[pl.DataFrame] | None = ()
    touched: Touched | None = None  # by a range over documents
    # With `--since`, it tells for each finding of a check whether it is old.
    find_old: Callable[[Check], Sequence[bool]] | None = None

    @cached_property
    def checks(self) -> list[Check]:
        counted = (self._check_count(counted, rows) for counted, rows in self._find_counted())
        checks = [*map(self._check_coverage, SIDES), *filter(None, counted)]
        return list(map(self._set_old_apart, checks))

    @cached_property
    def changes(self) -> pl.DataFrame:
        return list_changes(self.coverage)

    @cached_property
    def test_links(self) -> pl.DataFrame:
        return find_test_links(self.coverage, self.test_results)

    @cached_property
    def verification(self) -> pl.DataFrame | None:
        """Each source's test result, or None if this relation is not about verification."""
        loaded = self.coverage.loaded
        is_asked = bool(self.policy.results) or "max-unverified" in self.policy.limits
        if self.inline_test_links is None or (_is_code_level(self.coverage) and not is_asked):
            return None
        if loaded.relation:
            applies = loaded.relation_name == "verifies"
        else:
            applies = is_asked and not self.coverage.targets_are_commits
        if not applies and self.test_links.is_empty():
            return None
        links = pl.concat([self.test_links, *self.inline_test_links])
        return summarise_verification(self.coverage, links)

    @property
    def has_approvers(self) -> bool:
        return bool(self.coverage.known.declared.pull_requests["approvers"].count())

    def changed_ends(self, check: Check) -> ChangedEnds:
        """Return both versions of what has changed, for those findings that are about a change."""
        if check.counted is counts.OUTDATED and self.touched:
            return self.touched.outdated
        return self.coverage.suspect_ends if check.counted is counts.SUSPECT else {}

    def refuse_unused_limits(self) -> None:
        """Refuse a limit that is set for this relation alone, and that cannot apply to it."""
        if relation := self.coverage.loaded.relation:
            section = f'[check.between."{relation.key}"]'
            if "max-unverified" in self._relation_limits and self.verification is None:
                raise config_error(section, 'max-unverified needs relation = "verifies"; set that')
            if "max-self-approved" in self._relation_limits and not self.has_approvers:
                raise config_error(section, _NO_APPROVERS)

    def _check_coverage(self, side: Side) -> Check:
        name, states = f"{side}-coverage", self.coverage.states(side)
        if self.coverage.requires_links(side):
            limit = self._limit(name, 100)
        elif self.coverage.loaded.relation:
            limit = self._relation_limits.get(name)
        else:
            limit = self._limit(name)
        orphans = as_findings(self.coverage.orphans(side).rename({"id": side}))
        total = int((states["state"] != "exempt").sum())
        return Check(name=name, findings=orphans, limit=limit, total=total)

    def _find_counted(self) -> Iterator[tuple[CountedCheck, pl.DataFrame]]:
        """Yield each counted check that applies, with its findings."""
        coverage = self.coverage
        titles = coverage.artifacts("source").table.select("title", source="id")
        suspect = coverage.links.filter(status="suspect").join(
            titles, "source", maintain_order="left"
        )
        yield counts.SUSPECT, suspect.with_columns(note=DECISION_TEXT)

        if self.touched:
            outdated = pl.DataFrame(list(self.touched.outdated), _LINK_SCHEMA, orient="row")
            rows = coverage.within_scope(outdated).join(titles, "source", "left")
            yield counts.OUTDATED, rows.sort(map(natural_sort_key, SIDES))
            yield counts.STALE_REFERENCE, describe_stale(self.touched)

        ends = {side: pl.when(pl.col("side") == side).then("id") for side in SIDES}
        cited = CITES + pl.col("key")
        yield counts.DANGLING, coverage.dangling.with_columns(**ends, note=cited)

        if coverage.filters.version and coverage.loaded.in_range is not None:
            note = "fixed outside the range, by " + pl.col("commits").list.join(", ")
            rows = find_unreleased(coverage).with_columns(source="id", note=note)
            yield counts.UNRELEASED, rows

        default = 0 if self.policy.results else None
        if self.verification is not None and self._limit("max-unverified", default) is not None:
            rows = self.verification.filter(~pl.col("result").is_in(["passed", "waived", "exempt"]))
            note = pl.coalesce("note", "result")
            yield (
                counts.UNVERIFIED,
                rows.with_columns(source="id", note=note, must_count=pl.col("result") == "failed"),
            )

        if coverage.known.declared.pull_requests.height:
            rows = self.changes.filter(approval="self-approved").sort("commit")
            approvers = pl.col("approvers").list.join(", ")
            note = pl.format("pull request {}, approved by {}", "pull_request", approvers)
            yield counts.SELF_APPROVED, rows.with_columns(target="commit", note=note)

        yield from self.shared_findings.items()

    def _check_count(self, counted: CountedCheck, rows: pl.DataFrame) -> Check | None:
        if rows.is_empty() and not counted.is_listed_when_empty:
            return None
        findings, waived = apply_rules(self.policy.rules, counted, rows, self.coverage)
        limit = self._limit(counted.limit_key, counted.default_limit)
        return Check(
            name=counted.name, findings=findings, limit=limit, counted=counted, waived=waived
        )

    def _set_old_apart(self, check: Check) -> Check:
        if self.find_old is None or check.findings.is_empty():
            return check
        is_old, rows = pl.Series(self.find_old(check)), check.findings
        return replace(check, findings=rows.filter(~is_old), old=rows.filter(is_old))

    def _limit(self, key: str, default: int | None = None) -> Fraction | None:
        limits = {**self.policy.limits, **self._relation_limits}
        return limits.get(key, None if default is None else Fraction(default))

    @property
    def _relation_limits(self) -> CheckLimits:
        relation = self.coverage.loaded.relation
        return self.policy.limits_between.get(relation, {}) if relation else {}


@dataclass(frozen=True)
class AuditReport:
    """The checks of all relations. In each table, the column `between` names the relation."""

    relations: Sequence[RelationChecks]  # one for each relation, from the top down
    policy: Policy
    test_results: pl.DataFrame
    result_files: Sequence[Path]
    ranges: NamedRanges
    config_path: Path  # it need not exist
    impact: Impact | None = None  # of a range over documents
    # With `--suggest`, a row for each orphan source that needs a link. See `HAS_TARGET_SCHEMA`.
    has_target: pl.DataFrame = field(default_factory=HAS_TARGET_SCHEMA.to_frame)
    since: str | None = None  # the revision whose findings are old, as it was written

    @classmethod
    def from_coverages(
        cls,
        coverages: Sequence[Coverage],
        policy: Policy,
        result_files: Sequence[Path],
        ranges: NamedRanges,
        config_path: Path,
        impact: Impact | None = None,
    ) -> Self:
        """Read the reports, match their cases to tests, and set up each relation's checks."""
        cases = [case for file in result_files for case in read_cases(file)]
        with_tests = [c.loaded for c in coverages if not c.targets_are_commits]
        results = match_cases(cases, with_tests)
        if result_files and with_tests and not results["test"].count():
            log.warning(
                "none of the %d test results fits a test, by its file, class or id", len(cases)
            )
        inline = [_find_inline_test_links(coverage, coverages, results) for coverage in coverages]
        coverages = list(map(_with_inline_tests_linked, coverages, inline))
        shared = find_shared(coverages, config_path.parent)
        with_items = add_results_of_items(results, coverages)
        relations = [
            RelationChecks(
                coverage=coverage,
                policy=policy,
                test_results=with_items,
                shared_findings=own,
                inline_test_links=links,
                touched=coverage.touched or (impact.touched(coverage.loaded) if impact else None),
            )
            for coverage, own, links in zip(coverages, shared, inline, strict=True)
        ]
        # Such failures belong to no relation. The last one that verifies reports them.
        verifying = [n for n, r in enumerate(relations) if cases and r.verification is not None]
        if verifying:
            failures = find_unmatched_failures(results).rename(
                {"case": "target", "report": "place"}
            )
            shared[verifying[-1]][counts.UNMATCHED_FAILURE] = failures
        return cls(
            relations=relations,
            policy=policy,
            test_results=results,
            result_files=result_files,
            ranges=ranges,
            config_path=config_path,
            impact=impact,
        )

    def refuse_unused_settings(self, has_all_levels: bool) -> None:
        """Refuse a filter or a limit that applies to nothing, as the check would then pass."""
        coverages, limits = self.coverages, self.policy.limits
        for relation in self.relations:
            relation.refuse_unused_limits()
            relation.coverage.required_where.require_known_values(relation.coverage.both_sides)
        sources = [coverage.artifacts("source") for coverage in coverages]
        if has_all_levels or any("issue" in side["kind"] for side in sources):
            self.policy.filters.require_known_values(sources)
        if has_all_levels:
            artifacts = pl.concat(coverage.both_sides for coverage in coverages)
            self.policy.filters.where.require_known_values(artifacts)
            for rule in self.policy.rules:
                rule.where.require_exceptions(artifacts)
        is_verified = any(relation.verification is not None for relation in self.relations)
        if (self.result_files or "max-unverified" in limits) and has_all_levels and not is_verified:
            raise InputError(
                "test results need requirements and their tests; give the tests as --targets, "
                'or with levels set relation = "verifies"'
            )
        has_commits = any(coverage.targets_are_commits for coverage in coverages)
        has_approvers = any(relation.has_approvers for relation in self.relations)
        if "max-self-approved" in limits and has_commits and not has_approvers:
            raise config_error("[check]", _NO_APPROVERS)

    def require_complete_history(self) -> None:
        """Refuse a pass on commits that were not all seen."""
        if self.passed:
            refuse_unseen_commits(self.coverages, self.ranges)

    @property
    def coverages(self) -> list[Coverage]:
        return [relation.coverage for relation in self.relations]

    @property
    def scope(self) -> str:
        ranges = ", ".join(join_name(*named) for named in self.ranges)
        scope = "; ".join(filter(None, (ranges, str(self.policy.filters)))) or "everything"
        return f"{scope}; only what is new since {self.since} can fail" if self.since else scope

    @property
    def passed(self) -> bool:
        return not any(c.passed is False for relation in self.relations for c in relation.checks)

    @cached_property
    def checks(self) -> pl.DataFrame:
        rows = [
            {
                "between": relation.coverage.title,
                "check": check.name,
                "findings": check.count,
                "total": check.total,
                "limit": None if check.limit is None else float(check.limit),
                "passed": check.passed,
                "old": check.old.height,
            }
            for relation in self.relations
            for check in relation.checks
        ]
        return pl.DataFrame(rows, _CHECKS_SCHEMA)

    @cached_property
    def findings(self) -> pl.DataFrame:
        return pl.concat(
            with_relation_column(relation.coverage, rows, finding=check.finding_kind).with_columns(
                fails=check.passed is False and not is_old, old=is_old
            )
            for relation in self.relations
            for check in relation.checks
            for rows, is_old in ((check.findings, False), (check.old, True))
        ).select(pl.exclude("place", "old"), "place", "old")

    @cached_property
    def differences(self) -> pl.DataFrame:
        rows = [
            {"between": relation.coverage.title, "finding": check.name}
            | dict(zip(SIDES, link, strict=True))
            | end.to_record()
            for relation in self.relations
            for check in relation.checks
            if (ends := relation.changed_ends(check))
            for link in pl.concat([check.findings, check.old]).select(SIDES).iter_rows()
            for end in ends[link]
        ]
        return pl.DataFrame(rows, _DIFFERENCES_SCHEMA)

    @cached_property
    def waivers(self) -> pl.DataFrame:
        """The waived artifacts, whose `finding` is `orphan`, and then the other waived findings."""
        orphans = self.artifacts.filter(state="waived").drop("state").rename({"note": "reason"})
        others = (
            with_relation_column(relation.coverage, check.waived, finding=check.name)
            .with_columns(
                side=pl.when(pl.col("source").is_null())
                .then(pl.lit("target"))
                .otherwise(pl.lit("source")),
                id=pl.concat_str(*SIDES, separator=" → ", ignore_nulls=True),
                by=pl.lit(BY_RULE),
            )
            .drop(SIDES)
            for relation in self.relations
            for check in relation.checks
        )
        return pl.concat([orphans.with_columns(finding=pl.lit("orphan")), *others], how="diagonal")

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        return pl.concat(
            with_relation_column(relation.coverage, relation.coverage.states(side), side=side)
            for relation in self.relations
            for side in SIDES
        )


def with_relation_column(coverage: Coverage, rows: pl.DataFrame, **labels: str) -> pl.DataFrame:
    """Put the column `between` before the rows' own, and a column for each further label."""
    columns = {"between": coverage.title} | labels
    labelled = rows.with_columns(pl.lit(label).alias(name) for name, label in columns.items())
    return labelled.select(*columns, *rows.columns)


def _is_code_level(coverage: Coverage) -> bool:
    return coverage.loaded.relation_name not in (None, "verifies")


def _find_inline_test_links(
    own: Coverage, coverages: Sequence[Coverage], results: pl.DataFrame
) -> list[pl.DataFrame] | None:
    """Give the tests within a level of code to the relation that verifies the same sources."""
    siblings = [c for c in coverages if c.side_name("source") == own.side_name("source")]
    if own.loaded.relation_name == "verifies":
        return [find_test_links(c, results) for c in siblings if _is_code_level(c)]
    is_verified = any(c.loaded.relation_name == "verifies" for c in siblings)
    return None if _is_code_level(own) and is_verified else []


def _with_inline_tests_linked(coverage: Coverage, links: list[pl.DataFrame] | None) -> Coverage:
    sources = {source for rows in links or () for source in rows["source"]}
    return replace(coverage, linked_elsewhere=sources) if sources else coverage
