"""Read one `--issues` input."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.options import InputOptions
from tracemend.readers.files import guard_parsing
from tracemend.readers.frames import Frame
from tracemend.readers.input import Input, parse_column_option
from tracemend.readers.issues.exports import IssueExportReader
from tracemend.readers.issues.parsing import parse_issues
from tracemend.readers.records import keep_issues
from tracemend.readers.remote.sync import is_address, sync_snapshot


def read_issue_input(
    name: str | None, path_or_address: str, options: InputOptions, frame: Frame | None = None
) -> Input:
    """Read the issues of an export, a folder of exports, a live tracker or a data frame."""
    path = _local_path(path_or_address, options)
    reader = IssueExportReader(parse_column_option(options), options.get("encoding"))
    with guard_parsing(path):
        table = keep_issues(reader.read_frame(frame) if frame else reader.read(path))
        rows = parse_issues(table, options.get("date_order"))
    reader.skipped["further copies of an issue"] = len(table) - rows.height
    return Input(
        option="issues",
        name=name,
        path=path,
        format=table.description,
        rows=rows,
        columns=table.headers,
        ignored=table.ignored,
        skipped=dict(+reader.skipped),
        frame=frame,
    )


def _local_path(path_or_address: str, options: InputOptions) -> Path:
    """Return the file or folder itself, or the snapshot of a live tracker."""
    if is_address(path_or_address):
        return sync_snapshot(path_or_address, offline=options.get("offline", False))
    if "://" in path_or_address:  # not quoted, since people put tokens in URLs
        raise InputError(
            "--issues: a URL does not say which service it is; put github:, gitlab: or jira: "
            "before it"
        )
    return Path(path_or_address)
