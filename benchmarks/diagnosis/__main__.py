"""Fit the forecast of `explain`, and measure it, the causes and the remedies:
`python -m benchmarks.diagnosis --clones DIR --work DIR --held-out DIR`.

Each set is linked by a model, and diagnosed with weights, that were fitted without its family.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import SETS
from benchmarks.datasets.histories import MEASURED, load_history
from benchmarks.datasets.tasks import load_tasks
from benchmarks.diagnosis.advice import list_outcomes, summarise_causes, try_terms
from benchmarks.diagnosis.forecast import (
    fit_weights,
    measure_calibration,
    measure_has_target,
    measure_project,
)
from benchmarks.diagnosis.planting import measure_planted
from benchmarks.diagnosis.trials import (
    DocumentSet,
    Trial,
    run_document_trials,
    run_history_trials,
)
from benchmarks.scoring import Metrics
from tracemend.linking.forecast import WEIGHTS_PATH, ForecastWeights
from tracemend.models.base import ProjectKind

# These sets are listed one by one. The others are given as a mean.
LISTED = (
    *SETS,
    *(
        f"{name}-{to}"
        for name in ("openfasttrace", "strictdoc")
        for to in ("code", "tests", "design")
    ),
    *("zephyr", "trlc", "azure-c"),
)
_PARTS = ("documents", "advice", "history")


def report_forecast(trials: Sequence[Trial], kind: ProjectKind) -> dict[str, ForecastWeights]:
    """Print the forecast's tables. Return, for each family, the weights fitted without it."""
    weights = {
        family: fit_weights([trial for trial in trials if trial.family != family], kind)
        for family in {trial.family for trial in trials}
    }
    whole = [trial for trial in trials if trial.setting == "whole"]
    _print_table("Forecast", {t.name: measure_project(t, weights[t.family]) for t in whole})
    by_set = {
        t.name: measure_has_target([o for o in trials if o.name == t.name], weights[t.family])
        for t in whole
    }
    _print_table("ROC area", by_set)
    print(f"\nCalibration error of has_target: {measure_calibration(trials, weights, kind):.3f}")
    return weights


def report_advice(sets: Sequence[DocumentSet], weights: Mapping[str, ForecastWeights]) -> None:
    outcomes = {own.name: list_outcomes(own, weights[own.family]) for own in sets}
    _print_table("Causes", {name: summarise_causes(own) for name, own in outcomes.items()})
    pooled = pl.concat(own.with_columns(weight=1 / own.height) for own in outcomes.values())
    rate = (pl.col("fails") * pl.col("weight")).sum() / pl.sum("weight")
    by_fault = pooled.explode("faults").group_by("faults").agg(pl.len(), rate).sort("len")
    print(f"\nThe share that fails, by fault:\n{by_fault.write_csv(float_precision=3)}")
    for with_links in (False, True):
        tried = pl.concat(try_terms(own, weights[own.family], with_links) for own in sets)
        lead = pl.col("terms") - pl.col("random")
        summary = tried.select(pl.len(), pl.all().mean(), error=lead.std() / pl.len().sqrt())
        print(f"MAP of the advised sources, with{'' if with_links else ' no'} known links:")
        print(summary.write_csv(float_precision=3), flush=True)
    planted = {own.name: measure_planted(own, weights[own.family]) for own in sets}
    _print_table("Planted faults named", planted)


def _print_table(title: str, rows: Mapping[str, Metrics]) -> None:
    """Print the listed sets and their mean, and the others' mean. Undefined values are left out."""
    listed = {name: row for name, row in rows.items() if name in (*LISTED, *MEASURED)}
    others = [row for name, row in rows.items() if name not in listed]
    table = dict(listed)
    for name, group in (("mean", list(listed.values())), (f"{len(others)} more sets", others)):
        if group:
            table[name] = (
                pl.DataFrame(group).fill_nan(None).mean().fill_null(np.nan).row(0, named=True)
            )
    columns = list(table["mean"])
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, row in table.items():
        print(f"| {name} | {' | '.join(f'{row[column]:.3f}' for column in columns)} |", flush=True)


def _save(kind: ProjectKind, weights: ForecastWeights) -> None:
    saved = json.loads(WEIGHTS_PATH.read_text()) | {kind: asdict(weights)}
    WEIGHTS_PATH.write_text(json.dumps(saved, indent=2) + "\n")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="the folder with the tasks")
    parser.add_argument("--held-out", type=Path, help="the models without-FAMILY; else the shipped")
    parser.add_argument("--parts", nargs="+", choices=_PARTS, default=_PARTS)
    parser.add_argument("--save", action="store_true", help="ship the weights fitted on all sets")
    options = parser.parse_args()
    trials: dict[ProjectKind, list[Trial]] = {}
    if {"documents", "advice"} & set(options.parts):
        tasks = (task for task in load_tasks(options.work) if "unit" not in task.options)
        sets = [DocumentSet.from_task(task, options.held_out) for task in tasks]
        trials["documents"] = [trial for own in sets for trial in run_document_trials(own)]
        weights = report_forecast(trials["documents"], "documents")
        if "advice" in options.parts:
            report_advice([own for own in sets if own.name in LISTED], weights)
    if "history" in options.parts:
        histories = (load_history(name, options.clones) for name in MEASURED)
        trials["history"] = [
            t for own in histories for t in run_history_trials(own, options.held_out)
        ]
        report_forecast(trials["history"], "history")
    if options.save:
        for kind, own_trials in trials.items():
            _save(kind, fit_weights(own_trials, kind))


if __name__ == "__main__":
    main()
