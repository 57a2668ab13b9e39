"""`tracemend batch`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import tracemend


def batch(
    projects: Annotated[Path, Argument(help="A TOML file that lists the projects.")],
    out: Annotated[
        Path | None, Option(help="If not NAME-results, beside NAME.toml.", metavar="FOLDER")
    ] = None,
    workers: Annotated[
        int | None, Option(help="Projects at a time, if not one for each core.", metavar="N")
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Run on this Dask cluster.", metavar="ADDRESS|FILE")
    ] = None,
    sample: Annotated[int, Option(help="Links to validate from each stratum.", metavar="N")] = 100,
    offline: Annotated[
        bool, Option("--offline", help="Use the last clones and snapshots, and download nothing.")
    ] = False,
) -> None:
    """Link many projects, and skip those that are done. Exit 1 if any of them fails."""
    result = tracemend.batch(
        projects, out=out, workers=workers, scheduler=scheduler, sample=sample, offline=offline
    )
    print(result)
    raise typer.Exit(0 if result.passed else 1)
