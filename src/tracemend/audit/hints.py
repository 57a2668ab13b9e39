"""The likely issues of one new commit, within about a second.

Nothing is learnt, and only the issues in work are ranked. The commits before it serve as rivals:
an issue that one of them fits better is probably done.
"""

from datetime import timedelta

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats
from tracemend.core.artifacts import Artifacts
from tracemend.core.options import Place, Representation
from tracemend.core.pairs import Pairs
from tracemend.models.catalogue import find_model
from tracemend.models.project import Project
from tracemend.references.sides import masked

# People commit a little after they close an issue, too.
LATELY = timedelta(days=30)


def ranked_issues(issues: Artifacts, commits: Artifacts, model: Place | None) -> pl.DataFrame:
    """`source`, `score` and `source_title` for the first of the commits, the best first."""
    is_old = pl.col("closed") < commits["committed"][0] - LATELY
    in_work = issues.filter((pl.col("kind") == "issue") & ~is_old.fill_null(False))
    scores: Floats = np.empty(0)
    if count := len(in_work):
        project = Project(*masked(in_work, commits), Pairs.none(), np.zeros(len(commits), bool))
        scorer = find_model(model or "evidence", Representation(offline=True), 0)(project)
        scores = scorer.score(Pairs(np.arange(count), np.zeros(count, int)))
    rows = in_work.table.select(
        source="id", score=pl.Series(scores, dtype=pl.Float64), source_title="title"
    )
    return rows.sort(-pl.col("score"), "source")
