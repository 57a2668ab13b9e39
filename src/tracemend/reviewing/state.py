"""The latest decisions, laid over the latest guesses."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from tracemend.audit.coverage import Coverage, counts_as_link, natural_sort_key, with_covers_column
from tracemend.audit.policy import WaiverRule
from tracemend.audit.scope import IssueFilters, find_reverted
from tracemend.core.arrays import Mask
from tracemend.core.artifacts import Artifacts, is_whole_file
from tracemend.core.errors import InputError, quoted
from tracemend.core.options import SIDES, LinkSettings, Side
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import DECISION_TEXT, KnownLinks, signature_with_reason
from tracemend.linking.fit import FittedModel, fit
from tracemend.linking.pair_selection import iter_blocks
from tracemend.linking.pipeline import LinkingTask
from tracemend.linking.ranking import to_pairs
from tracemend.models.base import Model, Tunable
from tracemend.models.registry import ModelFactory
from tracemend.output.terminal import short_id
from tracemend.readers.project import LoadedInputs

# MERGED:
# One side's artifacts, as the page lists and finds them.

_MAX_TITLE_LENGTH = 300
_PROSE_FILE = r"(?i)\.(md|markdown|rst|txt|adoc|docx?)$|(^|/)[^.]*$"
# A file's title is only its name again.
_TITLE = pl.when(
    ~(is_whole_file() & pl.col("id").str.contains(pl.col("title"), literal=True))
).then("title")
_IS_CODE = (
    is_whole_file() & (pl.col("kind") == "document") & ~pl.col("id").str.contains(_PROSE_FILE)
)


class ArtifactIndex:
    def __init__(
        self,
        artifacts: Artifacts,
        side: Side,
        level: str | None,
        exemptions: pl.DataFrame,
        reported: Mask | None = None,
    ) -> None:
        self.artifacts, self.side = artifacts, side
        kind = artifacts["kind"][0]
        self.name = level or f"{side if kind == 'document' else kind}s"
        self._rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        short = pl.Series([short_id(identifier) for identifier in artifacts["id"]])
        opening = pl.when(~_IS_CODE).then(pl.col("body").str.extract(r"(\S.*)"))
        self.table = artifacts.table.select(
            "id",
            heading=_TITLE,
            title=pl.coalesce(_TITLE, opening).str.head(_MAX_TITLE_LENGTH),
            is_code=_IS_CODE,
            is_merge=(pl.col("parents").list.len() > 1).fill_null(False),
            label=short.str.strip_prefix(f"{level}:") if level else short,
            row=np.arange(len(artifacts)),
            place=pl.arg_sort_by(
                -pl.coalesce("committed", "created").dt.epoch(), natural_sort_key("id")
            ).arg_sort(),
            reported=True if reported is None else reported,
        ).join(exemptions, "id", "left", maintain_order="left")

    @cached_property
    def reverts(self) -> pl.DataFrame:
        return find_reverted(self.artifacts)

    def row(self, identifier: str) -> int:
        if identifier not in self._rows:
            raise InputError(f"{quoted(identifier)} is not among the {self.name}; reload the page")
        return self._rows[identifier]

    def match_scores(self, search: str) -> pl.Series:
        """For each artifact: 3 if its id has all the words, 2 if it takes the title, 1 if it takes
        the text, paths or author, and otherwise 0."""
        words = [f"(?i){pl.escape_regex(word[:_MAX_TITLE_LENGTH])}" for word in search.split()]
        if not words:
            return pl.repeat(1, len(self.artifacts), eager=True)
        fields = [pl.col(name) for name in ("id", "title", "body", "author")]
        fields.append(pl.col("paths").list.join(" "))

        def within(count: int) -> pl.Expr:
            return pl.all_horizontal(
                pl.any_horizontal(field.str.contains(word) for field in fields[:count])
                for word in words
            )

        return self.artifacts.table.select(
            pl.sum_horizontal(within(1), within(2), within(len(fields)))
        ).to_series()


# MERGED:
# What the model thought when it was last fitted.


@dataclass(frozen=True)
class Guesses:
    task: LinkingTask
    fitted: FittedModel
    # `source` and `target` as rows of their sides, `score` and `claimed`. Unlike in `link`'s rows,
    # a decided pair keeps its score, which it needs again as soon as the decision is undone.
    table: pl.DataFrame

    @classmethod
    def from_task(cls, problem: LinkingTask, bind: ModelFactory, settings: LinkSettings) -> Self:
        project, linked = problem.project, problem.linked
        fitted = fit(project, bind, linked, settings)
        blocks = iter_blocks(
            fitted.model, project, linked, problem.loaded.in_range_mask(), settings
        )
        tables = []
        for block in blocks:
            scores = fitted.score(block.pairs).astype(float)
            claimed = block.suggestible & fitted.model.predict(block.pairs, scores)
            tables.append(_pairs_table(block.pairs).with_columns(score=scores, claimed=claimed))
        return cls(problem, fitted, pl.concat(tables))

    @property
    def learns_quickly(self) -> bool:
        """A similarity learns nothing from a decision, and a deep model takes hours over it."""
        model = self.fitted.model
        return isinstance(model, Model) and not isinstance(model, Tunable)


def _pairs_table(pairs: Pairs) -> pl.DataFrame:
    return pl.DataFrame(
        {"source": pairs.sources.astype(np.int64), "target": pairs.targets.astype(np.int64)}
    )


# MERGED:
# The latest decisions, laid over the latest guesses.

_STATUS = pl.col("status")

IS_OPEN = _STATUS.is_in(("suspect", "suggested", "candidate"))


@dataclass(frozen=True)
class ReviewState:
    """It never changes, so any thread may read it while the next one is being made."""

    indexes: dict[Side, ArtifactIndex]
    known: KnownLinks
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
            .join(self._known_pairs.filter(wanted), SIDES, "full", coalesce=True)
            .select(*SIDES, "score", "note", status=pl.coalesce(_STATUS, guess))
        )

    @cached_property
    def is_waived(self) -> pl.Expr:
        """Whether a waiver holds for either end of a pair."""
        return pl.any_horizontal(
            pl.col(side).is_in(self.waivers(side).filter(~pl.col("is_suspect"))["row"].implode())
            for side in SIDES
        )

    def waivers(self, side: Side) -> pl.DataFrame:
        own = self.known.waivers.filter(side=side)
        return own.with_columns(row=self.indexes[side].artifacts.indices(own["id"]))

    def artifacts(self, side: Side) -> pl.DataFrame:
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
            self.indexes[side]
            .table.join(summary, "row", "left")
            .join(waivers, "row", "left")
            .join(self._link_counts(side), "id", "left")
            .with_columns(pl.col(*counts, "links").fill_null(0))
            .with_columns(state=state, waived=is_waived)
        )

    def _link_counts(self, side: Side) -> pl.DataFrame:
        """For each `id`, the number of its `links` that `check` counts."""
        sources, targets = (self.indexes[end] for end in SIDES)
        links = self.known.links.join(sources.table.select(source="id"), "source", "semi")
        counts = counts_as_link(side, "commit" in targets.artifacts["kind"])
        return (
            with_covers_column(links, targets.reverts).filter(counts).group_by(id=side).len("links")
        )

    @cached_property
    def _known_pairs(self) -> pl.DataFrame:
        declared = pl.concat_str(pl.lit("declared"), "origin", separator=": ", ignore_nulls=True)
        links = self.known.links.select(*SIDES, "status", note=pl.coalesce(DECISION_TEXT, declared))
        rejected = self.known.rejected.select(
            *SIDES, status=pl.lit("rejected"), note=signature_with_reason("rejected")
        )
        facts = pl.concat([links, rejected])
        rows = _pairs_table(to_pairs(facts, *(self.indexes[side].artifacts for side in SIDES)))
        return facts.with_columns(rows).filter(pl.col("source") >= 0)


# MERGED:
# What `check` asks no link of, so that the page asks for none either.


def find_exemptions(
    reading: LoadedInputs, established: KnownLinks, rules: Sequence[WaiverRule]
) -> dict[Side, pl.DataFrame]:
    """`id`, `exemption` (why no link is needed), and whether that is `by_rule`, for each side.

    Links and waivers are set aside, so that no decision can outdate the answer.
    """
    undecided = replace(
        established, links=established.links.clear(), waivers=established.waivers.clear()
    )
    trace = Coverage(replace(reading, in_range=None), undecided, IssueFilters(), rules)
    return {
        side: trace.states(side)
        .filter(pl.col("state") != "orphan")
        .select("id", exemption="note", by_rule=pl.col("state") == "waived")
        for side in SIDES
    }
