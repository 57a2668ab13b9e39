"""`tracemend review`."""

from typing import Annotated

from typer import Option

import tracemend
from tracemend.cli import groups, methods
from tracemend.cli.decide import By
from tracemend.core.options import Inputs


@groups.with_group(groups.inputs)
def review(
    *,
    inputs: Inputs,
    port: Annotated[
        int,
        Option(help="Listen on this port, if not any free one.", metavar="N", show_default=False),
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    by: By = None,
    model: methods.ModelOption = "evidence",
    learner: methods.LearnerOption = "auto",
    seed: methods.Seed = 0,
) -> None:
    """Accept, reject and waive on a local web page, which learns as you go."""
    decided = tracemend.review(
        port=port, browser=not no_browser, by=by, model=model, learner=learner, seed=seed, **inputs
    )
    print(decided)
