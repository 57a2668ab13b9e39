"""The kinds of fault that make an artifact hard to trace, and the record of one that was found."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

import polars as pl

from tracemend.core.arrays import Indices
from tracemend.core.artifacts import STRING_LIST, Artifacts
from tracemend.output.terminal import short_id

SHOWN_WORDS = 5
_QUOTED_WORDS = 8


class Fault(StrEnum):
    """A cause of wrong suggestions. An artifact's faults are listed in this order."""

    NO_REQUIREMENT = "no requirement"
    EMPTY_FIELD = "empty field"
    TOO_SHORT = "too short"
    BOILERPLATE = "boilerplate"
    NEAR_DUPLICATE = "near-duplicate"
    OTHER_LANGUAGE = "other language"
    BUNDLE = "several requirements"
    CROSS_CUTTING = "cross-cutting"
    UNMATCHED = "unmatched vocabulary"
    RIVALS = "rival targets"
    NO_TARGET = "no target"
    UNDESCRIBED = "undescribed"


@dataclass(frozen=True, kw_only=True)
class FoundFault:
    """One fault of one artifact."""

    index: int  # the artifact's row
    fault: Fault
    evidence: str  # a sentence on what shows it
    remedy: str  # a sentence on what to do
    action: str  # the remedy as a heading, which is the same for all faults that one job mends
    words: Sequence[str] = ()  # the artifact's own words that are concerned
    terms: Sequence[str] = ()  # words of the other side that are offered for it


_SCHEMA = pl.Schema(
    {
        "index": pl.Int64(),
        "fault": pl.Enum(Fault),
        "evidence": pl.String(),
        "remedy": pl.String(),
        "action": pl.String(),
        "words": STRING_LIST,
        "terms": STRING_LIST,
    }
)


def tabulate_faults(faults: Iterable[FoundFault]) -> pl.DataFrame:
    """Return a row for each fault, with its fields as columns."""
    found = list(faults)
    return pl.DataFrame({name: [getattr(f, name) for f in found] for name in _SCHEMA}, _SCHEMA)


def quote_words(words: Iterable[str]) -> str:
    return ", ".join(f"'{word}'" for word in words)


def join_names(names: Sequence[str], conjunction: str = "and") -> str:
    """List names as a sentence does: `a, b and c`."""
    return f" {conjunction} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quote_opening(text: str) -> str:
    """Quote the first words of a text."""
    words = text.split()
    return f"'{' '.join(words[:_QUOTED_WORDS])[:80]}{'…' if len(words) > _QUOTED_WORDS else ''}'"


def abbreviate_id(identifier: str) -> str:
    """Shorten a commit's hash, and leave out all but the last folder of a deep path."""
    return re.sub(r"^(?:[^/:]+/){3,}([^/]+/)", r"…/\1", short_id(identifier))


def label_artifacts(artifacts: Artifacts, rows: Indices) -> list[str]:
    """Name these artifacts briefly. A file's folders are left out unless another has its name."""
    name = pl.col("id").str.replace(r"^[^:]*/", "")
    is_clear = name.is_unique() & (pl.col("kind") == "document")
    subject = pl.when(pl.col("kind") == "commit").then(pl.col("title").str.extract(".*", 0))
    table = artifacts.table.select(pl.when(is_clear).then(name).otherwise("id"), subject=subject)
    return [
        f"{short_id(label)} ({quote_opening(subject)})" if subject else short_id(label)
        for label, subject in table[rows].iter_rows()
    ]
