"""TraceXplainer's Tables III to VI, ours beside (theirs):
`python -m benchmarks.tracexplainer --clones DIR --work DIR`.

Vectors and finished experiments are kept in the work folder, so a run that was stopped goes on.
"""

import json
import sys
import time
from itertools import product
from pathlib import Path
from typing import cast, get_args

import polars as pl

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import load_set
from benchmarks.scoring import make_inputs
from benchmarks.tracexplainer.corpora import (
    fingerprint,
    load_or_pretrain,
    read_cloned_code,
    read_corpus,
)
from benchmarks.tracexplainer.published import (
    COLUMNS,
    COS,
    EUC,
    EXPERIMENTS,
    MEANS,
    SCM,
    TECHNIQUES,
    WMD,
    Experiment,
    published_row,
)
from tracemend.core.files import atomic_write
from tracemend.core.options import Tokens
from tracemend.explanation.analysis import ProjectAnalysis
from tracemend.explanation.measures import measure_label
from tracemend.explanation.statistics import (
    PairSample,
    compute_curves,
    correlation_table,
    distribution_table,
)
from tracemend.linking.pipeline import prepare
from tracemend.models.similarity.base import TextFeatures
from tracemend.models.similarity.techniques import TECHNIQUES as BUILDERS

_TITLES = {
    "III": "areas under the curves",
    "IV": "means",
    "V": "means of links and of non-links",
    "VI": "Spearman correlations",
}
_SHORT = {SCM: "SCM", WMD: "WMD", COS: "COS", EUC: "EUC", "pr_trapezoid": "PR", "roc_area": "ROC"}


def make_analysis(experiment: Experiment, clones: Path) -> ProjectAnalysis:
    trace_set = load_set(experiment.name, clones)
    loaded = make_inputs(trace_set.sources, trace_set.targets, trace_set.links)
    return ProjectAnalysis(prepare(loaded), cast(Tokens, experiment.tokens))


def measure(
    experiment: Experiment, clones: Path, corpus: pl.Series, stem: Path
) -> dict[str, list[float]]:
    """Return one experiment's row of each table."""
    analysis = make_analysis(experiment, clones)
    words, texts = (
        TextFeatures(analysis.project, splitter=saved.splitter, embedding=saved.embedding)
        for saved in (
            load_or_pretrain(name, corpus, experiment.tokens, stem) for name in (WMD, COS)
        )
    )
    if experiment.tokens != "conventional":  # stems are measured in the set's own language
        analysis.features = words
    features = {SCM: words, WMD: words, COS: texts, EUC: texts}
    sample = PairSample.from_analysis(
        analysis, {t: BUILDERS[t].build(m).score for t, m in features.items()}
    )
    curves = compute_curves(sample)
    means = distribution_table(sample).select("measure", "group", "mean")
    ranks = correlation_table(sample, TECHNIQUES, MEANS).drop("pearson")
    found = {(row, column): value for row, column, value in [*means.rows(), *ranks.rows()]}
    found |= {(name, area): getattr(curves[name], area) for name, area in COLUMNS["III"]}
    return {table: [found[column] for column in columns] for table, columns in COLUMNS.items()}


def print_tables(results: dict[Experiment, dict[str, list[float]]]) -> None:
    for table, columns in COLUMNS.items():
        headings = [
            " ".join(_SHORT.get(p, measure_label(p)) for p in c if p != "all") for c in columns
        ]
        print(f"\nTable {table}: {_TITLES[table]}\n")
        print(f"| Set | Tokens | Corpus | {' | '.join(headings)} |")
        print("|---" * (3 + len(headings)) + "|")
        for experiment, metrics in results.items():
            shown = [f"{ours:.2f}" for ours in metrics[table]]
            if theirs := published_row(table, experiment):
                shown = [f"{a} ({b:.2f})" for a, b in zip(shown, theirs, strict=True)]
            print(f"| {' | '.join([*experiment, *shown])} |")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps vectors and results")
    parser.add_argument("--code", type=Path, help="a corpus of code, such as CodeSearchNet")
    parser.add_argument("--wikipedia", type=Path, help="a corpus of prose, for the paper's EX3")
    parser.add_argument("--published", action="store_true", help="only the paper's experiments")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    corpora = {
        "code": read_corpus(options.code) if options.code else read_cloned_code(options.clones)
    }
    if options.wikipedia:
        corpora["wikipedia"] = pl.concat([read_corpus(options.wikipedia), corpora["code"]])
    keys = {name: fingerprint(texts) for name, texts in corpora.items()}
    grid = product(
        dict.fromkeys(experiment.name for experiment in EXPERIMENTS), get_args(Tokens), corpora
    )
    experiments = [*EXPERIMENTS, *([] if options.published else map(Experiment._make, grid))]
    experiments.sort(
        key=lambda experiment: (experiment not in EXPERIMENTS, experiment.tokens != "conventional")
    )

    results = {}
    for experiment in (
        experiment for experiment in dict.fromkeys(experiments) if experiment.corpus in corpora
    ):
        stem = options.work / f"{keys[experiment.corpus]}-{experiment.tokens}"
        path, start = stem.with_name(f"{stem.name}-{experiment.name}.json"), time.process_time()
        if not path.exists():
            metrics = measure(experiment, options.clones, corpora[experiment.corpus], stem)
            with atomic_write(path) as file:
                file.write(json.dumps(metrics).encode())
            print(*experiment, f"took {time.process_time() - start:.0f} s", file=sys.stderr)
        results[experiment] = json.loads(path.read_text())
    for name, texts in corpora.items():
        print(f"Corpus {name}: {len(texts):,} texts, {texts.str.len_bytes().sum():,} bytes")
    print_tables(results)


if __name__ == "__main__":
    main()
