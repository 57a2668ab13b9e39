"""`tracemend.export`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.check import build_report
from tracemend.api.inputs import resolve_representation
from tracemend.audit.coverage import Coverage
from tracemend.core.errors import InputError, printable
from tracemend.core.files import check_writable
from tracemend.core.formats import ExportFormatName
from tracemend.core.options import (
    InputOptions,
    LinkSettings,
    OptionalPaths,
    OptionalStrings,
    StrPath,
    require,
    require_choice,
)
from tracemend.exports.registry import TOOLS, WRITERS, ExportJob
from tracemend.output.tables import check_destination

_FORMAT_BY_SUFFIX: dict[str, ExportFormatName] = {
    ".html": "matrix",
    ".xlsx": "matrix",
    ".csv": "links",
    ".jsonl": "links",
    ".parquet": "links",
    ".run": "trec-run",
    ".qrels": "trec-qrels",
    ".reqif": "reqif",
    ".reqifz": "reqif",
    ".sdoc": "strictdoc",
}
_CAN_MARK_GUESSES = ("matrix", "links", "trec-run", "pyszz")
_NEED_DIFFS = ("trec-run", "pyszz")


@dataclass(frozen=True)
class Export:
    """What was written."""

    table: pl.DataFrame  # the matrix, the links, PySZZ's entries or the notes
    summary: str

    def __str__(self) -> str:
        return self.summary


def export(
    *,
    out: StrPath | None = None,
    format: ExportFormatName | None = None,
    version: OptionalStrings = None,
    type: OptionalStrings = None,
    resolution: OptionalStrings = None,
    results: OptionalPaths = None,
    min_score: float | None = None,
    top: int | Literal["all"] = 10,
    model: StrPath | None = None,
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Export:
    """Write the trace matrix, or the links in another tool's format.

    Only declared and accepted links are written, unless `min_score` asks for guesses too.
    """
    format = _resolve_format(format, out)
    if min_score is not None:
        require("min-score", min_score, 0 < min_score <= 1, "above 0 and at most 1")
        if format not in _CAN_MARK_GUESSES:
            raise InputError(f"{format} cannot mark a link as a guess; leave --min-score out")
    if model is not None and min_score is None and format != "trec-run":
        raise InputError("--model only makes guesses; add --min-score, or leave it out")
    settings = LinkSettings(top=top, seed=seed)

    def rank(trace: Coverage) -> pl.DataFrame:
        from tracemend.audit.suggestions import Suggester

        return Suggester.from_model(model, resolve_representation(inputs), settings).rank(trace)

    filters = {"version": version, "type": type, "resolution": resolution}
    if format != "matrix":
        if results is not None:
            raise InputError("--results are joined to the matrix only; leave them out")
        results = []  # those of the config need not exist
    with_diffs = min_score is not None or format in _NEED_DIFFS
    report = build_report(
        inputs, filters, results, out, partial(_check_out, format), with_diffs=with_diffs
    )
    table, said = WRITERS[format](ExportJob(report, Path(out or ""), min_score, rank))
    return Export(table, printable(f"{said} Scope: {report.scope}."))


def _resolve_format(given: ExportFormatName | None, out: StrPath | None) -> ExportFormatName:
    if given is not None:
        require_choice("format", given, ExportFormatName)
    if given == "git-notes":
        if out is not None:
            raise InputError("git notes are written to the repository; leave --out out")
        return given
    if out is None:
        raise InputError("say what to write, as in --out matrix.html or --out links.csv")
    if found := given or _FORMAT_BY_SUFFIX.get(Path(out).suffix.lower()):
        return found
    raise InputError(f"{out}: give --format, or end the name in {', '.join(_FORMAT_BY_SUFFIX)}")


def _check_out(format: ExportFormatName, path: Path, inputs: Iterable[Path]) -> None:
    if format == "matrix" and _FORMAT_BY_SUFFIX.get(path.suffix.lower()) != "matrix":
        raise InputError(f"{path}: the matrix is a page or a workbook; end it in .html or .xlsx")
    if format not in TOOLS or path.is_file():  # a tool's writer checks a folder for itself
        (check_destination if format == "links" else check_writable)(path, inputs)
