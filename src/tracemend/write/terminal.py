"""Short text for a person. Users' text is shown as it is, never as markup or control codes."""

import re
import shutil
import textwrap
from collections import Counter
from collections.abc import Mapping
from datetime import datetime

import polars as pl

from tracemend.core.errors import printable
from tracemend.read.parts import Input

_FULL_HASH = re.compile(r"(?<![^:])([0-9a-f]{10})[0-9a-f]{30,54}$")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def screen_width(least: int = 40) -> int:
    return max(shutil.get_terminal_size((100, 0)).columns, least)


def short_id(identifier: str) -> str:
    """A commit's hash as people quote it, and any other id as it is."""
    return _FULL_HASH.sub(r"\1", identifier)


def input_text(part: Input) -> str:
    """How one file or repository was understood."""
    rows, name = part.rows, f"{part.name}=" if part.name else ""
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
    lines = [f"--{part.option} {name}{part.path} ({part.format})"]
    lines += [f"  {label:10}{text}" for label, text in details.items() if text]
    return "\n".join(map(printable, lines))


def skipped_text(skipped: Mapping[str, int]) -> str:
    return ", ".join(f"{reason} ({count:,})" for reason, count in Counter(skipped).most_common())


def tally_text(noun: str, values: pl.Series) -> str:
    """`3 links (2 fixes, 1 mentions)`."""
    parts = values.drop_nulls().value_counts().sort(values.name).rows()
    detail = ", ".join(f"{count:,} {value}" for value, count in parts)
    return printable(counted(len(values), noun) + (f" ({detail})" if detail else ""))


def _some_ids(ids: pl.Series, most: int = 3) -> str:
    return ", ".join([*ids.head(most), *["…"] * (len(ids) > most)])


def _span(moments: pl.Series) -> str:
    first, last = moments.min(), moments.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime):
        return "absent"
    absent = f", absent for {moments.null_count():,}" if moments.null_count() else ""
    return f"{first:%Y-%m-%d} to {last:%Y-%m-%d}{absent}"
