"""`tracemend link`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import tracemend
from tracemend.cli import groups, methods
from tracemend.core.options import Inputs, Learning, Per, Representation

_DECIDE = "Next: decide with `tracemend review` on this input, or add --out links.csv for all rows."
_ASK_WHY = (
    "Next: add --out links.csv for the runners-up. On this input, `tracemend inspect` shows what\n"
    "was read, and `tracemend explain` why links are hard to find."
)
_FILL_IN = "\nNext: fill in its column decision, and run `tracemend accept --sheet {}`."


@groups.with_group(groups.inputs)
@groups.with_group(methods.learning)
@groups.with_group(methods.representation)
def link(
    *,
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(help="Write all rows: .csv, .jsonl, .parquet or .xlsx.", metavar="FILE")
    ] = None,
    top: Annotated[
        str, Option(help="Fill each source's rows up to this many.", metavar="N|all")
    ] = "10",
    per: Annotated[Per, Option(help="Group and rank rows by this side.")] = "source",
    model: methods.ModelOption = "evidence",
    pairing: methods.PairingOption = "retrieval",
    learner: methods.LearnerOption = "auto",
    seed: methods.Seed = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Rank the targets for each source, and suggest the links that are missing."""
    count = methods.count_or_word(top)
    links = tracemend.link(
        top=count, per=per, out=out, model=model, pairing=pairing, learner=learner,
        learning=learning, representation=representation, seed=seed, **inputs,
    )  # fmt: skip
    if out is None:
        print(links, _DECIDE if "suggested" in links.claims["status"] else _ASK_WHY, sep="\n")
    else:
        step = _FILL_IN.format(out) if out.suffix.lower() == ".xlsx" else ""
        typer.echo(f"{links.summary()}\nWrote {out}.{step}", err=True)
