"""`tracemend.evaluate`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.inputs import all_protected_paths, load_inputs, resolve_representation
from tracemend.core.errors import InputError
from tracemend.core.options import (
    DEFAULT_COMPARED_MODELS,
    EvaluationDesign,
    EvaluationProtocol,
    HiddenEvidence,
    InputOptions,
    Learner,
    Learning,
    LinkSettings,
    Pairing,
    Representation,
    StrPath,
    require,
    require_choice,
)
from tracemend.evaluation.comparison import Comparison, compare_methods, find_models
from tracemend.evaluation.datasets import read_dataset
from tracemend.evaluation.protocols import make_folds, prepare_dataset
from tracemend.evaluation.report import format_evaluation, render_evaluation
from tracemend.linking.pipeline import LinkingTask, prepare
from tracemend.models.base import CANDIDATES_PER_SOURCE
from tracemend.output.tables import check_destination, open_output, write_table

_HTML_SUFFIX = ".html"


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
        return self._comparison.fold_table

    def write(self, path: StrPath) -> None:
        """Write a report with charts to an `.html` file, or `table` to any other."""
        _check_out(path := Path(path), self._inputs)
        if path.suffix.lower() != _HTML_SUFFIX:
            write_table([self.table], path)
            return
        with open_output(path) as file:
            file.write(render_evaluation(self._comparison).encode())

    def __str__(self) -> str:
        return format_evaluation(self._comparison)


def evaluate(
    *,
    model: StrPath | Sequence[StrPath] = DEFAULT_COMPARED_MODELS,
    learner: Learner | Sequence[Learner] = "auto",
    protocol: EvaluationProtocol | None = None,
    folds: int = EvaluationDesign.folds,
    labels: int | str | None = None,
    without: HiddenEvidence | Sequence[HiddenEvidence] = (),
    dataset: StrPath | None = None,
    top: int | Literal["all"] | None = None,
    out: StrPath | None = None,
    representation: Representation | None = None,
    pairing: Pairing = "retrieval",
    learning: Learning | None = None,
    seed: int = 0,
    **inputs: Unpack[InputOptions],
) -> Evaluation:
    """Hide known links, and measure how well each model under each learner finds them again.

    Raises `InputError` for input or settings that cannot be used.
    """
    omissions = (without,) if isinstance(without, str) else tuple(without)
    design = EvaluationDesign(
        protocol or ("paper" if dataset else "random"), folds, labels, omissions
    )
    learners = [learner] if isinstance(learner, str) else list(dict.fromkeys(learner))
    names = [model] if isinstance(model, str | PathLike) else model
    require("model", model, bool(names), "at least one model")
    require("learner", learner, bool(learners), "at least one learner")
    for each in learners:
        require_choice("learner", each, Learner)
    settings = LinkSettings(top or 0, "source", pairing, "auto", learning or Learning(), seed)
    options = resolve_representation(inputs, representation)
    models = find_models([fspath(name) for name in names], options, seed)
    problem, listed = _prepare_task(dataset, inputs, out)
    if top is None:
        settings = replace(settings, top=CANDIDATES_PER_SOURCE[problem.project.kind])
    trials = make_folds(problem, design, settings, listed)
    comparison = compare_methods(trials, design, models, learners, settings)
    evaluation = Evaluation(comparison, [part.path for part in problem.loaded.inputs])
    if out is not None:
        evaluation.write(out)
    return evaluation


def _prepare_task(
    dataset: StrPath | None, inputs: InputOptions, out: StrPath | None
) -> tuple[LinkingTask, pl.DataFrame | None]:
    if dataset is None:
        return prepare(load_inputs(inputs, out, both_sides=True, check=_check_out)), None
    if others := inputs.keys() - {"offline"}:
        option = min(others).replace("_", "-")
        raise InputError(f"--dataset is a whole input; leave out --{option}")
    found = read_dataset(Path(dataset).expanduser())
    if out is not None:
        _check_out(Path(out), all_protected_paths(Path(out), inputs, [found.loaded]))
    return prepare_dataset(found.loaded), found.labelled_pairs


def _check_out(path: Path, inputs: Iterable[Path]) -> None:
    check_destination(path, inputs, other_suffixes=[_HTML_SUFFIX])
