"""The commands that record decisions on links."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, confirm

import tracemend
from tracemend.cli import options
from tracemend.cli.options import LearnerOption, ModelOption, SeedOption, with_options
from tracemend.core.model_names import DEFAULT_MODEL
from tracemend.core.options import InputOptions, Side

_ByOption = Annotated[str | None, Option(help="Who decides, if not git's user.", metavar="NAME")]
_ReasonOption = Annotated[
    str | None, Option(help="Why, for those who read it later.", metavar="TEXT")
]
_SideOption = Annotated[Side | None, Option(help="For an id that both sides have.")]
_SOURCE = Argument(help="An issue's or a requirement's id.", show_default=False)
_TARGET = Argument(help="A commit's hash, a path or an id.", show_default=False)


@with_options(options.inputs)
def review(
    *,
    inputs: InputOptions,
    port: Annotated[
        int,
        Option(help="Listen on this port, if not any free one.", metavar="N", show_default=False),
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    by: _ByOption = None,
    model: ModelOption = DEFAULT_MODEL,
    learner: LearnerOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Accept, reject and waive on a local web page, which learns as you go."""
    decided = tracemend.review(
        port=port, browser=not no_browser, by=by, model=model, learner=learner, seed=seed, **inputs
    )
    print(decided)


@with_options(options.inputs)
def accept(
    source: Annotated[str | None, _SOURCE] = None,
    target: Annotated[str | None, _TARGET] = None,
    *,
    inputs: InputOptions,
    reason: _ReasonOption = None,
    relation: Annotated[
        str | None, Option(help="What the link means, such as fixes.", metavar="WORD")
    ] = None,
    sheet: Annotated[
        Path | None, Option(help="Record the decisions in a file of link's rows.", metavar="FILE")
    ] = None,
    by: _ByOption = None,
    min_score: Annotated[
        float | None,
        Option(help="Show all undecided pairs from this score up, and ask.", metavar="P"),
    ] = None,
    yes: Annotated[bool, Option("--yes", help="Accept those pairs without asking.")] = False,
    model: ModelOption = DEFAULT_MODEL,
    learner: LearnerOption = "auto",
    seed: SeedOption = 0,
) -> None:
    """Record that a link is true: a suggested, declared or suspect one, or a new one."""
    decided = tracemend.accept(
        source,
        target,
        reason=reason,
        relation=relation,
        sheet=sheet,
        by=by,
        min_score=min_score,
        model=model,
        learner=learner,
        seed=seed,
        **inputs,
    )
    print(decided, flush=True)
    if decided.preview.is_empty():
        return
    # With the output redirected, a person would be asked about pairs that they cannot see.
    if yes or (sys.stdin.isatty() and sys.stdout.isatty() and confirm("Accept them?")):
        print(decided.confirm())
    else:
        print("Nothing was recorded. To accept them without being asked, add --yes.")


@with_options(options.inputs)
def reject(
    source: Annotated[str, _SOURCE],
    target: Annotated[str, _TARGET],
    *,
    inputs: InputOptions,
    reason: _ReasonOption = None,
    by: _ByOption = None,
) -> None:
    """Record that a pair is no link, so that it never returns."""
    print(tracemend.reject(source, target, reason=reason, by=by, **inputs))


@with_options(options.inputs)
def waive(
    ids: Annotated[list[str], Argument(help="Sources or targets.", show_default=False)],
    *,
    inputs: InputOptions,
    reason: Annotated[str, Option(help="Why no link is needed.", metavar="TEXT")] = "",
    side: _SideOption = None,
    by: _ByOption = None,
) -> None:
    """Record that an artifact rightly has no link, and why."""
    print(tracemend.waive(ids, reason=reason, side=side, by=by, **inputs))


@with_options(options.inputs)
def withdraw(
    artifact: Annotated[str, Argument(help="A link's source, or what was waived.")],
    target: Annotated[str | None, _TARGET] = None,
    *,
    inputs: InputOptions,
    reason: _ReasonOption = None,
    side: _SideOption = None,
    by: _ByOption = None,
) -> None:
    """Take back a decision on a link, or a waiver."""
    print(tracemend.withdraw(artifact, target, reason=reason, side=side, by=by, **inputs))
