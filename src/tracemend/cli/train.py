"""`tracemend train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import tracemend
from tracemend.cli import groups, methods
from tracemend.core.options import Inputs, Learning, Pairing, Representation

_MODELS = f"{methods.TRAINABLE}."


@groups.with_group(groups.inputs)
@groups.with_group(methods.learning)
@groups.with_group(methods.representation)
def train(
    *,
    model: Annotated[str, Option(help=_MODELS, metavar="NAME")],
    out: Annotated[Path, Option(help="Where to save the model.", metavar="FILE")],
    corpus: Annotated[
        list[Path] | None,
        Option(help="A similarity's texts, if not a project's.", metavar="FOLDER"),
    ] = None,
    pairing: Annotated[Pairing, Option(help="Which pairs to learn from.")] = "retrieval",
    learner: methods.LearnerOption = "auto",
    seed: methods.Seed = 0,
    inputs: Inputs,
    learning: Learning,
    representation: Representation,
) -> None:
    """Fit a model and save it for link --model."""
    training = tracemend.train(
        model=model, out=out, corpus=corpus, representation=representation, pairing=pairing,
        learner=learner, learning=learning, seed=seed, **inputs,
    )  # fmt: skip
    print(training)
