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

from benchmarks.clones import parser_with_clones
from benchmarks.documents.sets import load_set
from benchmarks.tracexplainer.corpora import code_in_clones, fingerprint, pretrained, texts_in
from benchmarks.tracexplainer.published import (
    COLUMNS,
    COS,
    EUC,
    EXPERIMENTS,
    MEANS,
    SCM,
    TECHNIQUES,
    WMD,
    Cell,
    published,
)
from tracemend.core.artifacts import DECLARED
from tracemend.core.files import replacing
from tracemend.core.options import Tokens
from tracemend.explanation import statistics as analyses
from tracemend.explanation.diagnosis import Study
from tracemend.explanation.measures import label
from tracemend.explanation.statistics import Survey
from tracemend.linking.pipeline import pose
from tracemend.models.similarity.base import Material
from tracemend.models.similarity.techniques import TECHNIQUES as BUILDERS
from tracemend.readers.project import Reading

_TITLES = {
    "III": "areas under the curves",
    "IV": "means",
    "V": "means of links and of non-links",
    "VI": "Spearman correlations",
}
_SHORT = {SCM: "SCM", WMD: "WMD", COS: "COS", EUC: "EUC", "pr_trapezoid": "PR", "roc_area": "ROC"}


def study_of(cell: Cell, clones: Path) -> Study:
    traces = load_set(cell.name, clones)
    ends = {
        "source": traces.sources["id"].gather(traces.links.sources),
        "target": traces.targets["id"].gather(traces.links.targets),
    }
    links = pl.DataFrame(ends).with_columns(relation=None, origin=None, inherited=False)
    reading = Reading(traces.sources, traces.targets, links.cast(DECLARED), None, [])
    return Study(pose(reading), cast(Tokens, cell.tokens))


def measure(cell: Cell, clones: Path, corpus: pl.Series, stem: Path) -> dict[str, list[float]]:
    """A row of each table."""
    study = study_of(cell, clones)
    words, texts = (
        Material(study.project, splitter=saved.splitter, embedding=saved.embedding)
        for saved in (pretrained(name, corpus, cell.tokens, stem) for name in (WMD, COS))
    )
    if cell.tokens != "conventional":  # stems are measured in the set's own language
        study.material = words
    materials = {SCM: words, WMD: words, COS: texts, EUC: texts}
    survey = Survey.of(study, {t: BUILDERS[t].build(m).score for t, m in materials.items()})
    curves = analyses.curves(survey)
    means = analyses.distributions(survey).select("measure", "group", "mean")
    ranks = analyses.correlations(survey, TECHNIQUES, MEANS).drop("pearson")
    found = {(row, column): value for row, column, value in [*means.rows(), *ranks.rows()]}
    found |= {(name, area): getattr(curves[name], area) for name, area in COLUMNS["III"]}
    return {table: [found[column] for column in columns] for table, columns in COLUMNS.items()}


def print_tables(results: dict[Cell, dict[str, list[float]]]) -> None:
    for table, columns in COLUMNS.items():
        heads = [" ".join(_SHORT.get(p, label(p)) for p in c if p != "all") for c in columns]
        print(
            f"\nTable {table}: {_TITLES[table]}\n\n| Set | Tokens | Corpus | {' | '.join(heads)} |"
        )
        print("|---" * (3 + len(heads)) + "|")
        for cell, figures in results.items():
            shown = [f"{ours:.2f}" for ours in figures[table]]
            if theirs := published(table, cell):
                shown = [f"{a} ({b:.2f})" for a, b in zip(shown, theirs, strict=True)]
            print(f"| {' | '.join([*cell, *shown])} |")


def main() -> None:
    parser = parser_with_clones(__doc__)
    parser.add_argument("--work", type=Path, required=True, help="keeps vectors and results")
    parser.add_argument("--code", type=Path, help="a corpus of code, such as CodeSearchNet")
    parser.add_argument("--wikipedia", type=Path, help="a corpus of prose, for the paper's EX3")
    parser.add_argument("--published", action="store_true", help="only the paper's own cells")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    corpora = {"code": texts_in(options.code) if options.code else code_in_clones(options.clones)}
    if options.wikipedia:
        corpora["wikipedia"] = pl.concat([texts_in(options.wikipedia), corpora["code"]])
    keys = {name: fingerprint(texts) for name, texts in corpora.items()}
    grid = product(dict.fromkeys(cell.name for cell in EXPERIMENTS), get_args(Tokens), corpora)
    cells = [*EXPERIMENTS, *([] if options.published else map(Cell._make, grid))]
    cells.sort(key=lambda cell: (cell not in EXPERIMENTS, cell.tokens != "conventional"))

    results = {}
    for cell in (cell for cell in dict.fromkeys(cells) if cell.corpus in corpora):
        stem = options.work / f"{keys[cell.corpus]}-{cell.tokens}"
        path, start = stem.with_name(f"{stem.name}-{cell.name}.json"), time.process_time()
        if not path.exists():
            figures = measure(cell, options.clones, corpora[cell.corpus], stem)
            with replacing(path) as file:
                file.write(json.dumps(figures).encode())
            print(*cell, f"took {time.process_time() - start:.0f} s", file=sys.stderr)
        results[cell] = json.loads(path.read_text())
    for name, texts in corpora.items():
        print(f"Corpus {name}: {len(texts):,} texts, {texts.str.len_bytes().sum():,} bytes")
    print_tables(results)


if __name__ == "__main__":
    main()
