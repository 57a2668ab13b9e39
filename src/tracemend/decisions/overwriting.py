"""Whether a file that is about to be replaced holds decisions that nobody has recorded."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import polars as pl

from tracemend.core.errors import InputError
from tracemend.decisions.desk import Desk
from tracemend.decisions.sheets import UNDECIDED, filled_in, looks_untouched, unrecorded
from tracemend.read.inputs import Reading
from tracemend.read.tables import Table

_SIGNATURE = "accepted by "  # how the reasons of an accepted link start
_OWN_CSV = b"source,target,rank,score,status,relation,origin,source_title,target_title,reasons\n"
_OWN_JSON = b'{"source":"'
_RESULT_HEADER = re.compile(rb"\W*source\W+target\W+rank\W+score\W")
_SHEET_HEADER = re.compile(
    rb"(?m)^(?=.*\bsource\b)(?=.*\btarget\b).*\b(?:status|decision|verdict)\b"
)
_TELLING = dict.fromkeys(("status", "score", "reasons", "decision", "verdict"), pl.String)


def keep_unrecorded(path: Path, readings: Sequence[Reading]) -> None:
    """Refuse to write over a sheet that is the only place where some decisions stand."""
    if (start := _start(path)) is None or not _may_be_edited(path, start):
        return
    try:
        table = _edited(path)
    except InputError:
        if not _RESULT_HEADER.match(start):  # it is no sheet
            return
    else:
        with suppress(InputError):  # a sheet with a mistake has not been recorded either
            if not table or not unrecorded(table, Desk(readings, by="nobody"))[0]:
                return
    raise InputError(
        f"{path}: it holds decisions that would be lost; record them with "
        "`tracemend accept --sheet`, or give --out another name"
    )


def _start(path: Path) -> bytes | None:
    with suppress(OSError):
        if path.suffix.lower() in (".csv", ".jsonl", ".xlsx") and path.is_file():
            with path.open("rb") as file:
                return file.read(4096).replace(b"\0", b"").lower()  # it may be UTF-16
    return None


def _may_be_edited(path: Path, start: bytes) -> bool:
    """An earlier result can be far too large to load, so one in our own shape is only scanned."""
    with suppress(pl.exceptions.PolarsError), path.open("rb") as file:
        if start.startswith(_OWN_CSV):
            return _has_edits(pl.scan_csv(file, infer_schema=False))
        if start.startswith(_OWN_JSON):
            return _has_edits(pl.scan_ndjson(file, schema=_TELLING))
    return path.suffix.lower() == ".xlsx" or bool(_SHEET_HEADER.search(start))


def _has_edits(rows: pl.LazyFrame) -> bool:
    is_signed = pl.col("reasons").str.starts_with(_SIGNATURE) & (pl.col("score").cast(float) == 1)
    is_ours = pl.col("status").is_in(UNDECIDED) | ((pl.col("status") == "accepted") & is_signed)
    added = pl.selectors.by_name("decision", "verdict", require_all=False).is_not_null()
    edits = rows.filter(pl.any_horizontal(~is_ours.fill_null(False), added))
    return bool(edits.select(pl.len()).collect(engine="streaming").item())


def _edited(path: Path) -> Table:
    """The rows that were filled in, less those that `link` and `export` wrote and signed."""
    table, edited = filled_in(path), []
    columns = map(table.text, ("decision", "status", "score", "signature", "by"))
    for own, status, score, signature, by in zip(*columns, strict=True):
        is_signed = by or (signature or "").startswith(_SIGNATURE)
        is_in_audit = by and not own and table.format == "Excel"  # which lists rejections too
        edited.append(not (is_in_audit or (is_signed and looks_untouched(own, status, score))))
    return table.where(edited)
