"""TraceXplainer's analyses of a survey: distributions, modes, curves and correlations."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np
import polars as pl

from tracemend.core.arrays import Floats, Sparse, sparse_of, unit_rows
from tracemend.explanation.glossary import MEASURES
from tracemend.explanation.survey import Survey
from tracemend.metrics.curves import Curve, score_steps
from tracemend.metrics.intervals import bootstrap

VARYING = [name for name in MEASURES if name != "bits_needed"]
AS_SCORES = ("pointwise_bits", "msi_entropy", "mi_pooled")

_MOST_CLUSTERS = 1000  # beyond so many, sources are drawn in fixed groups
_BINS, _SMOOTHING = 60, np.array([1, 4, 6, 4, 1])


def distributions(survey: Survey) -> pl.DataFrame:
    """For each measure and group: its mean with a 95% interval, its spread and its quartiles."""
    names, groups = [*survey.techniques, *VARYING], survey.groups()
    values = np.column_stack([survey[name] for name in names])
    is_defined = ~np.isnan(values)
    clusters = np.unique(survey.pairs.sources, return_inverse=True)[1] % _MOST_CLUSTERS
    shape = (clusters.max() + 1, len(clusters))
    parts = []
    for group, members in groups.items():
        adding = sparse_of(survey.weights * members, clusters, np.arange(shape[1]), shape)
        low, high = _interval_of_means(adding, np.nan_to_num(values), is_defined * 1.0)
        for at, name in enumerate(names):
            kept = members & is_defined[:, at]
            figures = _described(values[kept, at], survey.weights[kept])
            parts.append(
                {"measure": name, "group": group, **figures, "low": low[at], "high": high[at]}
            )
    order = ["measure", "group", "pairs", "mean", "low", "high"]
    table = pl.DataFrame(parts).select(*order, pl.exclude(order)).fill_nan(None)
    return table.sort(pl.col("measure").cast(pl.Enum(names)), maintain_order=True)


def _interval_of_means(adding: Sparse, values: Floats, defined: Floats) -> Floats:
    """Sources are resampled, as the pairs of one source are not independent."""
    totals, sizes = adding @ values, adding @ defined
    with np.errstate(invalid="ignore"):
        return bootstrap(lambda drawn: (drawn @ totals) / (drawn @ sizes), len(totals))


def _described(values: Floats, weights: Floats) -> dict[str, float]:
    mean, spread, quartiles = np.nan, np.nan, np.full(3, np.nan)
    if len(values):
        mean = float(np.average(values, weights=weights))
        spread = float(np.sqrt(np.average((values - mean) ** 2, weights=weights)))
        quartiles = np.quantile(values, [0.25, 0.5, 0.75], weights=weights, method="inverted_cdf")
    return {
        "pairs": round(weights.sum()),
        "mean": mean,
        "sd": spread,
        **dict(zip(("q1", "median", "q3"), quartiles.tolist(), strict=True)),
    }


def is_bimodal(sample: Floats) -> bool:
    """Whether the smoothed histogram has a valley that is deep, and too deep for chance.

    Scores of exactly 0 are left out. They only say that no word is shared.
    """
    sample = sample[sample != 0]
    if not len(sample) or np.ptp(sample) < 1e-9:
        return False
    counts = np.convolve(np.histogram(sample, _BINS)[0], _SMOOTHING / _SMOOTHING.sum())
    peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
    noise = np.sqrt((peaks + counts) * (_SMOOTHING**2).sum()) / _SMOOTHING.sum()
    return bool(((counts < peaks / 2) & (peaks - counts > 4 * noise)).any())


def curves(survey: Survey) -> dict[str, Curve]:
    """Of each technique, and of some measures taken as scores. None without links and non-links."""
    if not survey.has_both_classes:
        return {}
    scores = {
        name: np.nan_to_num(survey[name], nan=-1) for name in (*survey.techniques, *AS_SCORES)
    }
    return {
        # Rounding keeps what differs only by the order of a sum tied.
        name: Curve.of_steps(*score_steps(values.round(9)), survey.is_link, survey.weights)
        for name, values in scores.items()
    }


def technique_table(survey: Survey, found: dict[str, Curve]) -> pl.DataFrame:
    """Areas are null without known links. `pr_trapezoid` is the paper's AUC."""
    areas = ("roc_area", "pr_area", "pr_trapezoid")
    rows = [
        (
            name,
            is_bimodal(np.nan_to_num(survey[name][survey.is_drawn])),
            *(getattr(found[name], area) if found else None for area in areas),
        )
        for name in found or survey.techniques
    ]
    schema = {"score": pl.String, "bimodal": pl.Boolean} | dict.fromkeys(areas, pl.Float64)
    return pl.DataFrame(rows, schema, orient="row")


def correlations(survey: Survey, left: Sequence[str], right: Sequence[str]) -> pl.DataFrame:
    """Over the pairs for which both are defined; null where one does not vary."""
    columns = {name: survey[name][survey.is_drawn].round(9) for name in {*left, *right}}

    @cache  # ranking is the costly step, and most columns are defined for the same pairs
    def scaled(name: str, defined: bytes) -> Floats:
        """The values and their ranks, each centred and of length 1."""
        values = columns[name][np.frombuffer(defined, bool)]
        if not len(values) or not np.ptp(values):
            return np.full((2, 1), np.nan)
        both = np.array([values, pl.Series(values).rank().to_numpy()], float)
        return unit_rows(both - both.mean(axis=1, keepdims=True))

    rows = []
    for x, y in product(left, right):
        defined = (~np.isnan(columns[x] + columns[y])).tobytes()
        rows.append((x, y, *((scaled(x, defined) * scaled(y, defined)).sum(axis=1).round(6) + 0.0)))
    return pl.DataFrame(
        rows, ["similarity", "measure", "pearson", "spearman"], orient="row"
    ).fill_nan(None)
