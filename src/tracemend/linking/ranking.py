"""From scores to rows: decide, rank and cut."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.linking.adaptation import Fitted
from tracemend.linking.pairings import Block

DECIMALS = 6

COLUMNS = pl.Schema(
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


def pairs_of(links: pl.DataFrame, sources: Artifacts, targets: Artifacts) -> Pairs:
    return Pairs(sources.indices(links["source"]), targets.indices(links["target"]))


@dataclass(frozen=True)
class Ranker:
    sources: Artifacts
    targets: Artifacts
    links: pl.DataFrame
    declared: Pairs  # the same links, row for row
    fitted: Fitted
    settings: Settings

    def rank(self, block: Block) -> pl.DataFrame:
        pairs, per, top = block.pairs, self.settings.per, self.settings.top
        link = pairs.positions(self.declared)
        # Only a declared link is certain.
        guesses = np.minimum(
            self.fitted.score(pairs).astype(float).round(DECIMALS), 1 - 10.0**-DECIMALS
        )
        claimed = block.claimable & self.fitted.model.claims(pairs, guesses)
        status = (
            pl.when(pl.col("link").is_not_null()).then(pl.lit("declared"))
            .when(pl.Series(claimed)).then(pl.lit("suggested"))
            .otherwise(pl.lit("candidate"))
        )  # fmt: skip
        rows = pl.DataFrame(
            {
                "source": pairs.sources,
                "target": pairs.targets,
                "score": np.where(link >= 0, 1, guesses),
                "link": pl.Series(link).replace(-1, None),
            }
        )
        # Artifacts are ordered by id, so their indices break ties by id.
        other = "target" if per == "source" else "source"
        rows = rows.with_columns(status=status).sort(per, -pl.col("score"), other)
        place = pl.int_range(1, pl.len() + 1).over(per)
        if top != "all":
            rows = rows.filter((place <= top) | (pl.col("status") != "candidate"))
        return self._described(rows.with_columns(rank=place))

    def _described(self, rows: pl.DataFrame) -> pl.DataFrame:
        pairs = Pairs(rows["source"].to_numpy(), rows["target"].to_numpy())
        reasons = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if len(suggested := (rows["status"] == "suggested").arg_true()):
            reasons.scatter(suggested, self.fitted.model.reasons(pairs[suggested.to_numpy()]))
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
        return rows.with_columns(
            *(self.links[column].gather(rows["link"]) for column in ("relation", "origin")),
            source=self.sources["id"].gather(pairs.sources),
            target=self.targets["id"].gather(pairs.targets),
            source_title=self.sources["title"].gather(pairs.sources),
            target_title=self.targets["title"].gather(pairs.targets),
            reasons=reasons,
        ).select(COLUMNS.names())
