"""Draw a stratified random sample of links, with the texts that a person needs to judge them.

Each link gets a random number, its `lot`, and a stratum's sample is its links with the lowest. So
each project can be sampled while its texts are loaded, and a larger sample contains a smaller one.
"""

import zlib
from collections.abc import Iterable

import numpy as np
import polars as pl

from tracemend.core.artifacts import Artifacts

MAX_PER_STRATUM = 1000
_MAX_TEXT_LENGTH = 1500
_MAX_PATHS = 10

_STATUS, _SCORE = pl.col("status"), pl.col("score")
IS_ELIGIBLE = _STATUS.is_in(["declared", "suggested"]) | (
    (_STATUS == "candidate") & (pl.col("rank") == 1)
)
_STRATUM = (
    pl.when(_STATUS == "declared")
    .then(pl.lit("declared"))
    .when(_STATUS == "candidate")
    .then(pl.lit("best candidate"))
    .when(_SCORE >= 0.9)
    .then(pl.lit("suggested, from 0.9"))
    .when(_SCORE >= 0.7)
    .then(pl.lit("suggested, 0.7 to 0.9"))
    .otherwise(pl.lit("suggested, below 0.7"))
)
_RANK_IN_STRATUM = pl.col("lot").rank("ordinal").over("stratum")

_SAMPLE_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("project", "source", "target"), pl.String()),
        **dict.fromkeys(("source_text", "target_text", "source_url", "status"), pl.String()),
        "score": pl.Float64(),
        "stratum": pl.String(),
        "stratum_size": pl.Int64(),
        "weight": pl.Float64(),  # how many links of the stratum this one stands for
    }
)


def sample_project(
    project: str, eligible: pl.DataFrame, sources: Artifacts, targets: Artifacts, seed: int
) -> pl.DataFrame:
    """Return the project's links that may be drawn, each with its stratum's size in the project."""
    lots = np.random.default_rng([seed, zlib.crc32(project.encode())]).random(eligible.height)
    return (
        eligible.select(
            "source", "target", "status", "score", stratum=_STRATUM, lot=pl.Series(lots)
        )
        .with_columns(project=pl.lit(project), stratum_size=pl.len().over("stratum"))
        .filter(_RANK_IN_STRATUM <= MAX_PER_STRATUM)
        .pipe(_add_text, "source", sources)
        .pipe(_add_text, "target", targets)
        .drop("target_url")
    )


def merge_samples(project_samples: Iterable[pl.DataFrame], size: int) -> pl.DataFrame:
    """Return up to `size` links of each stratum, in an order that does not reveal their strata."""
    sample: pl.DataFrame | None = None
    sizes = []
    for rows in project_samples:
        sizes.append(rows.select("stratum", pl.col("stratum_size").cast(pl.Int64)).unique())
        merged = rows if sample is None else pl.concat([sample, rows])
        sample = merged.filter(size >= _RANK_IN_STRATUM)
    if sample is None:
        return _SAMPLE_SCHEMA.to_frame()
    totals = pl.concat(sizes).group_by("stratum").sum()
    return (
        sample.drop("stratum_size")
        .join(totals, "stratum")
        .with_columns(weight=pl.col("stratum_size") / pl.len().over("stratum"))
        # A large stratum's lots are all low, but their last digits are as random as any.
        .sort(pl.col("lot") * 2**26 % 1, "project", "source", "target")
        .select(_SAMPLE_SCHEMA.names())
    )


def _add_text(rows: pl.DataFrame, side: str, artifacts: Artifacts) -> pl.DataFrame:
    def format_date(label: str, column: str) -> pl.Expr:
        return f"{label} " + pl.col(column).dt.to_string("%Y-%m-%d")

    when = format_date("Created", "created"), format_date("closed", "closed")
    parts = (
        pl.col("title"),
        pl.concat_str(when, separator=", ", ignore_nulls=True),
        pl.col("body").str.strip_chars().str.head(_MAX_TEXT_LENGTH),
        pl.col("paths").list.head(_MAX_PATHS).list.join("\n"),
    )
    text = pl.concat_str([p.replace("", None) for p in parts], separator="\n", ignore_nulls=True)
    chosen = artifacts.table[artifacts.indices(rows[side])]
    return rows.hstack(
        chosen.select(text.alias(f"{side}_text"), pl.col("url").alias(f"{side}_url"))
    )
