"""Draw charts as inline SVG. Their text takes the colour of the page around them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, product
from typing import Self

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from tracemend.core.arrays import Floats
from tracemend.core.errors import printable

# Okabe and Ito's, which stay apart under colour blindness, then a few more.
_COLOURS = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"),
    *("#888888", "#8856d0", "#a6a000", "#a0522d", "#00a6b8", "#e0408a"),
)
_BLUE, _RED, _GREY = _COLOURS[0], _COLOURS[5], _COLOURS[6]
_SHADES = ("#3b3f9e", "#2a7fb8", "#25a884", "#b5c42b", "#f08a1c")  # from low to high

_LEFT, _RIGHT, _TOP, _BOTTOM = 56, 14, 8, 38  # margins
_LETTER_WIDTH = 6.8
_LINE_HEIGHT = 17


@dataclass(frozen=True)
class Axis:
    """A labelled range of values."""

    label: str
    low: float = 0
    high: float = 1

    @classmethod
    def around(cls, label: str, values: ArrayLike) -> Self:
        """Return an axis that is just wide enough for the finite values."""
        finite = np.asarray(values, float)[np.isfinite(values)]
        low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
        margin = (high - low) / 30 if high - low > 1e-9 else 0.5
        return cls(label, low=float(low - margin), high=float(high + margin))

    def ticks(self, most: int = 6) -> list[float]:
        if not most:
            return []
        least_step = (self.high - self.low) / most
        power = 10 ** math.floor(math.log10(least_step))
        step = next(n * power for n in (1, 2, 5, 10) if n * power >= least_step)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [round(n * step, 12) for n in range(first, last + 1)]

    def fractions(self, values: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(values, float), [self.low, self.high], [0, 1]))


@dataclass(frozen=True, eq=False)
class LineSeries:
    """One named line of a chart."""

    name: str
    x: Floats
    y: Floats


def line_chart(
    title: str, series: Sequence[LineSeries], x: Axis, y: Axis, size: tuple[int, int] = (500, 320)
) -> Markup:
    plot = _make_plot(x, y, size)
    marks = [plot.line(s.x, s.y, colour) for s, colour in zip(series, cycle(_COLOURS))]
    return _draw_chart(title, plot, marks, list(zip((s.name for s in series), cycle(_COLOURS))))


def histogram_chart(
    title: str, edges: Floats, heights: Mapping[str, Floats], x_label: str, y_label: str
) -> Markup:
    """Draw several histograms over the same bins, one on top of the other."""
    tallest = max(float(bins.max()) for bins in heights.values()) or 1
    x, y = Axis(x_label, low=edges[0], high=edges[-1]), Axis(y_label, high=1.05 * tallest)
    plot = _make_plot(x, y, (340, 200))
    marks = [
        plot.steps(edges, bins, colour) for bins, colour in zip(heights.values(), cycle(_COLOURS))
    ]
    legend = list(zip(heights, cycle(_COLOURS))) if len(heights) > 1 else []
    return _draw_chart(title, plot, marks, legend)


def shaded_scatter(title: str, columns: Mapping[str, Floats]) -> Markup:
    """Draw a scatter plot of three named columns: x, y, and one whose quintiles give colours."""
    (x_label, x), (y_label, y), (shade_label, shades) = columns.items()
    plot = _make_plot(Axis.around(x_label, x), Axis.around(y_label, y), (500, 320))
    edges = np.quantile(shades, np.linspace(0, 1, len(_SHADES) + 1))
    bands = np.searchsorted(edges[1:-1], shades)
    used = np.unique(bands).tolist()
    marks = [plot.dots(x[bands == n], y[bands == n], _SHADES[n]) for n in used]
    entries = [(f"≤ {edges[n + 1]:.2f}", _SHADES[n]) for n in used]
    return _draw_chart(f"{title}, coloured by {shade_label}", plot, marks, entries)


def scatter_matrix(
    title: str, columns: Mapping[str, Floats], notes: Mapping[tuple[str, str], Sequence[str]]
) -> Markup:
    """Plot each column against each: dots below the diagonal, histograms on it, notes above."""
    side, gap = 124, 6
    axes = [Axis.around(name, values) for name, values in columns.items()]
    marks = []
    for (row, y), (column, x) in product(enumerate(axes), repeat=2):
        left, top = _LEFT + column * (side + gap), _TOP + row * (side + gap)
        plot = _Plot(x, y, left=left, top=top, width=side, height=side)
        marks.append(plot.frame())
        if column < row:
            marks.append(plot.dots(columns[x.label], columns[y.label], _BLUE, 2.5))
        elif column == row:
            counts, edges = np.histogram(columns[x.label], 20, (x.low, x.high))
            diagonal = replace(plot, y=Axis("", high=1.1 * counts.max() or 1))
            marks.append(diagonal.steps(edges, counts, _BLUE))
        else:
            for number, note in enumerate(notes[y.label, x.label]):
                marks.append(_text(left + side / 2, top + side / 2 - 4 + 18 * number, note))
        if column == 0:
            marks.append(plot.y_axis(4 if row else 0))
        if row == len(axes) - 1:
            marks.append(plot.x_axis(4))
    length = len(axes) * (side + gap)
    return _svg(title, _LEFT + length + _RIGHT, _TOP + length + _BOTTOM, marks)


def waterfall(
    title: str, start: tuple[str, float], steps: Mapping[str, float], unit: str
) -> Markup:
    """Draw a bar for the start and for each step, each beginning where the last one ended."""
    row_height, names = 24, [start[0], *steps]
    levels = np.cumsum([0, start[1], *steps.values()])
    left = 12 + _LETTER_WIDTH * max(map(len, names))
    x = Axis.around(unit, levels)
    plot = _Plot(x, Axis(""), left=left, top=_TOP, width=420, height=row_height * len(names))
    zero, bottom = float(plot.x_pixels(0)), _TOP + plot.height
    marks = [plot.x_axis(), _grid_line(zero, _TOP, zero, bottom, 0.5)]
    for row, (name, step) in enumerate(zip(names, np.diff(levels), strict=True)):
        top = _TOP + row * row_height
        begin, end = sorted(plot.x_pixels(levels[row : row + 2]))
        step_colour = _BLUE if step > 0 else _RED
        colour = step_colour if row else _GREY
        marks += [
            _text(left - 8, top + 16, name, "end"),
            _tag("rect", x=begin, y=top + 4, width=max(end - begin, 1), height=16, fill=colour),
            _text(left + plot.width + 44, top + 16, f"{step:+.2f}", "end"),
        ]
    return _svg(title, left + plot.width + 50, bottom + _BOTTOM, marks)


def share_bar(title: str, parts: Sequence[tuple[str, int, str]]) -> Markup:
    """Draw one bar of parts, each a name, a count and a colour. It stretches to any size."""
    edges = np.cumsum([0, *(count for _, count, _ in parts)]).tolist()
    marks = [
        _tag("rect", _tag("title", f"{count:,} {name}"), x=x, width=count, height=1, fill=colour)
        for (name, count, colour), x in zip(parts, edges, strict=False)
    ]
    box = {"viewBox": f"0 0 {edges[-1]} 1", "preserveAspectRatio": "none"}
    return _tag("svg", _join(marks), role="img", aria_label=printable(title), **box)


@dataclass(frozen=True)
class _Plot:
    """A rectangle of a chart, and the values that it spans."""

    x: Axis
    y: Axis
    left: float
    top: float
    width: float
    height: float

    def x_pixels(self, values: ArrayLike) -> Floats:
        return self.left + self.width * self.x.fractions(values)

    def y_pixels(self, values: ArrayLike) -> Floats:
        return self.top + self.height * (1 - self.y.fractions(values))

    def frame(self) -> Markup:
        box = {"x": self.left, "y": self.top, "width": self.width, "height": self.height}
        return _tag("rect", "", **box, fill="none", stroke="currentColor", opacity=0.25)

    def x_axis(self, ticks: int = 6) -> Markup:
        bottom, marks = self.top + self.height, []
        for tick in self.x.ticks(ticks):
            at = float(self.x_pixels(tick))
            marks += [_grid_line(at, self.top, at, bottom), _text(at, bottom + 15, f"{tick:,g}")]
        return _join([*marks, _text(self.left + self.width / 2, bottom + 32, self.x.label)])

    def y_axis(self, ticks: int = 6) -> Markup:
        marks = []
        for tick in self.y.ticks(ticks):
            at = float(self.y_pixels(tick))
            marks.append(_grid_line(self.left, at, self.left + self.width, at))
            marks.append(_text(self.left - 6, at + 4, f"{tick:,g}", "end"))
        turn = f"translate({self.left - 42:g} {self.top + self.height / 2:g}) rotate(-90)"
        return _join([*marks, _tag("g", _text(0, 0, self.y.label), transform=turn)])

    def line(self, x: ArrayLike, y: ArrayLike, colour: str, *, filled: bool = False) -> Markup:
        return _tag(
            "polyline",
            points=" ".join(self._points(x, y)),
            stroke=colour,
            stroke_width=1.8,
            stroke_linejoin="round",
            fill=colour if filled else "none",
            fill_opacity=0.22,
        )

    def steps(self, edges: ArrayLike, heights: ArrayLike, colour: str) -> Markup:
        """Draw a histogram's outline."""
        return self.line(
            np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0], colour, filled=True
        )

    def dots(self, x: ArrayLike, y: ArrayLike, colour: str, size: float = 4) -> Markup:
        """Draw dots as one path, which is a tenth of the size of as many circles."""
        path = "".join(f"M{point}h0" for point in dict.fromkeys(self._points(x, y)))
        return _tag(
            "path", d=path, stroke=colour, stroke_width=size, stroke_linecap="round", opacity=0.7
        )

    def _points(self, x: ArrayLike, y: ArrayLike) -> list[str]:
        points = np.column_stack([self.x_pixels(x), self.y_pixels(y)])
        return [f"{a:.1f},{b:.1f}" for a, b in points[~np.isnan(points).any(axis=1)].tolist()]


def _make_plot(x: Axis, y: Axis, size: tuple[int, int]) -> _Plot:
    width, height = size[0] - _LEFT - _RIGHT, size[1] - _TOP - _BOTTOM
    return _Plot(x, y, left=_LEFT, top=_TOP, width=width, height=height)


def _draw_chart(
    title: str, plot: _Plot, marks: list[Markup], entries: list[tuple[str, str]]
) -> Markup:
    width = _LEFT + plot.width + _RIGHT
    key, height = _legend(entries, _TOP + plot.height + _BOTTOM, width)
    return _svg(title, width, height, [plot.frame(), plot.x_axis(), plot.y_axis(), *marks, key])


def _legend(entries: Sequence[tuple[str, str]], top: float, width: float) -> tuple[Markup, float]:
    """Draw names with their colours, in as many lines as needed. Also return where they end."""
    marks: list[Markup] = []
    x, y = 0.0, top
    for name, colour in entries:
        length = 32 + _LETTER_WIDTH * len(name)
        if not marks or x + length > width:
            x, y = 12, y + _LINE_HEIGHT
        marks.append(_tag("rect", x=x, y=y - 9, width=10, height=10, rx=2, fill=colour))
        marks.append(_text(x + 14, y, name, "start"))
        x += length
    return _join(marks), y + 6


def _svg(title: str, width: float, height: float, marks: Sequence[Markup]) -> Markup:
    """Wrap the marks in an image. `title` is what a screen reader says."""
    return _tag(
        "svg",
        _join(marks),
        xmlns="http://www.w3.org/2000/svg",
        role="img",
        aria_label=printable(title),
        viewBox=f"0 0 {width:g} {height:g}",
        width=width,
        height=height,
        fill="currentColor",
        font_family="system-ui, sans-serif",
        font_size=12,
    )


def _tag(name: str, content: Markup | str = "", **attributes: float | str) -> Markup:
    written = _join(
        [
            Markup(' {}="{}"').format(key.replace("_", "-"), v if isinstance(v, str) else f"{v:g}")
            for key, v in attributes.items()
        ]
    )
    return Markup("<{0}{1}>{2}</{0}>").format(name, written, content)


def _join(marks: Sequence[Markup]) -> Markup:
    return Markup().join(marks)


def _text(x: float, y: float, words: str, anchor: str = "middle") -> Markup:
    return _tag("text", printable(words), x=x, y=y, text_anchor=anchor)


def _grid_line(x1: float, y1: float, x2: float, y2: float, opacity: float = 0.1) -> Markup:
    return _tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke="currentColor", opacity=opacity)
