"""Find the pairs to accept in bulk from a score up, for the review page and for `accept`."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Self

import polars as pl

from tracemend.core.options import SIDES, Side
from tracemend.decisions.store import Decision
from tracemend.reviewing.relation import RelationReview
from tracemend.reviewing.state import IS_UNDECIDED, ReviewState

# By the kind of project: the most that a pair's chance of being a link is taken to be, and by how
# much scores were off on projects that the model had not seen. See docs/benchmarks.md.
_HIGHEST_CHANCE = {"history": 1.0, "documents": 0.85}
_CALIBRATION_ERROR = {"history": 0.06, "documents": 0.17}


@dataclass(frozen=True)
class BulkOffer:
    """The undecided pairs from a score up, the weakest first.

    A suspect link is never among them, as somebody has to look at it. Of a change, there is only
    the commit with the highest score.
    """

    state: ReviewState
    pairs: pl.DataFrame  # some of the state's

    @classmethod
    def from_rows(cls, state: ReviewState, side: Side, rows: pl.Series, min_score: float) -> Self:
        """Find the pairs of some artifacts of one side."""
        pairs = state.pairs.filter(
            IS_UNDECIDED,
            pl.col("score") >= min_score,
            pl.col(side).is_in(rows.implode()),
            state.may_suggest,
        ).sort("score", *SIDES)
        changes = state.indexes["target"].table["change"][pairs["target"]]
        return cls(state, pairs.filter(pl.struct("source", changes).is_last_distinct()))

    @property
    def ids(self) -> list[tuple[str, str]]:
        return self.state.to_ids(self.pairs).rows()

    @property
    def table(self) -> pl.DataFrame:
        """The `source`, `target`, `score`, `source_title` and `target_title` of each pair."""
        titles = {
            f"{side}_title": self.state.indexes[side].artifacts["title"][self.pairs[side]]
            for side in SIDES
        }
        return self.state.to_ids(self.pairs).with_columns(self.pairs["score"], **titles)

    def estimate_errors(self) -> tuple[int, int] | None:
        """Return the fewest and the most wrong pairs to expect, if the scores are probabilities."""
        guesses = self.state.guesses
        if not guesses.fitted.model.is_calibrated:
            return None
        kind = guesses.task.project.kind
        risks = 1 - self.pairs["score"].clip(upper_bound=_HIGHEST_CHANCE[kind])
        most = (risks + _CALIBRATION_ERROR[kind]).clip(upper_bound=1)
        return floor(risks.sum()), ceil(most.sum())


def accept_in_bulk(
    review: RelationReview, pairs: Sequence[tuple[str, str]], min_score: float, note: str = ""
) -> Sequence[Decision]:
    """Accept the pairs that a person was offered, but for those decided or waived since.

    `note` is added to the reason, which says that nobody looked at the pairs one by one.
    """
    reason = f"in bulk, at a score from {min_score:g}" + (f"; {note}" if note else "")
    offered = pl.DataFrame(pairs, dict.fromkeys(SIDES, pl.String), orient="row")
    recorder = review.recorder
    with recorder.store.lock():
        state = review.state()
        undecided = state.to_ids(state.pairs.filter(IS_UNDECIDED, state.may_suggest))
        still_open = offered.join(undecided, SIDES, "semi", maintain_order="left").rows()
        decisions = [recorder.decide_link("accept", *ids, reason=reason) for ids in still_open]
        return recorder.store.add(decisions)
