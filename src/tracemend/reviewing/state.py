"""The state of a review: the latest decisions, laid over the model's latest guesses."""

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
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import RankedLinks, RankedTargets, to_pairs
from tracemend.models.base import Model, Tunable
from tracemend.models.registry import ModelFactory
from tracemend.output.terminal import short_id
from tracemend.readers.project import LoadedInputs

_MAX_TITLE_LENGTH = 300
_PROSE_FILE = r"(?i)\.(md|markdown|rst|txt|adoc|docx?)$|(^|/)[^.]*$"
_IS_FUNCTION = pl.col("file").is_not_null()
# A function is labelled with its name, since a list would cut that off the end of its id.
_FUNCTION_PATH = pl.when(_IS_FUNCTION).then(pl.col("paths").list.first())
# A file's or function's title is only its label again.
_TITLE = pl.when(
    ~_IS_FUNCTION & ~(is_whole_file() & pl.col("id").str.contains(pl.col("title"), literal=True))
).then("title")
_IS_CODE = _IS_FUNCTION | (
    is_whole_file() & (pl.col("kind") == "document") & ~pl.col("id").str.contains(_PROSE_FILE)
)

_STATUS = pl.col("status")

# A guess has a note only if a link in another unit stands for it.
IS_UNDECIDED = _STATUS.is_in(("suggested", "candidate")) & pl.col("note").is_null()
IS_OPEN = IS_UNDECIDED | (_STATUS == "suspect")
_COVERED_NOTES = {
    "file": "one of its functions is linked already",
    "function": "its file or class is linked already",
}


class ArtifactIndex:
    """One side's artifacts, as the page lists and searches them.

    The first rows are the model's. Any after them are files, classes and functions that are not
    ranked, and that a person may link all the same.
    """

    def __init__(
        self,
        artifacts: Artifacts,
        side: Side,
        level: str | None,
        exemptions: pl.DataFrame,
        in_range: Mask | None = None,
        ranked: int | None = None,
    ) -> None:
        self.artifacts, self.side = artifacts, side
        self.ranked = len(artifacts) if ranked is None else ranked  # how many rows are the model's
        kind = artifacts["kind"][0]
        self.name = level or f"{side if kind == 'document' else kind}s"
        self._rows = {identifier: row for row, identifier in enumerate(artifacts["id"])}
        short = pl.Series([short_id(identifier) for identifier in artifacts["id"]])
        short = short.str.strip_prefix(f"{level}:") if level else short
        first_line = pl.when(~_IS_CODE).then(pl.col("body").str.extract(r"(\S.*)"))
        self.table = artifacts.table.select(
            "id",
            heading=_TITLE,
            title=pl.coalesce(_FUNCTION_PATH, _TITLE, first_line).str.head(_MAX_TITLE_LENGTH),
            is_code=_IS_CODE,
            is_ranked=pl.int_range(pl.len()) < self.ranked,
            is_merge=(pl.col("parents").list.len() > 1).fill_null(False),
            label=pl.when(_IS_FUNCTION).then("title").otherwise(short),
            row=np.arange(len(artifacts)),
            position=pl.arg_sort_by(
                -pl.coalesce("committed", "created").dt.epoch(), natural_sort_key("id")
            ).arg_sort(),
            in_range=True if in_range is None else in_range,
        ).join(exemptions, "id", "left", maintain_order="left")

    @classmethod
    def from_targets(
        cls, targets: RankedTargets, level: str | None, exemptions: pl.DataFrame
    ) -> Self:
        """List the ranked targets, and then all else at which a link may end."""
        files, functions = targets.loaded.targets, targets.loaded.functions
        ranked = targets.artifacts.table
        listed = functions.in_files(files["id"]).join(ranked, "id", "anti")
        others = [files.table.join(ranked, "id", "anti"), functions.artifacts(listed["id"]).table]
        artifacts = Artifacts(pl.concat([ranked, *others]))
        in_range = targets.is_in_range(artifacts)
        return cls(artifacts, "target", level, exemptions, in_range, ranked.height)

    @cached_property
    def reverts(self) -> pl.DataFrame:
        return find_reverted(self.artifacts)

    def row(self, identifier: str) -> int:
        if identifier not in self._rows:
            raise InputError(f"{quoted(identifier)} is not among the {self.name}; reload the page")
        return self._rows[identifier]

    def match_scores(self, search: str) -> pl.Series:
        """Score how well each artifact fits the words of a search.

        The score is 4 if a file's or function's own name has them all, 3 if its id does, 2 if that
        needs the title too, 1 if it needs the text, paths or author, and otherwise 0.
        """
        words = [f"(?i){pl.escape_regex(word[:_MAX_TITLE_LENGTH])}" for word in search.split()]
        if not words:
            return pl.repeat(1, len(self.artifacts), eager=True)
        file_name = pl.when(is_whole_file()).then(pl.col("id").str.extract("([^/]*)$"))
        fields = [pl.when(_IS_FUNCTION).then("title").otherwise(file_name).fill_null("")]
        fields += [pl.col(name) for name in ("id", "title", "body", "author")]
        fields.append(pl.col("paths").list.join(" "))

        def within(count: int) -> pl.Expr:
            return pl.all_horizontal(
                pl.any_horizontal(field.str.contains(word) for field in fields[:count])
                for word in words
            )

        return self.artifacts.table.select(
            pl.sum_horizontal(within(1), within(2), within(3), within(len(fields)))
        ).to_series()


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
    known: KnownLinks
    guesses: Guesses

    @cached_property
    def pairs(self) -> pl.DataFrame:
        """`source`, `target`, `score`, `note`, and `status` as in `link`'s rows or `rejected`."""
        return self.pairs_where(pl.lit(True))

    def pairs_where(self, wanted: pl.Expr) -> pl.DataFrame:
        """Return some of `pairs`, chosen by their ends, without the cost of making them all."""
        is_suggested = pl.col("is_suggested") & ~self.is_waived
        guess = pl.when(is_suggested).then(pl.lit("suggested")).otherwise(pl.lit("candidate"))
        return (
            self.guesses.table.filter(wanted)
            .join(self._rejected_with_others, SIDES, "anti")
            .join(self._known_pairs.filter(wanted), SIDES, "full", coalesce=True)
            .select(*SIDES, "score", "note", status=pl.coalesce(_STATUS, guess))
        )

    @cached_property
    def is_waived(self) -> pl.Expr:
        """Whether a waiver holds for either end of a pair."""
        return pl.any_horizontal(
            pl.col(side).is_in(self._waived_rows(side).implode()) for side in SIDES
        )

    def _waived_rows(self, side: Side) -> pl.Series:
        """Return the rows whose waiver holds. That of a file or class covers its functions."""
        waivers = self.waivers(side).filter(~pl.col("is_suspect"))
        if side == "source":
            return waivers["row"]
        return pl.concat([waivers["row"], self._targets.covered_by(waivers["id"])])

    def waivers(self, side: Side) -> pl.DataFrame:
        waivers = self.known.waivers.filter(side=side)
        return waivers.with_columns(row=self.indexes[side].artifacts.indices(waivers["id"]))

    def artifacts(self, side: Side) -> pl.DataFrame:
        """Return a side's rows with their pairs counted, and the most urgent status as `state`.

        Of those that are not ranked, it has only the ones with a link or a decision.
        """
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
        is_declared = (pl.col("declared") > 0) | pl.col("is_declared")
        is_exempt = pl.col("exemption").is_not_null()
        state = (
            pl.when((pl.col("suspect") > 0) | pl.col("lapsed")).then(pl.lit("suspect"))
            .when(pl.col("suggested") > 0).then(pl.lit("suggested"))
            .when(is_linked & is_declared).then(pl.lit("declared"))
            .when(is_linked).then(pl.lit("accepted"))
            .when(is_waived).then(pl.lit("waived"))
            .when(is_exempt).then(pl.lit("exempt"))
            .otherwise(pl.lit("unlinked"))
        )  # fmt: skip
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
            *SIDES, "status", note=pl.coalesce(DECISION_TEXT, declared)
        )
        rejected = self.known.rejected.select(
            *SIDES, status=pl.lit("rejected"), note=signature_with_reason("rejected")
        )
        pairs = pl.concat([links, rejected])
        rows = _pairs_table(to_pairs(pairs, *(self.indexes[side].artifacts for side in SIDES)))
        covered = _pairs_table(self._links.covered).with_columns(
            status=pl.lit("candidate"), note=pl.lit(_COVERED_NOTES[self._targets.unit])
        )
        known = pl.concat([pairs.with_columns(rows).filter(pl.col("source") >= 0), covered])
        return known.unique(SIDES, keep="first")


def find_exemptions(
    loaded: LoadedInputs, known: KnownLinks, rules: Sequence[WaiverRule]
) -> dict[Side, pl.DataFrame]:
    """List the artifacts of which `check` asks no link, so that the page asks for none either.

    Each has `id`, `exemption` (the reason) and `by_rule`. Links and waivers are ignored, so that no
    decision can outdate the answer.
    """
    undecided = replace(known, links=known.links.clear(), waivers=known.waivers.clear())
    whole = replace(loaded, in_range=None)
    coverage = Coverage(loaded=whole, known=undecided, filters=IssueFilters(), rules=rules)
    return {
        side: coverage.states(side)
        .filter(pl.col("state") != "orphan")
        .select("id", exemption="note", by_rule=pl.col("state") == "waived")
        for side in SIDES
    }


def _pairs_table(pairs: Pairs) -> pl.DataFrame:
    return pl.DataFrame(
        {"source": pairs.sources.astype(np.int64), "target": pairs.targets.astype(np.int64)}
    )
