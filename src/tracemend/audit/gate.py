"""The checks of one relation, and the findings that each of them counts."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import polars as pl

from tracemend.audit.changes import changes, unreleased
from tracemend.audit.policy import COVERAGES, Limits, Policy
from tracemend.audit.trace import Trace
from tracemend.audit.verification import verdicts, verifying_links
from tracemend.core.options import SIDES, Per
from tracemend.decisions.established import DECISION_TEXT
from tracemend.read.config import config_error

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
