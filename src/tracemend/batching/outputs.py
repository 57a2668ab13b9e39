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
from tracemend.batching.pool import LINKS_FILE, SAMPLE_FILE
from tracemend.batching.result_store import ResultStore
from tracemend.batching.run import ProjectStatus
from tracemend.core.artifacts import STRING_LIST, TIMESTAMP
from tracemend.core.files import remove_temp_files
from tracemend.linking.ranking import LINK_SCHEMA
from tracemend.output.tables import open_output, sink_parquet, write_workbook

log = logging.getLogger(__name__)

STATUS_FILE, SHEET_FILE = "status.parquet", "sample.xlsx"

_INPUT_FIELDS = ("option", "name", "place", "revision", "snapshot", "sha256")
_STATUS_COLUMNS = pl.Schema(
    {
        "project": pl.String(),
        "status": pl.String(),  # done or failed
        "skipped": pl.Boolean(),  # it was done in an earlier run
        "error": pl.String(),
        "warnings": STRING_LIST,
        **dict.fromkeys(("sources", "targets", "declared", "suggested"), pl.Int64()),
        "inputs": pl.List(pl.Struct(dict.fromkeys(_INPUT_FIELDS, pl.String))),
        "model": pl.String(),
        "options": pl.String(),  # as JSON
        "version": pl.String(),
        "finished": TIMESTAMP,
        "seconds": pl.Float64(),
    }
)

_FileContent: TypeAlias = pl.LazyFrame | bytes


def write_outputs(shelf: ResultStore, endings: Sequence[ProjectStatus], sample_size: int) -> None:
    """A project that failed has no links here, even if an earlier run left some."""
    done, folder = [e.project.name for e in endings if e.state != "failed"], shelf.folder
    for name in (LINKS_FILE, SAMPLE_FILE, SHEET_FILE, STATUS_FILE):
        remove_temp_files(folder / name)
    status = pl.LazyFrame([_status_row(ending, shelf) for ending in endings], _STATUS_COLUMNS)
    links = [_add_project_column("", LINK_SCHEMA.to_frame().lazy())]
    links += [
        _add_project_column(n, pl.scan_parquet(shelf.path(n, LINKS_FILE), glob=False)) for n in done
    ]
    shortlists = (pl.read_parquet(shelf.path(name, SAMPLE_FILE), glob=False) for name in done)
    sample = sampling.merge_samples(shortlists, sample_size)
    # None takes its place before all are whole, so that a full disk cannot mix two runs.
    with ExitStack() as drafts:

        def draft(files: Mapping[str, _FileContent]) -> None:
            for name, content in files.items():
                _write(content, drafts.enter_context(open_output(folder / name)))

        draft({STATUS_FILE: status, LINKS_FILE: pl.concat(links)})
        draft(_sample_files(sample, folder))  # last, as somebody may save the sheet meanwhile


def _write(content: _FileContent, file: BinaryIO) -> None:
    if isinstance(content, bytes):
        file.write(content)
    else:
        sink_parquet(content, file)
    file.flush()


def _add_project_column(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(project=pl.lit(name)).select("project", *LINK_SCHEMA)


def _status_row(ending: ProjectStatus, shelf: ResultStore) -> dict[str, Any]:
    project = ending.project
    model = next((s.place for s in project.sources if s.option == "model"), str(project.model()))
    row = {"project": project.name, "model": model, "options": json.dumps(project.options)}
    if ending.state == "failed":
        return row | {"status": "failed", "skipped": False, "error": ending.error}
    record = shelf.read_record(project.name)
    record["finished"] = datetime.fromisoformat(record["finished"])
    return record | row | {"status": "done", "skipped": ending.state == "unchanged"}


def _sample_files(sample: pl.DataFrame, folder: Path) -> dict[str, _FileContent]:
    """Those to write. A sheet that was edited in any way stays, and with it its sample."""
    if not (sheet := folder / SHEET_FILE).exists():
        return {SAMPLE_FILE: sample.lazy(), SHEET_FILE: _render_sheet(sample)}
    try:
        earlier = pl.read_parquet(folder / SAMPLE_FILE, glob=False)
        if earlier.equals(sample):
            return {}
        pristine, restored = _render_sheet(earlier), dict[str, _FileContent]()
    except (OSError, pl.exceptions.PolarsError):
        pristine, restored = _render_sheet(sample), {SAMPLE_FILE: sample.lazy()}
    if sheet.read_bytes() == pristine:
        return {SAMPLE_FILE: sample.lazy(), SHEET_FILE: _render_sheet(sample)}
    log.warning(
        "%s was edited, so it stays that of an earlier run; "
        "move it away, and run again for a new sample",
        sheet,
    )
    return restored


def _render_sheet(sample: pl.DataFrame) -> bytes:
    """Status and score would sway the person who judges, so they are on a sheet of their own."""
    empty, texts = pl.lit(None, pl.String), ("source_text", "target_text")
    questions = sample.select(
        *("project", "source", "target", empty.alias("correct")),
        *(*texts, empty.alias("note"), "source_url"),
    )
    sheets, file = {"sample": questions, "weights": sample.drop(*texts, "source_url")}, io.BytesIO()
    write_workbook(sheets, file, choices={"correct": ("yes", "no", "unsure")}, for_reading=True)
    return file.getvalue()
