"""The list of commands. Each hands its options to the verb of its name, and prints the result."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import tracemend
from tracemend.cli.audit_commands import check, export, hook
from tracemend.cli.decision_commands import accept, reject, review, waive, withdraw
from tracemend.cli.help import RootGroup, SectionedCommand
from tracemend.cli.link_commands import batch, evaluate, explain, inspect, link, train


def init(
    folder: Annotated[Path, Argument(help="The project's folder.", metavar="[FOLDER]")] = Path(),
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the config, and write nothing.")
    ] = False,
) -> None:
    """Find a project's requirements, code, tests and tracker, and write tracemend.toml."""
    print(tracemend.init(folder, dry_run=dry_run))


_COMMANDS = (
    init,
    link,
    inspect,
    explain,
    evaluate,
    train,
    review,
    accept,
    reject,
    waive,
    withdraw,
    check,
    hook,
    export,
    batch,
)

app = typer.Typer(
    cls=RootGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

for command in _COMMANDS:
    app.command(cls=SectionedCommand)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("tracemend", version("tracemend"))
        raise typer.Exit


@app.callback()
def root(
    version: Annotated[
        bool, Option("--version", help="Show the version.", callback=_print_version)
    ] = False,
) -> None:
    """Find the missing links between issues, commits, requirements, tests and code."""
