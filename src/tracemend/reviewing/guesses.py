"""What the model thought when it was last fitted."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.linking.adaptation import Fitted, fit
from tracemend.linking.pairings import rows_to_score
from tracemend.linking.pipeline import Problem
from tracemend.models.catalogue import Unbound
from tracemend.models.protocol import Model, Tunable


@dataclass(frozen=True)
class Guesses:
    problem: Problem
    fitted: Fitted
    # `source` and `target` as rows of their sides, `score` and `claimed`. Unlike in `link`'s rows,
    # a decided pair keeps its score, which it needs again as soon as the decision is undone.
    table: pl.DataFrame

    @classmethod
    def of(cls, problem: Problem, bind: Unbound, settings: Settings) -> Self:
        project, linked = problem.project, problem.linked
        fitted = fit(project, bind, linked, settings)
        blocks = rows_to_score(fitted.model, project, linked, problem.reading.reported(), settings)
        tables = []
        for block in blocks:
            scores = fitted.score(block.pairs).astype(float)
            claimed = block.claimable & fitted.model.claims(block.pairs, scores)
            tables.append(as_table(block.pairs).with_columns(score=scores, claimed=claimed))
        return cls(problem, fitted, pl.concat(tables))

    @property
    def learns_quickly(self) -> bool:
        """A similarity learns nothing from a decision, and a deep model takes hours over it."""
        model = self.fitted.model
        return isinstance(model, Model) and not isinstance(model, Tunable)


def as_table(pairs: Pairs) -> pl.DataFrame:
    return pl.DataFrame(
        {"source": pairs.sources.astype(np.int64), "target": pairs.targets.astype(np.int64)}
    )
