"""What a user can set. Nothing heavy is imported here, so that `--help` starts at once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Annotated, Any, Literal, Protocol, TypeAlias, TypedDict, get_args, get_origin

from tracemend.core.errors import InputError, quoted
from tracemend.core.model_names import DEFAULT_MODEL


class DataFrame(Protocol):
    """A DataFrame of polars or pandas, or a LazyFrame. Neither library is imported for its type."""

    @property
    def columns(self) -> Any: ...

    def head(self) -> Any: ...


StrPath: TypeAlias = str | PathLike[str]
PathOrFrame: TypeAlias = StrPath | DataFrame
# One input, several, or several by name. A string may carry its name, as in `api=../api`.
NamedPaths: TypeAlias = PathOrFrame | Sequence[PathOrFrame] | Mapping[str, PathOrFrame]
OptionalPaths: TypeAlias = StrPath | Sequence[StrPath] | None
OptionalStrings: TypeAlias = str | Sequence[str] | None

Architecture: TypeAlias = Literal["siamese", "twin", "single"]
DateOrder: TypeAlias = Literal["day-first", "month-first"]
Device: TypeAlias = Literal["cpu", "cuda"]
EvaluationProtocol: TypeAlias = Literal["random", "time", "paper"]
HiddenEvidence: TypeAlias = Literal["times", "people"]
Learner: TypeAlias = Literal["auto", "self-training", "label-propagation", "tracefun", "none"]
Pairing: TypeAlias = Literal["retrieval", "window", "random", "all"]
Split: TypeAlias = Literal["auto", "file", "heading", "row"]
Side: TypeAlias = Literal["source", "target"]
Tokens: TypeAlias = Literal["conventional", "bpe-8k", "bpe-32k"]
Unit: TypeAlias = Literal["file", "function"]

SIDES: tuple[Side, Side] = ("source", "target")
OTHER_SIDE: dict[Side, Side] = {"source": "target", "target": "source"}

# An artifact without a link is shown at most so many guesses, from this score up.
MAX_GUESSES, MIN_GUESS_SCORE = 3, 0.05
DEFAULT_COMPARED_MODELS = (DEFAULT_MODEL, "tfidf")  # `evaluate` sets a baseline beside the default

_PAPER_LABEL_SHARE = "10%"
_COUNT_OR_PERCENTAGE = re.compile(r"\d+|(?:100|\d\d?(?:\.\d+)?)%")


@dataclass(frozen=True)
class OptionSpec:
    """How an input option is shown in `--help`, and where and how it can be written."""

    help: str
    metavar: str | None = None
    is_path: bool = False  # in a TOML file, it is relative to that file
    repeatable: bool = False
    named: bool = False  # each value may have a name: `NAME=VALUE`, or a table in TOML
    per_level: bool = False  # a level of the config may set it for itself
    in_batch: bool = True  # a project of a batch may set it
    type: Any = None  # copied from the annotation into `INPUT_OPTIONS`


def _paths_option(help: str, metavar: str) -> OptionSpec:
    return OptionSpec(help, metavar, is_path=True, repeatable=True, named=True)


class InputOptions(TypedDict, total=False):
    """The input options that every verb takes.

    This is their only declaration. The command line, the config, its levels and the projects of a
    batch all derive their keys from it.
    """

    issues: Annotated[
        NamedPaths,
        _paths_option("An export, github:OWNER/REPO, gitlab:URL or jira:URL.", "[NAME=]FILE"),
    ]
    commits: Annotated[
        NamedPaths, _paths_option("A git repository, or a file of commits.", "[NAME=]REPO")
    ]
    sources: Annotated[NamedPaths, _paths_option("Requirements or other documents.", "[NAME=]PATH")]
    targets: Annotated[NamedPaths, _paths_option("Code, tests or other documents.", "[NAME=]PATH")]
    links: Annotated[
        PathOrFrame | Sequence[PathOrFrame],
        _paths_option("Known links, in columns source,target.", "FILE"),
    ]
    range: Annotated[
        str | Sequence[str],
        OptionSpec(
            "Only these commits, or what changed in them.",
            "[NAME=]A..B",
            repeatable=True,
            named=True,
        ),
    ]
    all_branches: Annotated[
        bool, OptionSpec("Read all branches and tags, not only HEAD.", per_level=True)
    ]
    date_order: Annotated[
        DateOrder | None, OptionSpec("How to read a date like 03/04/2024.", per_level=True)
    ]
    include: Annotated[
        str | Sequence[str],
        OptionSpec("In folders, read only these.", "GLOB", repeatable=True, per_level=True),
    ]
    exclude: Annotated[
        str | Sequence[str],
        OptionSpec("In folders, skip these.", "GLOB", repeatable=True, per_level=True),
    ]
    split: Annotated[Split | None, OptionSpec("What makes one document.", per_level=True)]
    unit: Annotated[Unit | None, OptionSpec("What to rank in code, if not files.", per_level=True)]
    encoding: Annotated[
        str | None, OptionSpec("Of text that is not UTF-8, such as gbk.", "NAME", per_level=True)
    ]
    column: Annotated[
        str | Sequence[str] | Mapping[str, str],
        OptionSpec(
            "The header that holds a field.",
            "FIELD=HEADER",
            repeatable=True,
            named=True,
            per_level=True,
        ),
    ]
    offline: Annotated[bool, OptionSpec("Use a tracker's last snapshot, and download nothing.")]
    decisions: Annotated[
        StrPath, OptionSpec("Decisions, if not .tracemend/decisions.jsonl.", "FILE", is_path=True)
    ]
    between: Annotated[
        str | None, OptionSpec("Of the config's levels, only these.", "LEVEL,LEVEL", in_batch=False)
    ]


INPUT_OPTIONS: dict[str, OptionSpec] = {
    name: replace(annotation.__metadata__[0], type=annotation.__origin__)
    for name, annotation in InputOptions.__annotations__.items()
}
PATH_OPTIONS = tuple(name for name, spec in INPUT_OPTIONS.items() if spec.is_path)


def check_input_options(given: InputOptions) -> None:
    """Refuse an unknown keyword, and a value that is not among its option's choices."""
    if unknown := given.keys() - INPUT_OPTIONS.keys():
        raise TypeError(f"unknown option {min(unknown)!r}")
    for name, value in given.items():
        if literal_values(INPUT_OPTIONS[name].type) and value:
            require_choice(dashed(name), value, INPUT_OPTIONS[name].type)


@dataclass(frozen=True)
class Learning:
    """The settings of semi-supervised learning, for `learning=`.

    The defaults of `threshold`, `unlabelled_weight`, `neighbours`, `alpha` and `batch_ratio` are
    those of the DSSLink paper.

    Parameters
    ----------
    threshold : float
        Self-training takes a pair above this probability as a link.
    unlabelled_weight : float
        λ, the weight of the loss on pseudo-labelled pairs.
    neighbours : int
        k, the neighbours of each pair in label propagation's graph.
    alpha : float
        How far labels spread along that graph, from 0 to below 1.
    rounds : int
        Rounds after the first training.
    batch_ratio : int
        Pseudo-labelled pairs in a batch for each labelled one.
    pool : {"retrieval", "window", "random", "all"}, optional
        How unlabelled pairs are found. By default, as the candidates are.
    pool_size : int
        How many unlabelled pairs are used.
    inherit : float
        Links that TraceFUN adds for each labelled one.

    Raises
    ------
    InputError
        If a value is out of range.

    Examples
    --------
    >>> learning = tracemend.Learning(threshold=0.9, rounds=5)
    >>> shop = {"issues": "jira.csv", "commits": "."}
    >>> links = tracemend.link(learner="self-training", learning=learning, **shop)
    """

    threshold: float = 0.8
    unlabelled_weight: float = 1.0
    neighbours: int = 50
    alpha: float = 0.99
    rounds: int = 3
    batch_ratio: int = 3
    pool: Pairing | None = None
    pool_size: int = 2000
    inherit: float = 1.1

    def __post_init__(self) -> None:
        require("threshold", self.threshold, 0 < self.threshold < 1, "between 0 and 1")
        weight = self.unlabelled_weight
        require("lambda", weight, 0 <= weight < float("inf"), "0 or more")
        require("neighbours", self.neighbours, self.neighbours >= 1, "1 or more")
        require("alpha", self.alpha, 0 <= self.alpha < 1, "at least 0 and below 1")
        require("rounds", self.rounds, self.rounds >= 0, "0 or more")
        require("batch-ratio", self.batch_ratio, self.batch_ratio >= 1, "1 or more")
        require("pool-size", self.pool_size, self.pool_size >= 1, "1 or more")
        require("inherit", self.inherit, 0 <= self.inherit < float("inf"), "0 or more")
        if self.pool is not None:
            require_choice("pool", self.pool, Pairing)


@dataclass(frozen=True)
class Representation:
    """How a model represents a text and how its encoders are trained, for `representation=`.

    None means the model's own default. A model refuses a field that it would ignore.

    Parameters
    ----------
    tokens : {"conventional", "bpe-8k", "bpe-32k"}, optional
        How a similarity splits a text. A saved model brings its own tokens.
    vectors : str or path, optional
        A word2vec file, or a file from `train`.
    encoder, code_encoder : str or path, optional
        A Hugging Face name or a folder. Only `btlink` has a second encoder for code.
    architecture : {"siamese", "twin", "single"}, optional
        The form of `tbert`.
    max_tokens : int, optional
        The longest input of an encoder.
    updates, batch_size : int, optional
        The updates in each round, and the pairs in each update.
    learning_rate : float, optional
        The rate at the start of a round.
    frozen_layers : int, optional
        How many of the lowest layers are not trained.
    warm_start : int, optional
        Updates that first match each commit's message with its own diff.
    device : {"cpu", "cuda"}, optional
        By default the GPU, if there is one.
    offline : bool
        Use only encoders that are already downloaded. The input option `offline` sets it.

    Raises
    ------
    InputError
        If a value is out of range.

    Examples
    --------
    >>> stems = tracemend.Representation(tokens="conventional")
    >>> links = tracemend.link(issues="jira.csv", commits=".", model="bm25", representation=stems)
    """

    tokens: Tokens | None = None
    vectors: StrPath | None = None
    encoder: StrPath | None = None
    code_encoder: StrPath | None = None
    architecture: Architecture | None = None
    max_tokens: int | None = None
    updates: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    frozen_layers: int | None = None
    warm_start: int | None = None
    device: Device | None = None
    offline: bool = False

    def __post_init__(self) -> None:
        choices = {"tokens": Tokens, "architecture": Architecture, "device": Device}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) is not None:
                require_choice(name, value, allowed)
        minimums = {
            "max_tokens": 8,
            "updates": 1,
            "batch_size": 2,
            "frozen_layers": 0,
            "warm_start": 0,
        }
        for name, minimum in minimums.items():
            if (value := getattr(self, name)) is not None:
                is_valid = isinstance(value, int) and value >= minimum
                require(dashed(name), value, is_valid, f"a whole number from {minimum}")
        if (rate := self.learning_rate) is not None:
            require("learning-rate", rate, 0 < rate < 1, "between 0 and 1")

    @property
    def is_bpe(self) -> bool:
        """Whether texts are split into byte-pair pieces."""
        return self.tokens not in (None, "conventional")

    def allow_only(self, model: str, *options: str) -> None:
        """Refuse every field that is set but not in `options`, as `model` would ignore it."""
        for option, value in vars(self).items():
            if value is not None and option not in (*options, "offline"):
                raise InapplicableOptionError(option, model)


@dataclass(frozen=True)
class LinkSettings:
    """The settings of a run of `link`, apart from its input and its model."""

    top: int | Literal["all"] = 10
    per: Side = "source"
    pairing: Pairing = "retrieval"
    learner: Learner = "auto"
    learning: Learning = field(default_factory=Learning)
    seed: int = 0

    def __post_init__(self) -> None:
        is_count = isinstance(self.top, int) and self.top >= 0
        require("top", self.top, is_count or self.top == "all", "a whole number from 0, or all")
        require_choice("per", self.per, Side)
        require_choice("pairing", self.pairing, Pairing)
        require_choice("learner", self.learner, Learner)
        require("seed", self.seed, self.seed >= 0, "0 or more")


@dataclass(frozen=True)
class EvaluationDesign:
    """How `evaluate` hides known links."""

    protocol: EvaluationProtocol = "random"
    folds: int = 5
    labels: int | str | None = None  # how many training links are shown: `10`, `10%`, or all
    without: Sequence[HiddenEvidence] = ()
    # For the paper's third question: keep the artifacts of so many unlabelled links per label.
    unlabelled_ratio: int | None = None

    def __post_init__(self) -> None:
        require_choice("protocol", self.protocol, EvaluationProtocol)
        require("folds", self.folds, self.folds >= 2, "2 or more")
        is_amount = self.labels is None or bool(_COUNT_OR_PERCENTAGE.fullmatch(str(self.labels)))
        require("labels", self.labels, is_amount, "a number of links, or a share such as 10%")
        for hidden in self.without:
            require_choice("without", hidden, HiddenEvidence)

    def count_labelled(self, links: int) -> int:
        """Return how many of so many training links keep their labels."""
        default = _PAPER_LABEL_SHARE if self.protocol == "paper" else links
        amount = str(default if self.labels is None else self.labels)
        return round(float(amount[:-1]) * links / 100) if "%" in amount else min(int(amount), links)


class InapplicableOptionError(InputError):
    """An option was given that the model would ignore."""

    def __init__(self, option: str, model: str) -> None:
        super().__init__(f"--{dashed(option)} does not apply to {model}; leave it out")
        self.option = option


class NotDownloadedError(InputError):
    """An encoder would have to be downloaded, and `offline` forbids that."""

    def __init__(self, encoder: str) -> None:
        super().__init__(
            f"the encoder {quoted(encoder)} is no folder, and no whole download of it is kept; "
            "run once without --offline, or give its folder"
        )


def require(option: str, value: object, holds: bool, allowed: str) -> None:
    """Refuse an option's value unless `holds` is true. `allowed` describes the valid values."""
    if not holds:
        raise InputError(f"--{option} must be {allowed}, not {quoted(value)}")


def require_choice(option: str, value: object, choices: object) -> None:
    """Refuse a value that the Literal type `choices` does not have."""
    values = literal_values(choices)
    require(option, value, value in values, "one of " + ", ".join(values))


def literal_values(annotation: object) -> tuple[str, ...]:
    """Return the values of a Literal type, or of those within a union."""
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(value for member in get_args(annotation) for value in literal_values(member))


def dashed(name: str) -> str:
    """Spell a Python name as the command line and TOML files do."""
    return name.replace("_", "-")
