"""Draw the charts of the HTML report, each with its caption."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from tracemend.core.arrays import Floats, Indices
from tracemend.explanation.measures import measure_label
from tracemend.explanation.overview import Overview
from tracemend.explanation.statistics import PairSample, correlation_table
from tracemend.output.charts import (
    Axis,
    LineSeries,
    histogram_chart,
    line_chart,
    scatter_matrix,
    shaded_scatter,
)

_BINS, _SCATTER_POINTS, _MATRIX_POINTS = 36, 2500, 600
_PAPER_MEASURES = (
    "mi_pooled",
    "loss_pooled_minus_source",
    "noise_pooled_minus_target",
    "msi_entropy",
)
_HISTOGRAM_MEASURES = (
    "pointwise_bits",
    "lost_bits",
    "extra_bits",
    "kl_divergence",
    *_PAPER_MEASURES,
)


class Figure(NamedTuple):
    """An SVG chart and its caption."""

    caption: str
    chart: Markup


def plot_artifacts(overview: Overview) -> list[Figure]:
    """Draw histograms of the sources' chances and bits, and of both sides' entropies."""
    sources, targets = overview.sources, overview.targets
    needed = overview.analysis.diagnosis.texts.measures.posterior.bits_needed
    entropies = {"sources": sources["entropy"].to_numpy(), "targets": targets["entropy"].to_numpy()}
    return [
        _histogram(
            "Chance of a right first suggestion",
            {"sources": sources["chance"].to_numpy()},
            Axis("chance, if the source has a target"),
            "sources",
        ),
        _histogram(
            f"Bits given, of {needed:.1f} needed",
            {"sources": sources["bits_given"].to_numpy()},
            Axis("bits about which target is its own", 0, max(needed, 1)),
            "sources",
        ),
        _histogram(
            "Entropy of each side",
            entropies,
            Axis.around("bits", np.concatenate(list(entropies.values()))),
            "each side",
        ),
    ]


def plot_distributions(sample: PairSample) -> Iterator[Figure]:
    """Draw a histogram of each score, with links and non-links apart where both are known."""
    groups = sample.groups()
    if len(groups) > 1:
        del groups["all"]
    for name in (*sample.techniques, *_HISTOGRAM_MEASURES):
        values, unit = sample[name], "similarity" if name in sample.techniques else "bits"
        if name == "pointwise_bits":  # a few hopeless pairs would squeeze the rest into one bar
            values = np.maximum(values, np.quantile(values, 0.01))
        yield _histogram(
            measure_label(name),
            {group: values[members] for group, members in groups.items()},
            Axis.around(unit, values),
            "each group" if len(groups) > 1 else "pairs",
            {group: sample.weights[members] for group, members in groups.items()},
        )


def plot_curves(overview: Overview) -> list[Figure]:
    """Draw the precision-recall and ROC curves, if links are known."""
    if not overview.curves:
        return []
    curves = {measure_label(name): curve.downsample() for name, curve in overview.curves.items()}
    precision = [LineSeries(name, c.recall, c.precision) for name, c in curves.items()]
    rates = [
        LineSeries(name, np.r_[0, c.false_positive_rate], np.r_[0, c.recall])
        for name, c in curves.items()
    ]
    charts = {
        "Precision and recall": (precision, Axis("recall"), Axis("precision")),
        "ROC": (rates, Axis("false positive rate"), Axis("recall")),
    }
    return [Figure(title, line_chart(title, *parts)) for title, parts in charts.items()]


def plot_scatters(sample: PairSample) -> Iterator[Figure]:
    """Plot the first technique against the paper's MI, coloured by loss and then by noise."""
    rows, technique = _sample_rows(sample, _SCATTER_POINTS), sample.techniques[0]
    for shade in ("loss_pooled_minus_source", "noise_pooled_minus_target"):
        title = f"{technique} against the paper's MI"
        columns = {
            measure_label(name): sample[name][rows] for name in ("mi_pooled", technique, shade)
        }
        yield Figure(
            f"{title}, coloured by the {measure_label(shade)}", shaded_scatter(title, columns)
        )


def plot_scatter_matrix(sample: PairSample) -> Figure:
    """Plot the main scores against each other, with their correlations."""
    rows = _sample_rows(sample, _MATRIX_POINTS)
    names = [*sample.techniques[:2], *_PAPER_MEASURES, "pointwise_bits"]
    notes = {
        (measure_label(x), measure_label(y)): [
            f"{method} {value:.2f}"
            for method, value in zip(("Pearson", "Spearman"), values, strict=True)
            if value is not None
        ]
        for x, y, *values in correlation_table(sample, names, names).iter_rows()
    }
    columns = {measure_label(name): sample[name][rows] for name in names}
    return Figure("Each against each", scatter_matrix("Scatter matrix", columns, notes))


def _sample_rows(sample: PairSample, count: int) -> Indices:
    """Choose a uniform sample that is small enough for a browser to draw quickly."""
    return np.random.default_rng(0).permutation(np.flatnonzero(sample.is_random))[:count]


def _histogram(
    title: str,
    groups: dict[str, Floats],
    x: Axis,
    population: str,
    weights: dict[str, Floats] | None = None,
) -> Figure:
    edges, heights = np.linspace(x.low, x.high, _BINS + 1), {}
    for group, values in groups.items():
        counts, _ = np.histogram(values, _BINS, (x.low, x.high), weights=(weights or {}).get(group))
        heights[group] = 100 * counts / (counts.sum() or 1)
    return Figure(title, histogram_chart(title, edges, heights, x.label, f"% of {population}"))
