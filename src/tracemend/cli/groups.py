"""Groups of options, each declared once for all the commands that take it."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, cast

from typer import Option

from tracemend.core.options import (
    DateOrder,
    Inputs,
    Learning,
    Pairing,
    Representation,
    Split,
    Tokens,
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
        list[str] | None, _input("Issues, as JSON Lines or CSV.", metavar="[NAME=]FILE")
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
) -> Inputs:
    return cast(Inputs, {name: value for name, value in locals().items() if value})


def _similarity(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Similarities", show_default=False)


TokensOption = Annotated[Tokens | None, _similarity("Stems of words (the default), or BPE pieces.")]


def representation(
    tokens: TokensOption = None,
    vectors: Annotated[
        str | None, _similarity("Vectors from word2vec or from train.", "FILE")
    ] = None,
    encoder: Annotated[
        str | None, _similarity("A sentence encoder, if not all-MiniLM-L6-v2.", "NAME|FOLDER")
    ] = None,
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
        int, _setting("Most unlabelled pairs to learn from.")
    ] = Learning.pool_size,
) -> Learning:
    return Learning(**locals())
