"""How well hidden issue-commit links are found."""

from pathlib import Path

import numpy as np

from benchmarks.history.projects import History, load_history
from benchmarks.history.tasks import Conditions, HistoryTask, make_task
from benchmarks.scoring import Metrics, average, print_table
from tracemend.core.arrays import Mask
from tracemend.core.linalg import binarise, pair_dots, row_sums
from tracemend.core.options import Learner, LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.evaluation.comparison import run_fold
from tracemend.models.registry import load_model

# Flask and Pgcli have too few issues to measure, and only ones that were fixed.
MEASURED = ("zookeeper", "activemq", "alloy", "secp256k1")
SEEDS = (101, 102, 103)  # training uses others


def report(clones: Path, held_out: Path) -> None:
    histories = [load_history(name, clones) for name in MEASURED]

    def each(
        conditions: Conditions, learner: Learner = "auto", model: str | None = None
    ) -> dict[str, Metrics]:
        seeds = SEEDS if conditions.known or conditions.decoys else SEEDS[:1]
        return {
            history.name: average(
                [
                    _measure(
                        history,
                        conditions,
                        seed,
                        model or held_out / f"without-{history.name}",
                        learner,
                    )
                    for seed in seeds
                ]
            )
            for history in histories
        }

    print_table("No known links", each(Conditions()))
    print_table("The same with --model tfidf", each(Conditions(), model="tfidf"))
    lacking = Conditions(issues_lack=("closed", "resolution", "assignee"))
    print_table("No closing time, resolution or assignee", each(lacking))
    print_table("Dates without times", each(Conditions(dates_only=True)))
    print_table("20% decoys", each(Conditions(decoys=0.2)))
    learners: tuple[Learner, ...] = ("auto", "none", "self-training", "label-propagation")
    for learner in learners:
        print_table(f"10% known, --learner {learner}", each(Conditions(known=0.1), learner))


def _measure(
    history: History, conditions: Conditions, seed: int, model: Path | str, learner: Learner
) -> Metrics:
    task = make_task(history, conditions, seed)
    trial, bind = task.fold, load_model(model, Representation(), seed)
    made = run_fold(trial, bind, LinkSettings(learner=learner, seed=seed))
    found, hard = (
        made.scorecard.metrics(counted[trial.test_sources].astype(float))
        for counted in (~task.decoy, _without_repeated_title(task))
    )
    figures = {"P@1": found["P@1"], "P@1, no echo": hard["P@1"]}
    figures |= {name: found[name] for name in ("precision", "F1", "ECE")}
    if task.decoy.any():
        new = made.pairs[made.scorecard.predictions.predicted] - history.links
        figures["fooled"] = int(task.decoy[np.unique(new.sources)].sum()) / int(task.decoy.sum())
    return figures


def _without_repeated_title(task: HistoryTask) -> Mask:
    """Issues none of whose commits shares half the words of its subject with their title."""
    views, links = task.project.fields, task.hidden
    words = (~views.is_compound).astype(np.float32)
    titles, subjects = (binarise(views.counts[field], words) for field in ("title", "subject"))
    shared = pair_dots([titles], subjects, links)[0]
    echoes: Pairs = links[2 * shared >= np.maximum(row_sums(subjects)[links.targets], 1)]
    return task.answerable & ~np.isin(np.arange(len(task.answerable)), echoes.sources)
