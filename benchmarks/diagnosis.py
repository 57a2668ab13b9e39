"""How well the diagnosis predicts the sources that `link` gets wrong at rank 1:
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

from benchmarks.datasets.clones import make_parser
from benchmarks.datasets.documents import SETS, load_set
from benchmarks.datasets.histories import MEASURED, Conditions, load_history, make_task
from benchmarks.scoring import Metrics, print_table, rank_pairs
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

# The features were chosen by looking at the other sets. These two had no part in that.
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
    features: MeasureColumns  # by candidate pair for a history, and by source for documents

    @classmethod
    def from_ranking(
        cls, name: str, project: Project, links: Pairs, first: Pairs, scores: Floats
    ) -> "SetResult":
        """`first` has each source's first target, in order."""
        diagnosis, sources = Diagnosis(project), np.arange(len(project.sources))
        linked, measures = np.isin(sources, links.sources), diagnosis.measures
        is_history = project.kind == "history"
        return cls(
            name=name,
            project=project,
            links=links,
            linked=linked,
            right=first.is_in(links)[linked],
            top_scores=scores[linked],
            published_mi=measures.compute(first[linked])["mi_pooled"],
            has_fault=np.isin(sources[linked], diagnosis.faults("source")["index"]),
            features=history_pair_features(project)
            if is_history
            else document_features(project, measures),
        )

    def source_features(self, pair_weights: dict[str, float]) -> MeasureColumns:
        features = (
            history_source_features(self.project, self.features, pair_weights)
            if pair_weights
            else self.features
        )
        return {name: values[self.linked] for name, values in features.items()}


def fit(results: Sequence[SetResult]) -> SuccessModel:
    pair_weights = _fit_pair_weights(results) if results[0].project.kind == "history" else {}
    features = [result.source_features(pair_weights) for result in results]
    inputs = [np.column_stack(list(columns.values())) for columns in features]
    if pair_weights:
        weights, bias = _fit_logistic(inputs, results)
    else:
        # A few hundred sources cannot tell so many weights apart, so the features count alike.
        scales = 1 / np.mean([rows.std(axis=0) for rows in inputs], axis=0)
        slope, bias = _fit_logistic([rows @ scales[:, None] for rows in inputs], results)
        weights = slope * scales
    return SuccessModel(
        pair_weights=pair_weights,
        source_weights=dict(zip(features[0], weights.round(4).tolist(), strict=True)),
        bias=round(bias, 4),
    )


def _fit_logistic(inputs: list[Floats], results: Sequence[SetResult]) -> tuple[Floats, float]:
    """Fit a logistic regression in which every set counts the same."""
    weights = np.concatenate([np.full(len(rows), 100 / len(rows)) for rows in inputs])
    right = np.concatenate([result.right for result in results])
    model = LogisticRegression(max_iter=1000).fit(np.vstack(inputs), right, weights)
    return model.coef_[0], float(model.intercept_[0])


def _fit_pair_weights(results: Sequence[SetResult]) -> dict[str, float]:
    """Fit the weights under which a source's links are likeliest among its candidates."""
    examples = []
    for result in results:
        pairs = result.project.candidates
        truths = pairs.is_in(result.links)
        kept = pairs.has_source_in(pairs.sources[truths])
        groups = np.unique(pairs.sources[kept], return_inverse=True)[1]
        examples.append(
            (np.column_stack(list(result.features.values()))[kept], groups, truths[kept])
        )

    def loss(weights: Floats) -> tuple[float, Floats]:
        total, gradient = 0.001 * weights @ weights, 0.002 * weights
        for features, groups, truths in examples:
            probabilities = group_softmax(groups, features @ weights)
            on_links = np.bincount(groups, probabilities * truths)
            total -= np.log(on_links).mean()
            gradient -= (
                features.T @ (probabilities * (truths / on_links[groups] - 1)) / len(on_links)
            )
        return float(total), gradient

    best = minimize(loss, np.zeros(len(results[0].features)), jac=True, method="L-BFGS-B").x
    return dict(zip(results[0].features, best.round(4).tolist(), strict=True))


def measure(result: SetResult, others: Sequence[SetResult]) -> Metrics:
    model = fit(others)
    probabilities = model.predict(result.source_features(model.pair_weights))
    predictors = {
        "diagnosis": probabilities,
        "paper's MI": result.published_mi,
        "top score": result.top_scores,
        "diagnosis + top score": _rank_sum(probabilities, result.top_scores),
        "MI + top score": _rank_sum(result.published_mi, result.top_scores),
    }
    return {
        **{
            name: Curve.from_scores(values, result.right).roc_area
            for name, values in predictors.items()
        },
        "P@1": float(result.right.mean()),
        "P@1 foreseen": float(probabilities.mean()),
    }


def _rank_sum(*predictors: Floats) -> Floats:
    """Combine predictors by the sum of their ranks, which takes no fitting."""
    return np.asarray(sum(rankdata(values) for values in predictors))


def report(results: Sequence[SetResult]) -> None:
    metrics = {
        result.name: measure(
            result,
            [t for t in results if t is not result and t.project.kind == result.project.kind],
        )
        for result in results
    }
    print_table("ROC AUC", metrics)
    for kind in ("history", "documents"):
        own = [result for result in results if result.project.kind == kind]
        right = np.concatenate([result.right for result in own])
        faulty = np.concatenate([result.has_fault for result in own])
        print(
            f"{kind}: wrong for {1 - right[faulty].mean():.0%} of the {faulty.sum()} sources with "
            f"a named fault, and {1 - right[~faulty].mean():.0%} of the {(~faulty).sum()} without"
        )


def _link_set(name: str, clones: Path, held_out: Path) -> SetResult:
    if name in SETS:
        trace_set = load_set(name, clones)
        project, links = trace_set.to_project(Pairs.empty()), trace_set.links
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
    results = [_link_set(name, options.clones, options.held_out) for name in (*MEASURED, *SETS)]
    report(results)
    unseen = (_link_set(name, options.clones, options.held_out) for name in UNSEEN)
    print_table("Unseen", {t.name: measure(t, results[: len(MEASURED)]) for t in unseen})
    if options.save:
        kinds = {"history": results[: len(MEASURED)], "documents": results[len(MEASURED) :]}
        fitted = {kind: asdict(fit(own)) for kind, own in kinds.items()}
        WEIGHTS_PATH.write_text(json.dumps(fitted, indent=2) + "\n")


if __name__ == "__main__":
    main()
