"""Axes, and marks placed by their values. Text takes the colour of the page around it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, product
from typing import Self

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from tracemend.core.arrays import Floats
from tracemend.core.errors import printable

# MERGED:
# Axes, and marks placed by their values. Text takes the colour of the page around it.

# Okabe and Ito's, which stay apart under colour blindness, then a few more.
COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#888888", "#8856d0", "#a6a000", "#a0522d", "#00a6b8", "#e0408a"),
)
LETTER_WIDTH = 6.8

_LINE_HEIGHT = 17


@dataclass(frozen=True)
class Axis:
    label: str
    low: float = 0
    high: float = 1

    @classmethod
    def around(cls, label: str, values: ArrayLike) -> Self:
        """Just wide enough for the values that are finite."""
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        margin = (high - low) / 30 if high - low > 1e-9 else 0.5
        return cls(label, float(low - margin), float(high + margin))

    def ticks(self, most: int = 6) -> list[float]:
        if not most:
            return []
        least_step = (self.high - self.low) / most
        power = 10 ** math.floor(math.log10(least_step))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= least_step)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [round(n * step, 12) for n in range(first, last + 1)]

    def shares(self, values: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(values, float), [self.low, self.high], [0, 1]))


@dataclass(frozen=True)
class Plot:
    """A rectangle of a chart, and the values that it spans."""

    x: Axis
    y: Axis
    left: float
    top: float
    width: float
    height: float

    def across(self, values: ArrayLike) -> Floats:
        return self.left + self.width * self.x.shares(values)

    def down(self, values: ArrayLike) -> Floats:
        return self.top + self.height * (1 - self.y.shares(values))

    def frame(self) -> Markup:
        box = {"x": self.left, "y": self.top, "width": self.width, "height": self.height}
        return tag("rect", "", **box, fill="none", stroke="currentColor", opacity=0.25)

    def x_axis(self, ticks: int = 6) -> Markup:
        bottom, marks = self.top + self.height, []
        for tick in self.x.ticks(ticks):
            at = float(self.across(tick))
            marks += [rule(at, self.top, at, bottom), text(at, bottom + 15, f"{tick:,g}")]
        return joined([*marks, text(self.left + self.width / 2, bottom + 32, self.x.label)])

    def y_axis(self, ticks: int = 6) -> Markup:
        marks = []
        for tick in self.y.ticks(ticks):
            at = float(self.down(tick))
            marks.append(rule(self.left, at, self.left + self.width, at))
            marks.append(text(self.left - 6, at + 4, f"{tick:,g}", "end"))
        turn = f"translate({self.left - 42:g} {self.top + self.height / 2:g}) rotate(-90)"
        return joined([*marks, tag("g", text(0, 0, self.y.label), transform=turn)])

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, *, filled: bool = False) -> Markup:
        return tag(
            "polyline", points=" ".join(self._points(x, y)), stroke=colour, stroke_width=1.8,
            stroke_linejoin="round", fill=colour if filled else "none", fill_opacity=0.22,
        )  # fmt: skip

    def steps(self, edges: ArrayLike, heights: ArrayLike, colour: str) -> Markup:
        """A histogram's outline."""
        return self.line(
            np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0], colour, filled=True
        )

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float = 4) -> Markup:
        """As one path, which is a tenth of the size of as many circles."""
        path = "".join(f"M{point}h0" for point in dict.fromkeys(self._points(x, y)))
        return tag(
            "path", d=path, stroke=colour, stroke_width=size, stroke_linecap="round", opacity=0.7
        )

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        points = np.column_stack([self.across(x), self.down(y)])
        return [f"{a:.1f},{b:.1f}" for a, b in points[~np.isnan(points).any(axis=1)].tolist()]


def tag(name: str, content: Markup | str = "", **attributes: float | str) -> Markup:
    written = joined(
        [
            Markup(' {}="{}"').format(key.replace("_", "-"), v if isinstance(v, str) else f"{v:g}")
            for key, v in attributes.items()
        ]
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, content)


def joined(marks: Sequence[Markup]) -> Markup:
    return Markup().join(marks)


def text(x: float, y: float, words: str, anchor: str = "middle") -> Markup:
    return tag("text", printable(words), x=x, y=y, text_anchor=anchor)


def rule(x1: float, y1: float, x2: float, y2: float, opacity: float = 0.1) -> Markup:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="currentColor", opacity=opacity)


def legend(entries: Sequence[tuple[str, str]], top: float, width: float) -> tuple[Markup, float]:
    """Names with their colours, in as many lines as they need; and where the last line ends."""
    marks: list[Markup] = []
    x, y = 0.0, top
    for name, colour in entries:
        length = 32 + LETTER_WIDTH * len(name)
        if not marks or x + length > width:
            x, y = 12, y + _LINE_HEIGHT
        marks.append(tag("rect", x=x, y=y - 9, width=10, height=10, rx=2, fill=colour))
        marks.append(text(x + 14, y, name, "start"))
        x += length
    return joined(marks), y + 6


def svg(title: str, width: float, height: float, marks: Sequence[Markup]) -> Markup:
    """`title` is what a screen reader says."""
    return tag(
        "svg", joined(marks), xmlns="http://www.w3.org/2000/svg", role="img",
        aria_label=printable(title), viewBox=f"0 0 {width:g} {height:g}", width=width,
        height=height, fill="currentColor", font_family="system-ui, sans-serif", font_size=12,
    )  # fmt: skip


# MERGED:
# The kinds of chart.

_SHADES = ("#3b3f9e", "#2a7fb8", "#25a884", "#b5c42b", "#f08a1c")  # from low to high
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 14, 8, 38


@dataclass(frozen=True, eq=False)
class LineSeries:
    name: str
    x: Floats
    y: Floats


def line_chart(
    title: str, series: Sequence[LineSeries], x: Axis, y: Axis, size: tuple[int, int] = (500, 320)
) -> Markup:
    plot = _plot(x, y, size)
    marks = [plot.line(s.x, s.y, colour) for s, colour in zip(series, cycle(COLOURS))]
    return _chart(title, plot, marks, list(zip((s.name for s in series), cycle(COLOURS))))


def histogram_chart(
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
