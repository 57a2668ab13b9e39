"""Each command hands its options to the verb of the same name and prints the result."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

import tracemend
from tracemend.cli import groups
from tracemend.core.options import Inputs, Learner, Learning, Pairing, Per, Representation

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_SIMILARITIES = (
    "tfidf, bm25, lsi, jensen-shannon, wmd, soft-cosine, doc2vec-cosine, doc2vec-euclidean"
)
_MODELS = f"evidence, {_SIMILARITIES}, sentence-encoder, or a saved model."

Seed = Annotated[int, Option(help="Seed of all that is random.")]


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


@app.command()
@groups.with_group(groups.inputs)
@groups.with_group(groups.learning)
@groups.with_group(groups.representation)
def link(
    *,
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(help="Write all rows to a .csv or .jsonl.", metavar="FILE")
    ] = None,
    top: Annotated[
        str, Option(help="Fill each source's rows up to this many.", metavar="N|all")
    ] = "10",
    per: Annotated[Per, Option(help="Group and rank rows by this side.")] = "source",
    model: Annotated[str, Option(help=_MODELS, metavar="NAME|FILE")] = "evidence",
    pairing: Annotated[Pairing, Option(help="Which pairs may be suggested.")] = "retrieval",
    learner: Annotated[Learner, Option(help="How to learn from this project.")] = "auto",
    seed: Seed = 0,
    learning: Learning,
    representation: Representation,
) -> None:
    """Rank the targets for each source, and suggest the links that are missing."""
    count: Any = int(top) if top.isdecimal() else top  # the verb checks it
    links = tracemend.link(
        top=count, per=per, out=out, model=model, pairing=pairing, learner=learner,
        learning=learning, representation=representation, seed=seed, **inputs,
    )  # fmt: skip
    if out is None:
        print(links, "Next: add --out links.csv for every row, with the runners-up.", sep="\n")
    else:
        typer.echo(f"{links.summary()}\nWrote {out}.", err=True)


@app.command()
@groups.with_group(groups.inputs)
def inspect(
    *,
    inputs: Inputs,
    out: Annotated[
        Path | None, Option(help="Write the artifacts to a .jsonl or .csv.", metavar="FILE")
    ] = None,
) -> None:
    """Show how the input was understood."""
    print(tracemend.inspect(out=out, **inputs))


@app.command()
@groups.with_group(groups.inputs)
def train(
    *,
    model: Annotated[str, Option(help=f"{_SIMILARITIES}.", metavar="NAME")],
    out: Annotated[Path, Option(help="Where to save the model.", metavar="FILE")],
    corpus: Annotated[
        list[Path] | None, Option(help="Texts to learn from, if not a project's.", metavar="FOLDER")
    ] = None,
    seed: Seed = 0,
    inputs: Inputs,
    tokens: groups.TokensOption = None,
) -> None:
    """Fit a model and save it for link --model."""
    print(tracemend.train(model=model, out=out, corpus=corpus, tokens=tokens, seed=seed, **inputs))
