"""The tables of the audit document. The workbook and the page hold the same ones."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from tracemend.audit.matrix import matrix, within_level
from tracemend.audit.report import Report, labelled
from tracemend.audit.trace import Trace, natural
from tracemend.write.audit.wording import found_by, limit_of, name_of, result_of

DISCLAIMER = (
    "Only declared and accepted links count. Names are recorded as git, the tracker and the "
    "decisions file give them. They are not electronic signatures."
)

# The words that are tinted, where they are all of a cell.
TONES = {
    **dict.fromkeys(("passed", "linked", "approved", "accepted"), "good"),
    **dict.fromkeys(("failed", "orphan", "self-approved", "no test", "unverified"), "bad"),
    **dict.fromkeys(("skipped", "no result", "suspect", "dangling", "unreleased"), "doubtful"),
    **dict.fromkeys(("not approved", "approved, also by its author", "suggested"), "doubtful"),
    **dict.fromkeys(("waived", "exempt", "rejected", "candidate"), "aside"),
}


@dataclass(frozen=True)
class Sheet:
    name: str
    about: str
    table: pl.DataFrame


def sheets_of(report: Report, pins: pl.DataFrame, guesses: pl.DataFrame | None) -> list[Sheet]:
    """Headings are words, and where there is one relation, no column repeats its name."""
    sheets = []
    for name, about, table in _tables(report, pins, guesses):
        own = table.drop("between", strict=False) if len(report.gates) == 1 else table
        sheets.append(Sheet(name, about, own if name == "Matrix" else own.rename(_heading)))
    return sheets


def _tables(
    report: Report, pins: pl.DataFrame, guesses: pl.DataFrame | None
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    traces = [gate.trace for gate in report.gates]
    checks = [
        (gate.trace.title, name_of(c, gate), found_by(c), limit_of(c), result_of(c))
        for gate in report.gates
        for c in gate.checks
    ]
    headings = ["between", "check", "found", "required", "result"]
    yield "Checks", "What was measured.", pl.DataFrame(checks, headings, orient="row")
    yield "Inputs", "What this report was made from.", pins
    if changes := [gate.changes for gate in report.gates if gate.trace.of_commits]:
        about = "Each commit, with its tickets and its pull request."
        yield "Changes", about, _without_empty(pl.concat(changes))
    yield "Matrix", "Forward: a row for each chain of links.", matrix(report)
    if backward := [_backward(trace) for trace in traces if not trace.of_commits]:
        yield "Backward", "Each target, with what it traces to.", pl.concat(backward)
    findings = report.findings.with_columns(
        pl.when("fails").then(pl.lit("failed")).alias("check")
    ).drop("fails")
    yield "Findings", "Orphans, and all else that a check counted.", findings
    waivers = report.artifacts.filter(state="waived").drop("side", "state")
    yield "Waivers", "What needs no link, and why.", waivers.rename({"note": "reason"})
    about = "Each link, with where it is written or who decided on it."
    yield "Links", about, pl.concat(map(_links, traces))
    if report.result_files:
        yield "Test results", "Each case, with the test that it belongs to.", report.results
    if guesses is not None:
        yield "Suggestions", "A model's guesses. They count for nothing above.", guesses


def _backward(trace: Trace) -> pl.DataFrame:
    sources = trace.all_links.filter("covers").sort(natural("source"))
    ids = within_level("source", trace.name("source")).str.join(", ")
    traced = sources.group_by(id="target").agg(traces_to=ids)
    rows = trace.states("target").drop("by", "at").join(traced, "id", "left").sort(natural("id"))
    return labelled(trace, rows)


def _links(trace: Trace) -> pl.DataFrame:
    rejected = trace.within_scope(trace.established.rejected).with_columns(
        status=pl.lit("rejected")
    )
    rows = pl.concat([trace.links, rejected], how="diagonal").sort(
        map(natural, ("source", "target"))
    )
    columns = ("source", "target", "status", "relation", "origin", "by", "at", "reason")
    return labelled(trace, rows.select(columns))


def _without_empty(table: pl.DataFrame) -> pl.DataFrame:
    """Without pull requests, four columns would be blank. `approval` stays, and says so."""
    if table["pull_request"].count():
        return table.with_columns(pl.col("approval").fill_null("no pull request"))
    blank = table.drop("pull_request", "requested_by", "approvers", "merged")
    return blank.with_columns(approval=pl.lit("not recorded"))


def _heading(column: str) -> str:
    return column.replace("_", " ") + " (UTC)" * (column in ("at", "committed", "merged"))
