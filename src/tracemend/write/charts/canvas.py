"""Axes, and marks placed by their values. Text takes the colour of the page around it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from tracemend.core.arrays import Floats
from tracemend.core.errors import printable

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
