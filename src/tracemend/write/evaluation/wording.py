"""What the terminal and the page both say."""

from collections.abc import Iterator
from typing import NamedTuple

from tracemend.core.pairs import Pairs
from tracemend.evaluation.comparison import Comparison
from tracemend.metrics.intervals import LEVEL
from tracemend.write.terminal import counted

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
CAVEAT = "A true link that nobody wrote down counts as an error."


class Cell(NamedTuple):
    value: str
    interval: str


class Row(NamedTuple):
    section: str | None  # the heading that comes before it
    measure: str
    meaning: str
    cells: list[Cell]  # one for each method


def rows_of(comparison: Comparison) -> Iterator[Row]:
    for (name,), part in comparison.table.group_by("measure", maintain_order=True):
        cells = [
            Cell(figure(value, name), "" if low is None else f"{low:.2f} to {high:.2f}")
            for value, low, high in part.select("value", "low", "high").rows()
        ]
        yield Row(_SECTIONS.get(name), name, _MEANINGS.get(name, ""), cells)


def figure(value: float | None, measure: str) -> str:
    return "-" if value is None else f"{value:.{1 if measure == 'seconds' else 3}f}"


def method_text(comparison: Comparison) -> str:
    """What was hidden and shown."""
    design, trials = comparison.design, comparison.trials
    hidden = len(Pairs.concat(*(trial.hidden for trial in trials)).unique())
    labels = round(sum(len(trial.project.known) for trial in trials) / len(trials))
    how = {
        "random": "at random",
        "time": "by time, each after all that it learns from",
        "paper": "by the DSSLink paper's protocol",
    }[design.protocol]
    said = (
        f"Hid {counted(hidden, 'link')} in {counted(len(trials), 'fold')}, {how}. "
        f"A fold learnt from about {counted(labels, 'link')}."
    )
    if design.without:
        said += f" The models saw no {' or '.join(design.without)}."
    if design.protocol == "paper":
        said += " Only test pairs were ranked, which is far easier than real use."
    return f"{said} Ranges are {LEVEL:.0%} intervals."
