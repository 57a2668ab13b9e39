"""The checks of one relation, and the findings that each of them counts."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from tracemend.audit.coverage import Trace, changes, unreleased
from tracemend.audit.policy import COVERAGES, Limits, Policy
from tracemend.audit.test_results import joined, verdicts, verifying_links
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, Per
from tracemend.decisions.known_links import DECISION_TEXT
from tracemend.readers.config import config_error
from tracemend.readers.git.repository import Repository, open_repository
from tracemend.readers.input import with_name
from tracemend.readers.junit import read_cases

log = logging.getLogger(__name__)


# MERGED:
# The checks of one relation, and the findings that each of them counts.

NO_APPROVERS = "max-self-approved needs pull requests with approvers; add them to the issues"

_FINDING = dict.fromkeys(("source", "target", "title", "note"), pl.String)


@dataclass(frozen=True)
class Check:
    name: str  # one of `COVERAGES` or of `COUNTED`
    findings: pl.DataFrame  # source, target, title, note; most have one end
    limit: Fraction | None  # the least percentage, or the most findings; None only reports
    total: int | None = None  # of a coverage: the artifacts that are owed a link

    @property
    def side(self) -> Per | None:
        """That whose coverage this is."""
        return dict(zip(COVERAGES, SIDES, strict=True)).get(self.name)

    @property
    def finding(self) -> str:
        return "orphan" if self.side else self.name

    @property
    def passed(self) -> bool | None:
        if self.limit is None:
            return None
        if self.total is None:
            return self.findings.height <= self.limit
        return 100 * (self.total - self.findings.height) >= self.limit * self.total


@dataclass(frozen=True)
class Gate:
    trace: Trace
    policy: Policy
    results: pl.DataFrame  # of test runs

    @cached_property
    def checks(self) -> list[Check]:
        return [*map(self.coverage, SIDES), *self._counts()]

    @cached_property
    def changes(self) -> pl.DataFrame:
        return changes(self.trace)

    @cached_property
    def tests(self) -> pl.DataFrame:
        return verifying_links(self.trace, self.results)

    @cached_property
    def verdicts(self) -> pl.DataFrame | None:
        """None where this relation is not about verification."""
        reading = self.trace.reading
        if reading.relation:
            is_meant = reading.meaning == "verifies"
        else:
            is_asked = bool(self.policy.results) or "max-unverified" in self.policy.limits
            is_meant = is_asked and not self.trace.of_commits
        return verdicts(self.trace, self.tests) if is_meant or self.tests.height else None

    @property
    def knows_approvers(self) -> bool:
        return bool(self.trace.established.declarations.requests["approvers"].count())

    def refuse_idle_limits(self) -> None:
        """Those set for this relation alone, which it can never reach."""
        if relation := self.trace.reading.relation:
            within = f'[check.between."{relation.key}"]'
            if "max-unverified" in self._own_limits and self.verdicts is None:
                raise config_error(within, 'max-unverified needs relation = "verifies"; set that')
            if "max-self-approved" in self._own_limits and not self.knows_approvers:
                raise config_error(within, NO_APPROVERS)

    def requires(self, side: Per) -> bool:
        """Without levels it is the commits and the requirements that need a link."""
        if relation := self.trace.reading.relation:
            return relation.required in ("both", side)
        if side == "target":
            return self.trace.of_commits
        return not (self.trace.of_commits and self.trace.name("source") == "issues")

    def coverage(self, side: Per) -> Check:
        name, states = f"{side}-coverage", self.trace.states(side)
        if self.requires(side):
            limit = self._limit(name, 100)
        elif self.trace.reading.relation:
            limit = self._own_limits.get(name)
        else:
            limit = self._limit(name)
        orphans = _findings(self.trace.orphans(side).rename({"id": side}))
        return Check(name, orphans, limit, int((states["state"] != "exempt").sum()))

    def _counts(self) -> Iterator[Check]:
        trace = self.trace
        titles = trace.artifacts("source").table.select("title", source="id")
        suspect = trace.links.filter(status="suspect").join(titles, "source", maintain_order="left")
        yield self._count("suspect", suspect.with_columns(note=DECISION_TEXT), usual=0)

        ends = {side: pl.when(pl.col("side") == side).then("id") for side in SIDES}
        cited = pl.format("cites {}", "key")
        yield self._count("dangling", trace.dangling.with_columns(**ends, note=cited))

        if trace.filters.version and trace.reading.in_range is not None:
            note = "fixed outside the range, by " + pl.col("commits").list.join(", ")
            yield self._count("unreleased", unreleased(trace).with_columns(source="id", note=note))

        usual = 0 if self.policy.results else None
        if self.verdicts is not None and self._limit("max-unverified", usual) is not None:
            rows = self.verdicts.filter(~pl.col("result").is_in(["passed", "waived", "exempt"]))
            note = pl.coalesce("note", "result")
            yield self._count("unverified", rows.with_columns(source="id", note=note), usual)

        if trace.established.declarations.requests.height:
            own = self.changes.filter(approval="self-approved").sort("commit")
            note = pl.format(
                "pull request {}, approved by {}",
                "pull_request",
                pl.col("approvers").list.join(", "),
            )
            yield self._count("self-approved", own.with_columns(target="commit", note=note))

    def _count(self, name: str, rows: pl.DataFrame, usual: int | None = None) -> Check:
        return Check(name, _findings(rows), self._limit(f"max-{name}", usual))

    def _limit(self, key: str, usual: int | None = None) -> Fraction | None:
        limits = {**self.policy.limits, **self._own_limits}
        return limits.get(key, None if usual is None else Fraction(usual))

    @property
    def _own_limits(self) -> Limits:
        relation = self.trace.reading.relation
        return self.policy.limits_between.get(relation, {}) if relation else {}


def _findings(rows: pl.DataFrame) -> pl.DataFrame:
    return pl.concat([pl.DataFrame(schema=_FINDING), rows], how="diagonal").select(*_FINDING)


# MERGED:
# An audit of all relations, as tables.

Ranges = Sequence[tuple[str | None, str]]  # each with the name of its repository

_CHECK = {
    "between": pl.String,
    "check": pl.String,
    "findings": pl.Int64,
    "total": pl.Int64,
    "limit": pl.Float64,
    "passed": pl.Boolean,
}


@dataclass(frozen=True)
class Report:
    """Each table's column `between` names the relation."""

    gates: Sequence[Gate]  # one for each relation, from the top down
    policy: Policy
    results: pl.DataFrame
    result_files: Sequence[Path]
    ranges: Ranges
    config: Path  # it need not exist

    @classmethod
    def of(
        cls,
        traces: Sequence[Trace],
        policy: Policy,
        result_files: Sequence[Path],
        ranges: Ranges,
        config: Path,
    ) -> Self:
        cases = [case for file in result_files for case in read_cases(file)]
        readings = [t.reading for t in traces if t.reading.meaning in (None, "verifies")]
        results = joined(cases, readings if cases else [])
        if result_files and not results["test"].count() and readings:
            log.warning(
                "none of the %d test results fits a test, by its file, class or id", len(cases)
            )
        gates = [Gate(trace, policy, results) for trace in traces]
        return cls(gates, policy, results, result_files, ranges, config)

    def refuse_idle_settings(self, of_all_levels: bool) -> None:
        """A filter or a limit that has nothing to work on would let the check pass unseen."""
        traces, limits = [gate.trace for gate in self.gates], self.policy.limits
        for gate in self.gates:
            gate.refuse_idle_limits()
        sources = [trace.artifacts("source") for trace in traces]
        if of_all_levels or any("issue" in side["kind"] for side in sources):
            self.policy.filters.verify(sources)
        is_verified = any(gate.verdicts is not None for gate in self.gates)
        if (self.result_files or "max-unverified" in limits) and of_all_levels and not is_verified:
            raise InputError(
                "test results need requirements and their tests; give the tests as --targets, "
                'or with levels set relation = "verifies"'
            )
        has_commits = any(trace.of_commits for trace in traces)
        knows_approvers = any(gate.knows_approvers for gate in self.gates)
        if "max-self-approved" in limits and has_commits and not knows_approvers:
            raise config_error("[check]", NO_APPROVERS)

    @property
    def scope(self) -> str:
        ranges = ", ".join(with_name(*named) for named in self.ranges)
        return "; ".join(filter(None, (ranges, str(self.policy.filters)))) or "everything"

    @property
    def passed(self) -> bool:
        return all(check.passed is not False for gate in self.gates for check in gate.checks)

    @cached_property
    def checks(self) -> pl.DataFrame:
        rows = [
            (
                *(gate.trace.title, check.name, check.findings.height, check.total),
                *(None if check.limit is None else float(check.limit), check.passed),
            )
            for gate in self.gates
            for check in gate.checks
        ]
        return pl.DataFrame(rows, _CHECK, orient="row")

    @cached_property
    def findings(self) -> pl.DataFrame:
        return pl.concat(
            labelled(gate.trace, check.findings, finding=check.finding).with_columns(
                fails=check.passed is False
            )
            for gate in self.gates
            for check in gate.checks
        )

    @cached_property
    def artifacts(self) -> pl.DataFrame:
        return pl.concat(
            labelled(gate.trace, gate.trace.states(side), side=side)
            for gate in self.gates
            for side in SIDES
        )


def labelled(trace: Trace, rows: pl.DataFrame, **labels: str) -> pl.DataFrame:
    """The rows behind the name of their relation, and any further labels."""
    columns = {"between": trace.title} | labels
    return rows.with_columns(pl.lit(v).alias(name) for name, v in columns.items()).select(
        *columns, *rows.columns
    )


# MERGED:
# Commits that an audit was meant to see, and could not. A pass would then prove nothing.


def refuse_blind_pass(report: Report) -> None:
    if not report.passed:
        return
    traces = (gate.trace for gate in report.gates if gate.trace.of_commits)
    parts = {(p.name, p.path): t for t in traces for p in t.reading.inputs if p.is_repository}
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
            list(repository.records("rev-list", "-1", "--stdin", lines=lines, separator=b"\n"))
        )

    return not has_commits(bounds) and has_commits(swapped)
