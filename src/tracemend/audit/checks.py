"""The checks of one relation, and the findings that each of them counts."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from tracemend.audit.coverage import Coverage, find_unreleased, list_changes
from tracemend.audit.policy import COVERAGE_LIMITS, CheckLimits, Policy
from tracemend.audit.test_results import find_test_links, match_cases, summarise_verification
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, Side
from tracemend.decisions.known_links import DECISION_TEXT
from tracemend.readers.config import config_error
from tracemend.readers.git.repository import Repository, open_repository
from tracemend.readers.input import join_name
from tracemend.readers.junit import read_cases

log = logging.getLogger(__name__)


# MERGED:
# The checks of one relation, and the findings that each of them counts.

_NO_APPROVERS = "max-self-approved needs pull requests with approvers; add them to the issues"

_FINDINGS_SCHEMA = dict.fromkeys(("source", "target", "title", "note"), pl.String)


@dataclass(frozen=True)
class Check:
    name: str  # one of `COVERAGES` or of `COUNTED`
    findings: pl.DataFrame  # source, target, title, note; most have one end
    limit: Fraction | None  # the least percentage, or the most findings; None only reports
    total: int | None = None  # of a coverage: the artifacts that are owed a link

    @property
    def side(self) -> Side | None:
        """That whose coverage this is."""
        return dict(zip(COVERAGE_LIMITS, SIDES, strict=True)).get(self.name)

    @property
    def finding_kind(self) -> str:
        return "orphan" if self.side else self.name

    @property
    def passed(self) -> bool | None:
        if self.limit is None:
            return None
        if self.total is None:
            return self.findings.height <= self.limit
        return 100 * (self.total - self.findings.height) >= self.limit * self.total


@dataclass(frozen=True)
class RelationChecks:
    coverage: Coverage
    policy: Policy
    test_results: pl.DataFrame  # of test runs

    @cached_property
    def checks(self) -> list[Check]:
        return [*map(self._check_coverage, SIDES), *self._count_checks()]

    @cached_property
    def changes(self) -> pl.DataFrame:
        return list_changes(self.coverage)

    @cached_property
    def test_links(self) -> pl.DataFrame:
        return find_test_links(self.coverage, self.test_results)

    @cached_property
    def verification(self) -> pl.DataFrame | None:
        """None where this relation is not about verification."""
        reading = self.coverage.loaded
        if reading.relation:
            is_meant = reading.relation_name == "verifies"
        else:
            is_asked = bool(self.policy.results) or "max-unverified" in self.policy.limits
            is_meant = is_asked and not self.coverage.targets_are_commits
        return (
            summarise_verification(self.coverage, self.test_links)
            if is_meant or self.test_links.height
            else None
        )

    @property
    def has_approvers(self) -> bool:
        return bool(self.coverage.known.declared.pull_requests["approvers"].count())

    def refuse_unused_limits(self) -> None:
        """Those set for this relation alone, which it can never reach."""
        if relation := self.coverage.loaded.relation:
            within = f'[check.between."{relation.key}"]'
            if "max-unverified" in self._relation_limits and self.verification is None:
                raise config_error(within, 'max-unverified needs relation = "verifies"; set that')
            if "max-self-approved" in self._relation_limits and not self.has_approvers:
                raise config_error(within, _NO_APPROVERS)

    def requires_links(self, side: Side) -> bool:
        """Without levels it is the commits and the requirements that need a link."""
        if relation := self.coverage.loaded.relation:
            return relation.required in ("both", side)
        if side == "target":
            return self.coverage.targets_are_commits
        return not (
            self.coverage.targets_are_commits and self.coverage.side_name("source") == "issues"
        )

    def _check_coverage(self, side: Side) -> Check:
        name, states = f"{side}-coverage", self.coverage.states(side)
        if self.requires_links(side):
            limit = self._limit(name, 100)
        elif self.coverage.loaded.relation:
            limit = self._relation_limits.get(name)
        else:
            limit = self._limit(name)
        orphans = _as_findings(self.coverage.orphans(side).rename({"id": side}))
        return Check(name, orphans, limit, int((states["state"] != "exempt").sum()))

    def _count_checks(self) -> Iterator[Check]:
        trace = self.coverage
        titles = trace.artifacts("source").table.select("title", source="id")
        suspect = trace.links.filter(status="suspect").join(titles, "source", maintain_order="left")
        yield self._check_count("suspect", suspect.with_columns(note=DECISION_TEXT), usual=0)

        ends = {side: pl.when(pl.col("side") == side).then("id") for side in SIDES}
        cited = pl.format("cites {}", "key")
        yield self._check_count("dangling", trace.dangling.with_columns(**ends, note=cited))

        if trace.filters.version and trace.loaded.in_range is not None:
            note = "fixed outside the range, by " + pl.col("commits").list.join(", ")
            yield self._check_count(
                "unreleased", find_unreleased(trace).with_columns(source="id", note=note)
            )

        usual = 0 if self.policy.results else None
        if self.verification is not None and self._limit("max-unverified", usual) is not None:
            rows = self.verification.filter(~pl.col("result").is_in(["passed", "waived", "exempt"]))
            note = pl.coalesce("note", "result")
            yield self._check_count("unverified", rows.with_columns(source="id", note=note), usual)

        if trace.known.declared.pull_requests.height:
            own = self.changes.filter(approval="self-approved").sort("commit")
            note = pl.format(
                "pull request {}, approved by {}",
                "pull_request",
                pl.col("approvers").list.join(", "),
            )
            yield self._check_count("self-approved", own.with_columns(target="commit", note=note))

    def _check_count(self, name: str, rows: pl.DataFrame, usual: int | None = None) -> Check:
        return Check(name, _as_findings(rows), self._limit(f"max-{name}", usual))

    def _limit(self, key: str, usual: int | None = None) -> Fraction | None:
        limits = {**self.policy.limits, **self._relation_limits}
        return limits.get(key, None if usual is None else Fraction(usual))

    @property
    def _relation_limits(self) -> CheckLimits:
        relation = self.coverage.loaded.relation
        return self.policy.limits_between.get(relation, {}) if relation else {}


def _as_findings(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_FINDINGS_SCHEMA), rows], how="diagonal").select(
        *_FINDINGS_SCHEMA
    )


# MERGED:
# An audit of all relations, as tables.

NamedRanges = Sequence[tuple[str | None, str]]  # each with the name of its repository

_CHECKS_SCHEMA = {
    "between": pl.String,
    "check": pl.String,
    "findings": pl.Int64,
    "total": pl.Int64,
    "limit": pl.Float64,
    "passed": pl.Boolean,
}


@dataclass(frozen=True)
class AuditReport:
    """Each table's column `between` names the relation."""

    relations: Sequence[RelationChecks]  # one for each relation, from the top down
    policy: Policy
    test_results: pl.DataFrame
    result_files: Sequence[Path]
    ranges: NamedRanges
    config_path: Path  # it need not exist

    @classmethod
    def from_coverages(
        cls,
        traces: Sequence[Coverage],
        policy: Policy,
        result_files: Sequence[Path],
        ranges: NamedRanges,
        config: Path,
    ) -> Self:
        cases = [case for file in result_files for case in read_cases(file)]
        readings = [t.loaded for t in traces if t.loaded.relation_name in (None, "verifies")]
        results = match_cases(cases, readings if cases else [])
        if result_files and not results["test"].count() and readings:
            log.warning(
                "none of the %d test results fits a test, by its file, class or id", len(cases)
            )
        gates = [RelationChecks(trace, policy, results) for trace in traces]
        return cls(gates, policy, results, result_files, ranges, config)

    def refuse_unused_settings(self, has_all_levels: bool) -> None:
        """A filter or a limit that has nothing to work on would let the check pass unseen."""
        traces, limits = [gate.coverage for gate in self.relations], self.policy.limits
        for gate in self.relations:
            gate.refuse_unused_limits()
        sources = [trace.artifacts("source") for trace in traces]
        if has_all_levels or any("issue" in side["kind"] for side in sources):
            self.policy.filters.require_known_values(sources)
        is_verified = any(gate.verification is not None for gate in self.relations)
        if (self.result_files or "max-unverified" in limits) and has_all_levels and not is_verified:
            raise InputError(
                "test results need requirements and their tests; give the tests as --targets, "
                'or with levels set relation = "verifies"'
            )
        has_commits = any(trace.targets_are_commits for trace in traces)
        knows_approvers = any(gate.has_approvers for gate in self.relations)
        if "max-self-approved" in limits and has_commits and not knows_approvers:
            raise config_error("[check]", _NO_APPROVERS)

    @property
    def scope(self) -> str:
        ranges = ", ".join(join_name(*named) for named in self.ranges)
        return "; ".join(filter(None, (ranges, str(self.policy.filters)))) or "everything"

    @property
    def passed(self) -> bool:
        return all(check.passed is not False for gate in self.relations for check in gate.checks)

    @cached_property
    def checks(self) -> pl.DataFrame:
        rows = [
            (
                *(gate.coverage.title, check.name, check.findings.height, check.total),
                *(None if check.limit is None else float(check.limit), check.passed),
            )
            for gate in self.relations
            for check in gate.checks
        ]
        return pl.DataFrame(rows, _CHECKS_SCHEMA, orient="row")

    @cached_property
    def findings(self) -> pl.DataFrame:
        return pl.concat(
            with_relation_column(
                gate.coverage, check.findings, finding=check.finding_kind
            ).with_columns(fails=check.passed is False)
            for gate in self.relations
            for check in gate.checks
        )

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        return pl.concat(
            with_relation_column(gate.coverage, gate.coverage.states(side), side=side)
            for gate in self.relations
            for side in SIDES
        )


def with_relation_column(trace: Coverage, rows: pl.DataFrame, **labels: str) -> pl.DataFrame:
    """The rows behind the name of their relation, and any further labels."""
    columns = {"between": trace.title} | labels
    return rows.with_columns(pl.lit(v).alias(name) for name, v in columns.items()).select(
        *columns, *rows.columns
    )


# MERGED:
# Commits that an audit was meant to see, and could not. A pass would then prove nothing.


def require_complete_history(report: AuditReport) -> None:
    if not report.passed:
        return
    traces = (gate.coverage for gate in report.relations if gate.coverage.targets_are_commits)
    parts = {(p.name, p.path): t for t in traces for p in t.loaded.inputs if p.is_repository}
    for (name, path), trace in parts.items():
        with open_repository(path) as repository:
            for of, revisions in report.ranges:
                if of in (None, name) and _is_backwards(repository, revisions):
                    raise InputError(
                        f"{path}: the range {quoted(revisions)} runs backwards, and so has "
                        "nothing to check; put the older revision first"
                    )
            oldest = [f"{name}:{commit}" if name else commit for commit in repository.shallow]
        if trace.states("target")["id"].is_in(oldest).any():
            raise InputError(
                f"{path}: a shallow clone, which lacks commits to check; "
                "run `git fetch --unshallow`, or give a --range that it has"
            )


def _is_backwards(repository: Repository, revisions: str) -> bool:
    """It is empty, and would not be with its ends swapped."""
    bounds = repository.resolve(revisions) or []
    swapped = [bound[1:] if bound.startswith("^") else f"^{bound}" for bound in bounds]

    def has_commits(lines: list[str]) -> bool:
        return any(
            list(repository.stream_git("rev-list", "-1", "--stdin", lines=lines, separator=b"\n"))
        )

    return not has_commits(bounds) and has_commits(swapped)
