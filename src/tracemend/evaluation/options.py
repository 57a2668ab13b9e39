"""How links are hidden. Nothing heavy is imported here, so that `--help` starts at once."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from tracemend.core.options import require, require_choice

Protocol: TypeAlias = Literal["random", "time", "paper"]
Omission: TypeAlias = Literal["times", "people"]

MODELS = ("evidence", "tfidf")  # the default, and a baseline
PAPERS_LABELS = "10%"

_LABELS = re.compile(r"\d+|(?:100|\d\d?(?:\.\d+)?)%")


@dataclass(frozen=True)
class Design:
    protocol: Protocol = "random"
    folds: int = 5
    labels: int | str | None = None  # how many training links are shown: `10`, `10%`, or all
    without: Sequence[Omission] = ()
    # For the paper's third question: the artifacts of only so many unlabelled links for each label.
    unlabelled_ratio: int | None = None

    def __post_init__(self) -> None:
        require_choice("protocol", self.protocol, Protocol)
        require("folds", self.folds, self.folds >= 2, "2 or more")
        is_amount = self.labels is None or bool(_LABELS.fullmatch(str(self.labels)))
        require("labels", self.labels, is_amount, "a number of links, or a share such as 10%")
        for omission in self.without:
            require_choice("without", omission, Omission)

    def shown(self, links: int) -> int:
        """How many of so many training links keep their labels."""
        usual = PAPERS_LABELS if self.protocol == "paper" else links
        amount = str(usual if self.labels is None else self.labels)
        return round(float(amount[:-1]) * links / 100) if "%" in amount else min(int(amount), links)
