"""`tracemend.evaluate`: measure how well each method finds hidden links."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import PathLike, fspath
from pathlib import Path
from typing import Literal, Unpack

import polars as pl

from tracemend.api.inputs import InputLoader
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
from tracemend.evaluation.report import (
    EvaluatedData,
    format_evaluation,
    list_notes,
    render_evaluation,
    tabulate_measures,
)
from tracemend.linking.pipeline import prepare
from tracemend.linking.task import LinkingTask
from tracemend.linking.unused_options import warn_of_unused_options
from tracemend.models.base import CANDIDATES_PER_SOURCE
from tracemend.output.notebook import Result, ShownTable
from tracemend.output.tables import check_destination, open_output, write_table

_HTML_SUFFIX = ".html"


class Evaluation(Result):
    """The result of `evaluate`."""

    def __init__(self, comparison: Comparison, data: EvaluatedData) -> None:
        self._comparison, self._data = comparison, data

    @property
    def table(self) -> pl.DataFrame:
        """A row for each `model`, `learner` and `measure`: its `value`, `low` and `high`."""
        return self._comparison.table

    @property
    def folds(self) -> pl.DataFrame:
        """A row for each model, learner and fold, with a column for each measure."""
        return self._comparison.fold_table

    def write(self, path: StrPath) -> None:
        """Write a report with charts, or `table`.

        Parameters
        ----------
        path : str or path
            An `.html` file for the report, or a `.csv`, `.jsonl`, `.parquet` or `.xlsx` file.

        Raises
        ------
        InputError
            If the file has another suffix, is an input, or cannot be written.

        Examples
        --------
        >>> shop = {"sources": "requirements.md", "targets": "src", "links": "answers.csv"}
        >>> tracemend.evaluate(model="bm25", **shop).write("report.html")
        """
        _check_out(path := Path(path), [input for _, input in self._data.inputs])
        if path.suffix.lower() != _HTML_SUFFIX:
            write_table([self.table], path)
            return
        with open_output(path) as file:
            file.write(render_evaluation(self._comparison, self._data).encode())

    def __str__(self) -> str:
        return format_evaluation(self._comparison, self._data)

    def _headline(self) -> str:
        values = self.table.filter(measure="MAP")["value"]
        methods = zip(self._comparison.results, values, strict=True)
        return "MAP of " + ", ".join(f"{method} {value or 0:.3f}" for method, value in methods)

    def _display(self) -> list[str | ShownTable]:
        measures = tabulate_measures(self._comparison)
        return [
            "\n".join(list_notes(self._comparison, self._data)),
            ShownTable("Measures", measures, "table", max_rows=measures.height),
        ]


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

    Parameters
    ----------
    model, learner : str, or a sequence of them
        The models and the learners to compare, named as for `link`.
    protocol : {"random", "time", "paper"}, optional
        How links are divided into folds. By default "random", or "paper" with `dataset`.
    folds : int
        How many parts of the links are hidden in turn.
    labels : int or str, optional
        Show the models only this many of the other links, or a share such as "10%".
    without : {"times", "people"}, or a sequence of them
        Fields to hide from the models.
    dataset : str or path, optional
        A research data set, which takes the place of all input options but `offline`.
    top : int or "all", optional
        How many targets are ranked for each source. By default 20 commits or 250 documents.
    out : str or path, optional
        A file for `Evaluation.write`.
    representation, pairing, learning, seed
        As for `link`.
    **inputs
        The input options, such as `issues`, `commits`, `sources`, `targets` and `links`.
        `help(tracemend)` lists them all.

    Returns
    -------
    Evaluation

    Raises
    ------
    InputError
        If the input or a setting cannot be used, or too few sources have links for the folds.

    Examples
    --------
    >>> result = tracemend.evaluate(sources="requirements.md", targets="src", links="answers.csv")
    >>> result.table.filter(measure="MAP")["model"].to_list()
    ['evidence', 'tfidf']
    """
    hidden = (without,) if isinstance(without, str) else tuple(without)
    design = EvaluationDesign(
        protocol=protocol or ("paper" if dataset else "random"),
        folds=folds,
        labels=labels,
        without=hidden,
    )
    learners = [learner] if isinstance(learner, str) else list(dict.fromkeys(learner))
    names = [model] if isinstance(model, str | PathLike) else model
    require("model", model, bool(names), "at least one model")
    require("learner", learner, bool(learners), "at least one learner")
    for each in learners:
        require_choice("learner", each, Learner)
    settings = LinkSettings(
        top=top or 0, pairing=pairing, learning=learning or Learning(), seed=seed
    )
    loader = InputLoader(inputs)
    options = loader.resolve_representation(representation)
    models = find_models([fspath(name) for name in names], options, seed)
    warn_of_unused_options(names, learners, settings, options)
    task, labelled_pairs = _prepare_task(dataset, loader, out)
    if top is None:
        settings = replace(settings, top=CANDIDATES_PER_SOURCE[task.project.kind])
    splits = make_folds(task, design, settings, labelled_pairs)
    comparison = compare_methods(splits, design, models, learners, settings)
    evaluation = Evaluation(comparison, EvaluatedData.from_task(task, models))
    if out is not None:
        evaluation.write(out)
    return evaluation


def _prepare_task(
    dataset: StrPath | None, loader: InputLoader, out: StrPath | None
) -> tuple[LinkingTask, pl.DataFrame | None]:
    """Return the task, and the labelled pairs of a data set that lists its own."""
    if dataset is None:
        return prepare(loader.load(out, both_sides=True, check=_check_out)), None
    if others := loader.given.keys() - {"offline"}:
        option = min(others).replace("_", "-")
        raise InputError(f"--dataset is a whole input; leave out --{option}")
    data = read_dataset(Path(dataset).expanduser())
    if out is not None:
        _check_out(Path(out), loader.protected_paths(Path(out), [data.loaded]))
    return prepare_dataset(data.loaded), data.labelled_pairs


def _check_out(path: Path, inputs: Iterable[Path]) -> None:
    check_destination(path, inputs, other_suffixes=[_HTML_SUFFIX])
