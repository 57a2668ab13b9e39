"""Groups of options, each declared once for all the commands that take it."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, cast

from typer import Option
from typer.core import TyperCommand, TyperGroup

from tracemend.core.options import (
    Architecture,
    DateOrder,
    Device,
    InputOptions,
    Learner,
    Learning,
    Pairing,
    Representation,
    Split,
    Tokens,
)

# MERGED:
# Groups of options, each declared once for all the commands that take it.

Command = Callable[..., None]


def with_options(group: Callable[..., object]) -> Callable[[Command], Command]:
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
) -> InputOptions:
    return cast(InputOptions, {name: value for name, value in locals().items() if value})


# MERGED:
# The options that choose a model and a learner, for all the commands that take them.

SIMILARITIES = (
    "tfidf, bm25, lsi, jensen-shannon, wmd, soft-cosine, doc2vec-cosine, doc2vec-euclidean"
)
TRAINABLE = f"evidence, tbert, btlink, {SIMILARITIES}"
_MODELS = f"{TRAINABLE}, sentence-encoder, or a saved model."

ModelOption = Annotated[str, Option(help=_MODELS, metavar="NAME|FILE")]
PairingOption = Annotated[Pairing, Option(help="Which pairs may be suggested.")]
LearnerOption = Annotated[Learner, Option(help="How to learn from this project.")]
SeedOption = Annotated[int, Option(help="Seed of all that is random.")]


def parse_top(top: str | None) -> Any:
    """`--top` as the verbs take it. They check it."""
    return int(top) if top and top.isdecimal() else top


def _similarity(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Similarities", show_default=False)


def _deep(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Deep models", show_default=False)


TokensOption = Annotated[Tokens | None, _similarity("Stems of words (the default), or BPE pieces.")]


def representation(
    tokens: TokensOption = None,
    vectors: Annotated[
        str | None, _similarity("Vectors from word2vec or from train.", "FILE")
    ] = None,
    encoder: Annotated[
        str | None, _deep("The encoder of tbert, btlink or sentence-encoder.", "NAME|FOLDER")
    ] = None,
    code_encoder: Annotated[
        str | None, _deep("btlink's encoder for code, if not --encoder.", "NAME|FOLDER")
    ] = None,
    architecture: Annotated[Architecture | None, _deep("tbert's, if not siamese.")] = None,
    max_tokens: Annotated[int | None, _deep("Longest input, if not 512.", "N")] = None,
    updates: Annotated[int | None, _deep("Updates in a round, if not 50.", "N")] = None,
    batch_size: Annotated[int | None, _deep("Pairs in an update, if not 64.", "N")] = None,
    learning_rate: Annotated[float | None, _deep("If not the paper's.", "RATE")] = None,
    frozen_layers: Annotated[int | None, _deep("Lowest layers to leave untrained.", "N")] = None,
    warm_start: Annotated[
        int | None, _deep("First learn from the commits' messages and diffs.", "UPDATES")
    ] = None,
    device: Annotated[Device | None, _deep("If not the GPU where there is one.")] = None,
) -> Representation:
    return Representation(**locals())


def _setting(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Learning")


def learning(
    threshold: Annotated[
        float, _setting("Self-training's bar for a pseudo-link.")
    ] = Learning.threshold,
    unlabelled_weight: Annotated[
        float, _setting("Weight of the pseudo-labelled loss.", "--lambda")
    ] = Learning.unlabelled_weight,
    neighbours: Annotated[
        int, _setting("Neighbours of a pair in label propagation.", "--neighbours", "-k")
    ] = Learning.neighbours,
    alpha: Annotated[float, _setting("How far labels propagate.")] = Learning.alpha,
    rounds: Annotated[int, _setting("Rounds after pre-training.")] = Learning.rounds,
    batch_ratio: Annotated[
        int, _setting("Pseudo-labelled pairs for each labelled one.")
    ] = Learning.batch_ratio,
    pool: Annotated[Pairing | None, _setting("Pairing for learning, if not --pairing.")] = None,
    pool_size: Annotated[
        int, _setting("Most unlabelled pairs to learn from. A larger pool is filled.")
    ] = Learning.pool_size,
    inherit: Annotated[
        float, _setting("Links that tracefun adds for each known one.")
    ] = Learning.inherit,
) -> Learning:
    return Learning(**locals())


# MERGED:
# The options that `check` and `export` share.

GuessingModelOption = Annotated[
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


# MERGED:
# Help as plain text. Drawing typer's panels would take longer than all the rest of the start.


class RootGroup(TyperGroup):
    def get_help_option(self, ctx: Any) -> Any:
        option: Any = super().get_help_option(ctx)
        option.default = False  # to convert None, typer would import pydantic
        return option


class SectionedCommand(TyperCommand):
    """A command whose help still lists each group of options under its own heading."""

    def get_short_help_str(self, limit: int = 45) -> str:
        """The whole sentence, where the list of commands would cut it."""
        return self.help or ""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            if record := parameter.get_help_record(ctx):
                usual = f"{parameter.param_type_name.title()}s"
                heading = getattr(parameter, "rich_help_panel", None) or usual
                sections.setdefault(heading, []).append(record)
        for heading, records in sections.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
