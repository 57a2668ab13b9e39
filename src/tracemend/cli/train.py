"""`tracemend train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import tracemend
from tracemend.cli import groups, methods
from tracemend.core.options import Inputs


@groups.with_group(groups.inputs)
def train(
    *,
    model: Annotated[str, Option(help=f"{methods.SIMILARITIES}.", metavar="NAME")],
    out: Annotated[Path, Option(help="Where to save the model.", metavar="FILE")],
    corpus: Annotated[
        list[Path] | None, Option(help="Texts to learn from, if not a project's.", metavar="FOLDER")
    ] = None,
    seed: methods.Seed = 0,
    inputs: Inputs,
    tokens: methods.TokensOption = None,
) -> None:
    """Fit a model and save it for link --model."""
    print(tracemend.train(model=model, out=out, corpus=corpus, tokens=tokens, seed=seed, **inputs))
