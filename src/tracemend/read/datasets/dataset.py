"""What every layout gives."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.links import DECLARED
from tracemend.read.inputs import Reading
from tracemend.read.parts import Input


@dataclass(frozen=True)
class DataSet:
    reading: Reading
    # Where the authors chose the pairs: `source`, `target`, `is_link`, and TRAIN, DEV or TEST
    # as the `part`.
    listed: pl.DataFrame | None = None

    @classmethod
    def of(cls, inputs: list[Input], listed: pl.DataFrame | None = None) -> Self:
        issues, commits, links = inputs
        sources, targets = (
            Artifacts.of(part.rows.sort("id"), str(part.path.resolve()))
            for part in (issues, commits)
        )
        known = links.rows.select(
            "source", "target", relation=None, origin=pl.lit(links.path.name), inherited=False
        )
        return cls(Reading(sources, targets, known.cast(DECLARED), None, inputs), listed)


def title_and_body(text: pl.Expr, longest: int) -> pl.Expr:
    """Where a title runs on into other text, it ends with its line or its last word that fits."""
    form = rf"\A(?:(?<title>.{{0,{longest}}})(?:\s+|\z))?(?<body>(?s:.*))"
    return text.fill_null("").str.extract_groups(form).struct.unnest()
