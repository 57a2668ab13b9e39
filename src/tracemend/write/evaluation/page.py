"""The figures and their charts as one HTML file that opens offline."""

import numpy as np
from markupsafe import Markup

from tracemend.evaluation.comparison import Comparison
from tracemend.write.charts.canvas import Axis
from tracemend.write.charts.plots import Series, lines
from tracemend.write.evaluation.wording import CAVEAT, figure, method_text, rows_of
from tracemend.write.pages import render

_BY_FOLD = ("precision", "recall", "F1", "best F1", "MAP", "P@1", "seconds")
_FEWEST_IN_BIN = 5  # the share of links among fewer is noise


def evaluation_page(comparison: Comparison) -> str:
    return render(
        __package__,
        "page.html",
        method=method_text(comparison),
        caveat=CAVEAT,
        names=list(map(str, comparison.attempts)),
        rows=rows_of(comparison),
        precision_recall=_precision_recall(comparison),
        calibration=_calibration(comparison),
        folds=comparison.folds.to_dicts(),
        by_fold=_BY_FOLD,
        figure=figure,
    )


def _precision_recall(comparison: Comparison) -> Markup:
    curves = {method: card.curve().thinned() for method, card in comparison.pooled.items()}
    series = [Series(str(method), c.recall, c.precision) for method, c in curves.items()]
    return lines("Precision and recall", series, Axis("recall"), Axis("precision"))


def _calibration(comparison: Comparison) -> Markup | None:
    series = []
    for method, card in comparison.pooled.items():
        if (bins := card.calibration()) is not None:
            sizes, expected, found = bins[:, bins[0] >= _FEWEST_IN_BIN]
            if len(sizes) > 1:
                series.append(Series(str(method), expected / sizes, found / sizes))
    if not series:
        return None
    series.append(Series("ideal", np.array([0.0, 1]), np.array([0.0, 1])))
    return lines("Calibration", series, Axis("score at rank 1"), Axis("share that are links"))
