"""What a user can set. Nothing heavy is imported here, so that `--help` starts at once."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Literal, TypeAlias, TypedDict, get_args

from tracemend.core.errors import InputError, quoted

# MERGED:
# What a user can set. Nothing heavy is imported here, so that `--help` starts at once.

StrPath: TypeAlias = str | PathLike[str]
# One place, several, or several by name. A string may carry its name, as in `api=../api`.
NamedPaths: TypeAlias = StrPath | Sequence[StrPath] | Mapping[str, StrPath]

Architecture: TypeAlias = Literal["siamese", "twin", "single"]
DateOrder: TypeAlias = Literal["day-first", "month-first"]
Device: TypeAlias = Literal["cpu", "cuda"]
Learner: TypeAlias = Literal["auto", "self-training", "label-propagation", "tracefun", "none"]
Pairing: TypeAlias = Literal["retrieval", "window", "random", "all"]
Split: TypeAlias = Literal["auto", "file", "heading", "row"]
Side: TypeAlias = Literal["source", "target"]
Tokens: TypeAlias = Literal["conventional", "bpe-8k", "bpe-32k"]

SIDES: tuple[Side, Side] = ("source", "target")
OTHER_SIDE: dict[Side, Side] = {"source": "target", "target": "source"}


class InputOptions(TypedDict, total=False):
    """The input options that every verb takes."""

    issues: NamedPaths
    commits: NamedPaths
    sources: NamedPaths
    targets: NamedPaths
    links: StrPath | Sequence[StrPath]
    range: str | Sequence[str]
    all_branches: bool
    date_order: DateOrder | None
    include: str | Sequence[str]
    exclude: str | Sequence[str]
    split: Split | None
    column: str | Sequence[str] | Mapping[str, str]  # `id=Ticket no`: the header for our field
    offline: bool
    decisions: StrPath
    between: str | None  # two or more of the config's levels, as `requirements,code`


@dataclass(frozen=True)
class Learning:
    """The settings of the DSSLink loop. The threshold, λ, k, α and ratio are the paper's."""

    threshold: float = 0.8  # self-training takes pairs above this probability as links
    unlabelled_weight: float = 1.0  # λ
    neighbours: int = 50  # k
    alpha: float = 0.99  # how far labels spread along the graph
    rounds: int = 3
    batch_ratio: int = 3  # pseudo-labelled pairs for each labelled one in a batch
    pool: Pairing | None = None  # how unlabelled pairs are found; by default as the candidates are
    pool_size: int = 2000
    inherit: float = 1.1  # TraceFUN adds so many links for each labelled one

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


class InapplicableOptionError(InputError):
    """An option that a model would ignore."""

    def __init__(self, option: str, model: str) -> None:
        super().__init__(f"--{option.replace('_', '-')} does not apply to {model}; leave it out")
        self.option = option


class NotDownloadedError(InputError):
    """An encoder that `offline` keeps out of reach."""

    def __init__(self, encoder: str) -> None:
        super().__init__(
            f"the encoder {quoted(encoder)} is no folder, and no whole download of it is kept; "
            "run once without --offline, or give its folder"
        )


@dataclass(frozen=True)
class Representation:
    """How a model sees a text, and how its encoders are trained. None is the model's default."""

    tokens: Tokens | None = None  # conventional, unless a saved model brings its own
    vectors: StrPath | None = None  # a word2vec file, or one from `train`
    encoder: StrPath | None = None  # a Hugging Face name, or a folder
    code_encoder: StrPath | None = None  # BTLink's second
    architecture: Architecture | None = None  # T-BERT's
    max_tokens: int | None = None
    updates: int | None = None  # in each round
    batch_size: int | None = None  # pairs in an update
    learning_rate: float | None = None
    frozen_layers: int | None = None
    warm_start: int | None = None  # updates on the commits' own messages and diffs
    device: Device | None = None
    offline: bool = False  # only encoders that are already here; the input option sets it

    def __post_init__(self) -> None:
        for name, choices in {
            "tokens": Tokens,
            "architecture": Architecture,
            "device": Device,
        }.items():
            if (value := getattr(self, name)) is not None:
                require_choice(name, value, choices)
        least = {
            "max_tokens": 8,
            "updates": 1,
            "batch_size": 2,
            "frozen_layers": 0,
            "warm_start": 0,
        }
        for name, lowest in least.items():
            if (value := getattr(self, name)) is not None:
                holds = isinstance(value, int) and value >= lowest
                require(name.replace("_", "-"), value, holds, f"a whole number from {lowest}")
        if (rate := self.learning_rate) is not None:
            require("learning-rate", rate, 0 < rate < 1, "between 0 and 1")

    @property
    def is_bpe(self) -> bool:
        return self.tokens not in (None, "conventional")

    def allow_only(self, model: str, *options: str) -> None:
        """Refuse any other option, as the model would ignore it."""
        for option, value in vars(self).items():
            if value is not None and option not in (*options, "offline"):
                raise InapplicableOptionError(option, model)


@dataclass(frozen=True)
class LinkSettings:
    """Everything about a run of `link` but its input."""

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


def require(option: str, value: object, holds: bool, allowed: str) -> None:
    if not holds:
        raise InputError(f"--{option} must be {allowed}, not {quoted(value)}")


def require_choice(option: str, value: object, choices: object) -> None:
    """`choices` is a Literal type."""
    require(option, value, value in get_args(choices), "one of " + ", ".join(get_args(choices)))


# MERGED:
# What a user can choose. Nothing heavy is imported here, so that `--help` starts at once.

OptionalStrings: TypeAlias = str | Sequence[str] | None
OptionalPaths: TypeAlias = StrPath | Sequence[StrPath] | None

# Of the guesses for an artifact without a link, how many are shown, and from what score.
MAX_GUESSES, MIN_GUESS_SCORE = 3, 0.05

CheckFormat: TypeAlias = Literal["text", "json", "junit"]
ExportFormat: TypeAlias = Literal[
    "matrix",
    "links",
    "trec-run",
    "trec-qrels",
    "pyszz",
    "git-notes",
    "reqif",
    "strictdoc",
    "doorstop",
    "sphinx-needs",
]


# MERGED:
# How links are hidden. Nothing heavy is imported here, so that `--help` starts at once.

EvaluationProtocol: TypeAlias = Literal["random", "time", "paper"]
HiddenEvidence: TypeAlias = Literal["times", "people"]

DEFAULT_COMPARED_MODELS = ("evidence", "tfidf")  # the default, and a baseline
PAPER_LABEL_SHARE = "10%"

_LABELS = re.compile(r"\d+|(?:100|\d\d?(?:\.\d+)?)%")


@dataclass(frozen=True)
class EvaluationDesign:
    protocol: EvaluationProtocol = "random"
    folds: int = 5
    labels: int | str | None = None  # how many training links are shown: `10`, `10%`, or all
    without: Sequence[HiddenEvidence] = ()
    # For the paper's third question: the artifacts of only so many unlabelled links for each label.
    unlabelled_ratio: int | None = None

    def __post_init__(self) -> None:
        require_choice("protocol", self.protocol, EvaluationProtocol)
        require("folds", self.folds, self.folds >= 2, "2 or more")
        is_amount = self.labels is None or bool(_LABELS.fullmatch(str(self.labels)))
        require("labels", self.labels, is_amount, "a number of links, or a share such as 10%")
        for omission in self.without:
            require_choice("without", omission, HiddenEvidence)

    def count_labelled(self, links: int) -> int:
        """How many of so many training links keep their labels."""
        usual = PAPER_LABEL_SHARE if self.protocol == "paper" else links
        amount = str(usual if self.labels is None else self.labels)
        return round(float(amount[:-1]) * links / 100) if "%" in amount else min(int(amount), links)
