"""The names of the output formats, and how each kind of output file starts.

The command line and the readers need these, and both must do without the writers. All else about an
export format is in its record in `exports/registry.py`.
"""

import re
from typing import Literal, TypeAlias

CheckFormat: TypeAlias = Literal["text", "json", "junit", "markdown", "sarif"]
ExportFormatName: TypeAlias = Literal[
    "matrix",
    "impact",
    "test-list",
    "links",
    "release-notes",
    "trec-run",
    "trec-qrels",
    "pyszz",
    "git-notes",
    "patch",
    "reqif",
    "strictdoc",
    "doorstop",
    "sphinx-needs",
]

# A result that lies among the targets cites every id, so it must not be read as a target. These
# patterns match the start of its text, in which a workbook's cells are joined by tabs.
OUTPUT_SIGNATURES = {
    "rows as CSV or xlsx": r"source[,;\t]target[,;\t](?:rank|linked|status)[,;\t]",
    "rows as JSON Lines": r'\{"source":".*","target":".*","(?:rank|linked|status)":',
    "artifacts as CSV or xlsx": r"id[,;\t]kind[,;\t]title[,;\t]body[,;\t]created[,;\t]",
    "artifacts as JSON Lines": r'\{"id":".*","kind":"',
    "a batch's sample": r"project[,;\t]source[,;\t]target[,;\t]correct[,;\t]",
    "decisions": r'\{"format": \d+, "verdict": ',
    "a JSON report": r'\{\s*"tracemend":',
    "an HTML or XML report": r"<[!?][^>]*>\s*<!-- tracemend",
    "an evaluation as a page": r"<!doctype html>(?s:.{0,400})<title>tracemend ",
    "an evaluation as a table": r'model[,;\t]learner[,;\t]measure|\{"model":".*","learner":',
    "the text of a check": r"tracemend check: ",
    "a check as Markdown": r"<!-- tracemend check -->",
    "SARIF": r'\{\s*"\$schema": *"[^"]*sarif',
    "the audit workbook": r"Traceability audit\s+Result\t",
    "PySZZ": r'\[\s*\{\s*"repo_name":',
    "a TREC run": r"\S+ Q0 \S+ \d+ \S+ tracemend\n",
    "TREC qrels": r"(?:\S+ 0 \S+ 1(?:\n|\z))+\z",
    "a list of tests": r"(?:\S+\n)*\S+\.\w+::.*\n(?:(?:\S+\.\w+::.*|\S+)\n)*\z",
    "release notes": r"<!-- tracemend release notes -->",
    "a patch": r"Tags from tracemend export\. ",
    "JUnit results": r"(?:<\?xml[^>]*>\s*)?<testsuites?[\s>]",
}
SIGNATURE_LENGTH = 1000  # in characters


def is_own_output(text: str) -> bool:
    """Whether a text starts as one of tracemend's own results does."""
    pattern = "|".join(OUTPUT_SIGNATURES.values()).replace(r"\z", r"\Z")
    return bool(re.match(pattern, text[:SIGNATURE_LENGTH]))
