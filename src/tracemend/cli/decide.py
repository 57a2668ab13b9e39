"""`tracemend accept`, `reject`, `waive` and `withdraw`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import tracemend
from tracemend.cli import groups
from tracemend.core.options import Inputs, Per

By = Annotated[str | None, Option(help="Who decides, if not git's user.", metavar="NAME")]
_Reason = Annotated[str | None, Option(help="Why, for those who read it later.", metavar="TEXT")]
_Side = Annotated[Per | None, Option(help="For an id that both sides have.")]
_SOURCE = Argument(help="An issue's or a requirement's id.", show_default=False)
_TARGET = Argument(help="A commit's hash, a path or an id.", show_default=False)


@groups.with_group(groups.inputs)
def accept(
    source: Annotated[str | None, _SOURCE] = None,
    target: Annotated[str | None, _TARGET] = None,
    *,
    inputs: Inputs,
    reason: _Reason = None,
    relation: Annotated[
        str | None, Option(help="What the link means, such as fixes.", metavar="WORD")
    ] = None,
    sheet: Annotated[
        Path | None, Option(help="Record the decisions in a file of link's rows.", metavar="FILE")
    ] = None,
    by: By = None,
) -> None:
    """Record that a link is true: a suggested, declared or suspect one, or a new one."""
    print(
        tracemend.accept(
            source, target, reason=reason, relation=relation, sheet=sheet, by=by, **inputs
        )
    )


@groups.with_group(groups.inputs)
def reject(
    source: Annotated[str, _SOURCE],
    target: Annotated[str, _TARGET],
    *,
    inputs: Inputs,
    reason: _Reason = None,
    by: By = None,
) -> None:
    """Record that a pair is no link, so that it never returns."""
    print(tracemend.reject(source, target, reason=reason, by=by, **inputs))


@groups.with_group(groups.inputs)
def waive(
    ids: Annotated[list[str], Argument(help="Sources or targets.", show_default=False)],
    *,
    inputs: Inputs,
    reason: Annotated[str, Option(help="Why no link is needed.", metavar="TEXT")] = "",
    side: _Side = None,
    by: By = None,
) -> None:
    """Record that an artifact rightly has no link, and why."""
    print(tracemend.waive(ids, reason=reason, side=side, by=by, **inputs))


@groups.with_group(groups.inputs)
def withdraw(
    artifact: Annotated[str, Argument(help="A link's source, or what was waived.")],
    target: Annotated[str | None, _TARGET] = None,
    *,
    inputs: Inputs,
    reason: _Reason = None,
    side: _Side = None,
    by: By = None,
) -> None:
    """Take back a decision on a link, or a waiver."""
    print(tracemend.withdraw(artifact, target, reason=reason, side=side, by=by, **inputs))
