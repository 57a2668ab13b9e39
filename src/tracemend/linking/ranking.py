"""Turn scored pairs into the rows of `link`: each with a status, a rank and its reasons."""

from collections.abc import Iterator

import polars as pl

from tracemend.core.artifacts import TRUSTED_STATUSES, Artifacts
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.decisions.known_links import DECISION_TEXT, KnownLinks
from tracemend.linking.fit import FittedModel
from tracemend.linking.pair_selection import PairBlock
from tracemend.readers.project import LoadedInputs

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
    }
)


def to_pairs(links: pl.DataFrame, sources: Artifacts, targets: Artifacts) -> Pairs:
    """Convert the ids in the `source` and `target` columns to row numbers."""
    return Pairs(sources.indices(links["source"]), targets.indices(links["target"]))


class Ranker:
    """Makes the rows of `link` from blocks of pairs."""

    def __init__(
        self,
        loaded: LoadedInputs,
        sources: Artifacts,
        known: KnownLinks,
        fitted: FittedModel,
        settings: LinkSettings,
    ) -> None:
        self.sources, self.targets, self.relation_name = (
            sources,
            loaded.targets,
            loaded.relation_name,
        )
        self.links, self.fitted, self.settings = known.links, fitted, settings
        self._linked = to_pairs(self.links, sources, self.targets)
        self._rejected = to_pairs(known.rejected, sources, self.targets)
        self._waived = [
            artifacts["id"].is_in(known.waived_ids(side).implode()).to_numpy()
            for side, artifacts in (("source", sources), ("target", self.targets))
        ]

    def rank(self, block: PairBlock) -> Iterator[pl.DataFrame]:
        """Score and rank a block, and keep each group's top rows, its links and suggestions."""
        per, top = self.settings.per, self.settings.top
        block = block[~block.pairs.is_in(self._rejected)]
        pairs = block.pairs
        link = pl.Series(pairs.positions_in(self._linked)).replace(-1, None)
        scores, is_suggested = self.fitted.score_block(block, DECIMALS)
        is_waived = self._waived[0][pairs.sources] | self._waived[1][pairs.targets]
        suggested = pl.Series(is_suggested & ~is_waived)
        guess = pl.when(suggested).then(pl.lit("suggested")).otherwise(pl.lit("candidate"))
        status = pl.coalesce(self.links["status"].gather(link), guess)
        rows = pl.DataFrame({"source": pairs.sources, "target": pairs.targets, "link": link})
        rows = rows.with_columns(
            status=status,
            score=pl.when(status.is_in(TRUSTED_STATUSES)).then(1.0).otherwise(pl.Series(scores)),
        )
        # Artifacts are ordered by id, so their indices break ties by id.
        other = "target" if per == "source" else "source"
        rows = rows.sort(per, -pl.col("score"), other)
        rank = pl.int_range(1, pl.len() + 1).over(per)
        if top != "all":
            rows = rows.filter((rank <= top) | (pl.col("status") != "candidate"))
        return map(self._add_details, rows.with_columns(rank=rank).iter_slices(_ROWS_AT_ONCE))

    def _add_details(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Replace row numbers by ids, and add titles, origins and reasons."""
        pairs = Pairs(rows["source"].to_numpy(), rows["target"].to_numpy())
        reasons = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if len(suggested := (rows["status"] == "suggested").arg_true()):
            reasons.scatter(suggested, self.fitted.model.explain(pairs[suggested.to_numpy()]))
        if not self.fitted.model.is_calibrated:
            reasons = pl.select(
                pl.when(rows["link"].is_null()).then(
                    pl.concat_str(
                        reasons,
                        pl.lit("uncalibrated similarity"),
                        separator="; ",
                        ignore_nulls=True,
                    )
                )
            ).to_series()
        links = self.links.select(pl.all().gather(rows["link"]))
        return rows.with_columns(
            links["origin"],
            relation=pl.coalesce(links["relation"], pl.lit(self.relation_name, pl.String)),
            source=self.sources["id"].gather(pairs.sources),
            target=self.targets["id"].gather(pairs.targets),
            source_title=self.sources["title"].gather(pairs.sources),
            target_title=self.targets["title"].gather(pairs.targets),
            reasons=pl.coalesce(links.select(DECISION_TEXT).to_series(), reasons),
        ).select(LINK_SCHEMA.names())
