"""Render the report of `explain` as HTML or JSON."""

from tracemend.explanation.findings import list_findings
from tracemend.explanation.overview import Overview
from tracemend.explanation.pair import Focus
from tracemend.explanation.rewording import Rewording
from tracemend.output.tables import format_json_object

_JSON_FORMAT = 1


def render_json(overview: Overview, focus: Focus | None, rewording: Rewording | None) -> str:
    """Return the findings and all tables as one JSON object."""
    findings, sample = list_findings(overview), overview.sample
    tables = ("techniques", "distributions", "correlations", "faults", "sources", "targets")
    curves = {name: curve.downsample() for name, curve in overview.curves.items()}
    document = {
        "tracemend": {"format": _JSON_FORMAT, "kind": "explanation"},
        "tokens": overview.analysis.tokens,
        "pairs": sample.size,
        "pairs_analysed": len(sample.pairs),
        "known_links": len(overview.analysis.links),
        "bits_needed": overview.analysis.measures.posterior.bits_needed,
        "focus": focus,
        "rewording": rewording,
        "forecast": overview.forecast._asdict(),
        "actions": overview.actions,
        "findings": findings,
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


def render_html(overview: Overview, focus: Focus | None, rewording: Rewording | None) -> str:
    """Return the report as a page. Only this loads jinja2 and the charts."""
    from tracemend.explanation.page import render_page

    return render_page(overview, focus, rewording)
