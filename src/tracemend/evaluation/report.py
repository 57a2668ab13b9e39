"""Present the results of `evaluate` as a table for the terminal, or as an HTML page."""

import textwrap
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from markupsafe import Markup

from tracemend.core.arrays import slices
from tracemend.core.errors import printable
from tracemend.core.pairs import Pairs
from tracemend.evaluation.comparison import Comparison
from tracemend.evaluation.training_data import TrainingData
from tracemend.linking.task import LinkingTask
from tracemend.metrics.summary import CONFIDENCE_LEVEL
from tracemend.output.charts import Axis, LineSeries, line_chart
from tracemend.output.html import render_template
from tracemend.output.terminal import format_count, screen_width

# Each section starts at this measure, and runs to the next one.
_SECTIONS = {
    "precision": "At the model's own threshold or rule, as link suggests",
    "best threshold": "At the best single threshold, which only the answers reveal",
    "MAP": "Ranking",
    "PR area": "Over all thresholds",
    "ECE": "Calibration and cost",
}
_MEANINGS = {
    "precision": "The share of suggestions that are hidden links",
    "recall": "The share of hidden links that are suggested",
    "F1": "The harmonic mean of the two",
    "F2": "The same, with recall counting double",
    "best threshold": "The score at which F1 is highest",
    "best F2": "At a threshold of its own",
    "MAP": "Mean average precision",
    "MAP@3": "The same, with links below rank 3 as missed",
    "MRR": "The mean of 1 / the rank of a source's first link",
    "P@1": "How often rank 1 is a link",
    "Hit@10": "How often a link is among the first ten",
    "paper's MAP@3": "Divided by the links in the top three only",
    "PR area": "Average precision over one list of all pairs",
    "ROC area": "The chance that a link outscores a non-link",
    "ECE": "The gap between score and share of links at rank 1; lower is better",
    "seconds": "To learn and score one fold",
}
_CAVEAT = "A true link that nobody wrote down counts as an error."

_BY_FOLD = ("precision", "recall", "F1", "best F1", "MAP", "P@1", "seconds")
_MIN_BIN_SIZE = 5  # the share of links among fewer is noise

_NO_VALUE = "-"
_LOWER_IS_BETTER = ("ECE", "seconds")
_NEITHER_IS_BETTER = ("best threshold",)

_LABEL_WIDTH, _CELL_WIDTH = 21, 22
_METHODS_ON_PAPER = 5  # side by side, on A4


class EvaluatedData(NamedTuple):
    """What the methods were run on, and what they had learnt before."""

    inputs: list[tuple[str, Path]]  # each with its option's name
    sizes: str
    training: list[TrainingData]

    @classmethod
    def from_task(cls, task: LinkingTask, models: Iterable[str]) -> Self:
        project = task.project
        sizes = {
            "source": len(project.sources),
            "target": len(project.targets),
            "known link": len(project.known),
        }
        return cls(
            inputs=[(input.name or input.option, input.path) for input in task.loaded.inputs],
            sizes=", ".join(format_count(size, noun) for noun, size in sizes.items()),
            training=[TrainingData.from_model(model, task) for model in models],
        )

    @property
    def warnings(self) -> list[str]:
        return [printable(line) for model in self.training for line in model.list_warnings()]


def format_evaluation(comparison: Comparison, data: EvaluatedData) -> str:
    """Return text with a column for each method, split into tables that fit the terminal."""
    width = screen_width(60)
    names, rows = [printable(str(m)) for m in comparison.results], list(_result_rows(comparison))
    cell_width = max(_CELL_WIDTH, *(len(name) + 2 for name in names))

    def line(label: str, cells: list[str]) -> str:
        return (label.ljust(_LABEL_WIDTH) + "".join(c.ljust(cell_width) for c in cells)).rstrip()

    lines = [*textwrap.wrap(_describe_protocol(comparison), width), ""]
    for shown in slices(len(names), max((width - _LABEL_WIDTH) // cell_width, 1)):
        lines.append(line("", names[shown]))
        for row in rows:
            if row.section:
                lines.append(row.section)
            lines.append(line(f"  {row.measure}", list(map(str, row.cells[shown]))))
        lines.append("")
    notes = (textwrap.fill(note, width) for note in data.warnings)
    return "\n".join([*lines, _CAVEAT, *notes])


def tabulate_measures(comparison: Comparison) -> pl.DataFrame:
    """Return a row of text for each measure, with a column for each method."""
    rows = [(row.measure, *map(str, row.cells), row.meaning) for row in _result_rows(comparison)]
    return pl.DataFrame(rows, ["measure", *map(str, comparison.results), "meaning"], orient="row")


def list_notes(comparison: Comparison, data: EvaluatedData) -> list[str]:
    """List what a reader of the measures needs to know."""
    return [f"{_describe_protocol(comparison)} {_CAVEAT}", *data.warnings]


def render_evaluation(comparison: Comparison, data: EvaluatedData) -> str:
    """Return the metrics and their charts as one HTML file that opens offline."""
    facts = {
        "Data": [printable(f"{role}: {path}") for role, path in data.inputs] + [data.sizes],
        "Method": [f"{_describe_protocol(comparison)} {_CAVEAT}"],
        "Seed": [comparison.seed],
        "Trained on": [f"{own.model}: {', '.join(own.sets)}" for own in data.training if own.sets],
        "Made by": [f"tracemend {version('tracemend')}"],
    }
    return render_template(
        __package__,
        "page.html",
        facts=facts,
        warnings=data.warnings,
        column_groups=slices(len(comparison.results), _METHODS_ON_PAPER),
        names=list(map(str, comparison.results)),
        rows=list(_result_rows(comparison)),
        precision_recall=_plot_precision_recall(comparison),
        calibration=_plot_calibration(comparison),
        folds=comparison.fold_table.to_dicts(),
        by_fold=_BY_FOLD,
        format_value=_format_value,
    )


class _ResultCell(NamedTuple):
    value: str
    interval: str
    is_best: bool

    def __str__(self) -> str:
        return f"{self.value} ({self.interval})" if self.interval else self.value


class _ResultRow(NamedTuple):
    section: str | None  # the heading that comes before it
    measure: str
    meaning: str
    cells: list[_ResultCell]  # one for each method


def _result_rows(comparison: Comparison) -> Iterator[_ResultRow]:
    for (name,), part in comparison.table.group_by("measure", maintain_order=True):
        shown = [_format_value(value, name) for value in part["value"]]
        best = _find_best(shown, name)
        cells = [
            _ResultCell(text, "" if low is None else f"{low:.2f} to {high:.2f}", text == best)
            for text, (low, high) in zip(shown, part["low", "high"].rows(), strict=True)
        ]
        yield _ResultRow(
            section=_SECTIONS.get(name), measure=name, meaning=_MEANINGS.get(name, ""), cells=cells
        )


def _find_best(shown: Iterable[str], measure: str) -> str | None:
    """Return the best value as it is shown, or None if there is nothing that it beats."""
    values = sorted(set(shown) - {_NO_VALUE}, key=float)
    if len(values) < 2 or measure in _NEITHER_IS_BETTER:
        return None
    return values[0 if measure in _LOWER_IS_BETTER else -1]


def _format_value(value: float | None, measure: str) -> str:
    return _NO_VALUE if value is None else f"{value:.{1 if measure == 'seconds' else 3}f}"


def _describe_protocol(comparison: Comparison) -> str:
    """Say which links were hidden, and how many the models learnt from."""
    design, folds = comparison.design, comparison.folds
    hidden = len(Pairs.concat(*(fold.hidden for fold in folds)).unique())
    labels = round(sum(len(fold.project.known) for fold in folds) / len(folds))
    how = {
        "random": "at random",
        "time": "by time, each after all that it learns from",
        "paper": "by the DSSLink paper's protocol",
    }[design.protocol]
    text = (
        f"Hid {format_count(hidden, 'link')} in {format_count(len(folds), 'fold')}, {how}. "
        f"A fold learnt from about {format_count(labels, 'link')}."
    )
    if design.without:
        text += f" The models saw no {' or '.join(design.without)}."
    if design.protocol == "paper":
        text += " Only test pairs were ranked, which is far easier than real use."
    return f"{text} Ranges are {CONFIDENCE_LEVEL:.0%} intervals."


def _plot_precision_recall(comparison: Comparison) -> Markup:
    curves = {
        method: scorecard.curve().downsample() for method, scorecard in comparison.pooled.items()
    }
    series = [LineSeries(str(method), c.recall, c.precision) for method, c in curves.items()]
    return line_chart("Precision and recall", series, Axis("recall"), Axis("precision"))


def _plot_calibration(comparison: Comparison) -> Markup | None:
    series = []
    for method, scorecard in comparison.pooled.items():
        if (bins := scorecard.calibration()) is not None:
            sizes, expected, actual = bins[:, bins[0] >= _MIN_BIN_SIZE]
            if len(sizes) > 1:
                series.append(LineSeries(str(method), expected / sizes, actual / sizes))
    if not series:
        return None
    series.append(LineSeries("ideal", np.array([0.0, 1]), np.array([0.0, 1])))
    return line_chart("Calibration", series, Axis("score at rank 1"), Axis("share that are links"))
