"""The report as JSON."""

from tracemend.explanation.focus import Focus
from tracemend.explanation.overview import Overview
from tracemend.write.findings import findings
from tracemend.write.json_text import json_object

FORMAT = 1


def report_json(overview: Overview, focus: Focus | None) -> str:
    found, survey = findings(overview), overview.survey
    tables = ("techniques", "distributions", "correlations", "faults", "sources", "targets")
    curves = {name: curve.thinned() for name, curve in overview.curves.items()}
    document = {
        "tracemend": {"format": FORMAT, "kind": "explanation"},
        "tokens": overview.study.tokens,
        "pairs": survey.size,
        "pairs_analysed": len(survey.pairs),
        "known_links": len(overview.study.links),
        "bits_needed": overview.study.measures.pointing.bits_needed,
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
    return json_object(document) + "\n"
