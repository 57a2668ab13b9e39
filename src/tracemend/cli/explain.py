"""`tracemend explain`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import tracemend
from tracemend.cli import groups, methods
from tracemend.core.options import Inputs

_OUT = "Write a report to a .html or .json, or all pairs to a .csv, .jsonl, .parquet or .xlsx."
_TOKENS = (
    "conventional, bpe-8k, bpe-32k, given (split at spaces), or a .jsonl of both sides' tokens."
)
_TECHNIQUE = f"A similarity to compare: {methods.SIMILARITIES}, sentence-encoder, or all."


@groups.with_group(groups.inputs)
def explain(
    *,
    inputs: Inputs,
    out: Annotated[Path | None, Option(help=_OUT, metavar="FILE")] = None,
    source: Annotated[str | None, Option(help="Look closely at this source.", metavar="ID")] = None,
    target: Annotated[
        str | None, Option(help="Look closely at this target, or at the pair.", metavar="ID")
    ] = None,
    tokens: Annotated[str, Option(help=_TOKENS, metavar="NAME|FILE")] = "conventional",
    technique: Annotated[list[str] | None, Option(help=_TECHNIQUE, metavar="NAME")] = None,
    model: Annotated[
        str, Option(help="The model that scores the pair, as in link.", metavar="NAME|FILE")
    ] = "evidence",
    seed: methods.Seed = 0,
) -> None:
    """Measure the information in the artifacts, and say why links are hard to find."""
    explanation = tracemend.explain(
        source=source, target=target, out=out, tokens=tokens, technique=technique or (),
        model=model, seed=seed, **inputs,
    )  # fmt: skip
    if out is None:
        print(f"{explanation}\n\nNext: add --out report.html for charts, tables and what to write.")
    else:
        typer.echo(f"{explanation.summary()}\nWrote {out}.", err=True)
