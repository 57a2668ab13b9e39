"""One `--issues` input."""

from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.options import Inputs
from tracemend.readers.files import parsing
from tracemend.readers.input import Input, chosen_columns
from tracemend.readers.issues.exports import Exports
from tracemend.readers.issues.parsing import issue_rows
from tracemend.readers.records import issues_only
from tracemend.readers.remote.sync import is_address, snapshot_of


def read_tracker(name: str | None, place: str, options: Inputs) -> Input:
    path, exports = _local(place, options), Exports(chosen_columns(options))
    with parsing(path):
        table = issues_only(exports.read(path))
        rows = issue_rows(table, options.get("date_order"))
    exports.skipped["further copies of an issue"] = len(table) - rows.height
    about = (table.format, rows, table.headers, table.ignored, dict(+exports.skipped))
    return Input("issues", name, path, *about)


def _local(place: str, options: Inputs) -> Path:
    """The file or folder itself, or the snapshot of a live tracker."""
    if is_address(place):
        return snapshot_of(place, offline=options.get("offline", False))
    if "://" in place:  # not quoted, since people put tokens in URLs
        raise InputError(
            "--issues: a URL does not say which service it is; put github:, gitlab: or jira: "
            "before it"
        )
    return Path(place)
