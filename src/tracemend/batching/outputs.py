"""The tables of a whole batch, put together from its finished projects."""

import json
import logging
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from tracemend.batching import sampling
from tracemend.batching.jobs import LINKS, SAMPLE
from tracemend.batching.run import Ending
from tracemend.batching.shelf import Shelf
from tracemend.core.artifacts import MOMENT, TEXTS
from tracemend.core.errors import InputError
from tracemend.core.files import remove_drafts
from tracemend.linking.ranking import COLUMNS
from tracemend.read.tables import Layout, read_table
from tracemend.write.tables import writing
from tracemend.write.workbooks import write_workbook

log = logging.getLogger(__name__)

STATUS, SHEET = "status.parquet", "sample.xlsx"

_INPUT = ("option", "name", "place", "revision", "snapshot", "sha256")
_STATUS_COLUMNS = pl.Schema(
    {
        "project": pl.String(),
        "status": pl.String(),  # done or failed
        "skipped": pl.Boolean(),  # it was done in an earlier run
        "error": pl.String(),
        "warnings": TEXTS,
        **dict.fromkeys(("sources", "targets", "declared", "suggested"), pl.Int64()),
        "inputs": pl.List(pl.Struct(dict.fromkeys(_INPUT, pl.String))),
        "model": pl.String(),
        "options": pl.String(),  # as JSON
        "version": pl.String(),
        "finished": MOMENT,
        "seconds": pl.Float64(),
    }
)
_ANSWERS = Layout({"correct": ["correct"], "note": ["note"]}, required=["correct"])


def write_outputs(shelf: Shelf, endings: Sequence[Ending], sample_size: int) -> None:
    """A project that failed has no links here, even if an earlier run left some."""
    done, folder = [e.project.name for e in endings if e.how != "failed"], shelf.folder
    for name in (LINKS, SAMPLE, SHEET, STATUS):
        remove_drafts(folder / name)
    links = [_of_project("", COLUMNS.to_frame().lazy())]
    links += [_of_project(n, pl.scan_parquet(shelf.path(n, LINKS), glob=False)) for n in done]
    with writing(folder / LINKS) as file:
        pl.concat(links).sink_parquet(file)
    shortlists = (pl.read_parquet(shelf.path(name, SAMPLE), glob=False) for name in done)
    _write_sample(sampling.draw(shortlists, sample_size), folder)
    with writing(folder / STATUS) as file:
        pl.DataFrame([_status(e, shelf) for e in endings], _STATUS_COLUMNS).write_parquet(file)


def _of_project(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(project=pl.lit(name)).select("project", *COLUMNS)


def _status(ending: Ending, shelf: Shelf) -> dict[str, Any]:
    project = ending.project
    model = next((s.place for s in project.sources if s.option == "model"), str(project.model()))
    row = {"project": project.name, "model": model, "options": json.dumps(project.options)}
    if ending.how == "failed":
        return row | {"status": "failed", "skipped": False, "error": ending.error}
    record = shelf.record(project.name)
    record["finished"] = datetime.fromisoformat(record["finished"])
    return record | row | {"status": "done", "skipped": ending.how == "unchanged"}


def _write_sample(sample: pl.DataFrame, folder: Path) -> None:
    """A sheet in which somebody has answered stays, and with it the sample that it is of."""
    is_begun, table = _is_begun(folder / SHEET), folder / SAMPLE
    if not is_begun or not table.exists():
        with writing(table) as file:
            sample.write_parquet(file)
    elif not pl.read_parquet(table, glob=False).equals(sample):
        log.warning(
            "%s has answers, so it and %s stay those of an earlier run; "
            "move it away, and run again for a new sample",
            *(folder / SHEET, SAMPLE),
        )
    if not is_begun:
        _write_sheet(sample, folder / SHEET)


def _write_sheet(sample: pl.DataFrame, path: Path) -> None:
    """Status and score would sway the person who judges, so they are on a sheet of their own."""
    empty, texts = pl.lit(None, pl.String), ("source_text", "target_text")
    questions = sample.select(
        *("project", "source", "target", empty.alias("correct")),
        *(*texts, empty.alias("note"), "source_url"),
    )
    sheets = {"sample": questions, "weights": sample.drop(*texts, "source_url")}
    with writing(path) as file:
        write_workbook(sheets, file, choices={"correct": ("yes", "no", "unsure")}, for_reading=True)


def _is_begun(sheet: Path) -> bool:
    if not sheet.exists():
        return False
    try:
        table = read_table(sheet, _ANSWERS)
    except InputError:
        return True  # it was reshaped, so it is somebody's work
    return any([*table.text("correct"), *table.text("note")])
