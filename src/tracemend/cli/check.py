"""`tracemend check`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import tracemend
from tracemend.audit.options import CheckFormat
from tracemend.cli import groups, methods
from tracemend.cli.scope import GuessingModel, scope
from tracemend.core.options import Inputs


@groups.with_group(groups.inputs)
@groups.with_group(scope)
def check(
    *,
    inputs: Inputs,
    scope: dict[str, Any],
    out: Annotated[
        Path | None, Option(help="Also write the report: .json, .xml or .txt.", metavar="FILE")
    ] = None,
    format: Annotated[
        CheckFormat | None, Option(help="Of the file, or without --out of what is printed.")
    ] = None,
    suggest: Annotated[
        bool, Option("--suggest", help="Give each orphan its likely links.")
    ] = False,
    model: GuessingModel = None,
    seed: methods.Seed = 0,
) -> None:
    """Fail, with exit status 1, on orphans, suspect links or too little coverage."""
    audit = tracemend.check(
        out=out, format=format, suggest=suggest, model=model, seed=seed, **scope, **inputs
    )
    print(audit.render(format) if format and out is None else audit)
    raise typer.Exit(0 if audit.passed else 1)
