"""The options that `check` and `export` share."""

from typing import Annotated, Any

from typer import Option

GuessingModel = Annotated[
    str | None, Option(help="The model that guesses, as for link.", metavar="NAME|FILE")
]


def _scope(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Scope", show_default=False)


def scope(
    version: Annotated[list[str] | None, _scope("Only this release's issues.", "NAME")] = None,
    type: Annotated[list[str] | None, _scope("Only issues of this type or label.", "NAME")] = None,
    resolution: Annotated[list[str] | None, _scope("Only issues that ended so.", "NAME")] = None,
    results: Annotated[list[str] | None, _scope("Test results in JUnit XML.", "PATH")] = None,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value}
