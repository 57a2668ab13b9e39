"""Findings first, then charts, then tables."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

import polars as pl
from markupsafe import Markup

from tracemend.explanation.focus import Focus
from tracemend.explanation.glossary import MEASURES, label
from tracemend.explanation.overview import Overview
from tracemend.write.charts.plots import waterfall
from tracemend.write.explanations import score_text, sizes_text
from tracemend.write.findings import findings
from tracemend.write.pages import render
from tracemend.write.report import figures
from tracemend.write.report.grids import PAGE_ROWS, Grid
from tracemend.write.terminal import short_id

_PACKAGE = "tracemend.write.report"
_LONGEST_TITLE = 80
_CASE_COLUMNS = {
    "imbalance": ("h_source", "h_target", "shared_words"),
    "loss": ("lost_bits", "h_source", "noise_pooled_minus_target", "lost_words"),
    "noise": ("extra_bits", "h_target", "loss_pooled_minus_source", "extra_words"),
    "unshared": ("lost_words", "extra_words"),
    "missing": ("pointwise_bits", "msi_entropy", "mi_pooled", "shared_words"),
}


def report_page(overview: Overview, focus: Focus | None) -> str:
    found, survey = findings(overview), overview.survey
    inputs = overview.study.problem.reading.inputs
    script, style = (
        files(_PACKAGE).joinpath(f"report.{e}").read_text("utf-8") for e in ("js", "css")
    )
    return render(
        _PACKAGE,
        "report.html",
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
        page_rows=PAGE_ROWS,
        inputs=[(part.option, part.name or _name(str(part.path))) for part in inputs],
        sizes=sizes_text(overview),
        tokens=overview.study.tokens,
        survey=survey,
        has_links=bool(len(overview.study.links)),
        focus=focus and _focus(focus),
        findings=found,
        outlook=figures.outlook(overview),
        distributions=list(figures.distributions(survey)),
        curves=figures.curves(overview),
        manifolds=list(figures.manifolds(survey)),
        matrix=figures.matrix(survey),
        grids=_grids(overview),
        cases={
            name: (case.count, Grid(case.rows.select("source", "target", *_CASE_COLUMNS[name])))
            for name, case in overview.cases.items()
        },
        glossary=MEASURES,
        short_id=short_id,
    )


def _name(path: str) -> str:
    """A report is passed around, and should not tell where on a disk its inputs lay."""
    return path.rstrip("/").rpartition("/")[2].encode(errors="replace").decode()


def _grids(overview: Overview) -> dict[str, Grid]:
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
    named = pl.col("^(score|measure)$").replace({name: label(name) for name in MEASURES})
    return {name: Grid(table.with_columns(named)) for name, table in tables.items()}


def _focus(focus: Focus) -> dict[str, Any]:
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
        return {"artifacts": focus.artifacts, "matches": Grid(focus.matches.select(shown))}
    (pair,), parts = focus.matches.to_dicts(), focus.verdict.parts.rows()
    values = [(label(name), pair[name], meaning) for name, (_, meaning) in MEASURES.items()]
    schema = {"measure": pl.String, "value": pl.Float64, "meaning": pl.String}
    return {
        "artifacts": focus.artifacts,
        "score": score_text(focus.verdict, bool(pair["linked"])),
        "parts": parts and waterfall("Parts of the score", parts[0], dict(parts[1:]), "log-odds"),
        "words": {
            kind: Grid(focus.words.filter(kind=kind).drop("kind", *absent))
            for kind, absent in (("shared", []), ("lost", ["in_target"]), ("extra", ["in_source"]))
        },
        "measures": Grid(pl.DataFrame(values, schema, orient="row")),
    }
