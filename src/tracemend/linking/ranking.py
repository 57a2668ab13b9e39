"""Turn scored pairs into the rows of `link`: each with a status, a rank and its reasons."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Mask
from tracemend.core.artifacts import TRUSTED_STATUSES, Artifacts, display_title
from tracemend.core.options import OTHER_SIDE, LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import DECISION_TEXT
from tracemend.linking.best_function import describe_best_functions
from tracemend.linking.fit import FittedModel
from tracemend.linking.pair_selection import PairBlock
from tracemend.linking.task import LinkingTask
from tracemend.linking.units import to_pairs

DECIMALS = 6

_ROWS_AT_ONCE = 100_000  # titles and reasons make a row ten times as large

LINK_SCHEMA = pl.Schema(
    {
        "source": pl.String(),
        "target": pl.String(),
        "rank": pl.Int64(),
        "score": pl.Float64(),
        "status": pl.String(),
        "relation": pl.String(),
        "origin": pl.String(),
        "source_title": pl.String(),
        "target_title": pl.String(),
        "reasons": pl.String(),
        "target_lines": pl.String(),
        "change": pl.String(),
    }
)


class Ranker:
    """Makes the rows of `link` from blocks of pairs.

    Beside the ranked targets, rows show the ends of links in another unit. Here a `target` is a row
    of `_shown`, which has both.
    """

    def __init__(self, task: LinkingTask, fitted: FittedModel, settings: LinkSettings) -> None:
        self._task, self._fitted, self._settings = task, fitted, settings
        sources, ranked, known = task.sources, task.targets.artifacts, task.known
        self._source_names = sources.table.select("id", display_title())
        self._links = task.links.table
        others = known.targets.table.join(self._links.select(id="target"), "id", "semi")
        others = others.join(ranked.table, "id", "anti")
        columns = ("id", "title", "file", "first_line", "last_line")
        self._shown = Artifacts(pl.concat([ranked.table[columns], others[columns]]).sort("id"))
        self._changes = pl.repeat(None, len(self._shown), dtype=pl.String, eager=True)
        if task.project.kind == "history":
            changes = task.project.changes
            ids = ranked["id"].gather(changes.heads[changes.numbers])
            self._changes.scatter(self._shown.indices(ranked["id"]), ids)
        self._to_shown = self._shown.indices(ranked["id"])
        self._to_ranked = ranked.indices(self._shown["id"])
        self._linked = to_pairs(self._links, sources, self._shown)
        self._hidden = task.links.rejected
        if task.targets.unit == "file":  # under `function`, a person may want to narrow a link
            self._hidden |= task.links.covered
        self._waived_sources = sources.indices(known.waived_ids("source"))
        self._waived_targets = task.targets.covered_by(known.waived_ids("target")).to_numpy()

    def rank(self, blocks: Iterable[PairBlock]) -> Iterator[pl.DataFrame]:
        """Score and rank the blocks, and keep each group's top rows, its links and suggestions."""
        group, waiting = pl.col(self._settings.per), self._score_other_links()
        for block in blocks:
            if (rows := self._score(block)).height:
                is_due = group <= rows[self._settings.per].max()
                yield from self._rank_rows(pl.concat([rows, waiting.filter(is_due)]))
                waiting = waiting.remove(is_due)
        yield from self._rank_rows(waiting)

    def _score(self, block: PairBlock) -> pl.DataFrame:
        block = block[~block.pairs.is_in(self._hidden)]
        pairs = block.pairs
        scores, is_suggested = self._fitted.score_block(block, DECIMALS)
        is_suggested &= ~(
            pairs.has_source_in(self._waived_sources)
            | np.isin(pairs.targets, self._waived_targets)
            | pairs.is_in(self._task.links.covered)
        )
        shown = Pairs(pairs.sources, self._to_shown[pairs.targets])
        return self._to_rows(shown, scores, is_suggested)

    def _score_other_links(self) -> pl.DataFrame:
        """Return the rows of the links whose target is not ranked.

        A suspect one gets the best score among the ranked targets that it overlaps.
        """
        targets, linked = self._task.targets, self._linked
        is_wanted = (self._to_ranked < 0) & targets.is_in_range(self._shown)
        links = self._links.with_row_index("link").filter(is_wanted[linked.targets])
        scores = np.zeros(len(linked))
        if (parts := targets.overlaps(links.filter(status="suspect"))).height:
            suspects = parts["link"].to_numpy()
            pairs = Pairs(linked.sources[suspects], parts["row"].to_numpy())
            block = PairBlock(pairs, np.zeros(len(pairs), bool))
            np.maximum.at(scores, suspects, self._fitted.score_block(block, DECIMALS)[0])
        rows = links["link"].to_numpy()
        return self._to_rows(linked[rows], scores[rows], np.zeros(len(rows), bool))

    def _to_rows(self, pairs: Pairs, scores: Floats, is_suggested: Mask) -> pl.DataFrame:
        link = pl.Series(pairs.positions_in(self._linked)).replace(-1, None)
        suggested = pl.Series(is_suggested)
        guess = pl.when(suggested).then(pl.lit("suggested")).otherwise(pl.lit("candidate"))
        status = pl.coalesce(self._links["status"].gather(link), guess)
        rows = pl.DataFrame({"source": pairs.sources, "target": pairs.targets, "link": link})
        return rows.cast(pl.Int64).with_columns(
            status=status,
            score=pl.when(status.is_in(TRUSTED_STATUSES)).then(1.0).otherwise(pl.Series(scores)),
        )

    def _rank_rows(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        per, top = self._settings.per, self._settings.top
        # Artifacts are ordered by id, so their indices break ties by id.
        rows = rows.sort(per, -pl.col("score"), OTHER_SIDE[per])
        rank = pl.int_range(1, pl.len() + 1).over(per)
        if top != "all":
            rows = rows.filter((self._find_places(rows) < top) | (pl.col("status") != "candidate"))
        return map(self._add_details, rows.with_columns(rank=rank).iter_slices(_ROWS_AT_ONCE))

    def _find_places(self, rows: pl.DataFrame) -> pl.Expr:
        """Number each group's sorted rows for `--top`. One change must not crowd out the others."""
        per = self._settings.per
        if per == "target" or not self._changes.drop_nulls().is_duplicated().any():
            return pl.int_range(pl.len()).over(per)
        change = pl.lit(self._changes.gather(rows["target"]))
        is_spare = ~pl.struct(per, change).is_first_distinct() & (pl.col("status") == "candidate")
        return pl.int_range(pl.len()).over(per, order_by=is_spare)

    def _add_details(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace row numbers by ids, and add titles, origins and reasons."""
        sources = self._source_names[rows["source"]]
        targets = self._shown.table[rows["target"]]
        reasons = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if len(suggested := (rows["status"] == "suggested").arg_true()):
            pairs = Pairs(rows["source"].to_numpy(), self._to_ranked[rows["target"]])
            found = explain_pairs(self._task, self._fitted, pairs[suggested.to_numpy()])
            reasons.scatter(suggested, found)
        if not self._fitted.model.is_calibrated:
            noted = _join_reasons(reasons, pl.lit("uncalibrated similarity"))
            reasons = pl.select(pl.when(rows["link"].is_null()).then(noted)).to_series()
        links = self._links.select(pl.all().gather(rows["link"]))
        relation = pl.lit(self._task.loaded.relation_name, pl.String)
        return rows.with_columns(
            links["origin"],
            relation=pl.coalesce(links["relation"], relation),
            source=sources["id"],
            target=targets["id"],
            change=self._changes.gather(rows["target"]),
            source_title=sources["title"],
            target_title=targets["title"],
            reasons=pl.coalesce(links.select(DECISION_TEXT).to_series(), reasons),
            target_lines=targets.select(pl.format("{}-{}", "first_line", "last_line")).to_series(),
        ).select(LINK_SCHEMA.names())


def explain_pairs(task: LinkingTask, fitted: FittedModel, pairs: Pairs) -> pl.Series:
    """Return the model's reasons for each pair and, for a file, its best function."""
    reasons = pl.Series(fitted.model.explain(pairs), dtype=pl.String)
    best = describe_best_functions(task, pairs)
    return pl.select(_join_reasons(reasons.replace("", None), best)).to_series()


def _join_reasons(*reasons: pl.Series | pl.Expr) -> pl.Expr:
    return pl.concat_str(reasons, separator="; ", ignore_nulls=True)
