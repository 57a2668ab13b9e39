"""The figures as a table for the terminal."""

import textwrap

from tracemend.core.arrays import slices
from tracemend.core.errors import printable
from tracemend.evaluation.comparison import Comparison
from tracemend.write.evaluation.wording import CAVEAT, method_text, rows_of
from tracemend.write.terminal import screen_width

_LABEL_WIDTH, _CELL_WIDTH = 21, 22


def evaluation_text(comparison: Comparison) -> str:
    """A column for each method, in as many tables as the terminal's width makes it take."""
    width = screen_width(60)
    names, rows = [printable(str(m)) for m in comparison.attempts], list(rows_of(comparison))
    cell_width = max(_CELL_WIDTH, *(len(name) + 2 for name in names))

    def line(label: str, cells: list[str]) -> str:
        return (label.ljust(_LABEL_WIDTH) + "".join(c.ljust(cell_width) for c in cells)).rstrip()

    lines = [*textwrap.wrap(method_text(comparison), width), ""]
    for shown in slices(len(names), max((width - _LABEL_WIDTH) // cell_width, 1)):
        lines.append(line("", names[shown]))
        for row in rows:
            if row.section:
                lines.append(row.section)
            cells = [f"{c.value} ({c.interval})" if c.interval else c.value for c in row.cells]
            lines.append(line(f"  {row.measure}", cells[shown]))
        lines.append("")
    return "\n".join([*lines, CAVEAT])
