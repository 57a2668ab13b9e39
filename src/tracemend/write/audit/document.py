"""The audit document, as a workbook or as one page that opens offline."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import polars as pl
from polars import selectors

from tracemend.write.audit.sheets import DISCLAIMER, TONES, Sheet
from tracemend.write.audit.wording import shortened
from tracemend.write.pages import render
from tracemend.write.tables import writing
from tracemend.write.workbooks import write_workbook

_COLOURS = {"good": "#D5EEDB", "bad": "#F9D2CE", "doubtful": "#FCEBC0", "aside": "#E6E8EB"}


def write_document(sheets: Sequence[Sheet], scope: str, passed: bool, path: Path) -> None:
    about = {
        "Result": "passed" if passed else "failed",
        "Scope": scope,
        "Made by": f"tracemend {version('tracemend')}",
        "Note": DISCLAIMER,
    }
    with writing(path) as file:
        if path.suffix.lower() == ".xlsx":
            about |= {f"Sheet {sheet.name}": sheet.about for sheet in sheets}
            cover = pl.DataFrame({"Traceability audit": about.keys(), " ": about.values()})
            tables = {"About": cover} | {sheet.name: sheet.table for sheet in sheets}
            colours = {word: _COLOURS[tone] for word, tone in TONES.items()}
            write_workbook(tables, file, colours=colours, for_reading=True)
        else:
            pages = [(sheet, _as_lines(sheet)) for sheet in sheets]
            values = {"about": about, "sheets": pages, "tones": TONES, "colours": _COLOURS}
            file.write(render(__package__, "audit.html", **values).encode())


def _as_lines(sheet: Sheet) -> pl.DataFrame:
    """Each cell as lines, with their `text`, the `whole` of one that is cut, and their `tone`."""
    line = pl.element()
    text = line if sheet.name == "Inputs" else shortened(line)
    word = pl.coalesce(line.str.extract(r" \((failed|skipped|no result)\)$"), line)
    parts = pl.struct(
        text=text,
        whole=pl.when(text != line).then(line),
        tone=word.replace_strict(TONES, default=None),
    )
    return (
        sheet.table.with_columns(selectors.datetime().dt.to_string("%Y-%m-%d %H:%M"))
        .with_columns((~selectors.list()).cast(pl.String).str.split("\n"))
        .select(pl.all().fill_null([]).list.eval(parts))
    )
