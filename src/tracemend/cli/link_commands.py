"""The commands that find links and study them."""

from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from typer import Argument, Option

import tracemend
from tracemend.cli import options
from tracemend.cli.options import (
    LearnerOption,
    ModelOption,
    PairingOption,
    SeedOption,
    parse_top,
    with_options,
)
from tracemend.core.model_names import (
    DEFAULT_MODEL,
    SENTENCE_ENCODER,
    SIMILARITIES,
    TRAINABLE_MODELS,
)
from tracemend.core.options import (
    DEFAULT_COMPARED_MODELS,
    EvaluationDesign,
    EvaluationProtocol,
    InputOptions,
    Learner,
    Learning,
    Pairing,
    Representation,
    Side,
)

_NEXT_DECIDE = (
    "Next: decide with `tracemend review` on this input, or add --out links.csv for all rows."
)
_NEXT_INVESTIGATE = (
    "Next: add --out links.csv for the runners-up. On this input, `tracemend inspect` shows what\n"
    "was read, and `tracemend explain` why links are hard to find."
)
_NEXT_REPORT = (
    "Next: add --out report.html for all advice and charts, or --source ID for one source."
)
_NEXT_REWORD = 'Next: try another wording with --text "…", which changes no file.'
_NEXT_FILL_IN = "\nNext: fill in its column decision, and run `tracemend accept --sheet {}`."
_EXPLAIN_OUT_HELP = (
    "Write a report to a .html or .json, or all pairs to a .csv, .jsonl, .parquet or .xlsx."
)
_TOKENS_HELP = (
    "conventional, bpe-8k, bpe-32k, given (split at spaces), or a .jsonl of both sides' tokens."
)
_TECHNIQUE_HELP = f"A similarity to compare: {', '.join(SIMILARITIES)}, {SENTENCE_ENCODER}, or all."
_LEARNERS = ", ".join(get_args(Learner))
_COMPARED_MODELS = " and ".join(DEFAULT_COMPARED_MODELS)


@with_options(options.inputs, options.learning, options.representation)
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
    model: ModelOption = DEFAULT_MODEL,
    pairing: PairingOption = "retrieval",
    learner: LearnerOption = "auto",
    seed: SeedOption = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Rank the targets for each source, and suggest the links that are missing."""
    links = tracemend.link(
        top=parse_top(top),
        per=per,
        out=out,
        model=model,
        pairing=pairing,
        learner=learner,
        learning=learning,
        representation=representation,
        seed=seed,
        **inputs,
    )
    if out is None:
        has_suggestions = "suggested" in links.claims["status"]
        print(links, _NEXT_DECIDE if has_suggestions else _NEXT_INVESTIGATE, sep="\n")
    else:
        step = _NEXT_FILL_IN.format(out) if out.suffix.lower() == ".xlsx" else ""
        typer.echo(f"{links.summary()}\nWrote {out}.{step}", err=True)


@with_options(options.inputs)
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


@with_options(options.inputs)
def explain(
    *,
    inputs: InputOptions,
    out: Annotated[Path | None, Option(help=_EXPLAIN_OUT_HELP, metavar="FILE")] = None,
    source: Annotated[str | None, Option(help="Look closely at this source.", metavar="ID")] = None,
    target: Annotated[
        str | None, Option(help="Look closely at this target, or at the pair.", metavar="ID")
    ] = None,
    text: Annotated[
        str | None, Option(help="Try this wording for --source. No file changes.", metavar="WORDS")
    ] = None,
    tokens: Annotated[str, Option(help=_TOKENS_HELP, metavar="NAME|FILE")] = "conventional",
    technique: Annotated[list[str] | None, Option(help=_TECHNIQUE_HELP, metavar="NAME")] = None,
    model: Annotated[
        str, Option(help="The model to explain, as in link.", metavar="NAME|FILE")
    ] = DEFAULT_MODEL,
    seed: SeedOption = 0,
) -> None:
    """Say why links are hard to find, and what to do about it."""
    explanation = tracemend.explain(
        source=source,
        target=target,
        text=text,
        out=out,
        tokens=tokens,
        technique=technique or (),
        model=model,
        seed=seed,
        **inputs,
    )
    if out is None:
        print(f"{explanation}\n\n{_NEXT_REWORD if source and text is None else _NEXT_REPORT}")
    else:
        typer.echo(f"{explanation.summary()}\nWrote {out}.", err=True)


def _hiding_option(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Hiding links")


@with_options(options.inputs, options.learning, options.representation)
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
            help=f"As for link; repeat it to compare. By default {_COMPARED_MODELS}.",
            metavar="NAME|FILE",
        ),
    ] = None,
    learner: Annotated[
        list[str] | None, Option(help=f"{_LEARNERS}; repeat it to compare.", metavar="NAME")
    ] = None,
    protocol: Annotated[
        EvaluationProtocol | None,
        _hiding_option("Which links to hide; random, or with --dataset paper."),
    ] = None,
    folds: Annotated[
        int, _hiding_option("How many parts to hide in turn.")
    ] = EvaluationDesign.folds,
    labels: Annotated[
        str | None, _hiding_option("Show only so many of the other links.", "N|N%")
    ] = None,
    without: Annotated[list[str] | None, _hiding_option("Hide these too.", "times|people")] = None,
    top: Annotated[
        str | None,
        Option(help="Rank this many for each source: 20 commits, 250 documents.", metavar="N|all"),
    ] = None,
    pairing: PairingOption = "retrieval",
    seed: SeedOption = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Hide known links, and measure how well each method finds them again."""
    unchecked: dict[str, Any] = {  # the verb checks them
        "top": parse_top(top),
        "learner": learner or "auto",
        "without": without or (),
    }
    evaluation = tracemend.evaluate(
        model=model or DEFAULT_COMPARED_MODELS,
        protocol=protocol,
        folds=folds,
        labels=labels,
        dataset=dataset,
        out=out,
        pairing=pairing,
        learning=learning,
        representation=representation,
        seed=seed,
        **unchecked,
        **inputs,
    )
    if out is None:
        print(evaluation, "Next: add --out report.html for the charts and each fold.", sep="\n")
    else:
        typer.echo(f"{evaluation}\nWrote {out}.", err=True)


@with_options(options.inputs, options.learning, options.representation)
def train(
    *,
    model: Annotated[str, Option(help=f"{', '.join(TRAINABLE_MODELS)}.", metavar="NAME")],
    out: Annotated[Path, Option(help="Where to save the model.", metavar="FILE")],
    corpus: Annotated[
        list[Path] | None,
        Option(help="A similarity's texts, if not a project's.", metavar="FOLDER"),
    ] = None,
    pairing: Annotated[Pairing, Option(help="Which pairs to learn from.")] = "retrieval",
    learner: LearnerOption = "auto",
    seed: SeedOption = 0,
    inputs: InputOptions,
    learning: Learning,
    representation: Representation,
) -> None:
    """Fit a model and save it for link --model."""
    training = tracemend.train(
        model=model,
        out=out,
        corpus=corpus,
        representation=representation,
        pairing=pairing,
        learner=learner,
        learning=learning,
        seed=seed,
        **inputs,
    )
    print(training)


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
