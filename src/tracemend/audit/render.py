"""Render the result of `check` as text, JSON or JUnit XML."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import polars as pl

from tracemend.audit.counts import SUSPECT
from tracemend.core.errors import printable
from tracemend.core.options import OTHER_SIDE, SIDES
from tracemend.output.differences import format_difference
from tracemend.output.tables import format_json_object

if TYPE_CHECKING:  # the git hook needs `guess_line`, and must start without the checks
    from tracemend.audit.checks import AuditReport, Check, RelationChecks
    from tracemend.decisions.accepted_text import ChangedEnd

_MAX_PART_LENGTH = 300  # of a line, in characters

# Findings listed under a check that failed, and under any other.
_SHOWN_FAILING, _SHOWN_OTHERWISE = 50, 5
_MARKS = {True: "ok", False: "FAIL", None: "-"}

_JSON_FORMAT_VERSION = 1

_JUNIT_COUNTS = {"tests": "testcase", "failures": "failure", "skipped": "skipped"}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render_text(report: AuditReport, likely: pl.DataFrame) -> str:
    """Render the report for a terminal or a CI log, with the `likely` links of its orphans."""
    # These first words are among the `OUTPUT_SIGNATURES`, so a report is never read as a target.
    lines = [f"tracemend check: {report.scope}"]
    if report.impact:
        from tracemend.audit.impact.text import describe_impact

        lines += ["", "What changed", *describe_impact(report.impact)]
    for relation in report.relations:
        title = relation.coverage.title
        lines += ["", title, *_relation_lines(relation, list_guesses(report, likely, title))]
    lines += ["", f"{format_verdict(report).capitalize()}."]
    lines += list_advice(report, has_guesses=not likely.is_empty())
    # In an Actions log, `##[` anywhere in a line would be a command to the runner.
    return "\n".join(map(printable, lines)).replace("##[", "## [")


def render_json(report: AuditReport, likely: pl.DataFrame) -> str:
    return format_json_object(list_json_fields(report, likely))


def list_json_fields(report: AuditReport, likely: pl.DataFrame) -> Mapping[str, object]:
    tables = {
        "checks": report.checks,
        "findings": report.findings,
        "differences": report.differences,
        "waivers": report.waivers,
        "likely": likely,
        "has_target": report.has_target,
    }
    if impact := report.impact:
        tables |= {
            "changes": impact.change_table,
            "links": impact.link_table,
            "tests": impact.test_table,
        }
    header = {"tracemend": _JSON_FORMAT_VERSION, "scope": report.scope, "passed": report.passed}
    header["since"] = report.since
    return header | tables


def render_junit(report: AuditReport, likely: pl.DataFrame) -> str:
    """Render a suite for each relation, with a case for each check and each failing finding."""
    from xml.etree.ElementTree import Element, SubElement, indent, tostring

    root = Element("testsuites", name=f"tracemend check: {report.scope}")
    for relation in report.relations:
        suite = SubElement(root, "testsuite", name=relation.coverage.title)
        for check in relation.checks:
            guesses = list_guesses(report, likely, relation.coverage.title)
            findings = _finding_lines(check, relation, guesses)
            group = f"{relation.coverage.title}: {format_check_name(check, relation)}"
            case = SubElement(suite, "testcase", classname=group, name=check.name)
            if check.passed is False:
                message = f"{format_found(check)}; required: {format_limit(check)}"
                SubElement(case, "failure", message=message)
                for lines in findings:
                    own = SubElement(suite, "testcase", classname=group, name=lines[0])
                    SubElement(own, "failure", message=check.finding_kind).text = "\n".join(lines)
            else:
                if check.passed is None:
                    SubElement(case, "skipped", message="no limit is set")
                lines = [format_found(check), *(line for own in findings for line in own)]
                SubElement(case, "system-out").text = "\n".join(lines)
            for line in _waived_lines(check):
                own = SubElement(suite, "testcase", classname=group, name=line)
                SubElement(own, "skipped", message="waived")
            for line in _old_lines(check):
                own = SubElement(suite, "testcase", classname=group, name=line)
                SubElement(own, "skipped", message="old")
    for element in (root, *root):
        for attribute, tag in _JUNIT_COUNTS.items():
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    xml = _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- tracemend check -->\n{xml}'


def format_verdict(report: AuditReport) -> str:
    results = report.checks["passed"].drop_nulls()
    return "passed" if report.passed else f"failed {(~results).sum()} of {len(results)} checks"


def format_check_name(check: Check, relation: RelationChecks) -> str:
    if side := check.side:
        return f"{relation.coverage.side_name(side)} linked or waived"
    return check.counted.wording if check.counted else check.name


def format_found(check: Check) -> str:
    """Say what a check found: a count, or a coverage such as `5 of 13 (38.4%)`."""
    ages = f"{check.findings.height:,} new and {check.old.height:,} old" if check.old.height else ""
    if check.total is None:
        return f"{check.count:,}" + (ages and f" ({ages})")
    if not check.total:
        return "none in scope"
    covered = check.total - check.count
    # Rounded down, so that 100% means all.
    share = f"{covered:,} of {check.total:,} ({1000 * covered // check.total / 10:g}%)"
    return share + (ages and f", leaving {ages}")


def format_limit(check: Check) -> str:
    if check.limit is None:
        return ""
    if check.total is None:
        limit = f"at most {check.limit}" if check.limit else "none"
    else:
        limit = f"at least {float(check.limit):g}%" if check.limit < 100 else "all"
    if check.old.is_empty():
        return limit
    return "nothing new" if limit in ("none", "all") else f"{limit}, or nothing new"


def shorten_hashes(text: pl.Expr) -> pl.Expr:
    """Cut each commit hash in a text to ten characters."""
    return text.str.replace_all(r"\b([0-9a-f]{10})(?:[0-9a-f]{30}|[0-9a-f]{54})\b", "$1")


def guess_line(end: str) -> pl.Expr:
    """Format one end of a row of `link`, with its score."""
    score = pl.col("score").clip(upper_bound=0.99).round(2).cast(pl.String).str.pad_end(4, "0")
    return _join_parts("maybe " + pl.col(end), score, pl.col(f"{end}_title")).alias("guess")


def list_guesses(report: AuditReport, likely: pl.DataFrame, between: str) -> pl.DataFrame:
    """Return the `guess` lines of each `side` and `id`: whether it has a target, and which."""
    outlooks = report.has_target.filter(between=between)
    lines = [outlooks.select(side=pl.lit("source"), id="source", guess="meaning")]
    for side in SIDES:
        own = likely.filter(between=between, side=side)
        lines.append(own.select("side", pl.col(side).alias("id"), guess_line(OTHER_SIDE[side])))
    return pl.concat(lines).group_by("side", "id").agg("guess")


def _finding_lines(
    check: Check, relation: RelationChecks, guesses: pl.DataFrame, max_findings: int | None = None
) -> list[list[str]]:
    """Return the lines of each finding: its own, and then what changed, or its likely links."""
    line = _finding_line("(" + pl.col("note") + ")")
    rows = check.findings[:max_findings].select(id=pl.coalesce("source", "target"), line=line)
    if not (side := check.side):
        ends, links = relation.changed_ends(check), check.findings.select(SIDES).iter_rows()
        findings: list[list[str]] = []
        previous: Sequence[ChangedEnd] = ()
        for line, link in zip(rows["line"], links, strict=False):
            # A list shows a requirement's change once, however many links it has.
            is_repeat = max_findings is not None and ends.get(link) == previous
            previous = ends.get(link, ())
            findings.append([line, *(() if is_repeat else describe_changed_ends(check, previous))])
        return findings
    rows = rows.join(guesses.filter(side=side), "id", "left", maintain_order="left")
    return [[line, *(own or ())] for line, own in rows["line", "guess"].iter_rows()]


def describe_changed_ends(check: Check, ends: Sequence[ChangedEnd]) -> Iterator[str]:
    """Yield the lines that show how the ends of a finding's link have changed."""
    labels = ("accepted", "today") if check.counted is SUSPECT else ("before", "after")
    for end in ends:
        if len(ends) > 1:
            yield f"The {end.side}:"
        if end.before is None:
            yield "The accepted text was not recorded here, and git does not have it."
        else:
            yield from format_difference(end.words, labels)


def _waived_lines(check: Check, max_findings: int | None = None) -> list[str]:
    line = _finding_line("(waived: " + pl.col("reason") + ")")
    return check.waived[:max_findings].select(line).to_series().to_list()


def _old_lines(check: Check, max_findings: int | None = None) -> list[str]:
    line = _finding_line(("(old: " + pl.col("note") + ")").fill_null("(old)"))
    return check.old[:max_findings].select(line).to_series().to_list()


def _finding_line(remark: pl.Expr) -> pl.Expr:
    ends = pl.concat_str("source", "target", separator=" → ", ignore_nulls=True)
    # The finding on an unread file has that file as its end, and its place says the same or more.
    is_file = (pl.col("place") + ",").str.starts_with(ends + ",").fill_null(False)
    first = pl.when(is_file).then("place").otherwise(ends)
    return _join_parts(first, pl.col("title"), pl.when(~is_file).then("place"), remark)


def _join_parts(*parts: pl.Expr) -> pl.Expr:
    given = (shorten_hashes(input).str.head(_MAX_PART_LENGTH).replace("", None) for input in parts)
    return pl.concat_str(given, separator="  ", ignore_nulls=True)


def list_advice(report: AuditReport, has_guesses: bool) -> Iterator[str]:
    """Say what to do about the checks that failed. The lines are valid Markdown too."""
    failed = [(r.coverage, c) for r in report.relations for c in r.checks if c.passed is False]
    for counted in dict.fromkeys(check.counted for _, check in failed):
        if counted and counted.remedy:
            rule = f' A waiver rule with on = "{counted.name}" can excuse it.'
            yield counted.remedy + (rule if counted.is_waivable else "")
    unlinked = [coverage for coverage, check in failed if check.finding_kind == "orphan"]
    if not unlinked:
        return
    places = sorted({"the commit" if c.targets_are_commits else "the file" for c in unlinked})
    yield (
        f"Cite the id in {' or '.join(places)}, or record a decision: "
        "`tracemend accept SOURCE TARGET`, `tracemend waive ID --reason TEXT`."
    )
    shows = "" if has_guesses else "--suggest lists likely links, and "
    yield f"{shows}`tracemend review` lets you decide in a browser."
    commits_failed = any(c.targets_are_commits and check.side == "target" for c, check in failed)
    if not (report.ranges or report.since):
        if commits_failed:
            yield "To check only the commits since a release, add --range TAG..HEAD."
        yield "To fail only on findings that are new since a revision, add --since REV."


def _relation_lines(relation: RelationChecks, guesses: pl.DataFrame) -> Iterator[str]:
    for check in relation.checks:
        limit = f"; required: {limit}" if (limit := format_limit(check)) else ""
        name = format_check_name(check, relation)
        yield f"  {_MARKS[check.passed]:4}  {name}: {format_found(check)}{limit}"
        shown = _SHOWN_OTHERWISE if check.limit is None else _SHOWN_FAILING
        for line, *details in _finding_lines(check, relation, guesses, shown):
            yield f"{'':8}· {line}"
            yield from (f"{'':12}{detail}" for detail in details)
        if (more := check.findings.height - shown) > 0:
            yield f"{'':8}… and {more:,} more; --format json lists all"
        others = ("old", check.old, _old_lines), ("waived", check.waived, _waived_lines)
        for name, rows, list_lines in others:
            yield from (f"{'':8}· {line}" for line in list_lines(check, _SHOWN_OTHERWISE))
            if (more := rows.height - _SHOWN_OTHERWISE) > 0:
                yield f"{'':8}… and {more:,} more {name}; --format json lists all"
    yield from (f"{'':8}{line}" for line in summarise_excused(relation))


def summarise_excused(relation: RelationChecks) -> Iterator[str]:
    """Count the waived and the exempt artifacts of each side by their commonest reasons."""
    for side in SIDES:
        for state in ("waived", "exempt"):
            if notes := Counter(relation.coverage.states(side).filter(state=state)["note"]):
                reasons = ", ".join(f"{note} ({count:,})" for note, count in notes.most_common(5))
                if len(notes) > 5:
                    reasons += ", …"
                yield f"{state.capitalize()} {relation.coverage.side_name(side)}: {reasons}"
