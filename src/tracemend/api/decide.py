"""`tracemend.accept`, `reject`, `waive` and `withdraw`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self, Unpack

import polars as pl

from tracemend.api.inputs import load_all_inputs
from tracemend.core.artifacts import TIMESTAMP
from tracemend.core.errors import InputError, printable, quoted
from tracemend.core.options import InputOptions, Side, StrPath, require_choice
from tracemend.decisions.recorder import DecisionRecorder
from tracemend.decisions.sheets import read_decision_sheet
from tracemend.decisions.store import Decision, PairIds
from tracemend.output.terminal import short_id
from tracemend.readers.input import as_sequence

_PAST_TENSE = {
    "accept": "accepted",
    "reject": "rejected",
    "waive": "waived",
    "withdraw": "withdrawn",
}
_SCHEMA = pl.Schema(
    dict.fromkeys(("verdict", "source", "target", "reason", "by"), pl.String()) | {"at": TIMESTAMP}
)


@dataclass(frozen=True)
class Decided:
    """What was recorded, and where."""

    table: pl.DataFrame  # verdict, source, target, reason, by, at; a waiver has one end
    path: Path
    titles: Sequence[tuple[str, str]] = ()  # by id, so that a mistyped one does not pass unseen

    @classmethod
    def from_decisions(cls, decisions: Sequence[Decision], path: Path) -> Self:
        rows = [(d.verdict, *d.ids, d.reason, d.by, d.at) for d in decisions]
        return cls(pl.DataFrame(rows, _SCHEMA, orient="row"), path)

    def __str__(self) -> str:
        if self.table.is_empty():
            return "Nothing new to record."
        subjects = self.table.select("verdict", "source", "target").unique(maintain_order=True)
        if subjects.height == 1:
            verdict, *ends = subjects.row(0)
            what = f"{' → '.join(filter(None, ends))} {_PAST_TENSE[verdict]}"
        else:
            counts = Counter(subjects["verdict"]).items()
            what = ", ".join(f"{count:,} {_PAST_TENSE[verdict]}" for verdict, count in counts)
        lines = [f"{what} by {self.table['by'][0]}. Commit {self.path} to share it."]
        lines += [f"  {short_id(identifier)}  {title}" for identifier, title in self.titles]
        return "\n".join(map(printable, lines))


def accept(
    source: str | None = None,
    target: str | None = None,
    *,
    reason: str | None = None,
    relation: str | None = None,
    sheet: StrPath | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Record that a link is true, be it suggested, declared, suspect or new.

    With `sheet`, record all the decisions written in a file of `link`'s rows instead.
    """
    if sheet is not None and not (source or target or reason or relation):
        desk = _open_recorder(inputs, by)
        return _record(desk, read_decision_sheet(Path(sheet), desk))
    if sheet is not None or source is None or target is None:
        raise InputError("give a source and a target, or --sheet FILE alone")
    desk = _open_recorder(inputs, by)
    target = desk.resolve_revision(target, "target")
    return _record(
        desk, [desk.decide_link("accept", source, target, reason=reason, relation=relation)]
    )


def reject(
    source: str,
    target: str,
    *,
    reason: str | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Record that a pair is no link, even if it is declared."""
    desk = _open_recorder(inputs, by)
    target = desk.resolve_revision(target, "target")
    return _record(desk, [desk.decide_link("reject", source, target, reason=reason)])


def waive(
    ids: str | Sequence[str],
    *,
    reason: str,
    side: Side | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Record that artifacts rightly have no link. `side` is for an id that both sides have."""
    desk = _open_recorder(inputs, by, side)
    named = (desk.resolve_revision(one, side) for one in as_sequence(ids))
    waivers = (desk.decide_artifact("waive", one, reason=reason, side=side) for one in named)
    return _record(desk, [decision for decisions in waivers for decision in decisions])


def withdraw(
    artifact: str,
    target: str | None = None,
    *,
    reason: str | None = None,
    side: Side | None = None,
    by: str | None = None,
    **inputs: Unpack[InputOptions],
) -> Decided:
    """Take back the decision on a link, or with one id a waiver. The file keeps both."""
    desk = _open_recorder(inputs, by, side)
    if target is None:
        artifact = desk.resolve_revision(artifact, side)
        decisions = desk.decide_artifact("withdraw", artifact, reason=reason, side=side)
    else:
        target = desk.resolve_revision(target, "target")
        decisions = [desk.decide_link("withdraw", artifact, target, reason=reason)]
    standing = desk.current_verdicts()
    decisions = [d for d in decisions if standing.get(d.key, "withdraw") != "withdraw"]
    if not decisions:
        what = "this pair has no decision" if target else f"{quoted(artifact)} has no waiver"
        remedy = "" if target else "; for a link, give its source and its target"
        raise InputError(f"{what} in {desk.store.path}, so there is nothing to withdraw{remedy}")
    return _record(desk, decisions)


def _open_recorder(
    inputs: InputOptions, by: str | None, side: Side | None = None
) -> DecisionRecorder:
    if side is not None:
        require_choice("side", side, Side)
    return DecisionRecorder(load_all_inputs(inputs, None, both_sides=True), by)


def _record(desk: DecisionRecorder, decisions: Sequence[Decision]) -> Decided:
    decided = Decided.from_decisions(desk.store.add(decisions), desk.store.path)
    subjects = {decision.ids for decision in decisions}
    return replace(decided, titles=_find_titles(desk, *subjects)) if len(subjects) == 1 else decided


def _find_titles(desk: DecisionRecorder, ends: PairIds) -> list[tuple[str, str]]:
    readings = [ledger.loaded for ledger in desk.appliers]
    sides = [r.sources for r in readings], [r.targets for r in readings]
    found = pl.concat(
        artifacts.table.filter(pl.col("id") == end, pl.col("title") != "").select("id", "title")
        for end, side in zip(ends, sides, strict=True)
        if end
        for artifacts in side
    )
    return found.unique(maintain_order=True).rows()
