"""Give each result a short `repr`, and show it as tables in a notebook."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import polars as pl

from tracemend.core.errors import printable
from tracemend.output.terminal import short_id

_MAX_REPR_LENGTH, _MAX_CELL_LENGTH = 160, 200


@dataclass(frozen=True)
class ShownTable:
    """A table of which a notebook shows the first rows, without its empty columns."""

    title: str
    rows: pl.DataFrame
    attribute: str = ""  # of the result, which has all the rows
    max_rows: int = 10


class Result(ABC):
    """The base of what the public functions return. A dataclass must set `repr=False`."""

    @abstractmethod
    def _headline(self) -> str:
        """Sum the result up in a line. It must be quick, as debuggers ask for it at any time."""

    @abstractmethod
    def _display(self) -> Sequence[str | ShownTable]:
        """List the paragraphs and tables for a notebook."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {_shorten(self._headline(), _MAX_REPR_LENGTH)}>"

    def _repr_html_(self) -> str:
        from tracemend.output.html import render_template  # Jinja is slow to import

        parts = [
            list(map(printable, part.splitlines())) if isinstance(part, str) else _tabulate(part)
            for part in self._display()
            if (part if isinstance(part, str) else part.rows.height)
        ]
        headline = printable(f"{type(self).__name__}: {self._headline()}")
        return render_template(__package__, "notebook.html", headline=headline, parts=parts)


def _tabulate(table: ShownTable) -> dict[str, Any]:
    shown = table.rows.head(table.max_rows)
    cells = {column.name: list(map(_format_cell, column.to_list())) for column in shown}
    cells = {name: texts for name, texts in cells.items() if any(texts)}
    is_cut = shown.height < table.rows.height
    return {
        "title": table.title,
        "count": f"the first {shown.height} of {table.rows.height:,}" if is_cut else "",
        "attribute": table.attribute,
        "headers": list(cells),
        "is_number": [shown[name].dtype.is_numeric() for name in cells],
        "rows": list(zip(*cells.values(), strict=True)),
    }


def _format_cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:,.2f}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case list():
            return _shorten(", ".join(map(_format_cell, value)), _MAX_CELL_LENGTH)
    return _shorten(short_id(str(value)), _MAX_CELL_LENGTH)


def _shorten(text: str, length: int) -> str:
    return printable(text if len(text) <= length else text[: length - 1] + "…")
