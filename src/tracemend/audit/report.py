"""An audit of all relations, as tables."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from tracemend.audit.gate import NO_APPROVERS, Gate
from tracemend.audit.policy import Policy
from tracemend.audit.results import joined
from tracemend.audit.trace import Trace
from tracemend.core.errors import InputError
from tracemend.core.options import SIDES
from tracemend.read.config import config_error
from tracemend.read.junit import read_cases
from tracemend.read.parts import with_name

log = logging.getLogger(__name__)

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
