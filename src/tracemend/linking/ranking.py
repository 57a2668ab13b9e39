"""From scores to rows: calibrate, decide, rank and cut."""

import numpy as np
import polars as pl

from tracemend.core.artifacts import Artifacts
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.linking.pairings import Block
from tracemend.models.protocol import Scorer

CLAIM_AT = 0.5
DECIMALS = 4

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


class Ranker:
    def __init__(
        self,
        sources: Artifacts,
        targets: Artifacts,
        links: pl.DataFrame,
        model: Scorer,
        settings: Settings,
    ) -> None:
        self._sources, self._targets, self._model, self._settings = (
            sources,
            targets,
            model,
            settings,
        )
        self._links = links.select("relation", "origin")
        self._declared = pairs_of(links, sources, targets)

    def rank(self, block: Block) -> pl.DataFrame:
        pairs, per, top = block.pairs, self._settings.per, self._settings.top
        link = pairs.positions(self._declared)
        guesses = self._model.score(pairs).astype(float).round(DECIMALS)
        scores = np.where(link >= 0, 1, np.minimum(guesses, 1 - 10.0**-DECIMALS))  # never certain
        claimed = block.claimable & (scores >= CLAIM_AT)
        # Artifacts are ordered by id, so their indices break ties by id.
        rows = (
            pl.DataFrame(
                {"source": pairs.sources, "target": pairs.targets, "score": scores, "link": link}
            )
            .with_columns(
                pl.col("link").replace(-1, None),
                status=pl.when(pl.col("link") >= 0)
                .then(pl.lit("declared"))
                .when(pl.Series(claimed))
                .then(pl.lit("suggested"))
                .otherwise(pl.lit("candidate")),
            )
            .sort(per, -pl.col("score"), "target" if per == "source" else "source")
        )
        place = pl.int_range(1, pl.len() + 1).over(per)
        if top != "all":
            rows = rows.filter((place <= top) | (pl.col("status") != "candidate"))
        return self._described(rows.with_columns(rank=place))

    def _described(self, rows: pl.DataFrame) -> pl.DataFrame:
        suggested = (rows["status"] == "suggested").arg_true()
        pairs = Pairs(rows["source"].to_numpy(), rows["target"].to_numpy())
        reasons = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
        if len(suggested):
            reasons.scatter(suggested, self._model.reasons(pairs[suggested.to_numpy()]))
        return rows.with_columns(
            *(column.gather(rows["link"]) for column in self._links),
            source=self._sources["id"].gather(pairs.sources),
            target=self._targets["id"].gather(pairs.targets),
            source_title=self._sources["title"].gather(pairs.sources),
            target_title=self._targets["title"].gather(pairs.targets),
            reasons=reasons,
        ).select(COLUMNS.names())
