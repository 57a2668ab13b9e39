"""How well hidden links between documents are found."""

from pathlib import Path

import numpy as np

from benchmarks.documents.sets import SETS, TraceSet, load_set
from benchmarks.scoring import Figures, Rows, averaged, decision_figures, print_table, run
from tracemend.core.options import Settings
from tracemend.core.pairs import Pairs
from tracemend.metrics.ranking import average_precisions, best_f1, calibration_error

SEEDS = range(101, 106)  # training uses others


def report(clones: Path, held_out: Path) -> None:
    blind, helped = {}, {}
    for name in SETS:
        traces, model = load_set(name, clones), held_out / f"without-{name}"
        alone = run(traces.sources, traces.targets, Pairs.none(), model, Settings(top="all"))
        blind[name] = _measure(traces, alone, Pairs.none())
        runs = []
        for seed in SEEDS:
            known = traces.known_share(0.2, seed)
            rows = run(traces.sources, traces.targets, known, model, Settings(top="all", seed=seed))
            without = _measure(traces, alone, known)["MAP"]
            runs.append(_measure(traces, rows, known) | {"MAP without them": without})
        helped[name] = averaged(runs)
    print_table("No known links", blind)
    print_table("20% of sources known", helped)


def _measure(traces: TraceSet, rows: Rows, known: Pairs) -> Figures:
    """Over the sources whose links were not given."""
    hidden = traces.links[~traces.links.of_sources(known.sources)]
    judged = ~rows.pairs.of_sources(known.sources)
    pairs, scores = rows.pairs[judged], rows.scores[judged]
    truths, counts = pairs.within(hidden), np.bincount(hidden.sources)
    return {
        "MAP": float(average_precisions(pairs.sources, scores, truths, counts).mean()),
        "best F1": best_f1(scores, truths, len(hidden)),
        **decision_figures(truths, rows.claimed[judged], len(hidden)),
        "ECE": calibration_error(scores[rows.first[judged]], truths[rows.first[judged]]),
    }
