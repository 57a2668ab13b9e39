"""Each command hands its options to the verb of the same name and prints the result."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Argument, Option

import tracemend
from tracemend.cli import options as groups
from tracemend.cli import options as methods
from tracemend.cli.options import GuessingModelOption, RootGroup, SectionedCommand, scope
from tracemend.core.options import (
    DEFAULT_COMPARED_MODELS,
    CheckFormat,
    EvaluationDesign,
    EvaluationProtocol,
    ExportFormat,
    InputOptions,
    Learner,
    Learning,
    Pairing,
    Representation,
    Side,
)

# MERGED:
# `tracemend link`.

_DECIDE = "Next: decide with `tracemend review` on this input, or add --out links.csv for all rows."
_ASK_WHY = (
    "Next: add --out links.csv for the runners-up. On this input, `tracemend inspect` shows what\n"
    "was read, and `tracemend explain` why links are hard to find."
)
_FILL_IN = "\nNext: fill in its column decision, and run `tracemend accept --sheet {}`."


@groups.with_options(groups.inputs)
@groups.with_options(methods.learning)
@groups.with_options(methods.representation)
def link(
    *,
    inputs: InputOptions,
    out: Annotated[
        Path | None, Option(help="Write all rows: .csv, .jsonl, .parquet or .xlsx.", metavar="FILE")
    ] = None,
    top: Annotated[
        str, Option(help="Fill each source's rows up to this many.", metavar="N|all")
    ] = "10",
    per: Annotated[Side, Option(help="Group and rank rows by this side.")] = "source",
    model: methods.ModelOption = "evidence",
    pairing: methods.PairingOption = "retrieval",
    learner: methods.LearnerOption = "auto",
    seed: methods.SeedOption = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Rank the targets for each source, and suggest the links that are missing."""
    count = methods.parse_top(top)
    links = tracemend.link(
        top=count, per=per, out=out, model=model, pairing=pairing, learner=learner,
        learning=learning, representation=representation, seed=seed, **inputs,
    )  # fmt: skip
    if out is None:
        print(links, _DECIDE if "suggested" in links.claims["status"] else _ASK_WHY, sep="\n")
    else:
        step = _FILL_IN.format(out) if out.suffix.lower() == ".xlsx" else ""
        typer.echo(f"{links.summary()}\nWrote {out}.{step}", err=True)


# MERGED:
# `tracemend inspect`.


@groups.with_options(groups.inputs)
def inspect(
    *,
    inputs: InputOptions,
    out: Annotated[
        Path | None, Option(help="Write the artifacts to a .jsonl or .csv.", metavar="FILE")
    ] = None,
) -> None:
    """Show how the input was understood."""
    typer.echo(tracemend.inspect(out=out, **inputs))
    if out is not None:
        typer.echo(f"Wrote {out}.", err=True)


# MERGED:
# `tracemend explain`.

_OUT = "Write a report to a .html or .json, or all pairs to a .csv, .jsonl, .parquet or .xlsx."
_TOKENS = (
    "conventional, bpe-8k, bpe-32k, given (split at spaces), or a .jsonl of both sides' tokens."
)
_TECHNIQUE = f"A similarity to compare: {methods.SIMILARITIES}, sentence-encoder, or all."


@groups.with_options(groups.inputs)
def explain(
    *,
    inputs: InputOptions,
    out: Annotated[Path | None, Option(help=_OUT, metavar="FILE")] = None,
    source: Annotated[str | None, Option(help="Look closely at this source.", metavar="ID")] = None,
    target: Annotated[
        str | None, Option(help="Look closely at this target, or at the pair.", metavar="ID")
    ] = None,
    tokens: Annotated[str, Option(help=_TOKENS, metavar="NAME|FILE")] = "conventional",
    technique: Annotated[list[str] | None, Option(help=_TECHNIQUE, metavar="NAME")] = None,
    model: Annotated[
        str, Option(help="The model that scores the pair, as in link.", metavar="NAME|FILE")
    ] = "evidence",
    seed: methods.SeedOption = 0,
) -> None:
    """Measure the information in the artifacts, and say why links are hard to find."""
    explanation = tracemend.explain(
        source=source, target=target, out=out, tokens=tokens, technique=technique or (),
        model=model, seed=seed, **inputs,
    )  # fmt: skip
    if out is None:
        print(f"{explanation}\n\nNext: add --out report.html for charts, tables and what to write.")
    else:
        typer.echo(f"{explanation.summary()}\nWrote {out}.", err=True)


# MERGED:
# `tracemend evaluate`.

_LEARNERS = ", ".join(get_args(Learner))


def _hiding(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Hiding links")


@groups.with_options(groups.inputs)
@groups.with_options(methods.learning)
@groups.with_options(methods.representation)
def evaluate(
    *,
    inputs: InputOptions,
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
            help=f"As for link; repeat it to compare. By default {' and '.join(DEFAULT_COMPARED_MODELS)}.",
            metavar="NAME|FILE",
        ),
    ] = None,
    learner: Annotated[
        list[str] | None, Option(help=f"{_LEARNERS}; repeat it to compare.", metavar="NAME")
    ] = None,
    protocol: Annotated[
        EvaluationProtocol | None, _hiding("Which links to hide; random, or with --dataset paper.")
    ] = None,
    folds: Annotated[int, _hiding("How many parts to hide in turn.")] = EvaluationDesign.folds,
    labels: Annotated[str | None, _hiding("Show only so many of the other links.", "N|N%")] = None,
    without: Annotated[list[str] | None, _hiding("Hide these too.", "times|people")] = None,
    top: Annotated[
        str | None,
        Option(help="Rank this many for each source: 20 commits, 250 documents.", metavar="N|all"),
    ] = None,
    pairing: methods.PairingOption = "retrieval",
    seed: methods.SeedOption = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Hide known links, and measure how well each method finds them again."""
    unchecked: dict[str, Any] = {  # the verb checks them
        "top": methods.parse_top(top),
        "learner": learner or "auto",
        "without": without or (),
    }
    evaluation = tracemend.evaluate(
        model=model or DEFAULT_COMPARED_MODELS, protocol=protocol, folds=folds, labels=labels, dataset=dataset,
        out=out, pairing=pairing, learning=learning, representation=representation, seed=seed,
        **unchecked, **inputs,
    )  # fmt: skip
    if out is None:
        print(evaluation, "Next: add --out report.html for the charts and each fold.", sep="\n")
    else:
        typer.echo(f"{evaluation}\nWrote {out}.", err=True)


# MERGED:
# `tracemend train`.

_MODELS = f"{methods.TRAINABLE}."


@groups.with_options(groups.inputs)
@groups.with_options(methods.learning)
@groups.with_options(methods.representation)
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
    seed: methods.SeedOption = 0,
    inputs: InputOptions,
    learning: Learning,
    representation: Representation,
) -> None:
    """Fit a model and save it for link --model."""
    training = tracemend.train(
        model=model, out=out, corpus=corpus, representation=representation, pairing=pairing,
        learner=learner, learning=learning, seed=seed, **inputs,
    )  # fmt: skip
    print(training)


# MERGED:
# `tracemend accept`, `reject`, `waive` and `withdraw`.

By = Annotated[str | None, Option(help="Who decides, if not git's user.", metavar="NAME")]
_Reason = Annotated[str | None, Option(help="Why, for those who read it later.", metavar="TEXT")]
_Side = Annotated[Side | None, Option(help="For an id that both sides have.")]
_SOURCE = Argument(help="An issue's or a requirement's id.", show_default=False)
_TARGET = Argument(help="A commit's hash, a path or an id.", show_default=False)


@groups.with_options(groups.inputs)
def accept(
    source: Annotated[str | None, _SOURCE] = None,
    target: Annotated[str | None, _TARGET] = None,
    *,
    inputs: InputOptions,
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


@groups.with_options(groups.inputs)
def reject(
    source: Annotated[str, _SOURCE],
    target: Annotated[str, _TARGET],
    *,
    inputs: InputOptions,
    reason: _Reason = None,
    by: By = None,
) -> None:
    """Record that a pair is no link, so that it never returns."""
    print(tracemend.reject(source, target, reason=reason, by=by, **inputs))


@groups.with_options(groups.inputs)
def waive(
    ids: Annotated[list[str], Argument(help="Sources or targets.", show_default=False)],
    *,
    inputs: InputOptions,
    reason: Annotated[str, Option(help="Why no link is needed.", metavar="TEXT")] = "",
    side: _Side = None,
    by: By = None,
) -> None:
    """Record that an artifact rightly has no link, and why."""
    print(tracemend.waive(ids, reason=reason, side=side, by=by, **inputs))


@groups.with_options(groups.inputs)
def withdraw(
    artifact: Annotated[str, Argument(help="A link's source, or what was waived.")],
    target: Annotated[str | None, _TARGET] = None,
    *,
    inputs: InputOptions,
    reason: _Reason = None,
    side: _Side = None,
    by: By = None,
) -> None:
    """Take back a decision on a link, or a waiver."""
    print(tracemend.withdraw(artifact, target, reason=reason, side=side, by=by, **inputs))


# MERGED:
# `tracemend review`.


@groups.with_options(groups.inputs)
def review(
    *,
    inputs: InputOptions,
    port: Annotated[
        int,
        Option(help="Listen on this port, if not any free one.", metavar="N", show_default=False),
    ] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
    by: By = None,
    model: methods.ModelOption = "evidence",
    learner: methods.LearnerOption = "auto",
    seed: methods.SeedOption = 0,
) -> None:
    """Accept, reject and waive on a local web page, which learns as you go."""
    decided = tracemend.review(
        port=port, browser=not no_browser, by=by, model=model, learner=learner, seed=seed, **inputs
    )
    print(decided)


# MERGED:
# `tracemend check`.


@groups.with_options(groups.inputs)
@groups.with_options(scope)
def check(
    *,
    inputs: InputOptions,
    scope: dict[str, Any],
    out: Annotated[
        Path | None, Option(help="Also write the report: .json, .xml or .txt.", metavar="FILE")
    ] = None,
    format: Annotated[
        CheckFormat | None, Option(help="Of the file, or without --out of what is printed.")
    ] = None,
    suggest: Annotated[
        bool, Option("--suggest", help="Give each orphan its likely links.")
    ] = False,
    model: GuessingModelOption = None,
    seed: methods.SeedOption = 0,
) -> None:
    """Fail, with exit status 1, on orphans, suspect links or too little coverage."""
    audit = tracemend.check(
        out=out, format=format, suggest=suggest, model=model, seed=seed, **scope, **inputs
    )
    print(audit.render(format) if format and out is None else audit)
    raise typer.Exit(0 if audit.passed else 1)


# MERGED:
# `tracemend hook`.


@groups.with_options(groups.inputs)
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


# MERGED:
# `tracemend export`.

_FORMATS = (
    "matrix, links, trec-run, trec-qrels, pyszz, git-notes, reqif, strictdoc, doorstop or "
    "sphinx-needs, where the file's ending does not say."
)


@groups.with_options(groups.inputs)
@groups.with_options(scope)
def export(
    *,
    inputs: InputOptions,
    scope: dict[str, Any],
    out: Annotated[
        Path | None,
        Option(help="The matrix: .html, .xlsx. Links: .csv, .jsonl, .parquet.", metavar="FILE"),
    ] = None,
    format: Annotated[ExportFormat | None, Option(help=_FORMATS, metavar="NAME")] = None,
    min_score: Annotated[
        float | None, Option(help="Add guesses from this score up, marked so.", metavar="P")
    ] = None,
    top: Annotated[
        str, Option(help="Rank this many targets for each source.", metavar="N|all")
    ] = "10",
    model: GuessingModelOption = None,
    seed: methods.SeedOption = 0,
) -> None:
    """Write the trace matrix, or the links in another tool's format."""
    count = methods.parse_top(top)
    done = tracemend.export(
        out=out, format=format, min_score=min_score, top=count, model=model, seed=seed,
        **scope, **inputs,
    )  # fmt: skip
    typer.echo(done, err=True)


# MERGED:
# `tracemend batch`.


def batch(
    projects: Annotated[Path, Argument(help="A TOML file that lists the projects.")],
    out: Annotated[
        Path | None, Option(help="If not NAME-results, beside NAME.toml.", metavar="FOLDER")
    ] = None,
    workers: Annotated[
        int | None, Option(help="Projects at a time, if not one for each core.", metavar="N")
    ] = None,
    scheduler: Annotated[
        str | None, Option(help="Run on this Dask cluster.", metavar="ADDRESS|FILE")
    ] = None,
    sample: Annotated[int, Option(help="Links to validate from each stratum.", metavar="N")] = 100,
    offline: Annotated[
        bool, Option("--offline", help="Use the last clones and snapshots, and download nothing.")
    ] = False,
) -> None:
    """Link many projects, and skip those that are done. Exit 1 if any of them fails."""
    result = tracemend.batch(
        projects, out=out, workers=workers, scheduler=scheduler, sample=sample, offline=offline
    )
    print(result)
    raise typer.Exit(0 if result.passed else 1)


# MERGED:
# Each command hands its options to the verb of the same name and prints the result.

app = typer.Typer(
    cls=RootGroup,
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
