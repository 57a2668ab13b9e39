"""Build the HTML report: what to do first, then findings, charts, then tables."""

import base64
import hashlib
import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import polars as pl
from markupsafe import Markup
from polars import selectors

from tracemend.core.options import OTHER_SIDE
from tracemend.explanation import figures
from tracemend.explanation.findings import (
    GAIN_MEANING,
    format_gain,
    format_ids,
    format_score,
    format_sizes,
    list_findings,
)
from tracemend.explanation.measures import MEASURES, measure_label
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus
from tracemend.explanation.rewording import Rewording
from tracemend.output.charts import waterfall
from tracemend.output.html import render_template
from tracemend.output.terminal import short_id

_PAGE_ROWS = 20
_MAX_ROWS = 100_000  # about 15 MB of the page

_LONGEST_TEXT = 800
_DIGITS = {"roc_area": 3, "pr_area": 3, "pr_trapezoid": 3} | dict.fromkeys(
    ("mean", "low", "high", "sd", "q1", "median", "q3"), 3
)
_HEADINGS = {
    "roc_area": "ROC area",
    "pr_area": "PR area",
    "pr_trapezoid": "PR trapezoid",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "chance": "chance of a right first",
}

_PACKAGE = "tracemend.explanation"
_LONGEST_TITLE = 80
_CASE_COLUMNS = {
    "imbalance": ("h_source", "h_target", "shared_words"),
    "loss": ("lost_bits", "h_source", "noise_pooled_minus_target", "lost_words"),
    "noise": ("extra_bits", "h_target", "loss_pooled_minus_source", "extra_words"),
    "unshared": ("lost_words", "extra_words"),
    "missing": ("pointwise_bits", "msi_entropy", "mi_pooled", "shared_words"),
}


def render_page(overview: Overview, focus: Focus | None, rewording: Rewording | None) -> str:
    """Return the report as one HTML file that opens offline."""
    findings, sample = list_findings(overview), overview.sample
    inputs = overview.analysis.task.loaded.inputs
    script, style = (
        files(_PACKAGE).joinpath(f"report.{e}").read_text("utf-8") for e in ("js", "css")
    )
    return render_template(
        _PACKAGE,
        "report.html",
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
        page_rows=_PAGE_ROWS,
        inputs=[(input.option, input.name or _file_name(str(input.path))) for input in inputs],
        sizes=format_sizes(overview),
        tokens=overview.analysis.tokens,
        sample=sample,
        has_links=bool(len(overview.analysis.links)),
        focus=_focus_context(focus) if focus else None,
        rewording=_rewording_context(rewording) if rewording else None,
        actions=[(action, format_gain(overview, action)) for action in overview.actions],
        gain_meaning=GAIN_MEANING,
        findings=findings,
        artifact_charts=figures.plot_artifacts(overview),
        distributions=list(figures.plot_distributions(sample)),
        curves=figures.plot_curves(overview),
        scatters=list(figures.plot_scatters(sample)),
        matrix=figures.plot_scatter_matrix(sample),
        tables=_project_tables(overview),
        cases={
            name: (
                case.count,
                _HtmlTable(case.rows.select("source", "target", *_CASE_COLUMNS[name])),
            )
            for name, case in overview.cases.items()
        },
        glossary=MEASURES,
        short_id=short_id,
        format_ids=format_ids,
    )


@dataclass(frozen=True)
class _HtmlColumn:
    heading: str
    meaning: str
    kind: str  # its CSS class: number, id, prose or text
    digits: int

    def format(self, value: object) -> str:
        if value is None:
            return "–"  # noqa: RUF001
        return f"{value:,.{self.digits}f}" if self.kind == "number" else str(value)


class _HtmlTable:
    """A table that a reader can sort, search and page through.

    Its first page is in the HTML, so that it shows without a script. All rows follow as JSON.
    """

    def __init__(self, table: pl.DataFrame) -> None:
        self.columns = [_column(name, dtype) for name, dtype in table.schema.items()]
        self.left_out, table = max(table.height - _MAX_ROWS, 0), table.head(_MAX_ROWS)
        self.height = table.height
        self._table = table.with_columns(
            selectors.list().list.join(", "),
            selectors.enum().cast(pl.String),
            selectors.boolean().replace_strict({True: "yes", False: "no"}),
            *(
                pl.col(name).round(column.digits) + 0.0
                for name, column in zip(table.columns, self.columns, strict=True)
                if column.digits
            ),
        ).with_columns(selectors.string().str.head(_LONGEST_TEXT))

    def first_page(self) -> list[list[tuple[_HtmlColumn, str]]]:
        return [
            [
                (column, column.format(value))
                for column, value in zip(self.columns, row, strict=True)
            ]
            for row in self._table.head(_PAGE_ROWS).rows()
        ]

    def data(self) -> Markup:
        """Return the rows as JSON with no `<`, so that nothing can end its script element."""
        text = json.dumps(self._table.rows(), ensure_ascii=False, separators=(",", ":"))
        return Markup(text.replace("<", "\\u003c"))


def _column(name: str, dtype: pl.DataType) -> _HtmlColumn:
    kinds = dict.fromkeys(("id", "source", "target"), "id") | {"advice": "prose", "title": "prose"}
    return _HtmlColumn(
        heading=_HEADINGS.get(name, measure_label(name)),
        meaning=MEASURES[name][1] if name in MEASURES else "",
        kind="number" if dtype.is_numeric() else kinds.get(name, "text"),
        digits=_DIGITS.get(name, 2) if dtype.is_float() else 0,
    )


def _file_name(path: str) -> str:
    """Drop the folders, because a report is passed around and should not reveal local paths."""
    return path.rstrip("/").rpartition("/")[2].encode(errors="replace").decode()


def _project_tables(overview: Overview) -> dict[str, _HtmlTable]:
    title = pl.col("title").str.replace(f"(?s)^(.{{{_LONGEST_TITLE}}}).+", "$1…")
    faults = pl.col("faults").list.len()
    tables = {
        "faults": overview.faults.select("side", "id", "fault", "advice", "gain"),
        "sources": overview.sources.with_columns(title).sort("chance", "id"),
        "targets": overview.targets.with_columns(title).sort(faults == 0, "entropy", "id"),
        "techniques": overview.techniques,
        "distributions": overview.distributions,
        "correlations": overview.correlations,
    }
    named = pl.col("^(score|measure)$").replace({name: measure_label(name) for name in MEASURES})
    return {name: _HtmlTable(table.with_columns(named)) for name, table in tables.items()}


def _rewording_context(rewording: Rewording) -> dict[str, Any]:
    measures = pl.DataFrame(
        rewording.format_measures(), ["measure", "before", "after"], orient="row"
    )
    return vars(rewording) | {
        "measures": _HtmlTable(measures),
        "ranking": _HtmlTable(rewording.ranking),
    }


def _focus_context(focus: Focus) -> dict[str, Any]:
    if focus.words is None or focus.verdict is None:
        other, is_linked = OTHER_SIDE[focus.artifacts[0].side], pl.col("linked") == 1
        shown = (other, "title", is_linked, "pointwise_bits", "shared_words", "lost_words")
        return {"artifacts": focus.artifacts, "matches": _HtmlTable(focus.matches.select(shown))}
    (pair,), parts = focus.matches.to_dicts(), focus.verdict.parts.rows()
    values = [(measure_label(name), pair[name], meaning) for name, (_, meaning) in MEASURES.items()]
    chart = None
    if parts:
        chart = waterfall("Parts of the score", parts[0], dict(parts[1:]), "log-odds")
    schema = {"measure": pl.String, "value": pl.Float64, "meaning": pl.String}
    return {
        "artifacts": focus.artifacts,
        "score": format_score(focus.verdict, bool(pair["linked"])),
        "parts": chart,
        "words": {
            kind: _HtmlTable(focus.words.filter(kind=kind).drop("kind", *absent))
            for kind, absent in (("shared", []), ("lost", ["in_target"]), ("extra", ["in_source"]))
        },
        "measures": _HtmlTable(pl.DataFrame(values, schema, orient="row")),
    }
