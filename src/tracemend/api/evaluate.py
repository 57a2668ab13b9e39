"""`tracemend.evaluate`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.inputs import files_at_stake, read, representation_for
from tracemend.core.errors import InputError
from tracemend.core.options import (
    MODELS,
    Design,
    Inputs,
    Learner,
    Learning,
    Omission,
    Pairing,
    Place,
    Protocol,
    Representation,
    Settings,
    require,
    require_choice,
)
from tracemend.evaluation.comparison import Comparison, compare, find_models
from tracemend.evaluation.datasets import read_dataset
from tracemend.evaluation.protocols import pose_as_published, trials_of
from tracemend.evaluation.report import evaluation_page, evaluation_text
from tracemend.linking.pipeline import Problem, pose
from tracemend.models.base import DEPTHS
from tracemend.output.tables import check_destination, write_table, writing

_PAGE = ".html"


class Evaluation:
    """The result of `evaluate`."""

    def __init__(self, comparison: Comparison, inputs: list[Path]) -> None:
        self._comparison, self._inputs = comparison, inputs

    @property
    def table(self) -> pl.DataFrame:
        """A row for each model, learner and measure: its `value`, and an interval's two ends."""
        return self._comparison.table

    @property
    def folds(self) -> pl.DataFrame:
        """A row for each model, learner and fold, with a column for each measure."""
        return self._comparison.folds

    def write(self, path: Place) -> None:
        """Write a report with charts to an `.html` file, or `table` to any other."""
        _check_out(path := Path(path), self._inputs)
        if path.suffix.lower() != _PAGE:
            write_table([self.table], path)
            return
        with writing(path) as file:
            file.write(evaluation_page(self._comparison).encode())

    def __str__(self) -> str:
        return evaluation_text(self._comparison)


def evaluate(
    *,
    model: Place | Sequence[Place] = MODELS,
    learner: Learner | Sequence[Learner] = "auto",
    protocol: Protocol | None = None,
    folds: int = Design.folds,
    labels: int | str | None = None,
    without: Omission | Sequence[Omission] = (),
    dataset: Place | None = None,
    top: int | Literal["all"] | None = None,
    out: Place | None = None,
    representation: Representation | None = None,
    pairing: Pairing = "retrieval",
    learning: Learning | None = None,
    seed: int = 0,
    **inputs: Unpack[Inputs],
) -> Evaluation:
    """Hide known links, and measure how well each model under each learner finds them again.

    Raises `InputError` for input or settings that cannot be used.
    """
    omissions = (without,) if isinstance(without, str) else tuple(without)
    design = Design(protocol or ("paper" if dataset else "random"), folds, labels, omissions)
    learners = [learner] if isinstance(learner, str) else list(dict.fromkeys(learner))
    names = [model] if isinstance(model, str | PathLike) else model
    require("model", model, bool(names), "at least one model")
    require("learner", learner, bool(learners), "at least one learner")
    for each in learners:
        require_choice("learner", each, Learner)
    settings = Settings(top or 0, "source", pairing, "auto", learning or Learning(), seed)
    options = representation_for(inputs, representation)
    models = find_models([fspath(name) for name in names], options, seed)
    problem, listed = _posed(dataset, inputs, out)
    if top is None:
        settings = replace(settings, top=DEPTHS[problem.project.kind])
    trials = trials_of(problem, design, settings, listed)
    comparison = compare(trials, design, models, learners, settings)
    evaluation = Evaluation(comparison, [part.path for part in problem.reading.inputs])
    if out is not None:
        evaluation.write(out)
    return evaluation


def _posed(
    dataset: Place | None, inputs: Inputs, out: Place | None
) -> tuple[Problem, pl.DataFrame | None]:
    if dataset is None:
        return pose(read(inputs, out, both_sides=True, check=_check_out)), None
    if others := inputs.keys() - {"offline"}:
        option = min(others).replace("_", "-")
        raise InputError(f"--dataset is a whole input; leave out --{option}")
    found = read_dataset(Path(dataset).expanduser())
    if out is not None:
        _check_out(Path(out), files_at_stake(Path(out), inputs, [found.reading]))
    return pose_as_published(found.reading), found.listed


def _check_out(path: Path, inputs: Iterable[Path]) -> None:
    check_destination(path, inputs, also=[_PAGE])
