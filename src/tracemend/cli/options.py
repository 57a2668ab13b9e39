"""The options that several commands share.

A group of options is a function whose parameters are the options. `with_options` adds them to a
command.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeAlias, cast

from typer import Option

from tracemend.core.model_names import ALL_MODELS
from tracemend.core.options import (
    INPUT_OPTIONS,
    Architecture,
    Device,
    InputOptions,
    Learner,
    Learning,
    OptionSpec,
    Pairing,
    Representation,
    Tokens,
    dashed,
)

Command: TypeAlias = Callable[..., None]

ModelOption = Annotated[
    str, Option(help=f"{', '.join(ALL_MODELS)}, or a saved model.", metavar="NAME|FILE")
]
GuessingModelOption = Annotated[
    str | None, Option(help="The model that guesses, as for link.", metavar="NAME|FILE")
]
PairingOption = Annotated[Pairing, Option(help="Which pairs may be suggested.")]
LearnerOption = Annotated[Learner, Option(help="How to learn from this project.")]
SeedOption = Annotated[int, Option(help="Seed of all that is random.")]


def with_options(*groups: Callable[..., object]) -> Callable[[Command], Command]:
    """Add the options of each group to a command, in place of its parameter of the group's name.

    The command is then called with what the group returns for those options.
    """
    parameters_of = {group.__name__: inspect.signature(group).parameters for group in groups}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**given: Any) -> None:
            for group in groups:
                values = {name: given.pop(name) for name in parameters_of[group.__name__]}
                given[group.__name__] = group(**values)
            command(**given)

        parameters: list[inspect.Parameter] = []
        for name, own in inspect.signature(command).parameters.items():
            parameters += parameters_of[name].values() if name in parameters_of else [own]
        _set_parameters(wrapper, parameters)
        return wrapper

    return decorate


def _set_parameters(function: Any, parameters: list[inspect.Parameter]) -> None:
    """Make typer see these as the keyword parameters of a function that takes `**given`."""
    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    function.__signature__ = inspect.Signature(keywords)
    function.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}


def parse_top(top: str | None) -> Any:
    """Turn `--top` into a number if it is one. The verbs check it."""
    return int(top) if top and top.isdecimal() else top


def inputs(**given: Any) -> InputOptions:
    return cast(InputOptions, {name: value for name, value in given.items() if value})


def _input_parameter(name: str, spec: OptionSpec) -> inspect.Parameter:
    option = Option(
        f"--{dashed(name)}",
        help=spec.help,
        metavar=spec.metavar,
        rich_help_panel="Input",
        show_default=False,
    )
    if spec.repeatable:
        value_type: Any = list[str] | None
    else:
        value_type = str | None if spec.is_path else spec.type
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        annotation=Annotated[value_type, option],
        default=False if spec.type is bool else None,
    )


_set_parameters(inputs, [_input_parameter(name, spec) for name, spec in INPUT_OPTIONS.items()])


def _similarity_option(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Similarities", show_default=False)


def _deep_option(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Deep models", show_default=False)


def representation(
    tokens: Annotated[
        Tokens | None, _similarity_option("Stems of words (the default), or BPE pieces.")
    ] = None,
    vectors: Annotated[
        str | None, _similarity_option("Vectors from word2vec or from train.", "FILE")
    ] = None,
    encoder: Annotated[
        str | None, _deep_option("The encoder of tbert, btlink or sentence-encoder.", "NAME|FOLDER")
    ] = None,
    code_encoder: Annotated[
        str | None, _deep_option("btlink's encoder for code, if not --encoder.", "NAME|FOLDER")
    ] = None,
    architecture: Annotated[Architecture | None, _deep_option("tbert's, if not siamese.")] = None,
    max_tokens: Annotated[int | None, _deep_option("Longest input, in tokens.", "N")] = None,
    updates: Annotated[int | None, _deep_option("Updates in a round, if not 50.", "N")] = None,
    batch_size: Annotated[int | None, _deep_option("Pairs in an update, if not 64.", "N")] = None,
    learning_rate: Annotated[float | None, _deep_option("If not the paper's.", "RATE")] = None,
    frozen_layers: Annotated[
        int | None, _deep_option("Lowest layers to leave untrained; 0 trains all.", "N")
    ] = None,
    warm_start: Annotated[
        int | None, _deep_option("First learn from the commits' messages and diffs.", "UPDATES")
    ] = None,
    device: Annotated[Device | None, _deep_option("If not the GPU where there is one.")] = None,
) -> Representation:
    return Representation(**locals())


def _learning_option(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="Learning")


def learning(
    threshold: Annotated[
        float, _learning_option("Self-training's bar for a pseudo-link.")
    ] = Learning.threshold,
    unlabelled_weight: Annotated[
        float, _learning_option("Weight of the pseudo-labelled loss.", "--lambda")
    ] = Learning.unlabelled_weight,
    neighbours: Annotated[
        int, _learning_option("Neighbours of a pair in label propagation.", "--neighbours", "-k")
    ] = Learning.neighbours,
    alpha: Annotated[float, _learning_option("How far labels propagate.")] = Learning.alpha,
    rounds: Annotated[int, _learning_option("Rounds after pre-training.")] = Learning.rounds,
    batch_ratio: Annotated[
        int, _learning_option("Pseudo-labelled pairs for each labelled one.")
    ] = Learning.batch_ratio,
    pool: Annotated[
        Pairing | None, _learning_option("Pairing for learning, if not --pairing.")
    ] = None,
    pool_size: Annotated[
        int, _learning_option("Most unlabelled pairs to learn from. A larger pool is filled.")
    ] = Learning.pool_size,
    inherit: Annotated[
        float, _learning_option("Links that tracefun adds for each known one.")
    ] = Learning.inherit,
) -> Learning:
    return Learning(**locals())


def _scope_option(text: str, metavar: str) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Scope", show_default=False)


def scope(
    version: Annotated[
        list[str] | None, _scope_option("Only this release's issues.", "NAME")
    ] = None,
    type: Annotated[
        list[str] | None, _scope_option("Only issues of this type or label.", "NAME")
    ] = None,
    resolution: Annotated[
        list[str] | None, _scope_option("Only issues that ended so.", "NAME")
    ] = None,
    results: Annotated[
        list[str] | None, _scope_option("Test results in JUnit XML.", "PATH")
    ] = None,
) -> dict[str, Any]:
    return {name: value for name, value in locals().items() if value}
