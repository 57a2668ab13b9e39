"""Format short text for a terminal. Users' text is never taken for markup or control codes."""

import re
import shutil
from collections import Counter
from collections.abc import Mapping

import polars as pl

from tracemend.core.errors import printable

_FULL_HASH = re.compile(r"(?<![^:])([0-9a-f]{10})[0-9a-f]{30,54}$")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def screen_width(least: int = 40) -> int:
    return max(shutil.get_terminal_size((100, 0)).columns, least)


def short_id(identifier: str) -> str:
    """Abbreviate a commit's hash, and leave any other id as it is."""
    return _FULL_HASH.sub(r"\1", identifier)


def format_skipped(skipped: Mapping[str, int]) -> str:
    """List the reasons for skipping with their counts, the commonest first."""
    return ", ".join(f"{reason} ({count:,})" for reason, count in Counter(skipped).most_common())


def format_tally(noun: str, values: pl.Series) -> str:
    """Count the values in all and by kind: `3 links (2 fixes, 1 mentions)`."""
    parts = values.drop_nulls().value_counts().sort(values.name).rows()
    detail = ", ".join(f"{count:,} {value}" for value, count in parts)
    return printable(format_count(len(values), noun) + (f" ({detail})" if detail else ""))
