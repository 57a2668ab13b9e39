"""Tell by the dates which references cannot mean the issue that has their key or number.

Numbers start again when a repository moves or takes in another's history, and keys are mistyped.
"""

import logging
from datetime import timedelta

import polars as pl

from tracemend.core.artifacts import Artifacts

log = logging.getLogger(__name__)

IMPLAUSIBLE_SCHEMA = pl.Schema(dict.fromkeys(("source", "target", "reason"), pl.String()))

_SAME_TIME = timedelta(days=7)  # wide enough for wrong clocks, and for dates without a zone
_LATE_FOR_A_FIX = timedelta(days=90)  # some true fixes come later, so this only casts doubt
_LATE_FOR_A_SQUASH = timedelta(days=365)

_NEIGHBOURS = 21  # commits, which together show whose numbers were in use at their time
_MIN_MISFITS = 5  # fewer commits than this say nothing about the export as a whole
_SHARE_TO_WARN_OF = 0.1  # of the commits that cite anything
_MIN_MATCHES = 3  # commits made as their issue was closed, which chance does not explain
_MIN_IMPORTED = 20  # issues that were opened within one hour

# The day allows for exports that give local times without their zone.
PRECEDES_ISSUE = (pl.col("opened") > pl.col("committed") + timedelta(days=1)).fill_null(False)
_IS_OPENED_LATER = (pl.col("opened") > pl.col("committed") + _SAME_TIME).fill_null(False)
_IS_CLOSED_THEN = (
    pl.col("closed").is_between(pl.col("authored") - _SAME_TIME, pl.col("committed") + _SAME_TIME)
).fill_null(False)
# People mention old issues freely, but fix and merge current ones.
_CLAIMS_WORK = (pl.col("relation") == "fixes") | pl.col("has_squash_form")


def add_dates(pairs: pl.DataFrame, issues: Artifacts, commits: Artifacts) -> pl.DataFrame:
    """Add each source's `opened` and `closed`, and each target's `authored` and `committed`."""
    # An import keeps the keys, but may date all its issues to the time at which it ran.
    is_key = ~pl.col("id").str.contains(r"(?:^|:)!?\d+$")
    is_imported = is_key & (pl.len().over(pl.col("created").dt.truncate("1h")) >= _MIN_IMPORTED)
    issue_dates = issues.table.select(
        source="id",
        opened=pl.when(~is_imported).then("created"),
        closed=pl.coalesce("closed", "merged"),
    )
    cited = commits.table.lazy().filter(pl.col("id").is_in(pairs["target"].implode()))
    commit_dates = cited.select(
        "collection",
        target="id",
        authored=pl.min_horizontal("created", "committed"),
        committed=pl.max_horizontal("created", "committed"),
    ).collect()
    dated = pairs.join(issue_dates, "source", "left", maintain_order="left")
    return dated.join(commit_dates, "target", "left", maintain_order="left")


def reason_if_opened_later() -> pl.Expr:
    """Select why a dated pair is implausible if its issue is much newer, and null otherwise."""
    return pl.when(_IS_OPENED_LATER).then(
        pl.format("it was opened on {}, long after the commit", pl.col("opened").dt.date())
    )


def judge_references(references: pl.DataFrame) -> pl.DataFrame:
    """Add the `reason` why each dated reference is implausible, and whether it `is_doubtful`.

    A doubtful reference is plausible itself, but so many others are not that no model should
    learn from it.
    """
    judged = references.with_columns(in_foreign_period=_find_foreign_periods(references))
    is_stale = pl.col("has_squash_form") & _is_closed_before(_LATE_FOR_A_SQUASH)
    judged = judged.with_columns(
        reason=pl.coalesce(
            reason_if_opened_later(),
            pl.when(is_stale, "is_bare_number").then(
                pl.format("it was closed on {}, long before the commit", pl.col("closed").dt.date())
            ),
            pl.when("in_foreign_period", ~_IS_CLOSED_THEN).then(
                pl.lit("the commits of that time cite another tracker's numbers")
            ),
        )
    )
    misfits = pl.col("target").filter(pl.col("reason").is_not_null()).n_unique()
    is_mostly_misfit = (misfits >= _MIN_MISFITS) & (2 * misfits > pl.col("target").n_unique())
    judged = judged.with_columns(
        is_doubtful=pl.col("in_foreign_period") | is_mostly_misfit.over("collection")
    )
    for _, of_repository in judged.group_by("collection", maintain_order=True):
        _warn_of_foreign_export(of_repository)
    return judged


def do_numbers_match_closings(references: pl.DataFrame) -> bool:
    """Whether most fixes of bare numbers were made as the issues with those numbers were closed."""
    claims = references.filter("is_bare_number", _CLAIMS_WORK)
    matches = claims.filter(_IS_CLOSED_THEN)["target"].n_unique()
    return matches >= _MIN_MATCHES and 2 * matches > claims["target"].n_unique()


def _is_closed_before(margin: timedelta) -> pl.Expr:
    return (pl.col("closed") < pl.col("authored") - margin).fill_null(False)


def _find_foreign_periods(references: pl.DataFrame) -> pl.Series:
    """Mark the bare numbers from times at which most commits' numbers do not fit their issues.

    Some of those fit by chance, above all the numbers of issues that were never closed.
    """
    is_misfit = _IS_OPENED_LATER | (_CLAIMS_WORK & _is_closed_before(_LATE_FOR_A_FIX))
    is_telling = _IS_OPENED_LATER | (_CLAIMS_WORK & pl.col("closed").is_not_null())
    numbers = references.with_row_index("row").filter(
        "is_bare_number", pl.col("committed").is_not_null()
    )
    numbers = numbers.with_columns(pl.col("collection").fill_null("")).sort("committed", "target")
    window = pl.col("is_misfit").cast(pl.Float64)
    misfits = window.rolling_sum(_NEIGHBOURS, min_samples=1, center=True)
    share = window.rolling_mean(_NEIGHBOURS, min_samples=1, center=True)
    periods = (
        numbers.filter(is_telling)
        .group_by("collection", "committed", "target", maintain_order=True)
        .agg(is_misfit=is_misfit.all())
        .with_columns(is_foreign=((misfits >= _MIN_MISFITS) & (share > 0.5)).over("collection"))
    )
    foreign = numbers.select("row", "collection", "committed").join_asof(
        periods, on="committed", by="collection", strategy="nearest", check_sortedness=False
    )
    rows = pl.int_range(references.height, dtype=pl.UInt32, eager=True)
    return rows.is_in(foreign.filter("is_foreign")["row"].implode())


def _warn_of_foreign_export(judged: pl.DataFrame) -> None:
    dropped = judged.drop_nulls("reason")
    misfits, citing = dropped["target"].n_unique(), judged["target"].n_unique()
    if judged["is_doubtful"].any() and misfits >= _SHARE_TO_WARN_OF * citing:
        log.warning(
            "the issues look as if they belong to another repository, or as if this one has "
            "moved: the references in %d of the %d commits that cite them, from %s to %s, do not "
            "fit their dates. These neither count nor are learned from; `tracemend inspect` says "
            "why",
            misfits,
            citing,
            dropped["committed"].dt.date().min(),
            dropped["committed"].dt.date().max(),
        )
