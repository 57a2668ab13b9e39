"""Run the folds that the record lacks."""

import json
import sys
from collections.abc import Iterable
from dataclasses import asdict, replace
from functools import cache
from itertools import product
from math import isnan
from pathlib import Path
from time import process_time
from typing import Any

from benchmarks.dsslink.grid import Experiment
from tracemend.core.files import atomic_write
from tracemend.core.options import EvaluationDesign, LinkSettings, Pairing
from tracemend.evaluation.comparison import run_fold
from tracemend.evaluation.datasets import Dataset
from tracemend.evaluation.protocols import Fold, make_folds, prepare_dataset
from tracemend.models.registry import ModelFactory


class ResultLog:
    """A line for each fold that was run: what it was, and its figures."""

    def __init__(self, path: Path) -> None:
        self._path = path
        lines = path.read_text().splitlines() if path.exists() else []
        self.rows: list[dict[str, Any]] = list(map(json.loads, lines))

    def has(self, key: dict[str, Any]) -> bool:
        return any(key.items() <= row.items() for row in self.rows)

    def add(self, row: dict[str, Any]) -> None:
        self.rows.append(row)
        with atomic_write(self._path, durable=True) as file:
            file.writelines(f"{json.dumps(row)}\n".encode() for row in self.rows)


def run_experiments(
    found: Dataset,
    cells: Iterable[Experiment],
    folds: int,
    bind: ModelFactory,
    settings: LinkSettings,
    record: ResultLog,
    about: dict[str, str],
) -> None:
    """Fold by fold, so that a run which is cut short has compared the learners on equal folds."""
    problem = prepare_dataset(found.loaded)

    def under(pool: Pairing | None) -> LinkSettings:
        return replace(settings, learning=replace(settings.learning, pool=pool))

    @cache
    def trials(design: EvaluationDesign, pool: Pairing | None) -> list[Fold]:
        return make_folds(problem, design, under(pool), found.labelled_pairs)

    is_dated = problem.sources["closed"].is_not_null().any()
    for fold, cell in product(range(folds), dict.fromkeys(cells)):
        key = about | asdict(cell) | {"fold": fold}
        if record.has(key) or (cell.pool == "window" and not is_dated):
            continue
        trial, start = trials(cell.design, cell.pool)[fold], process_time()
        # The trial holds the pool, and each fold gets its own first weights and batches.
        own = replace(settings, learner=cell.learner, seed=settings.seed + fold)
        made = run_fold(trial, bind, own)
        figures = {
            name: value for name, value in made.scorecard.metrics().items() if not isnan(value)
        }
        cost = {"seconds": process_time() - start, "pseudo_links": made.pseudo_links}
        record.add(key | figures | cost)
        print(*key.values(), f"F1 {figures['best F1']:.3f}", file=sys.stderr, flush=True)
