"""`tracemend inspect`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import tracemend
from tracemend.cli import groups
from tracemend.core.options import Inputs


@groups.with_group(groups.inputs)
def inspect(
    *,
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(help="Write the artifacts to a .jsonl or .csv.", metavar="FILE")
    ] = None,
) -> None:
    """Show how the input was understood."""
    typer.echo(tracemend.inspect(out=out, **inputs))
    if out is not None:
        typer.echo(f"Wrote {out}.", err=True)
