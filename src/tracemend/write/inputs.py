"""How each input was understood, for a person at a terminal."""

import textwrap
from datetime import datetime

import polars as pl

from tracemend.core.errors import printable
from tracemend.read.parts import Input, with_name
from tracemend.write.terminal import counted, skipped_text


def input_text(part: Input) -> str:
    """How one file or repository was understood."""
    rows = part.rows
    kinds = (
        rows["kind"]
        if "kind" in rows.columns
        else pl.Series(["link"] * rows.height, dtype=pl.String)
    )
    # A requirement's further columns are kept, where an issue's are not.
    others = "also kept" if "document" in kinds else "ignored"
    details: dict[str, str] = {
        "holds": ", ".join(counted(n, kind) for kind, n in sorted(kinds.value_counts().rows()))
        or "nothing",
        "ids": _some_ids(rows["id"]) if "id" in rows.columns and "commit" not in kinds else "",
        "columns": ", ".join(
            ours if ours == theirs else f"{ours} ← {theirs}"
            for ours, theirs in part.columns.items()
        ),
        others: textwrap.shorten(", ".join(part.ignored), 200, placeholder=" …"),
        "skipped": skipped_text(part.skipped),
        **{
            column: _span(rows[column])
            for column in ("created", "closed", "committed")
            if column in rows.columns
        },
    }
    lines = [f"--{part.option} {with_name(part.name, str(part.path))} ({part.format})"]
    lines += [f"  {label:10}{text}" for label, text in details.items() if text]
    return "\n".join(map(printable, lines))


def _some_ids(ids: pl.Series, most: int = 3) -> str:
    return ", ".join([*ids.head(most), *["…"] * (len(ids) > most)])


def _span(moments: pl.Series) -> str:
    first, last = moments.min(), moments.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime):
        return "absent"
    absent = f", absent for {moments.null_count():,}" if moments.null_count() else ""
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{absent}"
