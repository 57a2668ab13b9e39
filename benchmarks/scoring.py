"""Run the whole pipeline on a task, and print tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import mean

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Mask
from tracemend.core.artifacts import DECLARED_SCHEMA, Artifacts
from tracemend.core.options import LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.linking.pipeline import find_links
from tracemend.linking.ranking import to_pairs
from tracemend.models.registry import load_model
from tracemend.readers.project import LoadedInputs

Metrics = dict[str, float]


@dataclass(frozen=True)
class RankedPairs:
    """The rows of a result, in their order."""

    pairs: Pairs
    scores: Floats
    is_first: Mask
    predicted: Mask


def rank_pairs(
    sources: Artifacts, targets: Artifacts, known: Pairs, model: Path | str, settings: LinkSettings
) -> RankedPairs:
    ends = {
        "source": sources["id"].gather(known.sources),
        "target": targets["id"].gather(known.targets),
    }
    links = (
        pl.DataFrame(ends)
        .with_columns(relation=None, origin=None, inherited=False)
        .cast(DECLARED_SCHEMA)
    )
    outcome = find_links(
        LoadedInputs(sources, targets, links, None, []),
        load_model(model, Representation(), settings.seed),
        settings,
    )
    table = pl.concat(outcome.blocks())
    return RankedPairs(
        to_pairs(table, sources, targets),
        table["score"].to_numpy(),
        (table["rank"] == 1).to_numpy(),
        (table["status"] != "candidate").to_numpy(),
    )


def precision_and_f1(truths: Mask, claimed: Mask, links: int) -> Metrics:
    hits, claims = int(np.sum(truths & claimed)), int(claimed.sum())
    return {"precision": hits / max(claims, 1), "F1": 2 * hits / (claims + links)}


def average(runs: list[Metrics]) -> Metrics:
    return {name: mean(figures[name] for figures in runs) for name in runs[0]}


def print_table(title: str, rows: Mapping[str, Metrics], digits: int = 3) -> None:
    """As Markdown, with the mean of the rows below them."""
    rows = {**rows, "mean": average(list(rows.values()))}
    columns = list(rows["mean"])
    print(f"\n| {title} | {' | '.join(columns)} |\n|{'---|' * (len(columns) + 1)}")
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(f'{figures[c]:.{digits}f}' for c in columns)} |", flush=True)
