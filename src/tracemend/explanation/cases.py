"""The pairs worth a look: the paper's four cases, and links that share no token."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Indices, Mask, rank_within
from tracemend.explanation.study import Study
from tracemend.explanation.survey import Survey
from tracemend.explanation.words import telling_words

EXTREMES, MOST_ROWS = 10, 200


@dataclass(frozen=True)
class Case:
    count: int  # of which `rows` may hold only the first
    rows: pl.DataFrame


def cases(study: Study, survey: Survey) -> dict[str, Case]:
    """Imbalance, loss and noise are of the known links, or failing those of each source's best
    match. `unshared` and `missing` need known links, and are absent without."""
    bits, sources = survey["pointwise_bits"], survey.pairs.sources
    is_best = (rank_within(sources, bits) == 0) & (survey["shared_terms"] > 0)
    judged = survey.is_link if survey.is_link.any() else is_best

    def case(rows: Indices) -> Case:
        shown = rows[:MOST_ROWS]
        words = telling_words(study.measures, survey.pairs[shown])
        return Case(len(rows), survey.table[shown].hstack(words))

    def extremes(values: Floats) -> Case:
        rows = _descending(values, judged)
        return case(np.r_[rows[:EXTREMES], rows[EXTREMES:][-EXTREMES:]])

    found = {
        "imbalance": extremes(survey["h_target"] - survey["h_source"]),
        "loss": extremes(survey["lost_bits"]),
        "noise": extremes(survey["extra_bits"]),
    }
    if survey.is_link.any():
        found["unshared"] = case(np.flatnonzero(survey.is_link & (survey["shared_terms"] == 0)))
        is_open = ~survey.is_link & ~survey.pairs.within(study.project.rejected)
        is_open &= rank_within(sources, np.where(is_open, bits, -np.inf)) == 0
        # The best of many is high by chance, so it is held against links that are the best too.
        leading = survey.is_link & is_best
        bar = max(float(np.median(bits[leading if leading.any() else survey.is_link])), 1)
        found["missing"] = case(_descending(bits, is_open & (bits >= bar)))
    return found


def _descending(values: Floats, among: Mask) -> Indices:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-values[rows], kind="stable")]
