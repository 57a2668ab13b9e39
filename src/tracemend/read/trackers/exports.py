"""A tracker's export, or a folder of them, as one table."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tracemend.core.errors import InputError
from tracemend.core.progress import progress
from tracemend.read.grids import Grid, Record
from tracemend.read.json_values import JsonObjects, is_json
from tracemend.read.layout import Layout, plain
from tracemend.read.opening import parsing, read_content
from tracemend.read.services.sync import SNAPSHOT_FORMAT
from tracemend.read.tables import MARKUP, Table, grids_of
from tracemend.read.trackers.columns import GITLAB, JIRA_REST, Tracker, tracker_of
from tracemend.read.trackers.markup import html_text
from tracemend.read.trackers.pages import Lacking, flat_records

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml", ".xlsx", ".xls")


class Exports:
    """Reads files, and counts what it passes over."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen, self._layouts = chosen, dict[int, Layout]()
        self._lacks = dict[tuple[str, ...], list[str]]()
        self.skipped: Counter[str] = Counter()

    def read(self, path: Path) -> Table:
        if not path.is_dir():
            return Table.joined(path, self._tables(path, is_alone=True))
        files, tables = list(self._files(path)), []
        with progress("Reading issues", len(files)) as advance:
            for file in files:
                found = self._tables(file, is_alone=False)
                self.skipped["files without issues"] += not found
                tables += found
                advance(1)
        if not tables:
            raise InputError(
                f"{path}: no file in it has issues; give one of its files by itself to see why"
            )
        return Table.joined(path, tables)

    def _files(self, top: Path) -> Iterator[Path]:
        def refuse(error: OSError) -> None:
            raise InputError(
                f"{error.filename}: cannot be read ({error.strerror}); check its rights"
            )

        for folder, folders, names in os.walk(top, onerror=refuse):
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            for name in sorted(name for name in names if not name.startswith((".", "~$"))):
                if name.lower().removesuffix(".gz").endswith(_SUFFIXES):
                    yield Path(folder, name)
                else:
                    self.skipped["files of other kinds"] += 1

    def _tables(self, path: Path, *, is_alone: bool) -> list[Table]:
        with parsing(path):
            grids = self._grids(path, is_alone=is_alone)
        fitting = [(g, t) for g, t in grids if not self._layout(t).lacking(g.headers)]
        if is_alone and not fitting:
            fitting = [max(grids, key=lambda pair: self._fit(pair[0].headers))]
            if not fitting[0][0].headers:
                raise InputError(f"{path}: no issues in it; export them again")
        if fitting:
            self.skipped["sheets without issues"] += len(grids) - len(fitting)
        return [self._table(path, grid, tracker) for grid, tracker in fitting]

    def _grids(self, path: Path, *, is_alone: bool) -> list[tuple[Grid, Tracker]]:
        content = read_content(path)
        if isinstance(content, str):
            if is_json(content):
                return [_json_grid(path, content, self._lacking)]
            if MARKUP.match(content):
                from tracemend.read.trackers.xml_exports import xml_grid

                if (found := xml_grid(path, content, self.skipped)) or not is_alone:
                    return [found] if found else []
                raise InputError(
                    f"{path}: neither Jira's nor Bugzilla's XML; export the issues as CSV"
                )
            if not is_alone and (".json" in path.suffixes or not content.strip()):
                return []
        grids = grids_of(path, content, self._fit, self.skipped)
        return [(grid, tracker_of(grid.headers)) for grid in grids]

    def _table(self, path: Path, grid: Grid, tracker: Tracker) -> Table:
        table = Table.of(path, grid, self._layout(tracker))
        added = {c: list(map(html_text, table.cells[c])) for c in tracker.html if c in table.cells}
        if tracker is GITLAB and plain(table.headers.get("branch", "")) == "sourcebranch":
            added["is_merge_request"] = [bool(branch) for branch in table.cells["branch"]]
        format = f"{tracker.name} {table.format}".lstrip()
        return replace(table, format=format, cells=table.cells | added)

    def _layout(self, tracker: Tracker) -> Layout:
        if id(tracker) not in self._layouts:
            self._layouts[id(tracker)] = tracker.layout().choosing(self._chosen)
        return self._layouts[id(tracker)]

    def _lacking(self, record: Record) -> list[str]:
        if (keys := tuple(record)) not in self._lacks:
            self._lacks[keys] = self._layout(tracker_of(keys)).lacking(keys)
        return self._lacks[keys]

    def _fit(self, headers: Sequence[str]) -> int:
        return self._layout(tracker_of(headers)).fit(headers)


def _json_grid(path: Path, text: str, lacking: Lacking) -> tuple[Grid, Tracker]:
    objects, records, lines = JsonObjects(path, text), [], []
    for line, value in objects:
        if "tracemend_snapshot" in value:
            if value["tracemend_snapshot"] not in range(SNAPSHOT_FORMAT + 1):
                raise InputError(f"{path}: a snapshot from a later tracemend; upgrade tracemend")
            continue
        try:
            for record in flat_records(value, lacking):
                records.append(record)
                lines.append(line)
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{path}, line {line}: a record in no tracker's shape; export the file again"
            ) from None
    is_one_value = len(set(lines)) < len(lines) or (len(lines) == 1 and ".json" in path.suffixes)
    grid = Grid.of_records(path, "JSON" if is_one_value else objects.format, records, lines)
    is_jira = "key" in grid.headers and not {"self", "issuetype"}.isdisjoint(grid.headers)
    return grid, JIRA_REST if is_jira else tracker_of(grid.headers)
