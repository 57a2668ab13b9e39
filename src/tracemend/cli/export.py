"""`tracemend export`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import tracemend
from tracemend.audit.options import ExportFormat
from tracemend.cli import groups, methods
from tracemend.cli.scope import GuessingModel, scope
from tracemend.core.options import Inputs

_FORMATS = (
    "matrix, links, trec-run, trec-qrels, pyszz, git-notes, reqif, strictdoc, doorstop or "
    "sphinx-needs, where the file's ending does not say."
)


@groups.with_group(groups.inputs)
@groups.with_group(scope)
def export(
    *,
    inputs: Inputs,
    scope: dict[str, Any],
    out: Annotated[
        Path | None,
        Option(help="The matrix: .html, .xlsx. Links: .csv, .jsonl, .parquet.", metavar="FILE"),
    ] = None,
    format: Annotated[ExportFormat | None, Option(help=_FORMATS, metavar="NAME")] = None,
    min_score: Annotated[
        float | None, Option(help="Add guesses from this score up, marked so.", metavar="P")
    ] = None,
    top: Annotated[
        str, Option(help="Rank this many targets for each source.", metavar="N|all")
    ] = "10",
    model: GuessingModel = None,
    seed: methods.Seed = 0,
) -> None:
    """Write the trace matrix, or the links in another tool's format."""
    count = methods.count_or_word(top)
    done = tracemend.export(
        out=out, format=format, min_score=min_score, top=count, model=model, seed=seed,
        **scope, **inputs,
    )  # fmt: skip
    typer.echo(done, err=True)
