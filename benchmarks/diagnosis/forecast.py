"""Fit the forecast's weights, and measure them on families of sets that had no part in the fit."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import get_args

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks.diagnosis.trials import Setting, Trial
from benchmarks.scoring import Metrics
from tracemend.core.arrays import Floats, Mask
from tracemend.linking.forecast import ForecastWeights, forecast_project, predict
from tracemend.metrics.ranking import Curve
from tracemend.models.base import ProjectKind

HAS_TARGET_FEATURES: dict[ProjectKind, tuple[str, ...]] = {
    "documents": (
        *("cosine", "claim", "standing", "neighbours' standing", "nearest source"),
        *("missing identifiers", "likeness of the first two"),
    ),
    "history": ("best score", "lead", "fixed", "dropped"),
}
CHANCE_FEATURES: dict[ProjectKind, tuple[str, ...]] = {
    "documents": ("best score", "lead", "likeness of the first two"),
    "history": ("best score", "lead"),
}
# Targets are shared, so a trial mostly leaves more than a quarter of the documents without one.
# With the whole sets, it comes to about that share, which `has_target` then assumes.
_FITTED_SETTINGS: dict[ProjectKind, tuple[Setting, ...]] = {
    "documents": ("whole", "until a quarter"),
    "history": ("of a quarter",),
}
# All families count for as many sources together, against the penalty on the weights.
_TOTAL_WEIGHT = 2000
_BINS = 10


def fit_weights(trials: Sequence[Trial], kind: ProjectKind) -> ForecastWeights:
    """Fit both models. The project's error is that of each family under the others' weights."""
    excess = []
    for family in sorted({trial.family for trial in trials}):
        weights = _fit_models([trial for trial in trials if trial.family != family], kind)
        own = [t for t in trials if t.family == family and t.setting == "whole"]
        excess.append(np.mean([_measure_excess_variance(trial, weights) for trial in own]))
    error = float(np.sqrt(max(np.mean(excess), 0)))
    weights = _fit_models(trials, kind)
    return ForecastWeights(weights.has_target, weights.chance, round(error, 4))


def _fit_models(trials: Sequence[Trial], kind: ProjectKind) -> ForecastWeights:
    reduced = [trial for trial in trials if trial.setting in _FITTED_SETTINGS[kind]]
    whole = [trial for trial in trials if trial.setting == "whole"]
    return ForecastWeights(
        has_target=_fit_logistic(
            reduced, HAS_TARGET_FEATURES[kind], lambda t: (t.is_judged, t.has_target)
        ),
        chance=_fit_logistic(whole, CHANCE_FEATURES[kind], lambda t: (t.has_target, t.is_right)),
        project_error=0,
    )


def _fit_logistic(
    trials: Sequence[Trial], names: Sequence[str], select: Callable[[Trial], tuple[Mask, Mask]]
) -> dict[str, float]:
    """Fit a logistic regression to the sources and outcomes that are selected from each trial.

    A family of sets counts for the square root of their number.
    """
    sets = Counter(family for family, _ in {(trial.family, trial.name) for trial in trials})
    runs = Counter(trial.name for trial in trials)
    inputs, outcomes, weights = [], [], []
    for trial in trials:
        rows, outcome = select(trial)
        inputs.append(np.column_stack([trial.features[name][rows] for name in names]))
        outcomes.append(outcome[rows])
        share = 1 / np.sqrt(sets[trial.family]) / runs[trial.name]
        weights.append(np.full(rows.sum(), share / max(rows.sum(), 1)))
    matrix = np.vstack(inputs)
    scales = matrix.std(axis=0) + 1e-9
    model = LogisticRegression(C=0.2, max_iter=1000)
    shares = np.concatenate(weights)
    model.fit(matrix / scales, np.concatenate(outcomes), _TOTAL_WEIGHT * shares / shares.sum())
    fitted = np.r_[model.intercept_, model.coef_[0] / scales].round(4)
    return dict(zip(("bias", *names), fitted.tolist(), strict=True))


def _measure_excess_variance(trial: Trial, weights: ForecastWeights) -> float:
    """Return the squared error of a project's forecast, less what sampling alone would cause."""
    metrics = measure_project(trial, weights)
    share = metrics["foreseen"]
    return metrics["error"] ** 2 - share * (1 - share) / int(trial.has_target.sum())


def measure_project(trial: Trial, weights: ForecastWeights) -> Metrics:
    """Compare the forecast for a whole set with what `link` achieves there."""
    chance, has_target = (predict(trial.features, w) for w in (weights.chance, weights.has_target))
    share, low, high = forecast_project(chance, has_target, weights.project_error)
    is_right = trial.is_right[trial.has_target]
    return {
        "P@1": is_right.mean(),
        "foreseen": share,
        "error": abs(share - is_right.mean()),
        "range": high - low,
        "holds": float(low <= is_right.mean() <= high),
        "ROC, chance": _measure_roc_area(chance[trial.has_target], is_right),
    }


def measure_has_target(trials: Sequence[Trial], weights: ForecastWeights) -> Metrics:
    """Return the mean ROC areas of one set's trials, for `has_target` and for the best score."""
    metrics: Metrics = {}
    for setting in get_args(Setting)[1:]:
        areas = [
            [
                _measure_roc_area(values[trial.is_judged], trial.has_target[trial.is_judged])
                for values in (
                    predict(trial.features, weights.has_target),
                    trial.features["best score"],
                )
            ]
            for trial in trials
            if trial.setting == setting and len(set(trial.has_target[trial.is_judged])) == 2
        ]
        ours, plain = np.mean(areas, axis=0) if areas else (np.nan, np.nan)
        metrics |= {f"has_target, {setting}": ours, f"best score, {setting}": plain}
    return metrics


def measure_calibration(
    trials: Sequence[Trial], weights: dict[str, ForecastWeights], kind: ProjectKind
) -> float:
    """Return the calibration error of `has_target` in ten bins, given the weights by family."""
    own = [trial for trial in trials if trial.setting in _FITTED_SETTINGS[kind]]
    found = np.concatenate(
        [predict(t.features, weights[t.family].has_target)[t.is_judged] for t in own]
    )
    truths = np.concatenate([trial.has_target[trial.is_judged] for trial in own])
    sizes = [int(trial.is_judged.sum()) for trial in own]
    shares = np.repeat(1 / np.array(sizes) / len(own), sizes)
    return float(np.abs(np.bincount((found * _BINS).astype(int), shares * (found - truths))).sum())


def _measure_roc_area(values: Floats, truths: Mask) -> float:
    return Curve.from_scores(values, truths).roc_area if len(set(truths)) == 2 else np.nan
