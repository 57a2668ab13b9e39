"""List the experiments that answer the paper's questions, and run those that are not logged yet."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from itertools import product
from math import isnan
from pathlib import Path
from time import process_time
from typing import Any

from tracemend.core.files import atomic_write
from tracemend.core.options import EvaluationDesign, Learner, LinkSettings, Pairing
from tracemend.evaluation.comparison import run_fold
from tracemend.evaluation.datasets import Dataset
from tracemend.evaluation.protocols import Fold, make_folds, prepare_dataset
from tracemend.models.registry import ModelFactory
from tracemend.models.similarity.techniques import TECHNIQUES

FOLDS = 5
LABELS = ("10", "10%", "30%", "50%", "70%")
LEARNERS: tuple[Learner, ...] = ("none", "self-training", "label-propagation", "tracefun")

_FEW_LABELS = ("10%", "30%")
_SEMI_SUPERVISED: tuple[Learner, ...] = ("self-training", "label-propagation")


@dataclass(frozen=True)
class Experiment:
    """One method under one condition. Each of its folds is run and recorded on its own."""

    model: str
    learner: Learner
    labels: str = "10%"
    text_only: bool = False  # times and people are left out
    pool: Pairing | None = None
    unlabelled_ratio: int | None = None

    @property
    def design(self) -> EvaluationDesign:
        return EvaluationDesign(
            protocol="paper",
            folds=FOLDS,
            labels=self.labels,
            without=("times", "people") if self.text_only else (),
            unlabelled_ratio=self.unlabelled_ratio,
        )


def list_experiments(
    model: str, learners: Sequence[Learner], amounts: Sequence[str], *, full: bool
) -> Iterator[Experiment]:
    """Yield the experiments with these `amounts` of labels or, with `full`, all of them."""
    if model in TECHNIQUES:
        yield Experiment(model, "none", text_only=True)
        return
    # The deep models read only text. To the default one, closing times all but give the answers.
    usual = Experiment(model, "none", text_only=model == "evidence")
    if model == "evidence":
        yield from (replace(usual, learner="auto", text_only=only) for only in (True, False))
    for labels, learner in product([*amounts, *LABELS] if full else amounts, learners):
        yield replace(usual, learner=learner, labels=labels)
    if not full:
        return
    for labels, learner in product(_FEW_LABELS, _SEMI_SUPERVISED):
        if learner in learners:
            experiment = replace(usual, learner=learner, labels=labels)
            yield replace(experiment, unlabelled_ratio=1)
            yield replace(experiment, pool="random")
            if experiment.text_only:  # otherwise the window is the usual pool
                yield replace(experiment, pool="window")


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
    dataset: Dataset,
    experiments: Iterable[Experiment],
    fold_count: int,
    make_model: ModelFactory,
    settings: LinkSettings,
    log: ResultLog,
    about: dict[str, str],
) -> None:
    """Run fold by fold, so that a run which is cut short has compared learners on equal folds."""
    task = prepare_dataset(dataset.loaded)

    def with_pool(pool: Pairing | None) -> LinkSettings:
        return replace(settings, learning=replace(settings.learning, pool=pool))

    @cache
    def folds_for(design: EvaluationDesign, pool: Pairing | None) -> list[Fold]:
        return make_folds(task, design, with_pool(pool), dataset.labelled_pairs)

    is_dated = task.sources["closed"].is_not_null().any()
    for number, experiment in product(range(fold_count), dict.fromkeys(experiments)):
        key = about | asdict(experiment) | {"fold": number}
        if log.has(key) or (experiment.pool == "window" and not is_dated):
            continue
        fold, start = folds_for(experiment.design, experiment.pool)[number], process_time()
        # The fold holds the pool, and gets its own first weights and batches.
        own = replace(settings, learner=experiment.learner, seed=settings.seed + number)
        result = run_fold(fold, make_model, own)
        metrics = {
            name: value for name, value in result.scorecard.metrics().items() if not isnan(value)
        }
        cost = {"seconds": process_time() - start, "pseudo_links": result.pseudo_links}
        log.add(key | metrics | cost)
        print(*key.values(), f"F1 {metrics['best F1']:.3f}", file=sys.stderr, flush=True)
