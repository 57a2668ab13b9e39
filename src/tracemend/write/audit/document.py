"""The audit document, as a workbook or as one page that opens offline."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import polars as pl
from markupsafe import Markup, escape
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
            pages = [(sheet, _as_html(sheet)) for sheet in sheets]
            values = {"about": about, "sheets": pages, "tones": TONES, "colours": _COLOURS}
            file.write(render(__package__, "audit.html", **values).encode())


def _as_html(sheet: Sheet) -> Markup:
    """The table's rows. A loop in the template would take longer than all the rest."""
    cells = (
        sheet.table.with_columns(selectors.datetime().dt.to_string("%Y-%m-%d %H:%M"))
        .with_columns((~selectors.list()).cast(pl.String).str.split("\n"))
        .select(pl.all().fill_null([]).list.eval(_line(sheet.name != "Inputs")).list.join(""))
    )
    row = pl.format("<tr><td>{}</td></tr>\n", pl.concat_str(pl.all(), separator="</td><td>"))
    return Markup(cells.select(row.str.join("")).item())


def _line(shorten: bool) -> pl.Expr:
    """One line of a cell. One that is shortened has the whole as its tooltip."""
    whole = pl.element()
    text = shortened(whole) if shorten else whole
    word = pl.coalesce(whole.str.extract(r" \((failed|skipped|no result)\)$"), whole)
    tone, length = word.replace_strict(TONES, default=None), text.str.len_chars()
    is_prose = (length > 18) & text.str.contains(" ", literal=True) & tone.is_null()
    return pl.concat_str(
        pl.lit("<div"),
        pl.when(length > 40)
        .then(pl.lit(' class="long"'))
        .when(is_prose)
        .then(pl.lit(' class="prose"')),
        pl.when(text != whole).then(pl.format(' title="{}"', _escaped(whole))),
        pl.lit(">"),
        pl.coalesce(pl.format('<span class="{}">{}</span>', tone, _escaped(text)), _escaped(text)),
        pl.lit("</div>"),
        ignore_nulls=True,
    )


def _escaped(text: pl.Expr) -> pl.Expr:
    return text.str.replace_many({sign: str(escape(sign)) for sign in "&<>'\""})
