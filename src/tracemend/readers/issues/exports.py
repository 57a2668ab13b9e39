"""A tracker's export, or a folder of them, as one table."""

import io
import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from lxml import etree

from tracemend.core.errors import InputError
from tracemend.core.progress import progress
from tracemend.readers.files import XML_OPTIONS, XmlElement, guard_parsing, read_content, xml_error
from tracemend.readers.issues.columns import (
    BUGZILLA,
    GITLAB,
    JIRA_REST,
    JIRA_XML,
    TrackerDialect,
    detect_dialect,
)
from tracemend.readers.issues.parsing import NESTED_KEYS, flatten_record, html_to_text
from tracemend.readers.table_parsing import (
    Grid,
    JsonObject,
    JsonParser,
    Layout,
    TableFormat,
    is_json,
    normalize_header,
)
from tracemend.readers.tables import MARKUP, Table, parse_grids

# MERGED:
# The issues and requests within the pages and wrappers of a JSON export.

# The keys under which the services, `gh` and the backup tools put them.
_PAGE_KEYS = {
    *("issues", "bugs", "items", "value", "results", "records", "data", "repository", "nodes"),
    *("edges", "node", "pulls", "pullRequests", "pull_requests", "merge_requests"),
}
_WRAPPER_KEYS = ("issue", "pull", "data")
_CONTAINER_KEYS = _PAGE_KEYS | set(_WRAPPER_KEYS)
_SPECIAL_KEYS = NESTED_KEYS | _CONTAINER_KEYS | {"pull_request", "open_issues"}

MissingColumns: TypeAlias = Callable[
    [JsonObject], Collection[str]
]  # which of id and title an object lacks


def extract_records(value: JsonObject, lacking: MissingColumns) -> list[JsonObject]:
    """The issues and requests in one object of a file.

    An object with an id and a title is an issue, even if it has a field called `items` or `data`.
    """
    if _SPECIAL_KEYS.isdisjoint(value):
        return [value]
    if not _CONTAINER_KEYS.isdisjoint(value) and (absent := lacking(value)):
        inside = _records_inside(value, lacking)
        is_page = "id" in absent and any(type(value.get(key)) in (list, dict) for key in _PAGE_KEYS)
        if inside or is_page:
            return inside
    is_milestone = "open_issues" in value and "closed_issues" in value  # it has a number too
    return [] if is_milestone else [flatten_record(value)]


def _records_inside(value: JsonObject, lacking: MissingColumns) -> list[JsonObject]:
    # What has an id of its own, such as an event, only refers to its `issue`.
    keys, records = _CONTAINER_KEYS if "id" in lacking(value) else _PAGE_KEYS, list[JsonObject]()
    for key, inner in value.items():
        if type(inner) is list and key in _PAGE_KEYS:
            for item in inner:
                records += extract_records(item, lacking) if type(item) is dict else ()
        elif type(inner) is dict and key in keys:
            absent = lacking(inner)
            deeper = _records_inside(inner, lacking) if absent else []
            if deeper or len(absent) > 1 or key == "repository":
                records += deeper
            elif key in _WRAPPER_KEYS:  # its comments and events stand beside it
                return [
                    flatten_record(
                        {k: v for k, v in value.items() if k not in (key, "type")} | inner
                    )
                ]
            else:
                records.append(flatten_record(inner))
    return records


# MERGED:
# Jira's and Bugzilla's XML, as records.

# Both trackers write the control codes of pasted logs, which XML forbids.
_FORBIDDEN = bytes(set(range(32)) - set(b"\t\n\r"))
_FORBIDDEN_BY_NUMBER = re.compile(rb"&#0*(?:[0-8]|1[124-9]|2\d|3[01]|x0*(?:[0-8bcef]|1[\da-f]));")
_ROOT = re.compile(r"<(rss|bugzilla)[\s>]")


def parse_xml_export(
    path: Path, text: str, skipped: Counter[str]
) -> tuple[Grid, TrackerDialect] | None:
    """None if it is no export of either."""
    if not (root := _ROOT.search(text, 0, 100_000)):
        return None
    tag, as_record, tracker = (
        ("item", _jira_record, JIRA_XML)
        if root[1] == "rss"
        else ("bug", _bugzilla_record, BUGZILLA)
    )
    start = text.index("<")
    data = _FORBIDDEN_BY_NUMBER.sub(b"", text[start:].encode().translate(None, _FORBIDDEN))
    above, records, lines = text.count("\n", 0, start), [], []
    try:
        for _, element in etree.iterparse(
            io.BytesIO(data), tag=tag, encoding="utf-8", remove_comments=True, remove_pis=True,
            **XML_OPTIONS,
        ):  # fmt: skip
            if element.get("error"):
                skipped["bugs that the tracker withheld"] += 1
            else:
                records.append(as_record(element))
                lines.append(above + element.sourceline)
            element.clear()
    except etree.XMLSyntaxError as error:
        raise xml_error(
            f"{path}, line {above + (error.lineno or 1)}",
            error.msg.partition(", line")[0],
            "export it again, and save it without copying it from the browser's window",
        ) from None
    return Grid.from_records(path, TableFormat.XML, records, lines), tracker


def _jira_record(item: XmlElement) -> JsonObject:
    record = {field.tag: field.text for field in item.iterchildren("*")}
    for field in item.iterchildren("assignee", "reporter", "resolution"):
        if "-1" in field.values():  # "Unassigned" or "Unresolved", in the site's language
            record[field.tag] = None
    for name in ("fixVersion", "component"):
        if name in record:
            record[name] = [field.text for field in item.iterchildren(name)]
    for field in item.iterchildren("comments", "labels"):
        record[field.tag] = [entry.text for entry in field]
    return record


def _bugzilla_record(bug: XmlElement) -> JsonObject:
    record = {field.tag: field.text for field in bug.iterchildren("*")}
    if record.pop("long_desc", False) is not False:
        record["description"], *record["comments"] = [t.text for t in bug.iter("thetext")] or [None]
    return record


# MERGED:
# A tracker's export, or a folder of them, as one table.

_SUFFIXES = (".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".xml", ".xlsx", ".xls")


class IssueExportReader:
    """Reads files, and counts what it passes over."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._chosen, self._layouts = chosen, dict[int, Layout]()
        self._lacks = dict[tuple[str, ...], list[str]]()
        self.skipped: Counter[str] = Counter()

    def read(self, path: Path) -> Table:
        if not path.is_dir():
            return Table.concat(path, self._read_tables(path, is_alone=True))
        files, tables = list(self._list_files(path)), []
        with progress("Reading issues", len(files)) as advance:
            for file in files:
                found = self._read_tables(file, is_alone=False)
                self.skipped["files without issues"] += not found
                tables += found
                advance(1)
        if not tables:
            raise InputError(
                f"{path}: no file in it has issues; give one of its files by itself to see why"
            )
        return Table.concat(path, tables)

    def _list_files(self, top: Path) -> Iterator[Path]:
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

    def _read_tables(self, path: Path, *, is_alone: bool) -> list[Table]:
        with guard_parsing(path):
            grids = self._read_grids(path, is_alone=is_alone)
        fitting = [(g, t) for g, t in grids if not self._layout(t).missing_columns(g.headers)]
        if is_alone and not fitting:
            fitting = [max(grids, key=lambda pair: self._score_header(pair[0].headers))]
            if not fitting[0][0].headers:
                raise InputError(f"{path}: no issues in it; export them again")
        if fitting:
            self.skipped["sheets without issues"] += len(grids) - len(fitting)
        return [self._make_table(path, grid, tracker) for grid, tracker in fitting]

    def _read_grids(self, path: Path, *, is_alone: bool) -> list[tuple[Grid, TrackerDialect]]:
        content = read_content(path)
        if isinstance(content, str):
            if is_json(content):
                return [_parse_json_export(path, content, self._missing_columns)]
            if MARKUP.match(content):
                if (found := parse_xml_export(path, content, self.skipped)) or not is_alone:
                    return [found] if found else []
                raise InputError(
                    f"{path}: neither Jira's nor Bugzilla's XML; export the issues as CSV"
                )
            if not is_alone and (".json" in path.suffixes or not content.strip()):
                return []
        grids = parse_grids(path, content, self._score_header, self.skipped)
        return [(grid, detect_dialect(grid.headers)) for grid in grids]

    def _make_table(self, path: Path, grid: Grid, tracker: TrackerDialect) -> Table:
        table = Table.from_grid(path, grid, self._layout(tracker))
        added = {
            c: list(map(html_to_text, table.cells[c]))
            for c in tracker.html_columns
            if c in table.cells
        }
        if (
            tracker is GITLAB
            and normalize_header(table.headers.get("branch", "")) == "sourcebranch"
        ):
            added["is_merge_request"] = [bool(branch) for branch in table.cells["branch"]]
        description = f"{tracker.name} {table.description}".lstrip()
        return replace(table, description=description, cells=table.cells | added)

    def _layout(self, tracker: TrackerDialect) -> Layout:
        if id(tracker) not in self._layouts:
            self._layouts[id(tracker)] = tracker.layout().with_chosen_headers(self._chosen)
        return self._layouts[id(tracker)]

    def _missing_columns(self, record: JsonObject) -> list[str]:
        if (keys := tuple(record)) not in self._lacks:
            self._lacks[keys] = self._layout(detect_dialect(keys)).missing_columns(keys)
        return self._lacks[keys]

    def _score_header(self, headers: Sequence[str]) -> int:
        return self._layout(detect_dialect(headers)).count_matches(headers)


def _parse_json_export(
    path: Path, text: str, lacking: MissingColumns
) -> tuple[Grid, TrackerDialect]:
    objects, records, lines = JsonParser(path, text), [], []
    for line, value in objects:
        if "tracemend_snapshot" in value:
            from tracemend.readers.remote.store import SNAPSHOT_FORMAT

            if value["tracemend_snapshot"] not in range(SNAPSHOT_FORMAT + 1):
                raise InputError(f"{path}: a snapshot from a later tracemend; upgrade tracemend")
            continue
        try:
            for record in extract_records(value, lacking):
                records.append(record)
                lines.append(line)
        except (AttributeError, KeyError, TypeError):
            raise InputError(
                f"{path}, line {line}: a record in no tracker's shape; export the file again"
            ) from None
    is_one_value = len(set(lines)) < len(lines) or (len(lines) == 1 and ".json" in path.suffixes)
    grid = Grid.from_records(
        path, TableFormat.JSON if is_one_value else objects.format, records, lines
    )
    is_jira = "key" in grid.headers and not {"self", "issuetype"}.isdisjoint(grid.headers)
    return grid, JIRA_REST if is_jira else detect_dialect(grid.headers)
