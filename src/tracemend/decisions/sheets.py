"""Read the decisions that a person wrote into a sheet of `link`'s rows, and never lose them."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError, quoted
from tracemend.decisions.recorder import DecisionRecorder
from tracemend.decisions.store import Decision, DecisionKey, Verdict
from tracemend.readers.frames import Frame
from tracemend.readers.project import LoadedInputs
from tracemend.readers.records import read_ids
from tracemend.readers.table_parsing import Layout, TableFormat
from tracemend.readers.tables import Table, read_table

log = logging.getLogger(__name__)

_SHEET_LAYOUT = Layout(
    {
        "source": ["source"],
        "target": ["target"],
        "decision": ["decision", "verdict"],
        "reason": ["reason", "comment", "note"],
        "status": ["status"],
        "score": ["score"],
        "signature": ["reasons"],
        "by": ["by"],
    },
    required=["source", "target"],
)
DECISION_CHOICES = ("accept", "reject", "waive source", "waive target", "withdraw")

_CHOICE_BY_WORD = {choice: choice for choice in DECISION_CHOICES} | {
    **dict.fromkeys(("accepted", "yes", "y"), "accept"),
    **dict.fromkeys(("rejected", "no", "n"), "reject"),
    **dict.fromkeys(("waive", "waived"), "waive source"),
}
_MACHINE_STATUSES = ("declared", "suggested", "candidate")
_UNDECIDED_STATUSES = ("", "suspect", *_MACHINE_STATUSES)
_LINK_VERDICTS: tuple[Verdict, ...] = ("accept", "reject")

_SIGNATURE = "accepted by "  # how the reasons of an accepted link start
_OUTPUT_CSV_HEADER = (
    b"source,target,rank,score,status,relation,origin,source_title,target_title,reasons"
)
_OUTPUT_JSON_START = b'{"source":"'
_RESULT_HEADER = re.compile(rb"\W*source\W+target\W+rank\W+score\W")
_SHEET_HEADER = re.compile(
    rb"(?m)^(?=.*\bsource\b)(?=.*\btarget\b).*\b(?:status|decision|verdict)\b"
)
_EDITABLE_COLUMNS = dict.fromkeys(("status", "score", "reasons", "decision", "verdict"), pl.String)


def add_decision_columns(rows: pl.DataFrame) -> pl.DataFrame:
    """Add to `link`'s rows the empty columns in which a person decides."""
    empty = pl.lit(None, pl.String)
    return (
        rows.clone()
        .insert_column(rows.columns.index("status") + 1, empty.alias("decision"))
        .with_columns(note=empty)
    )


def read_decision_sheet(
    path: Path | Frame, recorder: DecisionRecorder, encoding: str | None = None
) -> list[Decision]:
    """Return a sheet's decisions that change something, so a second import records nothing."""
    if not len(table := _read_decided_rows(path, encoding)):
        raise InputError(
            f"{path}: no decision in it; write accept or reject in a column 'decision'"
        )
    decisions, outdated = _find_unrecorded(table, recorder)
    if outdated:
        log.warning(
            "%s: %d of its decisions were passed over, as those links or artifacts have changed or "
            "been decided again since; decide them from the shell or the review page",
            path,
            outdated,
        )
    return decisions


def refuse_overwriting_decisions(path: Path, relations: Sequence[LoadedInputs]) -> None:
    """Raise an InputError if the file is a sheet with decisions that have not been recorded."""
    if (start := _read_start(path)) is None or not _may_be_edited(path, start):
        return
    try:
        table = _read_edited_rows(path)
    except InputError:
        if not _RESULT_HEADER.match(start):  # it is no sheet
            return
    else:
        with suppress(InputError):  # a sheet with a mistake has not been recorded either
            if (
                not table
                or not _find_unrecorded(table, DecisionRecorder(relations, by="nobody"))[0]
            ):
                return
    raise InputError(
        f"{path}: it holds decisions that would be lost; record them with "
        "`tracemend accept --sheet`, or give --out another name"
    )


def _read_decided_rows(path: Path | Frame, encoding: str | None = None) -> Table:
    """Read the rows that have a `decision`, or a `status` that a person changed."""
    table = read_table(path, _SHEET_LAYOUT, encoding)
    cells = zip(table.text("decision"), table.text("status"), strict=True)
    return table.filter(
        [
            bool(choice) or _normalize_cell(status) not in _UNDECIDED_STATUSES
            for choice, status in cells
        ]
    )


def _find_unrecorded(table: Table, recorder: DecisionRecorder) -> tuple[list[Decision], int]:
    """Return the new decisions, and the number that later changes or decisions have outdated."""
    columns = (table.text(column) for column in ("decision", "status", "score", "reason"))
    ids = (read_ids(table, side) for side in ("source", "target"))
    verdicts = recorder.current_verdicts()
    recorded = {(decision.key, decision.verdict) for decision in recorder.store.read()}
    found: dict[DecisionKey, Decision] = {}
    outdated = 0
    rows = zip(*ids, *columns, strict=True)
    for row, (source, target, choice, status, score, reason) in enumerate(rows):
        try:
            decisions = _parse_decisions(recorder, choice or status, source, target, reason)
        except InputError as error:
            raise table.error(row, str(error)) from None
        # Such a row came from `link` as it is, and must not undo what has happened since.
        is_untouched = _looks_untouched(choice, status, score)
        for decision in decisions:
            key, verdict = decision.key, decision.verdict
            current = verdicts.get(key)
            if is_untouched and current:
                continue
            # Read again, a row must not approve a change, or undo a decision, that came after it.
            is_outdated = (key, verdict) in recorded and current not in (verdict, "withdraw")
            is_waiver = not all(decision.ids)
            if is_outdated and (is_waiver or _normalize_cell(status) in _MACHINE_STATUSES):
                outdated += 1
            elif found.setdefault(key, decision).verdict != verdict:
                raise table.error(row, "an earlier row decides this otherwise; keep one of them")
    new = [d for d in found.values() if verdicts.get(d.key, "withdraw") != d.verdict]
    return new, outdated


def _parse_decisions(
    recorder: DecisionRecorder, written: str | None, source: str, target: str, reason: str | None
) -> list[Decision]:
    if (choice := _CHOICE_BY_WORD.get(_normalize_cell(written))) is None:
        raise InputError(f"{quoted(written)} is no decision; write {', '.join(DECISION_CHOICES)}")
    if choice == "withdraw":
        return recorder.build_withdrawals(source, target, reason=reason)
    for verdict in _LINK_VERDICTS:
        if choice == verdict:
            return [recorder.decide_link(verdict, source, target, reason=reason)]
    side = choice.removeprefix("waive ")
    waived = source if side == "source" else target
    return recorder.decide_artifact(
        "waive", waived, reason=reason, side=side, pair=(source, target)
    )


def _normalize_cell(cell: str | None) -> str:
    return " ".join((cell or "").lower().split())


def _looks_untouched(decision: str | None, status: str | None, score: str | None) -> bool:
    """Whether a row is an accepted link just as `link` wrote it."""
    is_certain = (score or "1").rstrip("0").rstrip(".,") == "1"
    return not decision and _normalize_cell(status) == "accepted" and is_certain


def _read_start(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.suffix.lower() in (".csv", ".jsonl", ".xlsx") and path.is_file():
            with path.open("rb") as file:
                return file.read(4096).replace(b"\0", b"").lower()  # it may be UTF-16
    return None


def _may_be_edited(path: Path, start: bytes) -> bool:
    """Whether the file may hold edits. Our own results can be huge, so they are only scanned."""
    with suppress(pl.exceptions.PolarsError), path.open("rb") as file:
        if start.startswith(_OUTPUT_CSV_HEADER):
            return _has_edits(pl.scan_csv(file, infer_schema=False))
        if start.startswith(_OUTPUT_JSON_START):
            return _has_edits(pl.scan_ndjson(file, schema=_EDITABLE_COLUMNS))
    return path.suffix.lower() == ".xlsx" or bool(_SHEET_HEADER.search(start))


def _has_edits(rows: pl.LazyFrame) -> bool:
    is_signed = pl.col("reasons").str.starts_with(_SIGNATURE) & (pl.col("score").cast(float) == 1)
    status = pl.col("status")
    is_unedited = status.is_in(_UNDECIDED_STATUSES) | ((status == "accepted") & is_signed)
    added = pl.selectors.by_name("decision", "verdict", require_all=False).is_not_null()
    edits = rows.filter(pl.any_horizontal(~is_unedited.fill_null(False), added))
    return bool(edits.select(pl.len()).collect(engine="streaming").item())


def _read_edited_rows(path: Path) -> Table:
    """Read the decided rows, except those that `link` and `export` wrote and signed."""
    table, edited = _read_decided_rows(path), []
    columns = map(table.text, ("decision", "status", "score", "signature", "by"))
    for choice, status, score, signature, by in zip(*columns, strict=True):
        is_signed = by or (signature or "").startswith(_SIGNATURE)
        # An audit workbook also lists rejections, each with its author.
        is_in_audit = by and not choice and TableFormat.EXCEL in table.formats
        edited.append(not (is_in_audit or (is_signed and _looks_untouched(choice, status, score))))
    return table.filter(edited)
