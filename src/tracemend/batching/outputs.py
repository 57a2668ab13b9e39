"""Combine the stored results of a batch's projects into its output files."""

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
_STATUS_SCHEMA = pl.Schema(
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


def write_outputs(store: ResultStore, statuses: Sequence[ProjectStatus], sample_size: int) -> None:
    """Write the links, the status table and the sample of the whole batch.

    A project that failed has no links in them, even if an earlier run stored some.
    """
    folder = store.folder
    done = [status.project.name for status in statuses if status.state != "failed"]
    for name in (LINKS_FILE, SAMPLE_FILE, SHEET_FILE, STATUS_FILE):
        remove_temp_files(folder / name)
    status_table = pl.LazyFrame([_status_row(status, store) for status in statuses], _STATUS_SCHEMA)
    links = [_add_project_column("", LINK_SCHEMA.to_frame().lazy())]
    for name in done:
        rows = pl.scan_parquet(store.path(name, LINKS_FILE), glob=False)
        links.append(_add_project_column(name, rows))
    project_samples = (pl.read_parquet(store.path(name, SAMPLE_FILE), glob=False) for name in done)
    sample = sampling.merge_samples(project_samples, sample_size)
    # No file is replaced until all are written, so that a full disk cannot mix two runs.
    with ExitStack() as temp_files:

        def stage(files: Mapping[str, _FileContent]) -> None:
            for name, content in files.items():
                _write(content, temp_files.enter_context(open_output(folder / name)))

        stage({STATUS_FILE: status_table, LINKS_FILE: pl.concat(links)})
        stage(_sample_files(sample, folder))  # last, as somebody may save the sheet meanwhile


def _write(content: _FileContent, file: BinaryIO) -> None:
    if isinstance(content, bytes):
        file.write(content)
    else:
        sink_parquet(content, file)
    file.flush()


def _add_project_column(name: str, rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(project=pl.lit(name)).select("project", *LINK_SCHEMA)


def _status_row(status: ProjectStatus, store: ResultStore) -> dict[str, Any]:
    project = status.project
    model = next((s.place for s in project.sources if s.option == "model"), str(project.model()))
    row = {"project": project.name, "model": model, "options": json.dumps(project.options)}
    if status.state == "failed":
        return row | {"status": "failed", "skipped": False, "error": status.error}
    record = store.read_record(project.name)
    record["finished"] = datetime.fromisoformat(record["finished"])
    return record | row | {"status": "done", "skipped": status.state == "unchanged"}


def _sample_files(sample: pl.DataFrame, folder: Path) -> dict[str, _FileContent]:
    """Return the sample files to write. An edited sheet is kept, and so is its sample."""
    if not (sheet := folder / SHEET_FILE).exists():
        return {SAMPLE_FILE: sample.lazy(), SHEET_FILE: _render_sheet(sample)}
    try:
        earlier = pl.read_parquet(folder / SAMPLE_FILE, glob=False)
        if earlier.equals(sample):
            return {}
        unedited, restored = _render_sheet(earlier), dict[str, _FileContent]()
    except (OSError, pl.exceptions.PolarsError):
        unedited, restored = _render_sheet(sample), {SAMPLE_FILE: sample.lazy()}
    if sheet.read_bytes() == unedited:
        return {SAMPLE_FILE: sample.lazy(), SHEET_FILE: _render_sheet(sample)}
    log.warning(
        "%s was edited, so it stays that of an earlier run; "
        "move it away, and run again for a new sample",
        sheet,
    )
    return restored


def _render_sheet(sample: pl.DataFrame) -> bytes:
    """Return the workbook. Status and score would bias the judge, so they get a second sheet."""
    empty = pl.lit(None, pl.String)
    questions = sample.with_columns(correct=empty, note=empty).select(
        "project", "source", "target", "correct", "source_text", "target_text", "note", "source_url"
    )
    weights = sample.drop("source_text", "target_text", "source_url")
    sheets, file = {"sample": questions, "weights": weights}, io.BytesIO()
    write_workbook(sheets, file, choices={"correct": ("yes", "no", "unsure")}, for_reading=True)
    return file.getvalue()
