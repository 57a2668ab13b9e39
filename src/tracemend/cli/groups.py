"""Groups of options, each declared once for all the commands that take it."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, cast

from typer import Option

from tracemend.core.options import (
    DateOrder,
    Inputs,
    Split,
)

Command = Callable[..., None]


def with_group(group: Callable[..., object]) -> Callable[[Command], Command]:
    """Give a command the options of `group`, and pass it the result under the group's name."""
    options = inspect.signature(group).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            value = group(**{name: given.pop(name) for name in options})
            command(**given, **{group.__name__: value})

        parameters = [
            parameter.replace(kind=parameter.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for parameter in (options.values() if own.name == group.__name__ else [own])
        ]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return wrapper

    return decorate


def _input(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Input", show_default=False)


def inputs(
    issues: Annotated[
        list[str] | None,
        _input("An export, github:OWNER/REPO, gitlab:URL or jira:URL.", metavar="[NAME=]FILE"),
    ] = None,
    commits: Annotated[
        list[str] | None, _input("A git repository, or a file of commits.", metavar="[NAME=]REPO")
    ] = None,
    sources: Annotated[
        list[str] | None, _input("Requirements or other documents.", metavar="[NAME=]PATH")
    ] = None,
    targets: Annotated[
        list[str] | None, _input("Code, tests or other documents.", metavar="[NAME=]PATH")
    ] = None,
    links: Annotated[
        list[str] | None, _input("Known links, in columns source,target.", metavar="FILE")
    ] = None,
    range: Annotated[
        list[str] | None, _input("Report on these commits only.", metavar="[NAME=]A..B")
    ] = None,
    all_branches: Annotated[
        bool, _input("Read all branches and tags, not only HEAD.", "--all-branches")
    ] = False,
    date_order: Annotated[DateOrder | None, _input("How to read a date like 03/04/2024.")] = None,
    include: Annotated[
        list[str] | None, _input("In folders, read only these.", metavar="GLOB")
    ] = None,
    exclude: Annotated[list[str] | None, _input("In folders, skip these.", metavar="GLOB")] = None,
    split: Annotated[Split | None, _input("What makes one document.")] = None,
    column: Annotated[
        list[str] | None, _input("The header that holds a field.", metavar="FIELD=HEADER")
    ] = None,
    offline: Annotated[
        bool, _input("Use a tracker's last snapshot, and download nothing.", "--offline")
    ] = False,
    decisions: Annotated[
        str | None, _input("Decisions, if not .tracemend/decisions.jsonl.", metavar="FILE")
    ] = None,
    between: Annotated[
        str | None, _input("Of the config's levels, only these.", metavar="LEVEL,LEVEL")
    ] = None,
) -> Inputs:
    return cast(Inputs, {name: value for name, value in locals().items() if value})
