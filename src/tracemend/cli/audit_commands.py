"""The commands that audit the links and export them."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Argument, Option

import tracemend
from tracemend.cli import options
from tracemend.cli.options import GuessingModelOption, SeedOption, parse_top, with_options
from tracemend.core.formats import CheckFormat, ExportFormatName
from tracemend.core.options import InputOptions

*_OTHER_FORMATS, _LAST_FORMAT = get_args(ExportFormatName)
_FORMAT_HELP = (
    f"{', '.join(_OTHER_FORMATS)} or {_LAST_FORMAT}, where the file's ending does not say."
)


@with_options(options.inputs, options.scope)
def check(
    *,
    inputs: InputOptions,
    scope: dict[str, Any],
    out: Annotated[
        list[Path] | None,
        Option(
            help="Also write the report: .txt, .json, .xml, .md or .sarif. Repeatable.",
            metavar="FILE",
        ),
    ] = None,
    format: Annotated[
        CheckFormat | None, Option(help="Of the file, or without --out of what is printed.")
    ] = None,
    since: Annotated[
        list[str] | None,
        Option(help="Fail only on findings that are new since this revision.", metavar="REV"),
    ] = None,
    suggest: Annotated[
        bool, Option("--suggest", help="Give each orphan its likely links.")
    ] = False,
    model: GuessingModelOption = None,
    seed: SeedOption = 0,
) -> None:
    """Fail, with exit status 1, on orphans, suspect or outdated links, or unread requirements."""
    audit = tracemend.check(
        out=out,
        format=format,
        since=since,
        suggest=suggest,
        model=model,
        seed=seed,
        **scope,
        **inputs,
    )
    if format in (None, "text") or out:
        print(audit)
    else:  # Programs expect UTF-8, whatever the terminal's code page.
        typer.echo(audit.render(format).encode(errors="replace"))
    raise typer.Exit(0 if audit.passed else 1)


@with_options(options.inputs)
def hook(
    *,
    message: Annotated[
        Path | None, Argument(help="The file of the commit's message.", metavar="[MESSAGE]")
    ] = None,
    install: Annotated[bool, Option("--install", help="Have git run it at each commit.")] = False,
    model: Annotated[
        str | None, Option(help="If not the one that train last saved.", metavar="NAME|FILE")
    ] = None,
    inputs: InputOptions,
) -> None:
    """Suggest the issue for the staged changes."""
    if hint := str(tracemend.hook(message, install=install, model=model, **inputs)):
        print(hint)


@with_options(options.inputs, options.scope)
def export(
    *,
    inputs: InputOptions,
    scope: dict[str, Any],
    out: Annotated[
        Path | None,
        Option(
            help="The matrix: .html, .xlsx. Links: .csv, .jsonl, .parquet. Release notes: "
            ".md. With a --range of documents, its impact: .html, .json; the tests to run again: "
            ".txt.",
            metavar="FILE",
        ),
    ] = None,
    format: Annotated[ExportFormatName | None, Option(help=_FORMAT_HELP, metavar="NAME")] = None,
    min_score: Annotated[
        float | None, Option(help="Add guesses from this score up, marked so.", metavar="P")
    ] = None,
    top: Annotated[
        str, Option(help="Rank this many targets for each source.", metavar="N|all")
    ] = "10",
    model: GuessingModelOption = None,
    seed: SeedOption = 0,
) -> None:
    """Write the trace matrix, release notes, or the links in another tool's format."""
    result = tracemend.export(
        out=out,
        format=format,
        min_score=min_score,
        top=parse_top(top),
        model=model,
        seed=seed,
        **scope,
        **inputs,
    )
    if out is None:
        print(result.text, end="")
    typer.echo(result, err=True)
