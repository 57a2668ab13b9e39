"""Write the audit document, as a workbook or as one page that opens offline."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

import polars as pl
from markupsafe import Markup, escape
from polars import selectors

from tracemend.audit.checks import AuditReport, with_relation_column
from tracemend.audit.counts import COUNTED_CHECKS
from tracemend.audit.coverage import Coverage, natural_sort_key
from tracemend.audit.matrix import build_matrix, strip_level_prefix
from tracemend.audit.provenance import build_provenance
from tracemend.audit.render import format_check_name, format_found, format_limit, shorten_hashes
from tracemend.core.options import SIDES
from tracemend.output.html import render_template
from tracemend.output.tables import open_output, write_workbook

_DISCLAIMER = (
    "Only declared and accepted links count. Names are recorded as git, the tracker and the "
    "decisions file give them. They are not electronic signatures."
)

# A cell that holds just one of these words is coloured.
_TONES = {
    **dict.fromkeys((check.name for check in COUNTED_CHECKS), "bad"),
    **dict.fromkeys(("passed", "linked", "approved", "accepted"), "good"),
    **dict.fromkeys(("failed", "orphan", "no test"), "bad"),
    **dict.fromkeys(("skipped", "no result", "suspect", "dangling", "unreleased"), "doubtful"),
    **dict.fromkeys(("not approved", "approved, also by its author", "suggested"), "doubtful"),
    **dict.fromkeys(("waived", "exempt", "rejected", "candidate"), "aside"),
}
_RESULT_WORDS = {True: "passed", False: "failed", None: "no limit"}
_COLOURS = {"good": "#D5EEDB", "bad": "#F9D2CE", "doubtful": "#FCEBC0", "aside": "#E6E8EB"}


@dataclass(frozen=True)
class AuditSheet:
    """One table of the document. The workbook and the page hold the same ones."""

    name: str
    about: str
    table: pl.DataFrame
    is_matrix: bool = False  # its headings are the user's own names, and are left as they are
    keeps_hashes: bool = False  # the page shows them whole


def build_sheets(report: AuditReport, guesses: pl.DataFrame | None) -> list[AuditSheet]:
    """Return the document's tables. With only one relation, no column repeats its name."""
    sheets = []
    for sheet in _iter_sheets(report, guesses):
        table = sheet.table
        if len(report.relations) == 1:
            table = table.drop("between", strict=False)
        sheets.append(replace(sheet, table=table if sheet.is_matrix else table.rename(_heading)))
    return sheets


def write_document(sheets: Sequence[AuditSheet], scope: str, passed: bool, path: Path) -> None:
    """Write a workbook if the path ends in .xlsx, and otherwise a page."""
    about = {
        "Result": "passed" if passed else "failed",
        "Scope": scope,
        "Made by": f"tracemend {version('tracemend')}",
        "Note": _DISCLAIMER,
    }
    with open_output(path) as file:
        if path.suffix.lower() == ".xlsx":
            about |= {f"Sheet {sheet.name}": sheet.about for sheet in sheets}
            cover = pl.DataFrame({"Traceability audit": about.keys(), " ": about.values()})
            tables = {"About": cover} | {sheet.name: sheet.table for sheet in sheets}
            colours = {word: _COLOURS[tone] for word, tone in _TONES.items()}
            write_workbook(tables, file, colours=colours, for_reading=True)
        else:
            pages = [(sheet, _html_rows(sheet)) for sheet in sheets]
            values = {"about": about, "sheets": pages, "tones": _TONES, "colours": _COLOURS}
            file.write(render_template(__package__, "audit.html", **values).encode())


def _iter_sheets(report: AuditReport, guesses: pl.DataFrame | None) -> Iterator[AuditSheet]:
    checks = [
        {
            "between": relation.coverage.title,
            "check": format_check_name(check, relation),
            "found": format_found(check),
            "required": format_limit(check),
            "result": _RESULT_WORDS[check.passed],
        }
        for relation in report.relations
        for check in relation.checks
    ]
    yield AuditSheet(name="Checks", about="What was measured.", table=pl.DataFrame(checks))
    about = "What this report was made from."
    yield AuditSheet(name="Inputs", about=about, table=build_provenance(report), keeps_hashes=True)
    if changes := [r.changes for r in report.relations if r.coverage.targets_are_commits]:
        about = "Each commit, with its tickets and its pull request."
        table = _without_empty_columns(pl.concat(changes))
        yield AuditSheet(name="Changes", about=about, table=table)
    about = "Forward: a row for each chain of links."
    yield AuditSheet(name="Matrix", about=about, table=build_matrix(report), is_matrix=True)
    if backward := [_backward_table(c) for c in report.coverages if not c.targets_are_commits]:
        about = "Each target, with what it traces to."
        yield AuditSheet(name="Backward", about=about, table=pl.concat(backward))
    findings = report.findings.with_columns(check=pl.when("fails").then(pl.lit("failed")))
    about = "Orphans, and all else that a check counted."
    yield AuditSheet(name="Findings", about=about, table=findings.drop("fails"))
    about = "What needs no link, and each finding that a rule waives, with the reason."
    yield AuditSheet(name="Waivers", about=about, table=report.waivers.drop("side"))
    about = "Each link, with where it is written or who decided on it."
    links = pl.concat(map(_links_table, report.coverages), how="diagonal")
    yield AuditSheet(name="Links", about=about, table=links)
    if report.result_files:
        about = "Each case, with the test that it belongs to."
        yield AuditSheet(name="Test results", about=about, table=report.test_results)
    if guesses is not None:
        about = "A model's guesses. They count for nothing above."
        yield AuditSheet(name="Suggestions", about=about, table=guesses)


def _backward_table(coverage: Coverage) -> pl.DataFrame:
    links = coverage.all_links.filter("covers")
    # A file traces to all that its functions trace to.
    ends = pl.concat(links.select("source", target=end) for end in ("target", "target_file"))
    sources = ends.unique().sort(natural_sort_key("source"), "source")
    ids = strip_level_prefix("source", coverage.side_name("source")).str.join(", ")
    traced = sources.group_by(id="target").agg(traces_to=ids)
    rows = coverage.states("target").drop("by", "at").join(traced, "id", "left")
    return with_relation_column(coverage, rows.sort(natural_sort_key("id")))


def _links_table(coverage: Coverage) -> pl.DataFrame:
    rejected = coverage.within_scope(coverage.known.rejected)
    rejected = rejected.with_columns(status=pl.lit("rejected"))
    rows = pl.concat([coverage.links, rejected], how="diagonal").sort(map(natural_sort_key, SIDES))
    columns = ("source", "target", "status", "relation", "origin", "by", "at", "reason")
    lines = [] if coverage.targets_are_commits else ["target_lines"]
    return with_relation_column(coverage, rows.select(*columns, *lines))


def _without_empty_columns(table: pl.DataFrame) -> pl.DataFrame:
    """Drop the columns on pull requests if there are none. `approval` stays, and says so."""
    if table["pull_request"].count():
        return table.with_columns(pl.col("approval").fill_null("no pull request"))
    table = table.drop("pull_request", "requested_by", "approvers", "merged")
    return table.with_columns(approval=pl.lit("not recorded"))


def _heading(column: str) -> str:
    return (
        f"{column} (UTC)" if column in ("at", "committed", "merged") else column.replace("_", " ")
    )


def _html_rows(sheet: AuditSheet) -> Markup:
    """Render a table's rows. A loop in the template would take longer than all the rest."""
    line = _html_cell_line(shorten=not sheet.keeps_hashes)
    cells = (
        sheet.table.with_columns(selectors.datetime().dt.to_string("%Y-%m-%d %H:%M"))
        .with_columns((~selectors.list()).cast(pl.String).str.split("\n"))
        .select(pl.all().fill_null([]).list.eval(line).list.join(""))
    )
    row = pl.format("<tr><td>{}</td></tr>\n", pl.concat_str(pl.all(), separator="</td><td>"))
    return Markup(cells.select(row.str.join("")).item())


def _html_cell_line(shorten: bool) -> pl.Expr:
    """Render one line of a cell. A shortened line has the whole as its tooltip."""
    whole = pl.element()
    text = shorten_hashes(whole) if shorten else whole
    word = pl.coalesce(whole.str.extract(r" \((failed|skipped|no result)\)$"), whole)
    tone, length = word.replace_strict(_TONES, default=None), text.str.len_chars()
    escaped = _escape_html(text)
    is_prose = (length > 18) & text.str.contains(" ", literal=True) & tone.is_null()
    return pl.concat_str(
        pl.lit("<div"),
        pl.when((length > 40) & text.str.contains("::", literal=True))
        .then(pl.lit(' class="long function"'))
        .when(length > 40)
        .then(pl.lit(' class="long"'))
        .when(is_prose)
        .then(pl.lit(' class="prose"')),
        pl.when(text != whole).then(pl.format(' title="{}"', _escape_html(whole))),
        pl.lit(">"),
        pl.coalesce(pl.format('<span class="{}">{}</span>', tone, escaped), escaped),
        pl.lit("</div>"),
        ignore_nulls=True,
    )


def _escape_html(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many({sign: str(escape(sign)) for sign in "&<>'\""})
