"""The state of a review: the latest decisions, laid over the model's latest guesses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
import polars as pl

from tracemend.audit.coverage import Coverage, counts_as_link, with_covers_column
from tracemend.audit.policy import Policy
from tracemend.audit.scope import IssueFilters, exemption_reasons
from tracemend.core.options import SIDES, LinkSettings, Side
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import KnownLinks
from tracemend.decisions.store import Decision, PairIds
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.pair_selection import iter_blocks
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import RankedLinks, RankedTargets, to_pairs
from tracemend.models.base import Model, Tunable
from tracemend.models.registry import ModelFactory
from tracemend.readers.project import LoadedInputs
from tracemend.reviewing.artifact_index import ArtifactIndex

TIME_FORMAT = "%Y-%m-%d %H:%M UTC"

_STATUS = pl.col("status")

# A guess has a note only if a link in another unit stands for it.
IS_UNDECIDED = _STATUS.is_in(("suggested", "candidate")) & pl.col("note").is_null()
IS_OPEN = IS_UNDECIDED | (_STATUS == "suspect")
_LIKE_UNLINKED = ["suggested", "exempt"]  # in a change, such commits share one line of the queue
_OUTDATED_NOTE = "; the requirement has changed in the range, and what it is linked to has not"
_COVERED_NOTES = {
    "file": "one of its functions is linked already",
    "function": "its file or class is linked already",
}


@dataclass(frozen=True)
class Guesses:
    """The model's scores from when it was last fitted."""

    task: LinkingTask
    fitted: FittedModel
    # `source` and `target` as rows of their sides, `score` and `is_suggested`. Unlike in `link`,
    # a decided pair keeps its score, which it needs again as soon as the decision is undone.
    table: pl.DataFrame

    @classmethod
    def from_task(cls, task: LinkingTask, make_model: ModelFactory, settings: LinkSettings) -> Self:
        project, linked = task.project, task.linked
        fitted = fit(project, make_model, linked, settings)
        in_range, tables = task.targets.in_range, []
        for block in iter_blocks(fitted.model, project, linked, in_range, settings):
            scores, is_suggested = fitted.score_block(block)
            table = _pairs_table(block.pairs)
            tables.append(table.with_columns(score=scores, is_suggested=is_suggested))
        return cls(task=task, fitted=fitted, table=pl.concat(tables))

    @property
    def learns_quickly(self) -> bool:
        """Whether to refit after a decision. A similarity cannot, and a deep model takes hours."""
        model = self.fitted.model
        return isinstance(model, Model) and not isinstance(model, Tunable)


@dataclass(frozen=True)
class ReviewState:
    """A relation at one time. It never changes, so any thread may read it."""

    indexes: dict[Side, ArtifactIndex]
    decisions: Sequence[Decision]
    known: KnownLinks
    guesses: Guesses
    outdated: Collection[tuple[str, str]]  # by a range; they are suspect until they are approved
    diagnosis: Diagnosis | None = None  # it comes later than the guesses

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`source`, `target`, `score`, `note`, and `status` as in `link`'s rows or `rejected`."""
        return self.pairs_where(pl.lit(True))

    def pairs_where(self, wanted: pl.Expr) -> pl.DataFrame:
        """Return some of `pairs`, chosen by their ends, without the cost of making them all."""
        is_suggested = pl.col("is_suggested") & self.may_suggest
        guess = pl.when(is_suggested).then(pl.lit("suggested")).otherwise(pl.lit("candidate"))
        return (
            self.guesses.table.filter(wanted)
            .join(self._rejected_with_others, SIDES, "anti")
            .join(self._known_pairs.filter(wanted), SIDES, "full", coalesce=True)
            .select(*SIDES, "score", "note", status=pl.coalesce(_STATUS, guess))
        )

    @cached_property
    def may_suggest(self) -> pl.Expr:
        """Whether neither end of a pair is waived and, in a range of documents, one has changed."""
        is_waived = pl.any_horizontal(
            pl.col(side).is_in(self._waived_rows(side).implode()) for side in SIDES
        )
        if not self.indexes["source"].has_range_status:
            return ~is_waived
        changed = {side: self.indexes[side].table.drop_nulls("range_status") for side in SIDES}
        has_changed = (pl.col(side).is_in(changed[side]["row"].implode()) for side in SIDES)
        return ~is_waived & pl.any_horizontal(has_changed)

    def _waived_rows(self, side: Side) -> pl.Series:
        """Return the rows whose waiver holds. That of a file or class covers its functions."""
        waivers = self.waivers(side).filter(~pl.col("is_suspect"))
        if side == "source":
            return waivers["row"]
        return pl.concat([waivers["row"], self._targets.covered_by(waivers["id"])])

    def waivers(self, side: Side) -> pl.DataFrame:
        waivers = self.known.waivers.filter(side=side)
        rows = self.indexes[side].artifacts.indices(waivers["id"])
        return waivers.with_columns(row=rows, note=_signature("waived"))

    @cached_property
    def named_pairs(self) -> set[PairIds]:
        """The pairs that decisions name. The rest of a change is only covered by them."""
        verdicts = {decision.ids: decision.verdict for decision in self.decisions}
        return {ids for ids, verdict in verdicts.items() if verdict != "withdraw"}

    def to_ids(self, pairs: pl.DataFrame) -> pl.DataFrame:
        """Return the `source` and `target` of some of `pairs` as ids."""
        return pl.DataFrame({side: self.indexes[side].table["id"][pairs[side]] for side in SIDES})

    def describe_decisions(self, source: str | None, target: str | None) -> list[str]:
        """Say who has decided what on a pair and its ends or, given one id, on that waiver.

        A write from the page repeats these sentences, and is refused if they no longer hold.
        """
        file = target and self._targets.loaded.functions.file_of(target)
        return [
            note if ids == (source, target) else f"{self._name_ends(ids)} is {note}"
            for ids in dict.fromkeys(product((source, None), (target, file, None)))
            if (note := self._notes.get(ids))
        ]

    def _name_ends(self, ids: PairIds) -> str:
        ends = zip(SIDES, ids, strict=True)
        return " · ".join(self.indexes[side].label(id) for side, id in ends if id)

    @cached_property
    def _notes(self) -> dict[PairIds, str]:
        """The signature of each decision that holds."""
        accepted = self.known.links.drop_nulls("by").select(*SIDES, note=_signature("accepted"))
        rejected = self.known.rejected.select(*SIDES, note=_signature("rejected"))
        waived = (self.waivers(side).select(pl.col("id").alias(side), "note") for side in SIDES)
        rows = pl.concat([accepted, rejected, *waived], how="diagonal").iter_rows()
        return {(source, target): note for source, target, note in rows}

    def artifacts(self, side: Side) -> pl.DataFrame:
        """Return a side's rows with their pairs counted, and the most urgent status as `state`.

        Of those that are not ranked, it has only the ones with a link or a decision. The commits
        of a change that one line of the queue can stand for are in one `group`.
        """
        return self._sources_table if side == "source" else self._targets_table

    @cached_property
    def _sources_table(self) -> pl.DataFrame:
        table = self._summarize("source")
        if self._targets.loaded.in_range is None:
            return table
        # A range of commits is about the sources that they are linked to, or may be.
        rows = self.indexes["target"].table.filter("in_range")["row"]
        pairs = self.pairs.filter(_STATUS != "candidate", pl.col("target").is_in(rows.implode()))
        return table.with_columns(in_range=pl.col("row").is_in(pairs["source"].implode()))

    @cached_property
    def _targets_table(self) -> pl.DataFrame:
        return self._summarize("target")

    def _summarize(self, side: Side) -> pl.DataFrame:
        counts = {
            status: _STATUS.eq(status).sum()
            for status in ("suspect", "suggested", "declared", "accepted", "rejected")
        }
        score = pl.col("score").filter(IS_OPEN)
        summary = self.pairs.group_by(row=side).agg(
            **counts, best=score.max(), uncertainty=(score * (1 - score)).sum()
        )
        waivers = self.waivers(side).select("row", lapsed="is_suspect")
        has_waiver = pl.col("row").is_in(self._waived_rows(side).implode())
        is_waived = (has_waiver | pl.col("by_rule")).fill_null(False)
        is_linked = pl.col("links") > 0
        has_lapsed = pl.col("lapsed") & ~is_linked  # with a link, it needs no waiver any more
        is_declared = (pl.col("declared") > 0) | pl.col("is_declared")
        is_exempt = pl.col("exemption").is_not_null()
        state = (
            pl.when((pl.col("suspect") > 0) | has_lapsed).then(pl.lit("suspect"))
            .when(pl.col("suggested") > 0).then(pl.lit("suggested"))
            .when(is_linked & is_declared).then(pl.lit("declared"))
            .when(is_linked).then(pl.lit("accepted"))
            .when(is_waived).then(pl.lit("waived"))
            .when(is_exempt).then(pl.lit("exempt"))
            .otherwise(pl.lit("unlinked"))
        )  # fmt: skip
        group = pl.col("row")
        if side == "target":
            group = group.min().over("change", pl.col("state").replace(_LIKE_UNLINKED, "unlinked"))
        return (
            self.indexes[side]
            .table.join(summary, "row", "left")
            .join(waivers, "row", "left")
            .filter(
                pl.col("is_ranked") | pl.any_horizontal(pl.col("declared", "lapsed").is_not_null())
            )
            .join(self._link_counts(side), "row", "left")
            .with_columns(pl.col(*counts, "links").fill_null(0))
            .with_columns(state=state, waived=is_waived)
            .with_columns(group=group)
        )

    def _link_counts(self, side: Side) -> pl.DataFrame:
        """Return for each `row` the number of its `links` that `check` counts.

        A ranked target has the links of its file, its class and its functions too.
        """
        sources, targets = (self.indexes[end] for end in SIDES)
        links = self.known.links.join(sources.table.select(source="id"), "source", "semi")
        counts = counts_as_link(side, "commit" in targets.artifacts["kind"])
        links = with_covers_column(links, targets.reverts).filter(counts).select(*SIDES, "status")
        rows = links.with_columns(row=pl.Series(self.indexes[side].artifacts.indices(links[side])))
        if side == "target":
            rows = pl.concat([rows, self._targets.overlaps(links).drop("extent")])
        return rows.group_by("row").agg(
            links=pl.col("source" if side == "target" else "target").n_unique(),
            is_declared=(_STATUS == "declared").any(),
        )

    @property
    def _targets(self) -> RankedTargets:
        return self.guesses.task.targets

    @cached_property
    def _links(self) -> RankedLinks:
        return RankedLinks.from_known(self.known, self.guesses.task.sources, self._targets)

    @cached_property
    def _rejected_with_others(self) -> pl.DataFrame:
        """The pairs that are left out, since their function's file or class was rejected."""
        return _pairs_table(self._links.rejected).join(self._known_pairs, SIDES, "anti")

    @cached_property
    def _known_pairs(self) -> pl.DataFrame:
        declared = pl.concat_str(pl.lit("declared"), "origin", separator=": ", ignore_nulls=True)
        links = self._links.table.select(
            *SIDES, "status", note=pl.coalesce(_signature("accepted"), declared)
        )
        links = links.update(self._find_unapproved(links), on=SIDES)
        rejected = self.known.rejected.select(
            *SIDES, status=pl.lit("rejected"), note=_signature("rejected")
        )
        pairs = pl.concat([links, rejected])
        rows = _pairs_table(to_pairs(pairs, *(self.indexes[side].artifacts for side in SIDES)))
        covered = _pairs_table(self._links.covered).with_columns(
            status=pl.lit("candidate"), note=pl.lit(_COVERED_NOTES[self._targets.unit])
        )
        known = pl.concat([pairs.with_columns(rows).filter(pl.col("source") >= 0), covered])
        return known.unique(SIDES, keep="first")

    def _find_unapproved(self, links: pl.DataFrame) -> pl.DataFrame:
        """Return the declared links that are still outdated, as suspect ones.

        To approve the link of a file is to approve those of its functions.
        """
        approved = links.filter(status="accepted").select("source", file="target")
        outdated = pl.DataFrame(list(self.outdated), dict.fromkeys(SIDES, pl.String), orient="row")
        return (
            outdated.with_columns(file=self._targets.loaded.functions.files_of(outdated["target"]))
            .join(links.filter(status="declared"), SIDES)
            .join(approved, ["source", "file"], "anti")
            .select(*SIDES, status=pl.lit("suspect"), note=pl.col("note") + _OUTDATED_NOTE)
        )


def find_exemptions(
    loaded: LoadedInputs, known: KnownLinks, policy: Policy
) -> dict[Side, pl.DataFrame]:
    """List the artifacts of which `check` asks no link, so that the page asks for none either.

    Each has `id`, `exemption` (the reason), `by_rule`, and whether it is exempt `even_if_linked`.
    Links and waivers are ignored, so that no decision can outdate the answer.
    """
    coverage = Coverage(
        loaded=replace(loaded, in_range=None),
        known=replace(known, links=known.links.clear(), waivers=known.waivers.clear()),
        filters=IssueFilters(),
        rules=policy.rules,
        required_where=policy.condition_for(loaded.relation),
    )
    sources = coverage.artifacts("source")
    is_unfixed = exemption_reasons(sources, coverage.targets_are_commits).is_not_null()
    unfixed = sources["id"].filter(is_unfixed)
    return {
        side: coverage.states(side)
        .filter(pl.col("state") != "orphan")
        .select(
            "id",
            exemption="note",
            by_rule=pl.col("state") == "waived",
            even_if_linked=pl.col("id").is_in(unfixed.implode()) & (side == "source"),
        )
        for side in SIDES
    }


def order_ends(side: Side, identifier: str, partner: str | None) -> PairIds:
    """Put the id of an artifact on this side and that of its partner in the order of a link."""
    return (identifier, partner) if side == "source" else (partner, identifier)


def _signature(verb: str) -> pl.Expr:
    """Say who decided, when and why. It is null if nobody did."""
    signature = pl.format(verb + " by {} on {}", "by", pl.col("at").dt.strftime(TIME_FORMAT))
    return pl.concat_str(signature, "reason", separator=": ", ignore_nulls=True).replace("", None)


def _pairs_table(pairs: Pairs) -> pl.DataFrame:
    return pl.DataFrame(
        {"source": pairs.sources.astype(np.int64), "target": pairs.targets.astype(np.int64)}
    )
