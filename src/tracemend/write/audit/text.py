"""The result of `check`, for a terminal or a CI log."""

from collections import Counter
from collections.abc import Iterator

import polars as pl

from tracemend.audit.gate import Gate
from tracemend.audit.report import Report
from tracemend.core.errors import printable
from tracemend.core.options import SIDES
from tracemend.write.audit.wording import finding_lines, found_by, limit_of, name_of

# Findings listed under a check that failed, and under any other.
_SHOWN_FAILING, _SHOWN_OTHERWISE = 50, 5
_MARKS = {True: "ok", False: "FAIL", None: "-"}


def report_text(report: Report, likely: pl.DataFrame) -> str:
    # `read` knows an earlier report by its first words, and does not take it for a target.
    lines = [f"tracemend check: {report.scope}"]
    for gate in report.gates:
        lines += ["", gate.trace.title, *_gate_lines(gate, likely.filter(between=gate.trace.title))]
    results = report.checks["passed"].drop_nulls()
    if report.passed:
        lines += ["", "Passed."]
    else:
        lines += ["", f"Failed {(~results).sum()} of {len(results)} checks."]
        if report.findings.filter("fails", pl.col("finding").is_in(["orphan", "suspect"])).height:
            lines.append(
                "Cite the id in the commit or the file, or record a decision: "
                "`tracemend accept SOURCE TARGET`, `tracemend waive ID --reason TEXT`."
            )
    # In an Actions log, `##[` anywhere in a line would be a command to the runner.
    return "\n".join(map(printable, lines)).replace("##[", "## [")


def _gate_lines(gate: Gate, likely: pl.DataFrame) -> Iterator[str]:
    for check in gate.checks:
        limit = f"; required: {limit}" if (limit := limit_of(check)) else ""
        yield f"  {_MARKS[check.passed]:4}  {name_of(check, gate)}: {found_by(check)}{limit}"
        findings = finding_lines(check, likely)
        shown = _SHOWN_OTHERWISE if check.limit is None else _SHOWN_FAILING
        for line, *guesses in findings[:shown]:
            yield f"{'':8}· {line}"
            yield from (f"{'':12}{guess}" for guess in guesses)
        if len(findings) > shown:
            yield f"{'':8}… and {len(findings) - shown:,} more; --format json lists all"
    for side in SIDES:
        for state in ("waived", "exempt"):
            if notes := Counter(gate.trace.states(side).filter(state=state)["note"]):
                reasons = ", ".join(f"{note} ({count:,})" for note, count in notes.most_common(5))
                more = ", …" * (len(notes) > 5)
                yield f"{'':8}{state.capitalize()} {gate.trace.name(side)}: {reasons}{more}"
