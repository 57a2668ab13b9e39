"""`tracemend.export`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.check import build_report
from tracemend.api.inputs import InputLoader
from tracemend.audit.coverage import Coverage
from tracemend.core.errors import InputError, printable
from tracemend.core.formats import ExportFormatName
from tracemend.core.options import (
    InputOptions,
    LinkSettings,
    OptionalPaths,
    OptionalStrings,
    StrPath,
    require,
)
from tracemend.exports.registry import ExportJob, find_format
from tracemend.output.notebook import Result, ShownTable


@dataclass(frozen=True, repr=False)
class Export(Result):
    """The result of `export`.

    Attributes
    ----------
    table : polars.DataFrame
        What was written: such as the matrix, the links, the changes or the tests.
    summary : str
        The line that the command prints.
    text : str
        The release notes or another report in text, if that is what was written.
    """

    table: pl.DataFrame
    summary: str
    text: str = ""

    def __str__(self) -> str:
        return self.summary

    def _headline(self) -> str:
        return self.summary

    def _display(self) -> list[str | ShownTable]:
        return [ShownTable("What was written", self.table, "table")]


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
    """Write the trace matrix, release notes, or the links in another tool's format.

    Only declared and accepted links are written, unless `min_score` asks for guesses too.

    Parameters
    ----------
    out : path, optional
        The file or folder to write. Git notes need none, and release notes are then only
        returned as `text`.
    format : str, optional
        Such as "matrix", "impact", "release-notes" or "reqif", if the ending of `out` does not say.
    version, type, resolution : str or list of str, optional
        Only the issues with one of these fix versions, types or labels, or resolutions.
    results : path or list of paths, optional
        Test results as JUnit XML, for the matrix: files, folders or patterns.
    min_score : float, optional
        Add the model's guesses from this score up, in a format that can mark them.
    top : int or "all"
        How many of each source's best targets the guesses are taken from.
    model : str or path, optional
        The model that makes the guesses, as in `link`.
    seed : int
        The seed of that model's random choices.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Export

    Raises
    ------
    InputError
        If the input or a setting cannot be used.

    Examples
    --------
    >>> print(tracemend.export(issues="jira.csv", commits=".", out="links.csv"))
    Wrote links.csv: ...
    """
    loader = InputLoader(inputs)
    compares = bool(loader.options.get("range")) and loader.has_only_documents
    chosen = find_format(format, out, compares=compares)
    if min_score is not None:
        require("min-score", min_score, 0 < min_score <= 1, "above 0 and at most 1")
        if not chosen.marks_guesses:
            raise InputError(f"{chosen.name} cannot mark a link as a guess; leave --min-score out")
    if model is not None and min_score is None and not chosen.is_ranking:
        raise InputError("--model only makes guesses; add --min-score, or leave it out")
    settings = LinkSettings(top=top, seed=seed)

    if not chosen.needs_test_results:
        if results is not None:
            raise InputError("--results are joined to the matrix only; leave them out")
        results = []  # those of the config need not exist

    def rank(coverage: Coverage) -> pl.DataFrame:
        from tracemend.audit.suggestions import Suggester

        return Suggester.from_model(model, loader.resolve_representation(), settings).rank(coverage)

    filters = {"version": version, "type": type, "resolution": resolution}
    with_diffs = min_score is not None or chosen.needs_diffs
    report = build_report(
        loader,
        filters,
        results,
        out,
        chosen.check_out,
        with_diffs=with_diffs,
        at_range_end=chosen.is_about_range,
    )
    job = ExportJob(report=report, out=Path(out or ""), min_score=min_score, rank=rank)
    table, summary = chosen.write(job)
    return Export(table, printable(f"{summary} Scope: {report.scope}."), "".join(job.texts))
