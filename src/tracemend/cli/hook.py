"""`tracemend hook`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tracemend
from tracemend.cli import groups
from tracemend.core.options import Inputs


@groups.with_group(groups.inputs)
def hook(
    *,
    message: Annotated[
        Path | None, Argument(help="The file of the commit's message.", metavar="[MESSAGE]")
    ] = None,
    install: Annotated[bool, Option("--install", help="Have git run it at each commit.")] = False,
    model: Annotated[
        str | None, Option(help="If not the one that train last saved.", metavar="NAME|FILE")
    ] = None,
    inputs: Inputs,
) -> None:
    """Suggest the issue for the staged changes."""
    if hint := str(tracemend.hook(message, install=install, model=model, **inputs)):
        print(hint)
