"""Make inputs from two sides, and average and print figures."""

from collections.abc import Mapping
from statistics import mean

import numpy as np
import polars as pl

from tracemend.core.arrays import Mask
from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.pairs import Pairs
from tracemend.readers.project import LoadedInputs

Metrics = dict[str, float]


def make_inputs(sources: Artifacts, targets: Artifacts, known: Pairs) -> LoadedInputs:
    """Return two sides as if they had been read, with a file of the known links."""
    ids = pl.DataFrame(
        {
            "source": sources["id"].gather(known.sources),
            "target": targets["id"].gather(known.targets),
        }
    )
    links = ids.with_columns(relation=None, origin=None, inherited=False).cast(DECLARED_SCHEMA)
    return LoadedInputs(sources=sources, targets=targets, links=links, in_range=None, inputs=[])


def precision_and_f1(truths: Mask, predicted: Mask, links: int) -> Metrics:
    true_positives, predicted_positives = int(np.sum(truths & predicted)), int(predicted.sum())
    return {
        "precision": true_positives / max(predicted_positives, 1),
        "F1": 2 * true_positives / (predicted_positives + links),
    }


def average(runs: list[Metrics]) -> Metrics:
    return {name: mean(metrics[name] for metrics in runs) for name in runs[0]}


def print_table(title: str, rows: Mapping[str, Metrics], digits: int = 3) -> None:
    """Print a Markdown table, with the mean of the rows below them."""
    rows = {**rows, "mean": average(list(rows.values()))}
    columns = list(rows["mean"])
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, metrics in rows.items():
        print(f"| {name} | {' | '.join(f'{metrics[c]:.{digits}f}' for c in columns)} |", flush=True)
