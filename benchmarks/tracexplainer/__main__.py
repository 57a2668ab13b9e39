"""TraceXplainer's Tables III to VI, ours beside (theirs):
`python -m benchmarks.tracexplainer --clones DIR --work DIR`.

Vectors and finished cells are kept in the work folder, so a run that was stopped goes on.
"""

import json
import sys
import time
from itertools import product
from pathlib import Path
from typing import cast, get_args

import polars as pl

from benchmarks.clones import make_parser
from benchmarks.documents.sets import load_set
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
from tracemend.core.artifacts import DECLARED_SCHEMA
from tracemend.core.files import atomic_write
from tracemend.core.options import Tokens
from tracemend.explanation import statistics as analyses
from tracemend.explanation.diagnosis import ProjectAnalysis
from tracemend.explanation.measures import measure_label
from tracemend.explanation.statistics import PairSample
from tracemend.linking.pipeline import prepare
from tracemend.models.similarity.base import TextFeatures
from tracemend.models.similarity.techniques import TECHNIQUES as BUILDERS
from tracemend.readers.project import LoadedInputs

_TITLES = {
    "III": "areas under the curves",
    "IV": "means",
    "V": "means of links and of non-links",
    "VI": "Spearman correlations",
}
_SHORT = {SCM: "SCM", WMD: "WMD", COS: "COS", EUC: "EUC", "pr_trapezoid": "PR", "roc_area": "ROC"}


def make_analysis(cell: Experiment, clones: Path) -> ProjectAnalysis:
    traces = load_set(cell.name, clones)
    ends = {
        "source": traces.sources["id"].gather(traces.links.sources),
        "target": traces.targets["id"].gather(traces.links.targets),
    }
    links = pl.DataFrame(ends).with_columns(relation=None, origin=None, inherited=False)
    reading = LoadedInputs(traces.sources, traces.targets, links.cast(DECLARED_SCHEMA), None, [])
    return ProjectAnalysis(prepare(reading), cast(Tokens, cell.tokens))


def measure(
    cell: Experiment, clones: Path, corpus: pl.Series, stem: Path
) -> dict[str, list[float]]:
    """A row of each table."""
    study = make_analysis(cell, clones)
    words, texts = (
        TextFeatures(study.project, splitter=saved.splitter, embedding=saved.embedding)
        for saved in (load_or_pretrain(name, corpus, cell.tokens, stem) for name in (WMD, COS))
    )
    if cell.tokens != "conventional":  # stems are measured in the set's own language
        study.features = words
    materials = {SCM: words, WMD: words, COS: texts, EUC: texts}
    survey = PairSample.from_analysis(
        study, {t: BUILDERS[t].build(m).score for t, m in materials.items()}
    )
    curves = analyses.compute_curves(survey)
    means = analyses.distribution_table(survey).select("measure", "group", "mean")
    ranks = analyses.correlation_table(survey, TECHNIQUES, MEANS).drop("pearson")
    found = {(row, column): value for row, column, value in [*means.rows(), *ranks.rows()]}
    found |= {(name, area): getattr(curves[name], area) for name, area in COLUMNS["III"]}
    return {table: [found[column] for column in columns] for table, columns in COLUMNS.items()}


def print_tables(results: dict[Experiment, dict[str, list[float]]]) -> None:
    for table, columns in COLUMNS.items():
        heads = [
            " ".join(_SHORT.get(p, measure_label(p)) for p in c if p != "all") for c in columns
        ]
        print(
            f"\nTable {table}: {_TITLES[table]}\n\n| Set | Tokens | Corpus | {' | '.join(heads)} |"
        )
        print("|---" * (3 + len(heads)) + "|")
        for cell, figures in results.items():
            shown = [f"{ours:.2f}" for ours in figures[table]]
            if theirs := published_row(table, cell):
                shown = [f"{a} ({b:.2f})" for a, b in zip(shown, theirs, strict=True)]
            print(f"| {' | '.join([*cell, *shown])} |")


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps vectors and results")
    parser.add_argument("--code", type=Path, help="a corpus of code, such as CodeSearchNet")
    parser.add_argument("--wikipedia", type=Path, help="a corpus of prose, for the paper's EX3")
    parser.add_argument("--published", action="store_true", help="only the paper's own cells")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    corpora = {
        "code": read_corpus(options.code) if options.code else read_cloned_code(options.clones)
    }
    if options.wikipedia:
        corpora["wikipedia"] = pl.concat([read_corpus(options.wikipedia), corpora["code"]])
    keys = {name: fingerprint(texts) for name, texts in corpora.items()}
    grid = product(dict.fromkeys(cell.name for cell in EXPERIMENTS), get_args(Tokens), corpora)
    cells = [*EXPERIMENTS, *([] if options.published else map(Experiment._make, grid))]
    cells.sort(key=lambda cell: (cell not in EXPERIMENTS, cell.tokens != "conventional"))

    results = {}
    for cell in (cell for cell in dict.fromkeys(cells) if cell.corpus in corpora):
        stem = options.work / f"{keys[cell.corpus]}-{cell.tokens}"
        path, start = stem.with_name(f"{stem.name}-{cell.name}.json"), time.process_time()
        if not path.exists():
            figures = measure(cell, options.clones, corpora[cell.corpus], stem)
            with atomic_write(path) as file:
                file.write(json.dumps(figures).encode())
            print(*cell, f"took {time.process_time() - start:.0f} s", file=sys.stderr)
        results[cell] = json.loads(path.read_text())
    for name, texts in corpora.items():
        print(f"Corpus {name}: {len(texts):,} texts, {texts.str.len_bytes().sum():,} bytes")
    print_tables(results)


if __name__ == "__main__":
    main()
