"""How well hidden links between documents are found."""

from pathlib import Path

import numpy as np

from benchmarks.documents.sets import SETS, TraceSet, load_set
from benchmarks.scoring import (
    Metrics,
    RankedPairs,
    average,
    precision_and_f1,
    print_table,
    rank_pairs,
)
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.metrics.ranking import average_precisions, best_f1, calibration_error

SEEDS = range(101, 106)  # training uses others


def report(clones: Path, held_out: Path) -> None:
    blind, helped = {}, {}
    for name in SETS:
        traces, model = load_set(name, clones), held_out / f"without-{name}"
        alone = rank_pairs(
            traces.sources, traces.targets, Pairs.empty(), model, LinkSettings(top="all")
        )
        blind[name] = _measure(traces, alone, Pairs.empty())
        runs = []
        for seed in SEEDS:
            known = traces.sample_known_links(0.2, seed)
            rows = rank_pairs(
                traces.sources, traces.targets, known, model, LinkSettings(top="all", seed=seed)
            )
            without = _measure(traces, alone, known)["MAP"]
            runs.append(_measure(traces, rows, known) | {"MAP without them": without})
        helped[name] = average(runs)
    print_table("No known links", blind)
    print_table("20% of sources known", helped)


def _measure(traces: TraceSet, rows: RankedPairs, known: Pairs) -> Metrics:
    """Over the sources whose links were not given."""
    hidden = traces.links[~traces.links.has_source_in(known.sources)]
    judged = ~rows.pairs.has_source_in(known.sources)
    pairs, scores = rows.pairs[judged], rows.scores[judged]
    truths, counts = pairs.is_in(hidden), np.bincount(hidden.sources)
    return {
        "MAP": float(average_precisions(pairs.sources, scores, truths, counts).mean()),
        "best F1": best_f1(scores, truths, len(hidden)),
        **precision_and_f1(truths, rows.predicted[judged], len(hidden)),
        "ECE": calibration_error(scores[rows.is_first[judged]], truths[rows.is_first[judged]]),
    }
