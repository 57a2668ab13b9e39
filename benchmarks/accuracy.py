"""Measure each public set with a model that was not trained on it."""

from pathlib import Path

import numpy as np

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import SETS, TraceSet, load_set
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
    RankedPairs,
    average,
    precision_and_f1,
    print_table,
    rank_pairs,
)
from tracemend.core.arrays import Mask
from tracemend.core.linalg import binarise, pair_dots, row_sums
from tracemend.core.options import Learner, LinkSettings, Representation
from tracemend.core.pairs import Pairs
from tracemend.evaluation.comparison import run_fold
from tracemend.metrics.ranking import average_precisions, best_f1, calibration_error
from tracemend.models.registry import load_model

HISTORY_SEEDS, DOCUMENT_SEEDS = (101, 102, 103), range(101, 106)  # training uses others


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


def report_documents(clones: Path, held_out: Path) -> None:
    without_links, with_links = {}, {}
    for name in SETS:
        trace_set, model = load_set(name, clones), held_out / f"without-{name}"
        alone = rank_pairs(
            trace_set.sources, trace_set.targets, Pairs.empty(), model, LinkSettings(top="all")
        )
        without_links[name] = _measure_documents(trace_set, alone, Pairs.empty())
        runs = []
        for seed in DOCUMENT_SEEDS:
            known = trace_set.sample_known_links(0.2, seed)
            rows = rank_pairs(
                trace_set.sources,
                trace_set.targets,
                known,
                model,
                LinkSettings(top="all", seed=seed),
            )
            without = _measure_documents(trace_set, alone, known)["MAP"]
            runs.append(_measure_documents(trace_set, rows, known) | {"MAP without them": without})
        with_links[name] = average(runs)
    print_table("No known links", without_links)
    print_table("20% of sources known", with_links)


def _measure_documents(trace_set: TraceSet, rows: RankedPairs, known: Pairs) -> Metrics:
    """Measure the ranking of the sources whose links were not given."""
    hidden = trace_set.links[~trace_set.links.has_source_in(known.sources)]
    judged = ~rows.pairs.has_source_in(known.sources)
    pairs, scores = rows.pairs[judged], rows.scores[judged]
    truths, counts = pairs.is_in(hidden), np.bincount(hidden.sources)
    return {
        "MAP": float(average_precisions(pairs.sources, scores, truths, counts).mean()),
        "best F1": best_f1(scores, truths, len(hidden)),
        **precision_and_f1(truths, rows.predicted[judged], len(hidden)),
        "ECE": calibration_error(scores[rows.is_first[judged]], truths[rows.is_first[judged]]),
    }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="as given to benchmarks.train")
    parser.add_argument("--only", choices=["history", "documents"])
    options = parser.parse_args()
    if options.only != "documents":
        report_histories(options.clones, options.held_out)
    if options.only != "history":
        report_documents(options.clones, options.held_out)


if __name__ == "__main__":
    main()
