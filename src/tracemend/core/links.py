"""Links that somebody wrote down, and links that a project requires."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import polars as pl

Required: TypeAlias = Literal["both", "source", "target"]

TRUSTED = ("declared", "accepted")  # the statuses of the links that count as evidence

DECLARED = pl.Schema(
    {
        "source": pl.String(),
        "target": pl.String(),
        "relation": pl.String(),  # fixes, mentions or reverts; a table of links may not say
        "origin": pl.String(),  # where it is written
        "inherited": pl.Boolean(),  # from a merge, a request or a comment, and so no label
    }
)


@dataclass(frozen=True)
class Relation:
    """Two levels whose artifacts are to be linked."""

    source: str
    target: str
    name: str | None = None  # what such a link means, such as implements or verifies
    required: Required = "both"  # the side on which each artifact needs a link

    @property
    def key(self) -> str:
        """As `--between` and the config write it."""
        return f"{self.source},{self.target}"

    def __str__(self) -> str:
        return f"{self.source} → {self.target}"
