"""How well the diagnosis foresees the sources that `link` gets wrong at rank 1:
`python -m benchmarks.diagnosis --clones DIR --held-out DIR`.

Each set is linked by a model, and diagnosed with weights, that were fitted without it.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from benchmarks.clones import make_parser
from benchmarks.documents.sets import SETS, load_set
from benchmarks.history.measure import MEASURED
from benchmarks.history.projects import load_history
from benchmarks.history.tasks import Conditions, make_task
from benchmarks.scoring import Metrics, print_table, rank_pairs
from benchmarks.similarities import make_project
from tracemend.core.arrays import Floats, Mask
from tracemend.core.options import LinkSettings
from tracemend.core.pairs import Pairs
from tracemend.explanation.diagnosis import Diagnosis
from tracemend.explanation.measures import MeasureColumns
from tracemend.explanation.success_forecast import (
    WEIGHTS_PATH,
    SuccessModel,
    document_features,
    group_softmax,
    history_pair_features,
    history_source_features,
)
from tracemend.metrics.ranking import Curve
from tracemend.models.base import Project

# The signs were chosen by looking at the other sets. These two had no part in that.
UNSEEN = ("flask", "pgcli")


@dataclass(frozen=True)
class SetResult:
    """One set, and how `link` did on it. Arrays are by source that has a link."""

    name: str
    project: Project
    links: Pairs
    linked: Mask  # by source
    right: Mask
    top_scores: Floats
    published_mi: Floats  # of the source with its first target
    has_fault: Mask
    features: MeasureColumns  # a history's clues, or the signs of documents

    @classmethod
    def from_ranking(
        cls, name: str, project: Project, links: Pairs, first: Pairs, scores: Floats
    ) -> "SetResult":
        """`first` has each source's first target, in order."""
        diagnosis, sources = Diagnosis(project), np.arange(len(project.sources))
        linked, measures = np.isin(sources, links.sources), diagnosis.measures
        is_history = project.kind == "history"
        return cls(
            name, project, links, linked, first.is_in(links)[linked], scores[linked],
            measures.compute(first[linked])["mi_pooled"],
            np.isin(sources[linked], diagnosis.faults("source")["index"]),
            history_pair_features(project) if is_history else document_features(project, measures),
        )  # fmt: skip

    def source_features(self, clues: dict[str, float]) -> MeasureColumns:
        signs = (
            history_source_features(self.project, self.features, clues) if clues else self.features
        )
        return {name: values[self.linked] for name, values in signs.items()}


def fit(trials: Sequence[SetResult]) -> SuccessModel:
    clues = _fit_pair_weights(trials) if trials[0].project.kind == "history" else {}
    signs = [trial.source_features(clues) for trial in trials]
    inputs = [np.column_stack(list(columns.values())) for columns in signs]
    if clues:
        weights, bias = _fit_logistic(inputs, trials)
    else:
        # A few hundred sources cannot tell so many weights apart, so the signs count alike.
        scales = 1 / np.mean([rows.std(axis=0) for rows in inputs], axis=0)
        slope, bias = _fit_logistic([rows @ scales[:, None] for rows in inputs], trials)
        weights = slope * scales
    return SuccessModel(
        clues, dict(zip(signs[0], weights.round(4).tolist(), strict=True)), round(bias, 4)
    )


def _fit_logistic(inputs: list[Floats], trials: Sequence[SetResult]) -> tuple[Floats, float]:
    """Logistic, with every set counting the same."""
    weights = np.concatenate([np.full(len(rows), 100 / len(rows)) for rows in inputs])
    right = np.concatenate([trial.right for trial in trials])
    model = LogisticRegression(max_iter=1000).fit(np.vstack(inputs), right, weights)
    return model.coef_[0], float(model.intercept_[0])


def _fit_pair_weights(trials: Sequence[SetResult]) -> dict[str, float]:
    """Those under which a source's links are likeliest among its candidates."""
    problems = []
    for trial in trials:
        pairs = trial.project.candidates
        truths = pairs.is_in(trial.links)
        kept = pairs.has_source_in(pairs.sources[truths])
        groups = np.unique(pairs.sources[kept], return_inverse=True)[1]
        problems.append(
            (np.column_stack(list(trial.features.values()))[kept], groups, truths[kept])
        )

    def loss(weights: Floats) -> tuple[float, Floats]:
        total, gradient = 0.001 * weights @ weights, 0.002 * weights
        for clues, groups, truths in problems:
            beliefs = group_softmax(groups, clues @ weights)
            on_links = np.bincount(groups, beliefs * truths)
            total -= np.log(on_links).mean()
            gradient -= clues.T @ (beliefs * (truths / on_links[groups] - 1)) / len(on_links)
        return float(total), gradient

    best = minimize(loss, np.zeros(len(trials[0].features)), jac=True, method="L-BFGS-B").x
    return dict(zip(trials[0].features, best.round(4).tolist(), strict=True))


def measure(trial: SetResult, others: Sequence[SetResult]) -> Metrics:
    outlook = fit(others)
    chances = outlook.predict(trial.source_features(outlook.pair_weights))
    predictors = {
        "diagnosis": chances,
        "paper's MI": trial.published_mi,
        "top score": trial.top_scores,
        "diagnosis + top score": _rank_sum(chances, trial.top_scores),
        "MI + top score": _rank_sum(trial.published_mi, trial.top_scores),
    }
    return {
        **{
            name: Curve.from_scores(values, trial.right).roc_area
            for name, values in predictors.items()
        },
        "P@1": float(trial.right.mean()),
        "P@1 foreseen": float(chances.mean()),
    }


def _rank_sum(*predictors: Floats) -> Floats:
    """The sum of their ranks, which takes no fitting."""
    return np.asarray(sum(rankdata(values) for values in predictors))


def report(trials: Sequence[SetResult]) -> None:
    figures = {
        trial.name: measure(
            trial, [t for t in trials if t is not trial and t.project.kind == trial.project.kind]
        )
        for trial in trials
    }
    print_table("ROC AUC", figures)
    for kind in ("history", "documents"):
        own = [trial for trial in trials if trial.project.kind == kind]
        right = np.concatenate([trial.right for trial in own])
        faulty = np.concatenate([trial.has_fault for trial in own])
        print(
            f"{kind}: wrong for {1 - right[faulty].mean():.0%} of the {faulty.sum()} sources with "
            f"a named fault, and {1 - right[~faulty].mean():.0%} of the {(~faulty).sum()} without"
        )


def _link_set(name: str, clones: Path, held_out: Path) -> SetResult:
    if name in SETS:
        traces = load_set(name, clones)
        project, links = make_project(traces), traces.links
    else:
        task = make_task(load_history(name, clones), Conditions(), 0)
        project, links = task.project, task.hidden
    model = held_out / f"without-{name}"
    rows = rank_pairs(project.sources, project.targets, Pairs.empty(), model, LinkSettings(top=1))
    return SetResult.from_ranking(
        name, project, links, rows.pairs[rows.is_first], rows.scores[rows.is_first]
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--held-out", type=Path, required=True, help="as given to benchmarks.train")
    parser.add_argument("--save", action="store_true", help="ship the weights fitted on all sets")
    options = parser.parse_args()
    trials = [_link_set(name, options.clones, options.held_out) for name in (*MEASURED, *SETS)]
    report(trials)
    unseen = (_link_set(name, options.clones, options.held_out) for name in UNSEEN)
    print_table("Unseen", {t.name: measure(t, trials[: len(MEASURED)]) for t in unseen})
    if options.save:
        kinds = {"history": trials[: len(MEASURED)], "documents": trials[len(MEASURED) :]}
        fitted = {kind: asdict(fit(own)) for kind, own in kinds.items()}
        WEIGHTS_PATH.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    main()
