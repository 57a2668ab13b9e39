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
        failed = f"Failed {(~results).sum()} of {len(results)} checks."
        lines += ["", failed, *_remedies(report, has_guesses=not likely.is_empty())]
    # In an Actions log, `##[` anywhere in a line would be a command to the runner.
    return "\n".join(map(printable, lines)).replace("##[", "## [")


def _remedies(report: Report, has_guesses: bool) -> Iterator[str]:
    failed = [(g.trace, check) for g in report.gates for check in g.checks if check.passed is False]
    unlinked = [trace for trace, check in failed if check.finding in ("orphan", "suspect")]
    if not unlinked:
        return
    places = sorted({"the commit" if trace.of_commits else "the file" for trace in unlinked})
    yield (
        f"Cite the id in {' or '.join(places)}, or record a decision: "
        "`tracemend accept SOURCE TARGET`, `tracemend waive ID --reason TEXT`."
    )
    shows = "" if has_guesses else "--suggest lists likely links, and "
    yield f"{shows}`tracemend review` lets you decide in a browser."
    if not report.ranges and any(t.of_commits and check.side == "target" for t, check in failed):
        yield "To check only the commits since a release, add --range TAG..HEAD."


def _gate_lines(gate: Gate, likely: pl.DataFrame) -> Iterator[str]:
    for check in gate.checks:
        limit = f"; required: {limit}" if (limit := limit_of(check)) else ""
        yield f"  {_MARKS[check.passed]:4}  {name_of(check, gate)}: {found_by(check)}{limit}"
        shown = _SHOWN_OTHERWISE if check.limit is None else _SHOWN_FAILING
        for line, *guesses in finding_lines(check, likely, shown):
            yield f"{'':8}· {line}"
            yield from (f"{'':12}{guess}" for guess in guesses)
        if (more := check.findings.height - shown) > 0:
            yield f"{'':8}… and {more:,} more; --format json lists all"
    for side in SIDES:
        for state in ("waived", "exempt"):
            if notes := Counter(gate.trace.states(side).filter(state=state)["note"]):
                reasons = ", ".join(f"{note} ({count:,})" for note, count in notes.most_common(5))
                reasons += ", …" * (len(notes) > 5)
                yield f"{'':8}{state.capitalize()} {gate.trace.name(side)}: {reasons}"
