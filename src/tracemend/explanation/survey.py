"""The pairs that the analyses look at: all of them, or a weighted sample where they are many."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Mask
from tracemend.core.pairs import Pairs
from tracemend.core.progress import progress
from tracemend.explanation.study import Study
from tracemend.pairing.rules import at_random

MOST_DRAWN, MOST_LIKELY = 50_000, 30_000


@dataclass(frozen=True, eq=False)
class Survey:
    """Links and the likeliest pairs are rare and decide the curves, so a sample holds them all.
    Pairs drawn at random stand for the rest."""

    pairs: Pairs
    table: pl.DataFrame  # as `Study.pair_table`, and a column for each technique
    techniques: list[str]
    weights: Floats  # how many of the project's pairs each stands for
    is_link: Mask
    is_drawn: Mask  # these alone are a uniform sample
    size: int  # of all the project's pairs

    @classmethod
    def of(cls, study: Study, techniques: Mapping[str, Callable[[Pairs], Floats]]) -> Self:
        sources, targets = len(study.project.sources), np.flatnonzero(study.reported)
        size = sources * len(targets) - int(study.reported[study.project.selves.targets].sum())
        drawn = at_random(MOST_DRAWN, sources, len(targets), np.random.default_rng(study.seed))
        drawn = study.wanted(Pairs(drawn.sources, targets[drawn.targets]))
        beliefs = study.measures.pointing.beliefs
        by_bits = beliefs.likely[np.argsort(-beliefs.pointwise_bits, kind="stable")]
        certain = study.links | study.wanted(by_bits)[:MOST_LIKELY]
        pairs = certain | drawn
        others = (size - len(certain)) / max(len(pairs) - len(certain), 1)
        table = study.pair_table(pairs)
        with progress("Comparing techniques", len(techniques)) as advance:
            for name, score in techniques.items():
                table = table.with_columns(pl.Series(name, score(pairs)))
                advance(1)
        return cls(
            pairs, table, list(techniques), np.where(pairs.within(certain), 1.0, others),
            pairs.within(study.links), pairs.within(drawn), size,
        )  # fmt: skip

    def __getitem__(self, column: str) -> Floats:
        """With NaN where it is undefined."""
        return self.table[column].cast(pl.Float64).to_numpy()

    @property
    def is_whole(self) -> bool:
        return len(self.pairs) == self.size

    @property
    def has_both_classes(self) -> bool:
        return 0 < int(self.is_link.sum()) < len(self.pairs)

    def groups(self) -> dict[str, Mask]:
        everything = {"all": np.ones(len(self.pairs), bool)}
        split = {"links": self.is_link, "non-links": ~self.is_link}
        return everything | split if self.has_both_classes else everything
