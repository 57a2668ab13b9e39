"""`tracemend evaluate`."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Option

import tracemend
from tracemend.cli import groups, methods
from tracemend.core.options import Inputs, Learner, Learning, Representation
from tracemend.evaluation.options import MODELS, Design, Protocol

_LEARNERS = ", ".join(get_args(Learner))


def _hiding(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Hiding links")


@groups.with_group(groups.inputs)
@groups.with_group(methods.learning)
@groups.with_group(methods.representation)
def evaluate(
    *,
    inputs: Inputs,
    dataset: Annotated[
        Path | None,
        Option(
            help="A set in T-BERT's or BTLink's layout, in place of all other input.",
            metavar="PATH",
            rich_help_panel="Input",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(help="Write a report to .html, or the figures to a table.", metavar="FILE"),
    ] = None,
    model: Annotated[
        list[str] | None,
        Option(
            help=f"As for link; repeat it to compare. By default {' and '.join(MODELS)}.",
            metavar="NAME|FILE",
        ),
    ] = None,
    learner: Annotated[
        list[str] | None, Option(help=f"{_LEARNERS}; repeat it to compare.", metavar="NAME")
    ] = None,
    protocol: Annotated[
        Protocol | None, _hiding("Which links to hide; random, or with --dataset paper.")
    ] = None,
    folds: Annotated[int, _hiding("How many parts to hide in turn.")] = Design.folds,
    labels: Annotated[str | None, _hiding("Show only so many of the other links.", "N|N%")] = None,
    without: Annotated[list[str] | None, _hiding("Hide these too.", "times|people")] = None,
    top: Annotated[
        str | None,
        Option(help="Rank this many for each source: 20 commits, 250 documents.", metavar="N|all"),
    ] = None,
    pairing: methods.PairingOption = "retrieval",
    seed: methods.Seed = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Hide known links, and measure how well each method finds them again."""
    unchecked: dict[str, Any] = {  # the verb checks them
        "top": methods.count_or_word(top),
        "learner": learner or "auto",
        "without": without or (),
    }
    evaluation = tracemend.evaluate(
        model=model or MODELS, protocol=protocol, folds=folds, labels=labels, dataset=dataset,
        out=out, pairing=pairing, learning=learning, representation=representation, seed=seed,
        **unchecked, **inputs,
    )  # fmt: skip
    if out is None:
        print(evaluation, "Next: add --out report.html for the charts and each fold.", sep="\n")
    else:
        typer.echo(f"{evaluation}\nWrote {out}.", err=True)
