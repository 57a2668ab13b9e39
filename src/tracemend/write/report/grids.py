"""Tables that a reader can sort, search and page through."""

import json
from dataclasses import dataclass

import polars as pl
from markupsafe import Markup
from polars import selectors

from tracemend.explanation.glossary import MEASURES, label

PAGE_ROWS = 20
MOST_ROWS = 100_000  # about 15 MB of the page

_LONGEST_TEXT = 400
_DIGITS = {"roc_area": 3, "pr_area": 3, "pr_trapezoid": 3} | dict.fromkeys(
    ("mean", "low", "high", "sd", "q1", "median", "q3"), 3
)
_HEADINGS = {
    "roc_area": "ROC area",
    "pr_area": "PR area",
    "pr_trapezoid": "PR trapezoid",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "chance": "chance of a right first",
}


@dataclass(frozen=True)
class Column:
    heading: str
    meaning: str
    kind: str  # number, id, prose or text
    digits: int

    def show(self, value: object) -> str:
        if value is None:
            return "–"  # noqa: RUF001
        return f"{value:,.{self.digits}f}" if self.kind == "number" else str(value)


class Grid:
    """Its first page is in the HTML, so it shows without a script. The rows follow as JSON."""

    def __init__(self, table: pl.DataFrame) -> None:
        self.columns = [_column(name, dtype) for name, dtype in table.schema.items()]
        self.left_out, table = max(table.height - MOST_ROWS, 0), table.head(MOST_ROWS)
        self.height = table.height
        self._table = table.with_columns(
            selectors.list().list.join(", "),
            selectors.enum().cast(pl.String),
            selectors.boolean().replace_strict({True: "yes", False: "no"}),
            *(
                pl.col(name).round(column.digits) + 0.0
                for name, column in zip(table.columns, self.columns, strict=True)
                if column.digits
            ),
        ).with_columns(selectors.string().str.head(_LONGEST_TEXT))

    def first_page(self) -> list[list[tuple[Column, str]]]:
        return [
            [(column, column.show(value)) for column, value in zip(self.columns, row, strict=True)]
            for row in self._table.head(PAGE_ROWS).rows()
        ]

    def data(self) -> Markup:
        """With no `<`, nothing in it can end its script element."""
        text = json.dumps(self._table.rows(), ensure_ascii=False, separators=(",", ":"))
        return Markup(text.replace("<", "\\u003c"))


def _column(name: str, dtype: pl.DataType) -> Column:
    kinds = dict.fromkeys(("id", "source", "target"), "id") | {"advice": "prose", "title": "prose"}
    return Column(
        _HEADINGS.get(name, label(name)),
        MEASURES[name][1] if name in MEASURES else "",
        "number" if dtype.is_numeric() else kinds.get(name, "text"),
        _DIGITS.get(name, 2) if dtype.is_float() else 0,
    )
