"""Decisions on a Word file, or on its headings, from before it was divided by its ids."""

import logging
from collections.abc import Sequence

import polars as pl

from tracemend.core.artifacts import qualify_ids
from tracemend.core.errors import printable
from tracemend.decisions.store import Decision, DecisionStore
from tracemend.readers.input import Input
from tracemend.readers.project import LoadedInputs, distinct_inputs

log = logging.getLogger(__name__)


def warn_of_stranded(readings: Sequence[LoadedInputs], journal: DecisionStore) -> None:
    """No part can inherit a decision on the whole, so only a person can carry it over."""
    files = [file for part in distinct_inputs(readings) for file in _divided_files(part)]
    decisions = sorted(journal.read(), key=lambda decision: decision.at) if files else []
    for names, ids in files:
        if stranded := _stranded(decisions, names, ids):
            split = "heading" if any("#" in end for end in stranded) else "file"
            log.warning(
                "%s is divided by its ids, so the decisions on %s are without effect (%d in all); "
                "decide those again on its requirements, or keep them with --split %s",
                *(printable(names[0]), printable(min(stranded)), len(stranded), split),
            )


def _divided_files(part: Input) -> list[tuple[list[str], set[str]]]:
    """Each file's id as a whole, with and without the input's name, and the ids of its parts."""
    if "Word by" not in part.format:
        return []
    file = pl.col("paths").list.first()
    groups = (
        part.rows.filter(file.str.contains(r"(?i)\.docx$"), ~pl.col("id").str.starts_with(file))
        .group_by(whole=qualify_ids(part.name, file), file=file, maintain_order=True)
        .agg(qualify_ids(part.name, pl.col("id")).alias("id"))
    )
    return [([whole, own], set(ids)) for whole, own, ids in groups.iter_rows()]


def _stranded(decisions: Sequence[Decision], names: Sequence[str], ids: set[str]) -> list[str]:
    """The former id in each that stands. A later decision on any part and its other end ends it."""
    former: dict[str | None, set[str]] = {}  # by the other end
    for decision in decisions:
        for end, other in (decision.ids, decision.ids[::-1]):
            if end in ids:
                former.pop(other, None)
            elif end and any(end == name or end.startswith(f"{name}#") for name in names):
                standing = former.setdefault(other, set())
                (standing.discard if decision.verdict == "withdraw" else standing.add)(end)
    return [end for ends in former.values() for end in ends]
