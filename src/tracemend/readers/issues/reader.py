"""One `--issues` input."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.options import InputOptions
from tracemend.readers.files import guard_parsing
from tracemend.readers.input import Input, parse_column_option
from tracemend.readers.issues.exports import IssueExportReader
from tracemend.readers.issues.parsing import parse_issues
from tracemend.readers.records import keep_issues
from tracemend.readers.remote.sync import is_address, sync_snapshot


def read_issue_input(name: str | None, place: str, options: InputOptions) -> Input:
    path, exports = _local_path(place, options), IssueExportReader(parse_column_option(options))
    with guard_parsing(path):
        table = keep_issues(exports.read(path))
        rows = parse_issues(table, options.get("date_order"))
    exports.skipped["further copies of an issue"] = len(table) - rows.height
    about = (table.description, rows, table.headers, table.ignored, dict(+exports.skipped))
    return Input("issues", name, path, *about)


def _local_path(place: str, options: InputOptions) -> Path:
    """The file or folder itself, or the snapshot of a live tracker."""
    if is_address(place):
        return sync_snapshot(place, offline=options.get("offline", False))
    if "://" in place:  # not quoted, since people put tokens in URLs
        raise InputError(
            "--issues: a URL does not say which service it is; put github:, gitlab: or jira: "
            "before it"
        )
    return Path(place)
