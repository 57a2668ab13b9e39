"""The kinds of chart."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
from markupsafe import Markup

from tracemend.core.arrays import Floats
from tracemend.write.charts.canvas import (
    COLOURS,
    LETTER_WIDTH,
    Axis,
    Plot,
    legend,
    rule,
    svg,
    tag,
    text,
)

_SHADES = ("#3b3f9e", "#2a7fb8", "#25a884", "#b5c42b", "#f08a1c")  # from low to high
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 14, 8, 38


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    x: Floats
    y: Floats


def lines(
    title: str, series: Sequence[Series], x: Axis, y: Axis, size: tuple[int, int] = (500, 320)
) -> Markup:
    plot = _plot(x, y, size)
    marks = [plot.line(s.x, s.y, colour) for s, colour in zip(series, cycle(COLOURS))]
    return _chart(title, plot, marks, list(zip((s.name for s in series), cycle(COLOURS))))


def histograms(
    title: str, edges: Floats, heights: Mapping[str, Floats], x_label: str, y_label: str
) -> Markup:
    """Several over the same bins, one on top of the other."""
    tallest = max(float(bins.max()) for bins in heights.values()) or 1
    plot = _plot(Axis(x_label, edges[0], edges[-1]), Axis(y_label, 0, 1.05 * tallest), (340, 200))
    marks = [
        plot.steps(edges, bins, colour) for bins, colour in zip(heights.values(), cycle(COLOURS))
    ]
    return _chart(title, plot, marks, list(zip(heights, cycle(COLOURS))) * (len(heights) > 1))


def shaded_scatter(title: str, columns: Mapping[str, Floats]) -> Markup:
    """Three named columns: across, up, and the one whose fifths give the colours."""
    (x_label, x), (y_label, y), (shade_label, shades) = columns.items()
    plot = _plot(Axis.around(x_label, x), Axis.around(y_label, y), (500, 320))
    edges = np.quantile(shades, np.linspace(0, 1, len(_SHADES) + 1))
    bands = np.searchsorted(edges[1:-1], shades)
    used = np.unique(bands).tolist()
    marks = [plot.dots(x[bands == n], y[bands == n], _SHADES[n]) for n in used]
    entries = [(f"≤ {edges[n + 1]:.2f}", _SHADES[n]) for n in used]
    return _chart(f"{title}, coloured by {shade_label}", plot, marks, entries)


def scatter_matrix(
    title: str, columns: Mapping[str, Floats], notes: Mapping[tuple[str, str], Sequence[str]]
) -> Markup:
    """Each column against each: dots below the diagonal, its histogram on it, and notes above."""
    side, gap = 124, 6
    axes = [Axis.around(name, values) for name, values in columns.items()]
    marks = []
    for (row, y), (column, x) in product(enumerate(axes), repeat=2):
        left, top = _LEFT + column * (side + gap), _TOP + row * (side + gap)
        plot = Plot(x, y, left, top, side, side)
        marks.append(plot.frame())
        if column < row:
            marks.append(plot.dots(columns[x.label], columns[y.label], COLOURS[0], 2.5))
        elif column == row:
            counts, edges = np.histogram(columns[x.label], 20, (x.low, x.high))
            own = Plot(x, Axis("", 0, 1.1 * counts.max() or 1), left, top, side, side)
            marks.append(own.steps(edges, counts, COLOURS[0]))
        else:
            for number, note in enumerate(notes[y.label, x.label]):
                marks.append(text(left + side / 2, top + side / 2 - 4 + 18 * number, note))
        if column == 0:
            marks.append(plot.y_axis(4 if row else 0))
        if row == len(axes) - 1:
            marks.append(plot.x_axis(4))
    length = len(axes) * (side + gap)
    return svg(title, _LEFT + length + _RIGHT, _TOP + length + _BOTTOM, marks)


def waterfall(
    title: str, start: tuple[str, float], steps: Mapping[str, float], unit: str
) -> Markup:
    """From a named start, a bar for each step, each beginning where the last one ended."""
    row_height, names = 24, [start[0], *steps]
    levels = np.cumsum([0, start[1], *steps.values()])
    left = 12 + LETTER_WIDTH * max(map(len, names))
    plot = Plot(Axis.around(unit, levels), Axis(""), left, _TOP, 420, row_height * len(names))
    zero, bottom = float(plot.across(0)), _TOP + plot.height
    marks = [plot.x_axis(), rule(zero, _TOP, zero, bottom, 0.5)]
    for row, (name, step) in enumerate(zip(names, np.diff(levels), strict=True)):
        top, (begin, end) = _TOP + row * row_height, sorted(plot.across(levels[row : row + 2]))
        colour = COLOURS[6 if not row else 0 if step > 0 else 5]
        marks += [
            text(left - 8, top + 16, name, "end"),
            tag("rect", x=begin, y=top + 4, width=max(end - begin, 1), height=16, fill=colour),
            text(left + plot.width + 44, top + 16, f"{step:+.2f}", "end"),
        ]
    return svg(title, left + plot.width + 50, bottom + _BOTTOM, marks)


def _plot(x: Axis, y: Axis, size: tuple[int, int]) -> Plot:
    return Plot(x, y, _LEFT, _TOP, size[0] - _LEFT - _RIGHT, size[1] - _TOP - _BOTTOM)


def _chart(title: str, plot: Plot, marks: list[Markup], entries: list[tuple[str, str]]) -> Markup:
    width = _LEFT + plot.width + _RIGHT
    key, height = legend(entries, _TOP + plot.height + _BOTTOM, width)
    return svg(title, width, height, [plot.frame(), plot.x_axis(), plot.y_axis(), *marks, key])
