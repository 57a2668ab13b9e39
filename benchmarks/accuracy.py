"""Measure each public history with a model that was not trained on it."""

from pathlib import Path

import numpy as np

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.histories import (
    MEASURED,
    Conditions,
    History,
    HistoryTask,
    load_history,
    make_task,
)
from benchmarks.scoring import (
    Metrics,
    average,
    print_table,
)
from tracemend.core.arrays import Mask
from tracemend.core.linalg import binarise, pair_dots, row_sums
from tracemend.core.options import Learner, LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.evaluation.comparison import run_fold
from tracemend.models.registry import load_model

HISTORY_SEEDS = (101, 102, 103)  # training uses others


def report_histories(clones: Path, held_out: Path) -> None:
    histories = [load_history(name, clones) for name in MEASURED]

    def measure_all(
        conditions: Conditions, learner: Learner = "auto", model: str | None = None
    ) -> dict[str, Metrics]:
        seeds = HISTORY_SEEDS if conditions.known or conditions.decoys else HISTORY_SEEDS[:1]
        rows = {}
        for history in histories:
            path = model or held_out / f"without-{history.name}"
            runs = [_measure_history(history, conditions, seed, path, learner) for seed in seeds]
            rows[history.name] = average(runs)
        return rows

    print_table("No known links", measure_all(Conditions()))
    print_table("The same with --model tfidf", measure_all(Conditions(), model="tfidf"))
    lacking = Conditions(issues_lack=("closed", "resolution", "assignee"))
    print_table("No closing time, resolution or assignee", measure_all(lacking))
    print_table("Dates without times", measure_all(Conditions(dates_only=True)))
    print_table("20% decoys", measure_all(Conditions(decoys=0.2)))
    learners: tuple[Learner, ...] = ("auto", "none", "self-training", "label-propagation")
    for learner in learners:
        print_table(f"10% known, --learner {learner}", measure_all(Conditions(known=0.1), learner))


def _measure_history(
    history: History, conditions: Conditions, seed: int, model: Path | str, learner: Learner
) -> Metrics:
    task = make_task(history, conditions, seed)
    fold, make_model = task.fold, load_model(model, Representation(), seed)
    result = run_fold(fold, make_model, LinkSettings(learner=learner, seed=seed))
    found, hard = (
        result.scorecard.metrics(counted[fold.test_sources].astype(float))
        for counted in (~task.decoy, _without_repeated_title(task))
    )
    metrics = {"P@1": found["P@1"], "P@1, no echo": hard["P@1"]}
    metrics |= {name: found[name] for name in ("precision", "F1", "ECE")}
    if task.decoy.any():
        lift = task.project.changes.lift
        new = lift(result.pairs[result.scorecard.predictions.predicted]) - lift(history.links)
        metrics["fooled"] = int(task.decoy[np.unique(new.sources)].sum()) / int(task.decoy.sum())
    return metrics


def _without_repeated_title(task: HistoryTask) -> Mask:
    """Mark the issues none of whose commits shares half its subject's words with their title."""
    fields, links = task.project.fields, task.hidden
    words = (~fields.is_compound).astype(np.float32)
    titles, subjects = (binarise(fields.counts[field], words) for field in ("title", "subject"))
    shared = pair_dots([titles], subjects, links)[0]
    repeating: Pairs = links[2 * shared >= np.maximum(row_sums(subjects)[links.targets], 1)]
    return task.answerable & ~np.isin(np.arange(len(task.answerable)), repeating.sources)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="as given to benchmarks.train")
    options = parser.parse_args()
    report_histories(options.clones, options.held_out)


if __name__ == "__main__":
    main()
