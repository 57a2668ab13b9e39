"""The latest decisions, laid over the latest guesses."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from tracemend.audit.trace import counts_for, with_coverage
from tracemend.core.options import SIDES, Per
from tracemend.decisions.established import DECISION_TEXT, Established, signed
from tracemend.linking.ranking import pairs_of
from tracemend.reviewing.guesses import Guesses, as_table
from tracemend.reviewing.shelf import Shelf

_STATUS = pl.col("status")

IS_OPEN = _STATUS.is_in(("suspect", "suggested", "candidate"))


@dataclass(frozen=True)
class State:
    """It never changes, so any thread may read it while the next one is being made."""

    shelves: dict[Per, Shelf]
    established: Established
    guesses: Guesses

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`source`, `target`, `score`, `note`, and `status` as in `link`'s rows or `rejected`."""
        return self.pairs_where(pl.lit(True))

    def pairs_where(self, wanted: pl.Expr) -> pl.DataFrame:
        """Some of `pairs`, chosen by their ends, without the cost of making them all."""
        is_claimed = pl.col("claimed") & ~self.is_waived
        guess = pl.when(is_claimed).then(pl.lit("suggested")).otherwise(pl.lit("candidate"))
        return (
            self.guesses.table.filter(wanted)
            .join(self._facts.filter(wanted), SIDES, "full", coalesce=True)
            .select(*SIDES, "score", "note", status=pl.coalesce(_STATUS, guess))
        )

    @cached_property
    def is_waived(self) -> pl.Expr:
        """Whether a waiver holds for either end of a pair."""
        return pl.any_horizontal(
            pl.col(side).is_in(self.waivers(side).filter(~pl.col("is_suspect"))["row"].implode())
            for side in SIDES
        )

    def waivers(self, side: Per) -> pl.DataFrame:
        own = self.established.waivers.filter(side=side)
        return own.with_columns(row=self.shelves[side].artifacts.indices(own["id"]))

    def artifacts(self, side: Per) -> pl.DataFrame:
        """A shelf's rows with what their pairs add up to. `state` names the most pressing part."""
        counts = {
            status: _STATUS.eq(status).sum()
            for status in ("suspect", "suggested", "declared", "accepted", "rejected")
        }
        score = pl.col("score").filter(IS_OPEN)
        summary = self.pairs.group_by(row=side).agg(
            **counts, best=score.max(), doubt=(score * (1 - score)).sum()
        )
        waivers = self.waivers(side).select("row", lapsed="is_suspect")
        is_waived = (~pl.col("lapsed") | pl.col("by_rule")).fill_null(False)
        is_linked = pl.col("links") > 0
        is_exempt = pl.col("exemption").is_not_null()
        state = (
            pl.when((pl.col("suspect") > 0) | pl.col("lapsed")).then(pl.lit("suspect"))
            .when(pl.col("suggested") > 0).then(pl.lit("suggested"))
            .when(is_linked & (pl.col("declared") > 0)).then(pl.lit("declared"))
            .when(is_linked).then(pl.lit("accepted"))
            .when(is_waived).then(pl.lit("waived"))
            .when(is_exempt).then(pl.lit("exempt"))
            .otherwise(pl.lit("unlinked"))
        )  # fmt: skip
        return (
            self.shelves[side]
            .table.join(summary, "row", "left")
            .join(waivers, "row", "left")
            .join(self._counting_links(side), "id", "left")
            .with_columns(pl.col(*counts, "links").fill_null(0))
            .with_columns(state=state, waived=is_waived)
        )

    def _counting_links(self, side: Per) -> pl.DataFrame:
        """For each `id`, the number of its `links` that `check` counts."""
        sources, targets = (self.shelves[end] for end in SIDES)
        links = self.established.links.join(sources.table.select(source="id"), "source", "semi")
        counts = counts_for(side, "commit" in targets.artifacts["kind"])
        return with_coverage(links, targets.reverts).filter(counts).group_by(id=side).len("links")

    @cached_property
    def _facts(self) -> pl.DataFrame:
        declared = pl.concat_str(pl.lit("declared"), "origin", separator=": ", ignore_nulls=True)
        links = self.established.links.select(
            *SIDES, "status", note=pl.coalesce(DECISION_TEXT, declared)
        )
        rejected = self.established.rejected.select(
            *SIDES, status=pl.lit("rejected"), note=signed("rejected")
        )
        facts = pl.concat([links, rejected])
        rows = as_table(pairs_of(facts, *(self.shelves[side].artifacts for side in SIDES)))
        return facts.with_columns(rows).filter(pl.col("source") >= 0)
