"""Write the audit document as one page, which opens offline and prints on A4."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple
from urllib.parse import quote

import polars as pl
from markupsafe import Markup, escape
from polars import selectors

from tracemend.audit.checks import AuditReport, RelationChecks
from tracemend.audit.document.sections import Section, build_sections
from tracemend.audit.document.sheets import TONES, AuditDocument, AuditSheet
from tracemend.audit.render import shorten_hashes
from tracemend.core.differences import trim_context
from tracemend.core.options import OTHER_SIDE, SIDES
from tracemend.output.charts import share_bar
from tracemend.output.html import render_template

# The parts of a bar, from the left, each with its colour.
_GREEN, _BLUE, _GREY, _AMBER, _RED = "#1b8a5a", "#6f9fcf", "#c3c9d1", "#e6a117", "#c43d2f"
_STATE_COLOURS = {"linked": _GREEN, "waived": _BLUE, "orphan": _RED}
_RESULT_COLOURS = {
    "passed": _GREEN,
    "waived": _BLUE,
    "skipped": _AMBER,
    "no result": "#8f6a12",
    "no test": "#e9a199",
    "failed": _RED,
}

_MAX_UNBROKEN = 22  # characters of an id that stay on one line
_BREAK = r"(/|::|\.)(\w{5})"


class _Chart(NamedTuple):
    label: str
    bar: Markup
    parts: list[tuple[str, int, str]]  # name, count and colour
    percent: float  # of the first part, rounded down so that 100 means all
    exempt: int


class _Table(NamedTuple):
    caption: str
    headings: list[str]
    rows: Markup
    height: int


def render_page(document: AuditDocument) -> str:
    """Return the summary, a section for each requirement, and then the tables."""
    report = document.report
    levels = build_sections(report)
    anchors = _list_anchors(levels)
    sheets = document.list_sheets(described=levels.keys())
    checks, *tables = ((sheet, list(_split_sheet(sheet, anchors))) for sheet in sheets)
    return render_template(
        __package__,
        "page.html",
        about=document.about,
        revisions=document.provenance.revisions,
        has_commits=any(coverage.targets_are_commits for coverage in report.coverages),
        charts={r.coverage.title: list(_draw_charts(r, report)) for r in report.relations},
        checks=checks[1],
        levels=levels,
        tables=tables,
        anchors=anchors,
        tones=TONES,
        trim_context=trim_context,
        shorten=_make_shortener(report),
    )


def _draw_charts(relation: RelationChecks, report: AuditReport) -> Iterator[_Chart]:
    """Draw each side's coverage and the verification. As in `check`, the exempt are left out."""
    coverage = relation.coverage
    for side in SIDES:
        own, other = coverage.side_name(side), coverage.side_name(OTHER_SIDE[side])
        colours = _STATE_COLOURS | ({} if coverage.requires_links(side) else {"orphan": _GREY})
        label = f"{own} linked to {other}"
        yield from _draw_chart(label, coverage.states(side)["state"], colours)
    if relation.verification is not None and report.result_files:
        label = f"{coverage.side_name('source')} verified"
        yield from _draw_chart(label, relation.verification["result"], _RESULT_COLOURS)


def _draw_chart(label: str, states: pl.Series, colours: Mapping[str, str]) -> Iterator[_Chart]:
    tally = dict(states.value_counts().iter_rows())
    counts = [tally.get(state, 0) for state in colours]
    if total := sum(counts):
        parts = [part for part in zip(colours, counts, colours.values(), strict=True) if part[1]]
        percent = 1000 * counts[0] // total / 10
        yield _Chart(label, share_bar(label, parts), parts, percent, tally.get("exempt", 0))


def _list_anchors(levels: Mapping[str, Sequence[Section]]) -> dict[str, str]:
    """Name each section's place in the page, by its id, and by its short id if that is unique."""
    anchors, short_ids = {}, {}
    for level, sections in levels.items():
        for section in sections:
            anchors[section.id] = f"id-{quote(section.id, safe=':~')}"
            short_ids[section.id] = section.id.removeprefix(f"{level}:")
    uses = Counter(short_ids.values())
    return {short: anchors[id] for id, short in short_ids.items() if uses[short] == 1} | anchors


def _make_shortener(report: AuditReport) -> Callable[[str], str]:
    """Make the function that takes the level off an id, and cuts a commit's hash."""
    levels = "|".join(re.escape(c.side_name(side)) for c in report.coverages for side in SIDES)
    needless = re.compile(
        rf"^(?:{levels}):|(?<=\b[0-9a-f]{{10}})(?:[0-9a-f]{{30}}|[0-9a-f]{{54}})$"
    )
    return partial(needless.sub, "")


def _split_sheet(sheet: AuditSheet, anchors: Mapping[str, str]) -> Iterator[_Table]:
    """Yield a table for each relation and kind of finding, so that each needs fewer columns."""
    if sheet.table.is_empty():
        return
    keys = [name for name in ("between", "finding") if name in sheet.table and not sheet.is_matrix]
    parts = sheet.table.group_by(keys, maintain_order=True) if keys else [((), sheet.table)]
    for values, part in parts:
        cells = _render_cells(part.drop(keys), anchors, shorten=not sheet.keeps_hashes)
        if not sheet.is_matrix:
            cells = cells.select(column for column in cells if (column != "").any())
        row = pl.format("<tr><td>{}</td></tr>\n", pl.concat_str(pl.all(), separator="</td><td>"))
        rows = Markup(cells.select(row.str.join("")).item())
        yield _Table(": ".join(map(str, values)), cells.columns, rows, part.height)


def _render_cells(table: pl.DataFrame, anchors: Mapping[str, str], shorten: bool) -> pl.DataFrame:
    """Render a table's cells. A loop in the template would take longer than all the rest."""
    line = _render_cell_line(anchors, shorten)
    return (
        table.with_columns(selectors.datetime().dt.to_string("%Y-%m-%d %H:%M"))
        .with_columns((~selectors.list()).cast(pl.String).replace("", None).str.split("\n"))
        .select(pl.all().fill_null([]).list.eval(line).list.join(""))
    )


def _render_cell_line(anchors: Mapping[str, str], shorten: bool) -> pl.Expr:
    """Render one line of a cell. A shortened line has the whole as its tooltip."""
    whole = pl.element()
    text = shorten_hashes(whole) if shorten else whole
    word = pl.coalesce(whole.str.extract(r" \((failed|skipped|no result)\)$"), whole)
    tone = word.replace_strict(TONES, default=None)
    anchor = whole.replace_strict(anchors, default=None, return_dtype=pl.String)
    is_long = text.str.contains(rf"\S{{{_MAX_UNBROKEN + 1}}}") | (text.str.len_chars() > 40)
    is_prose = (text.str.len_chars() > 18) & text.str.contains(" ", literal=True) & tone.is_null()
    escaped = _escape_html(text)
    # A path breaks after a folder rather than within a name.
    escaped = pl.when(is_long).then(escaped.str.replace_all(_BREAK, "$1<wbr>$2")).otherwise(escaped)
    return pl.concat_str(
        pl.lit("<div"),
        pl.when(is_long)
        .then(pl.lit(' class="long"'))
        .when(is_prose)
        .then(pl.lit(' class="prose"')),
        pl.when(text != whole).then(pl.format(' title="{}"', _escape_html(whole))),
        pl.lit(">"),
        pl.coalesce(
            pl.format('<a href="#{}">{}</a>', anchor, escaped),
            pl.format('<span class="{}">{}</span>', tone, escaped),
            escaped,
        ),
        pl.lit("</div> "),  # the space keeps words apart for the filter
        ignore_nulls=True,
    )


def _escape_html(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many({sign: str(escape(sign)) for sign in "&<>'\""})
