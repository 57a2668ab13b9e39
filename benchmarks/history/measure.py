"""How well hidden issue-commit links are found."""

from pathlib import Path

import numpy as np

from benchmarks.history.projects import History, load_history
from benchmarks.history.tasks import Conditions, Task, lay_out
from benchmarks.scoring import Figures, averaged, print_table
from tracemend.core.arrays import Mask
from tracemend.core.linalg import dots, presence, row_sums
from tracemend.core.options import Learner, Representation, Settings
from tracemend.core.pairs import Pairs
from tracemend.evaluation.comparison import attempt
from tracemend.models.registry import find_model

# Flask and Pgcli have too few issues to measure, and only ones that were fixed.
MEASURED = ("zookeeper", "activemq", "alloy", "secp256k1")
SEEDS = (101, 102, 103)  # training uses others


def report(clones: Path, held_out: Path) -> None:
    histories = [load_history(name, clones) for name in MEASURED]

    def each(
        conditions: Conditions, learner: Learner = "auto", model: str | None = None
    ) -> dict[str, Figures]:
        seeds = SEEDS if conditions.known or conditions.decoys else SEEDS[:1]
        return {
            history.name: averaged(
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
) -> Figures:
    task = lay_out(history, conditions, seed)
    trial, bind = task.trial, find_model(model, Representation(), seed)
    made = attempt(trial, bind, Settings(learner=learner, seed=seed))
    found, hard = (
        made.card.figures(counted[trial.asked].astype(float))
        for counted in (~task.decoy, _without_echo(task))
    )
    figures = {"P@1": found["P@1"], "P@1, no echo": hard["P@1"]}
    figures |= {name: found[name] for name in ("precision", "F1", "ECE")}
    if task.decoy.any():
        new = made.pairs[made.card.answers.claimed] - history.links
        figures["fooled"] = int(task.decoy[np.unique(new.sources)].sum()) / int(task.decoy.sum())
    return figures


def _without_echo(task: Task) -> Mask:
    """Issues none of whose commits shares half the words of its subject with their title."""
    views, links = task.project.views, task.hidden
    words = (~views.is_whole).astype(np.float32)
    titles, subjects = (presence(views.counts[field], words) for field in ("title", "subject"))
    shared = dots([titles], subjects, links)[0]
    echoes: Pairs = links[2 * shared >= np.maximum(row_sums(subjects)[links.targets], 1)]
    return task.answerable & ~np.isin(np.arange(len(task.answerable)), echoes.sources)
