"""Findings first, then charts, then tables."""

import base64
import hashlib
import json
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import polars as pl
from markupsafe import Markup
from polars import selectors

from tracemend.explanation import figures
from tracemend.explanation.findings import format_score, format_sizes, list_findings
from tracemend.explanation.measures import MEASURES, measure_label
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus
from tracemend.output.charts import waterfall
from tracemend.output.html import render_template
from tracemend.output.tables import format_json_object
from tracemend.output.terminal import short_id

# MERGED:
# Tables that a reader can sort, search and page through.

PAGE_ROWS = 20
MAX_ROWS = 100_000  # about 15 MB of the page

_LONGEST_TEXT = 400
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


@dataclass(frozen=True)
class HtmlColumn:
    heading: str
    meaning: str
    kind: str  # number, id, prose or text
    digits: int

    def show(self, value: object) -> str:
        if value is None:
            return "–"  # noqa: RUF001
        return f"{value:,.{self.digits}f}" if self.kind == "number" else str(value)


class HtmlTable:
    """Its first page is in the HTML, so it shows without a script. The rows follow as JSON."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.columns = [_column(name, dtype) for name, dtype in table.schema.items()]
        self.left_out, table = max(table.height - MAX_ROWS, 0), table.head(MAX_ROWS)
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

    def first_page(self) -> list[list[tuple[HtmlColumn, str]]]:
        return [
            [(column, column.show(value)) for column, value in zip(self.columns, row, strict=True)]
            for row in self._table.head(PAGE_ROWS).rows()
        ]

    def data(self) -> Markup:
        """With no `<`, nothing in it can end its script element."""
        text = json.dumps(self._table.rows(), ensure_ascii=False, separators=(",", ":"))
        return Markup(text.replace("<", "\\u003c"))


def _column(name: str, dtype: pl.DataType) -> HtmlColumn:
    kinds = dict.fromkeys(("id", "source", "target"), "id") | {"advice": "prose", "title": "prose"}
    return HtmlColumn(
        _HEADINGS.get(name, measure_label(name)),
        MEASURES[name][1] if name in MEASURES else "",
        "number" if dtype.is_numeric() else kinds.get(name, "text"),
        _DIGITS.get(name, 2) if dtype.is_float() else 0,
    )


# MERGED:
# Findings first, then charts, then tables.

_PACKAGE = "tracemend.explanation"
_LONGEST_TITLE = 80
_CASE_COLUMNS = {
    "imbalance": ("h_source", "h_target", "shared_words"),
    "loss": ("lost_bits", "h_source", "noise_pooled_minus_target", "lost_words"),
    "noise": ("extra_bits", "h_target", "loss_pooled_minus_source", "extra_words"),
    "unshared": ("lost_words", "extra_words"),
    "missing": ("pointwise_bits", "msi_entropy", "mi_pooled", "shared_words"),
}


def render_html(overview: Overview, focus: Focus | None) -> str:
    found, survey = list_findings(overview), overview.sample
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
        page_rows=PAGE_ROWS,
        inputs=[(part.option, part.name or _file_name(str(part.path))) for part in inputs],
        sizes=format_sizes(overview),
        tokens=overview.analysis.tokens,
        survey=survey,
        has_links=bool(len(overview.analysis.links)),
        focus=focus and _focus_context(focus),
        findings=found,
        outlook=figures.plot_artifacts(overview),
        distributions=list(figures.plot_distributions(survey)),
        curves=figures.plot_curves(overview),
        manifolds=list(figures.plot_scatters(survey)),
        matrix=figures.plot_scatter_matrix(survey),
        grids=_project_tables(overview),
        cases={
            name: (
                case.count,
                HtmlTable(case.rows.select("source", "target", *_CASE_COLUMNS[name])),
            )
            for name, case in overview.cases.items()
        },
        glossary=MEASURES,
        short_id=short_id,
    )


def _file_name(path: str) -> str:
    """A report is passed around, and should not tell where on a disk its inputs lay."""
    return path.rstrip("/").rpartition("/")[2].encode(errors="replace").decode()


def _project_tables(overview: Overview) -> dict[str, HtmlTable]:
    title = pl.col("title").str.replace(f"(?s)^(.{{{_LONGEST_TITLE}}}).+", "$1…")
    faults = pl.col("faults").list.len()
    tables = {
        "faults": overview.faults.drop("words"),
        "sources": overview.sources.with_columns(title).sort("chance", "id"),
        "targets": overview.targets.with_columns(title).sort(faults == 0, "entropy", "id"),
        "techniques": overview.techniques,
        "distributions": overview.distributions,
        "correlations": overview.correlations,
    }
    named = pl.col("^(score|measure)$").replace({name: measure_label(name) for name in MEASURES})
    return {name: HtmlTable(table.with_columns(named)) for name, table in tables.items()}


def _focus_context(focus: Focus) -> dict[str, Any]:
    if focus.words is None or focus.verdict is None:
        other = "target" if focus.artifacts[0].side == "source" else "source"
        shown = (
            other,
            "title",
            pl.col("linked") == 1,
            "pointwise_bits",
            "shared_words",
            "lost_words",
        )
        return {"artifacts": focus.artifacts, "matches": HtmlTable(focus.matches.select(shown))}
    (pair,), parts = focus.matches.to_dicts(), focus.verdict.parts.rows()
    values = [(measure_label(name), pair[name], meaning) for name, (_, meaning) in MEASURES.items()]
    schema = {"measure": pl.String, "value": pl.Float64, "meaning": pl.String}
    return {
        "artifacts": focus.artifacts,
        "score": format_score(focus.verdict, bool(pair["linked"])),
        "parts": parts and waterfall("Parts of the score", parts[0], dict(parts[1:]), "log-odds"),
        "words": {
            kind: HtmlTable(focus.words.filter(kind=kind).drop("kind", *absent))
            for kind, absent in (("shared", []), ("lost", ["in_target"]), ("extra", ["in_source"]))
        },
        "measures": HtmlTable(pl.DataFrame(values, schema, orient="row")),
    }


# MERGED:
# The report as JSON.

FORMAT = 1


def render_json(overview: Overview, focus: Focus | None) -> str:
    found, survey = list_findings(overview), overview.sample
    tables = ("techniques", "distributions", "correlations", "faults", "sources", "targets")
    curves = {name: curve.downsample() for name, curve in overview.curves.items()}
    document = {
        "tracemend": {"format": FORMAT, "kind": "explanation"},
        "tokens": overview.analysis.tokens,
        "pairs": survey.size,
        "pairs_analysed": len(survey.pairs),
        "known_links": len(overview.analysis.links),
        "bits_needed": overview.analysis.measures.posterior.bits_needed,
        "focus": focus,
        "findings": found,
        "cases": overview.cases,
        "curves": {
            name: {
                axis: getattr(curve, axis).tolist()
                for axis in ("recall", "precision", "false_positive_rate")
            }
            for name, curve in curves.items()
        },
        **{name: getattr(overview, name) for name in tables},
    }
    return format_json_object(document) + "\n"
