"""The tables of a whole batch, put together from its finished projects."""

import io
import json
import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias

import polars as pl

from tracemend.batching import sampling
from tracemend.batching.pool import LINKS, SAMPLE
from tracemend.batching.result_store import Shelf
from tracemend.batching.run import Ending
from tracemend.core.artifacts import MOMENT, TEXTS
from tracemend.core.files import remove_drafts
from tracemend.linking.ranking import COLUMNS
from tracemend.output.tables import sink_parquet, write_workbook, writing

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

Content: TypeAlias = pl.LazyFrame | bytes


def write_outputs(shelf: Shelf, endings: Sequence[Ending], sample_size: int) -> None:
    """A project that failed has no links here, even if an earlier run left some."""
    done, folder = [e.project.name for e in endings if e.how != "failed"], shelf.folder
    for name in (LINKS, SAMPLE, SHEET, STATUS):
        remove_drafts(folder / name)
    status = pl.LazyFrame([_status(ending, shelf) for ending in endings], _STATUS_COLUMNS)
    links = [_of_project("", COLUMNS.to_frame().lazy())]
    links += [_of_project(n, pl.scan_parquet(shelf.path(n, LINKS), glob=False)) for n in done]
    shortlists = (pl.read_parquet(shelf.path(name, SAMPLE), glob=False) for name in done)
    sample = sampling.draw(shortlists, sample_size)
    # None takes its place before all are whole, so that a full disk cannot mix two runs.
    with ExitStack() as drafts:

        def draft(files: Mapping[str, Content]) -> None:
            for name, content in files.items():
                _write(content, drafts.enter_context(writing(folder / name)))

        draft({STATUS: status, LINKS: pl.concat(links)})
        draft(_sample_files(sample, folder))  # last, as somebody may save the sheet meanwhile


def _write(content: Content, file: BinaryIO) -> None:
    if isinstance(content, bytes):
        file.write(content)
    else:
        sink_parquet(content, file)
    file.flush()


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


def _sample_files(sample: pl.DataFrame, folder: Path) -> dict[str, Content]:
    """Those to write. A sheet that was edited in any way stays, and with it its sample."""
    if not (sheet := folder / SHEET).exists():
        return {SAMPLE: sample.lazy(), SHEET: _sheet(sample)}
    try:
        earlier = pl.read_parquet(folder / SAMPLE, glob=False)
        if earlier.equals(sample):
            return {}
        pristine, restored = _sheet(earlier), dict[str, Content]()
    except (OSError, pl.exceptions.PolarsError):
        pristine, restored = _sheet(sample), {SAMPLE: sample.lazy()}
    if sheet.read_bytes() == pristine:
        return {SAMPLE: sample.lazy(), SHEET: _sheet(sample)}
    log.warning(
        "%s was edited, so it stays that of an earlier run; "
        "move it away, and run again for a new sample",
        sheet,
    )
    return restored


def _sheet(sample: pl.DataFrame) -> bytes:
    """Status and score would sway the person who judges, so they are on a sheet of their own."""
    empty, texts = pl.lit(None, pl.String), ("source_text", "target_text")
    questions = sample.select(
        *("project", "source", "target", empty.alias("correct")),
        *(*texts, empty.alias("note"), "source_url"),
    )
    sheets, file = {"sample": questions, "weights": sample.drop(*texts, "source_url")}, io.BytesIO()
    write_workbook(sheets, file, choices={"correct": ("yes", "no", "unsure")}, for_reading=True)
    return file.getvalue()
