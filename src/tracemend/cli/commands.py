"""Each command hands its options to the verb of the same name and prints the result."""

from typing import Annotated

import typer
from typer import Option

from tracemend.cli.batch import batch
from tracemend.cli.check import check
from tracemend.cli.decide import accept, reject, waive, withdraw
from tracemend.cli.evaluate import evaluate
from tracemend.cli.explain import explain
from tracemend.cli.export import export
from tracemend.cli.help import Root, Sectioned
from tracemend.cli.hook import hook
from tracemend.cli.inspect import inspect
from tracemend.cli.link import link
from tracemend.cli.review import review
from tracemend.cli.train import train

app = typer.Typer(
    cls=Root,
    context_settings={"help_option_names": ["-h", "--help"]},
    rich_markup_mode=None,
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

for command in (
    *(link, inspect, explain, evaluate, train),
    *(review, accept, reject, waive, withdraw, check, hook, export, batch),
):
    app.command(cls=Sectioned)(command)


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
