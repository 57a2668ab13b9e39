"""Print the logged results as tables, beside the paper's figures."""

from collections.abc import Sequence
from typing import Any

import polars as pl

# F1 by set and labels, from the paper's Tables 4 and 9 to 11 and its section 5.1: T-BERT, and on
# log4net BTLink.
PUBLISHED = {
    ("flask", "10%"): {"none": 0.529, "self-training": 0.595, "label-propagation": 0.573},
    ("pgcli", "10%"): {"none": 0.520, "self-training": 0.639, "label-propagation": 0.626},
    ("keras", "10%"): {"none": 0.825, "self-training": 0.893, "label-propagation": 0.849},
    ("log4net", "10%"): {"none": 0.638, "self-training": 0.706, "label-propagation": 0.667},
    ("flask", "30%"): {"none": 0.572, "self-training": 0.616, "label-propagation": 0.592},
    ("pgcli", "30%"): {"self-training": 0.716, "label-propagation": 0.670},
    ("keras", "30%"): {"self-training": 0.923, "label-propagation": 0.869},
}

_METHOD = ["set", "model", "settings", "text_only"]
_EXPERIMENT = [*_METHOD, "labels", "learner", "pool", "unlabelled_ratio"]


def print_report(rows: Sequence[dict[str, Any]]) -> None:
    experiments = _summarise(pl.DataFrame(rows, infer_schema_length=None))
    usual = pl.col("pool").is_null() & pl.col("unlabelled_ratio").is_null()
    for labels in ("10%", "30%"):
        _print_beside_paper(experiments.filter(usual, labels=labels), labels)
    by_labels = experiments.filter(usual, pl.col("learner") != "auto")
    _print_across("1, 2. F1 by labels, and against TraceFUN", by_labels, "labels", ["learner"])
    amount = pl.format("{}:1", "unlabelled_ratio").fill_null("all")
    by_amount = experiments.filter(pl.col("pool").is_null()).with_columns(amount=amount)
    _print_across("3. F1 by unlabelled data", by_amount, "amount", ["labels", "learner"])
    by_pool = experiments.filter(pl.col("unlabelled_ratio").is_null())
    by_pool = by_pool.with_columns(pl.col("pool").cast(pl.String).fill_null("usual"))
    _print_across("4. F1 by pairing", by_pool, "pool", ["labels", "learner"])
    timed = experiments.filter(usual, labels="10%")
    _print_across("5. Processor seconds a fold", timed, "learner", [], "seconds")


def _print_beside_paper(experiments: pl.DataFrame, labels: str) -> None:
    rows = experiments["set", "learner"].rows()
    published = [PUBLISHED.get((name, labels), {}).get(learner) for name, learner in rows]
    paper = _as_text(pl.lit(pl.Series(published, dtype=pl.Float64))).alias("paper's model")
    shown = ["learner", "folds", "F1", "gain", "paper's model", "F2", "MAP@3", "own F1"]
    _print(f"{labels} labels", experiments.with_columns(paper), shown)


def _summarise(folds: pl.DataFrame) -> pl.DataFrame:
    """Return a row for each experiment. Its gain is over the learner `none`, fold by fold."""
    same = [*_METHOD, "labels", "fold"]
    supervised = folds.filter(learner="none").select(*same, supervised="best F1")
    gain = pl.when(pl.col("learner") != "none").then(pl.col("best F1") - pl.col("supervised"))
    return (
        folds.join(supervised, same, "left", maintain_order="left")
        .group_by(_EXPERIMENT, maintain_order=True)
        .agg(
            _mean(pl.col("best F1"), spread=True).alias("F1"),
            _mean(gain, spread=True).alias("gain"),
            _mean(pl.col("best F2")).alias("F2"),
            _mean(pl.col("paper's MAP@3")).alias("MAP@3"),
            _mean(pl.col("F1")).alias("own F1"),
            pl.col("seconds").mean().round(1),
            folds=pl.len(),
        )
    )


def _mean(values: pl.Expr, *, spread: bool = False) -> pl.Expr:
    parts = [values.mean(), values.std()] if spread else [values.mean()]
    return pl.concat_str(map(_as_text, parts), separator=" ± ", ignore_nulls=True)


def _as_text(values: pl.Expr) -> pl.Expr:
    return values.round(3).cast(pl.Decimal(scale=3)).cast(pl.String)


def _print_across(
    title: str, experiments: pl.DataFrame, across: str, index: list[str], values: str = "F1"
) -> None:
    """Print a column for each value of `across`, for the rows that have several."""
    experiments = experiments.filter(pl.len().over(*_METHOD, *index) > 1)
    if experiments.height:
        table = experiments.pivot(across, index=[*_METHOD, *index], values=values)
        _print(title, table, table.columns[len(_METHOD) :])


def _print(title: str, table: pl.DataFrame, columns: list[str]) -> None:
    for (model, settings), part in table.group_by("model", "settings", maintain_order=True):
        names = ["set", "text_only", *columns]
        print(f"\n{title}: {model} {settings}\n\n| {' | '.join(names)} |\n|{'---|' * len(names)}")
        for row in part.select(names).rows():
            print(f"| {' | '.join('' if cell is None else str(cell) for cell in row)} |")
