"""The result of `check`, for a terminal or a CI log."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import polars as pl
from markupsafe import Markup, escape
from polars import selectors

from tracemend.audit.checks import AuditReport, Check, RelationChecks, with_relation_column
from tracemend.audit.coverage import Coverage, natural_sort_key
from tracemend.audit.matrix import build_matrix, strip_level_prefix
from tracemend.core.errors import printable
from tracemend.core.options import SIDES
from tracemend.output.html import render_template
from tracemend.output.tables import format_json_object, open_output, write_workbook

# MERGED:
# What a check is called, and what it found, in the same words everywhere.

_MAX_PART_LENGTH = 200  # of a line, in characters
_CHECK_NAMES = {
    "suspect": "suspect links",
    "dangling": "unknown references",
    "unreleased": "issues fixed outside the range",
    "unverified": "not verified by a passed test",
    "self-approved": "self-approved commits",
}


def format_check_name(check: Check, gate: RelationChecks) -> str:
    return (
        f"{gate.coverage.side_name(check.side)} linked or waived"
        if check.side
        else _CHECK_NAMES[check.name]
    )


def format_found(check: Check) -> str:
    if check.total is None:
        return f"{check.findings.height:,}"
    if not check.total:
        return "none in scope"
    covered = check.total - check.findings.height
    # Rounded down, so that 100% means all.
    return f"{covered:,} of {check.total:,} ({1000 * covered // check.total / 10:g}%)"


def format_limit(check: Check) -> str:
    if check.limit is None:
        return ""
    if check.total is None:
        return f"at most {check.limit}" if check.limit else "none"
    return f"at least {float(check.limit):g}%" if check.limit < 100 else "all"


def format_result(check: Check) -> str:
    return {True: "passed", False: "failed", None: "no limit"}[check.passed]


def shorten_hashes(text: pl.Expr) -> pl.Expr:
    """With commits' hashes as people quote them."""
    return text.str.replace_all(r"\b([0-9a-f]{10})(?:[0-9a-f]{30}|[0-9a-f]{54})\b", "$1")


def finding_lines(check: Check, likely: pl.DataFrame, most: int | None = None) -> list[list[str]]:
    """For each finding a line, and then one for each of its likely links."""
    ends = pl.concat_str("source", "target", separator=" → ", ignore_nulls=True)
    line = _join_parts(ends, pl.col("title"), "(" + pl.col("note") + ")")
    rows = check.findings[:most].select(id=pl.coalesce("source", "target"), line=line)
    if not (side := check.side):
        return [[line] for line in rows["line"]]
    guess = guess_line("target" if side == "source" else "source")
    guesses = likely.filter(side=side).group_by(id=side).agg(guess)
    rows = rows.join(guesses, "id", "left", maintain_order="left")
    return [[line, *(guesses or ())] for _, line, guesses in rows.iter_rows()]


def guess_line(end: str) -> pl.Expr:
    """One end of a row of `link`, with its score."""
    score = pl.col("score").clip(upper_bound=0.99).round(2).cast(pl.String).str.pad_end(4, "0")
    return _join_parts("maybe " + pl.col(end), score, pl.col(f"{end}_title")).alias("guess")


def _join_parts(*parts: pl.Expr) -> pl.Expr:
    given = (shorten_hashes(part).str.head(_MAX_PART_LENGTH).replace("", None) for part in parts)
    return pl.concat_str(given, separator="  ", ignore_nulls=True)


# MERGED:
# The result of `check`, for a terminal or a CI log.

# Findings listed under a check that failed, and under any other.
_SHOWN_FAILING, _SHOWN_OTHERWISE = 50, 5
_MARKS = {True: "ok", False: "FAIL", None: "-"}


def render_text(report: AuditReport, likely: pl.DataFrame) -> str:
    # `read` knows an earlier report by its first words, and does not take it for a target.
    lines = [f"tracemend check: {report.scope}"]
    for gate in report.relations:
        lines += [
            "",
            gate.coverage.title,
            *_relation_lines(gate, likely.filter(between=gate.coverage.title)),
        ]
    results = report.checks["passed"].drop_nulls()
    if report.passed:
        lines += ["", "Passed."]
    else:
        failed = f"Failed {(~results).sum()} of {len(results)} checks."
        lines += ["", failed, *_advice_lines(report, has_guesses=not likely.is_empty())]
    # In an Actions log, `##[` anywhere in a line would be a command to the runner.
    return "\n".join(map(printable, lines)).replace("##[", "## [")


def _advice_lines(report: AuditReport, has_guesses: bool) -> Iterator[str]:
    failed = [
        (g.coverage, check) for g in report.relations for check in g.checks if check.passed is False
    ]
    unlinked = [trace for trace, check in failed if check.finding_kind in ("orphan", "suspect")]
    if not unlinked:
        return
    places = sorted(
        {"the commit" if trace.targets_are_commits else "the file" for trace in unlinked}
    )
    yield (
        f"Cite the id in {' or '.join(places)}, or record a decision: "
        "`tracemend accept SOURCE TARGET`, `tracemend waive ID --reason TEXT`."
    )
    shows = "" if has_guesses else "--suggest lists likely links, and "
    yield f"{shows}`tracemend review` lets you decide in a browser."
    if not report.ranges and any(
        t.targets_are_commits and check.side == "target" for t, check in failed
    ):
        yield "To check only the commits since a release, add --range TAG..HEAD."


def _relation_lines(gate: RelationChecks, likely: pl.DataFrame) -> Iterator[str]:
    for check in gate.checks:
        limit = f"; required: {limit}" if (limit := format_limit(check)) else ""
        yield f"  {_MARKS[check.passed]:4}  {format_check_name(check, gate)}: {format_found(check)}{limit}"
        shown = _SHOWN_OTHERWISE if check.limit is None else _SHOWN_FAILING
        for line, *guesses in finding_lines(check, likely, shown):
            yield f"{'':8}· {line}"
            yield from (f"{'':12}{guess}" for guess in guesses)
        if (more := check.findings.height - shown) > 0:
            yield f"{'':8}… and {more:,} more; --format json lists all"
    for side in SIDES:
        for state in ("waived", "exempt"):
            if notes := Counter(gate.coverage.states(side).filter(state=state)["note"]):
                reasons = ", ".join(f"{note} ({count:,})" for note, count in notes.most_common(5))
                reasons += ", …" * (len(notes) > 5)
                yield f"{'':8}{state.capitalize()} {gate.coverage.side_name(side)}: {reasons}"


# MERGED:
# The result of `check`, for programs.

JSON_FORMAT_VERSION = 1

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def render_json(report: AuditReport, likely: pl.DataFrame) -> str:
    tables = {
        "checks": report.checks,
        "findings": report.findings,
        "waivers": report.artifacts.filter(state="waived").drop("state").rename({"note": "reason"}),
        "likely": likely,
    }
    about = {"tracemend": JSON_FORMAT_VERSION, "scope": report.scope, "passed": report.passed}
    return format_json_object(about | tables)


def render_junit(report: AuditReport, likely: pl.DataFrame) -> str:
    """A suite for each relation and a case for each check, and for each finding that fails one."""
    root = Element("testsuites", name=f"tracemend check: {report.scope}")
    for gate in report.relations:
        suite = SubElement(root, "testsuite", name=gate.coverage.title)
        for check in gate.checks:
            findings = finding_lines(check, likely.filter(between=gate.coverage.title))
            group = f"{gate.coverage.title}: {format_check_name(check, gate)}"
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
    for element in (root, *root):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("skipped",) * 2):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    xml = _NOT_IN_XML.sub("\ufffd", tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<!-- tracemend check -->\n{xml}'


# MERGED:
# The tables of the audit document. The workbook and the page hold the same ones.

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
class AuditSheet:
    name: str
    about: str
    table: pl.DataFrame


def build_sheets(
    report: AuditReport, pins: pl.DataFrame, guesses: pl.DataFrame | None
) -> list[AuditSheet]:
    """Headings are words, and where there is one relation, no column repeats its name."""
    sheets = []
    for name, about, table in _iter_tables(report, pins, guesses):
        own = table.drop("between", strict=False) if len(report.relations) == 1 else table
        sheets.append(AuditSheet(name, about, own if name == "Matrix" else own.rename(_heading)))
    return sheets


def _iter_tables(
    report: AuditReport, pins: pl.DataFrame, guesses: pl.DataFrame | None
) -> Iterator[tuple[str, str, pl.DataFrame]]:
    traces = [gate.coverage for gate in report.relations]
    checks = [
        (
            gate.coverage.title,
            format_check_name(c, gate),
            format_found(c),
            format_limit(c),
            format_result(c),
        )
        for gate in report.relations
        for c in gate.checks
    ]
    headings = ["between", "check", "found", "required", "result"]
    yield "Checks", "What was measured.", pl.DataFrame(checks, headings, orient="row")
    yield "Inputs", "What this report was made from.", pins
    if changes := [gate.changes for gate in report.relations if gate.coverage.targets_are_commits]:
        about = "Each commit, with its tickets and its pull request."
        yield "Changes", about, _without_empty_columns(pl.concat(changes))
    yield "Matrix", "Forward: a row for each chain of links.", build_matrix(report)
    if backward := [_backward_table(trace) for trace in traces if not trace.targets_are_commits]:
        yield "Backward", "Each target, with what it traces to.", pl.concat(backward)
    findings = report.findings.with_columns(
        pl.when("fails").then(pl.lit("failed")).alias("check")
    ).drop("fails")
    yield "Findings", "Orphans, and all else that a check counted.", findings
    waivers = report.artifacts.filter(state="waived").drop("side", "state")
    yield "Waivers", "What needs no link, and why.", waivers.rename({"note": "reason"})
    about = "Each link, with where it is written or who decided on it."
    yield "Links", about, pl.concat(map(_links_table, traces))
    if report.result_files:
        yield "Test results", "Each case, with the test that it belongs to.", report.test_results
    if guesses is not None:
        yield "Suggestions", "A model's guesses. They count for nothing above.", guesses


def _backward_table(trace: Coverage) -> pl.DataFrame:
    sources = trace.all_links.filter("covers").sort(natural_sort_key("source"))
    ids = strip_level_prefix("source", trace.side_name("source")).str.join(", ")
    traced = sources.group_by(id="target").agg(traces_to=ids)
    rows = (
        trace.states("target")
        .drop("by", "at")
        .join(traced, "id", "left")
        .sort(natural_sort_key("id"))
    )
    return with_relation_column(trace, rows)


def _links_table(trace: Coverage) -> pl.DataFrame:
    rejected = trace.within_scope(trace.known.rejected).with_columns(status=pl.lit("rejected"))
    rows = pl.concat([trace.links, rejected], how="diagonal").sort(
        map(natural_sort_key, ("source", "target"))
    )
    columns = ("source", "target", "status", "relation", "origin", "by", "at", "reason")
    return with_relation_column(trace, rows.select(columns))


def _without_empty_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Without pull requests, four columns would be blank. `approval` stays, and says so."""
    if table["pull_request"].count():
        return table.with_columns(pl.col("approval").fill_null("no pull request"))
    blank = table.drop("pull_request", "requested_by", "approvers", "merged")
    return blank.with_columns(approval=pl.lit("not recorded"))


def _heading(column: str) -> str:
    return column.replace("_", " ") + " (UTC)" * (column in ("at", "committed", "merged"))


# MERGED:
# The audit document, as a workbook or as one page that opens offline.

_COLOURS = {"good": "#D5EEDB", "bad": "#F9D2CE", "doubtful": "#FCEBC0", "aside": "#E6E8EB"}


def write_document(sheets: Sequence[AuditSheet], scope: str, passed: bool, path: Path) -> None:
    about = {
        "Result": "passed" if passed else "failed",
        "Scope": scope,
        "Made by": f"tracemend {version('tracemend')}",
        "Note": DISCLAIMER,
    }
    with open_output(path) as file:
        if path.suffix.lower() == ".xlsx":
            about |= {f"Sheet {sheet.name}": sheet.about for sheet in sheets}
            cover = pl.DataFrame({"Traceability audit": about.keys(), " ": about.values()})
            tables = {"About": cover} | {sheet.name: sheet.table for sheet in sheets}
            colours = {word: _COLOURS[tone] for word, tone in TONES.items()}
            write_workbook(tables, file, colours=colours, for_reading=True)
        else:
            pages = [(sheet, _html_rows(sheet)) for sheet in sheets]
            values = {"about": about, "sheets": pages, "tones": TONES, "colours": _COLOURS}
            file.write(render_template(__package__, "audit.html", **values).encode())


def _html_rows(sheet: AuditSheet) -> Markup:
    """The table's rows. A loop in the template would take longer than all the rest."""
    cells = (
        sheet.table.with_columns(selectors.datetime().dt.to_string("%Y-%m-%d %H:%M"))
        .with_columns((~selectors.list()).cast(pl.String).str.split("\n"))
        .select(
            pl.all().fill_null([]).list.eval(_html_cell_line(sheet.name != "Inputs")).list.join("")
        )
    )
    row = pl.format("<tr><td>{}</td></tr>\n", pl.concat_str(pl.all(), separator="</td><td>"))
    return Markup(cells.select(row.str.join("")).item())


def _html_cell_line(shorten: bool) -> pl.Expr:
    """One line of a cell. One that is shortened has the whole as its tooltip."""
    whole = pl.element()
    text = shorten_hashes(whole) if shorten else whole
    word = pl.coalesce(whole.str.extract(r" \((failed|skipped|no result)\)$"), whole)
    tone, length = word.replace_strict(TONES, default=None), text.str.len_chars()
    is_prose = (length > 18) & text.str.contains(" ", literal=True) & tone.is_null()
    return pl.concat_str(
        pl.lit("<div"),
        pl.when(length > 40)
        .then(pl.lit(' class="long"'))
        .when(is_prose)
        .then(pl.lit(' class="prose"')),
        pl.when(text != whole).then(pl.format(' title="{}"', _escape_html(whole))),
        pl.lit(">"),
        pl.coalesce(
            pl.format('<span class="{}">{}</span>', tone, _escape_html(text)), _escape_html(text)
        ),
        pl.lit("</div>"),
        ignore_nulls=True,
    )


def _escape_html(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many({sign: str(escape(sign)) for sign in "&<>'\""})
